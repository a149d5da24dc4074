package testsite

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Chrome returns the path of a script that runs a whole Chrome, able to open a
// window, with these extra flags. It can resolve no name but loopback's, so its
// own services reach nobody.
func Chrome(t testing.TB, flags ...string) string {
	t.Helper()
	path := firstOf(t, "Chromium", wholeChromes...)
	flags = append(flags, "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost")
	return Script(t, "chromium", "exec '"+path+"' '"+strings.Join(flags, "' '")+`' "$@"`)
}

var wholeChromes = []string{
	"/usr/lib/chromium/chromium", "chromium", "chromium-browser", "google-chrome",
	"/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
}

// NeedBrowser returns the path of a Chrome that can at least run headless. It skips the test as Need does.
func NeedBrowser(t testing.TB) string {
	t.Helper()
	preferred := []string{os.Getenv("SIGNEDIN_BROWSER"), "chromium-headless-shell"}
	return firstOf(t, "Chromium", append(preferred, wholeChromes...)...)
}

// Script writes a shell script into a temporary folder, and returns its path.
func Script(t testing.TB, name, body string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	// A child writes it: a file that this process has open for writing while
	// another test forks cannot be run.
	cmd := exec.Command("sh", "-c", `cat > "$0"`, path)
	cmd.Stdin = strings.NewReader("#!/bin/sh\n" + body + "\n")
	if err := cmd.Run(); err != nil {
		t.Fatalf("testsite: %v", err)
	}
	if err := os.Chmod(path, 0o755); err != nil {
		t.Fatalf("testsite: %v", err)
	}
	return path
}
