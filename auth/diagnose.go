package auth

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/signedin/signedin/auth/internal/chrome"
	"github.com/signedin/signedin/session"
)

const (
	diagnoseTimeout = 30 * time.Second

	installFix = "install Chromium (on Debian: apt install chromium chromium-headless-shell), " +
		"or set SIGNEDIN_BROWSER to a Chrome"
	snapFix = "install Google Chrome's .deb or chrome-headless-shell, and set SIGNEDIN_BROWSER to it"
)

// Finding is one line of a diagnosis.
type Finding struct {
	OK   bool
	Mild bool // it is not OK, but signing in works
	Text string
	Fix  string // what to do about it; empty when OK
}

// Diagnose finds the browser and starts it on a blank page.
func (b *Browser) Diagnose(ctx context.Context) []Finding {
	path, err := chrome.Find(b.Path, false)
	if err != nil {
		return []Finding{{Text: err.Error(), Fix: installFix}}
	}
	findings := []Finding{{OK: true, Text: "the browser is " + path}}
	if _, err := chrome.Find(b.Path, true); err != nil && hasDisplay() {
		text := `there is only a headless shell, and "signedin login" needs a window`
		findings = append(findings, Finding{Text: text, Fix: installFix})
	}

	ctx, cancel := context.WithTimeout(ctx, diagnoseTimeout)
	defer cancel()
	c, err := chrome.Start(ctx, chrome.Options{Path: path, WorkDir: b.workDir()})
	if err != nil {
		trouble := startTrouble(path, err)
		return append(findings, Finding{Text: trouble.text, Fix: trouble.fix})
	}
	defer b.close(c)
	product, sandboxed, err := c.Describe(ctx)
	if err != nil {
		return append(findings, Finding{Text: "the browser starts, but does not answer", Fix: installFix})
	}
	findings = append(findings, Finding{OK: true, Text: "it starts: " + product})
	if chrome.IsSnap(path) {
		text := "it is a snap, which a systemd service cannot start and which keeps its profiles out of reach"
		findings = append(findings, Finding{Text: text, Fix: snapFix})
	}
	switch {
	case sandboxed:
		return append(findings, Finding{OK: true, Text: "it runs in its sandbox"})
	case !chrome.CanSandbox():
		return append(findings, Finding{
			Mild: true, Text: "its sandbox is off, because Chrome cannot use it as root",
			Fix: "run signedin as an ordinary user",
		})
	}
	return append(findings, Finding{Text: "its sandbox is off", Fix: "remove --no-sandbox from the script " + path})
}

// trouble is why a browser does not start.
type trouble struct {
	cause     session.Cause
	text, fix string
}

// startTrouble reads what Chrome printed. It had no secret and no page yet.
func startTrouble(path string, err error) trouble {
	printed := err.Error()
	noSandbox := strings.Contains(printed, "No usable sandbox") || strings.Contains(printed, "SUID sandbox") ||
		strings.Contains(printed, "new namespace") || strings.Contains(printed, "hello message from zygote")
	appArmor := strings.Contains(printed, "AppArmor") || kernelSays("apparmor_restrict_unprivileged_userns", "1")
	kernelForbids := kernelSays("unprivileged_userns_clone", "0")
	_, unrunnable := errors.AsType[*fs.PathError](err)
	switch {
	case errors.Is(err, chrome.ErrProfile):
		return trouble{session.CauseSetup, printed, "make that folder writable"}
	case chrome.IsSnap(path):
		return trouble{session.CauseSetup, "the browser is a snap, and does not start from here", snapFix}
	case noSandbox && appArmor && !kernelForbids:
		return trouble{
			session.CauseSetup,
			"the browser cannot set up its sandbox: AppArmor or the service's limits deny it a user namespace",
			fmt.Sprintf(`put "abi <abi/4.0>, profile signedin-chrome %s flags=(unconfined) { userns, }" `+
				`in /etc/apparmor.d/signedin-chrome and run "systemctl reload apparmor"; `+
				`without AppArmor, allow user namespaces`, path),
		}
	case noSandbox:
		return trouble{
			session.CauseSetup, "the browser cannot set up its sandbox, which needs user namespaces",
			"allow them (sysctl kernel.unprivileged_userns_clone=1; in a container, its seccomp profile), " +
				"or install the chromium-sandbox package",
		}
	case unrunnable, strings.Contains(printed, "error while loading shared libraries"):
		return trouble{session.CauseSetup, "the browser cannot be run: " + lastLine(printed), installFix}
	}
	return trouble{
		session.CauseBrowser, "the browser does not start: " + lastLine(printed),
		"run " + path + " --headless by hand to see why, or " + installFix,
	}
}

func kernelSays(setting, value string) bool {
	data, _ := os.ReadFile("/proc/sys/kernel/" + setting) // a kernel without it says nothing
	return strings.TrimSpace(string(data)) == value
}

func lastLine(text string) string {
	text = strings.TrimSpace(text)
	line := text[strings.LastIndexByte(text, '\n')+1:]
	return strings.ToValidUTF8(line[:min(len(line), 200)], "")
}
