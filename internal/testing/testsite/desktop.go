package testsite

import (
	"context"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// Desktop is an X server on which a test plays the person.
type Desktop struct {
	Display string // the value for DISPLAY
}

// StartDesktop runs Xvfb until the test ends.
func StartDesktop(t testing.TB) *Desktop {
	t.Helper()
	Need(t, "Xvfb", "xdotool")
	number := firstLine(t, exec.Command("Xvfb", "-displayfd", "1", "-screen", "0", "1280x900x24", "-nolisten", "tcp", "-noreset"))
	if number == "" {
		t.Fatal("testsite: Xvfb did not start")
	}
	return &Desktop{Display: ":" + number}
}

func (d *Desktop) xdotool(t testing.TB, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "xdotool", args...)
	cmd.Env = []string{"DISPLAY=" + d.Display, "LC_ALL=C.UTF-8"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		// A search dies if any window closes while it is under way.
		if args[0] == "search" && strings.Contains(string(out), "BadWindow") {
			return d.xdotool(t, args...)
		}
		t.Fatalf("testsite: xdotool %s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return strings.TrimSpace(string(out))
}

// Focus waits for a window whose title matches the regular expression, and
// gives it the keyboard.
func (d *Desktop) Focus(t testing.TB, title string) {
	t.Helper()
	window := d.xdotool(t, "search", "--sync", "--onlyvisible", "--limit", "1", "--name", title)
	d.xdotool(t, "windowfocus", "--sync", window)
}

// Type types text into the window that has the keyboard.
func (d *Desktop) Type(t testing.TB, text string) {
	t.Helper()
	d.xdotool(t, "type", "--delay", "5", "--", text)
}

// Key presses keys that xdotool knows by name, such as "Tab" or "ctrl+shift+w".
func (d *Desktop) Key(t testing.TB, keys ...string) {
	t.Helper()
	d.xdotool(t, append([]string{"key"}, keys...)...)
}

// focusLoginPage returns once key strokes reach the page, which then says so in its title.
func (d *Desktop) focusLoginPage(t testing.TB) {
	t.Helper()
	d.Focus(t, "^Log in to Notes")
	d.Focus(t, "^Log in to Notes: ready")
}

// SignIn waits for a window on the site's /login page, and signs in there.
func (d *Desktop) SignIn(t testing.TB, user, password string) {
	t.Helper()
	d.focusLoginPage(t)
	d.Type(t, user+"\t"+password+"\n")
}

// CloseWindow waits for a window on the site's /login page, and closes it.
func (d *Desktop) CloseWindow(t testing.TB) {
	t.Helper()
	d.focusLoginPage(t)
	d.Key(t, "ctrl+shift+w")
}
