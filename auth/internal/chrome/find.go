package chrome

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// ErrNotFound means that there is no browser to start.
var ErrNotFound = errors.New("no Chrome or Chromium was found")

// Find returns the browser to run. A path that is given is always used, unless
// a window is wanted and it names a headless shell.
func Find(path string, window bool) (string, error) {
	unfit := window && IsShell(path)
	if path != "" && !unfit {
		found, err := exec.LookPath(path)
		if err != nil {
			return "", fmt.Errorf("%w at %s", ErrNotFound, path)
		}
		return filepath.Abs(found)
	}
	var snap string
	for _, name := range candidates() {
		found, err := exec.LookPath(name)
		switch {
		case err != nil, window && IsShell(found):
		case IsSnap(found):
			snap = found
		default:
			return found, nil
		}
	}
	if snap == "" {
		return "", ErrNotFound
	}
	return snap, nil
}

// candidates lists browsers, best first. A headless shell signs in about three
// times as fast as a whole Chrome. Debian's binaries come before its wrapper
// scripts, which load the machine's extensions.
func candidates() []string {
	return []string{
		"/usr/lib/chromium/chromium-headless-shell", "/usr/lib64/chromium-browser/headless_shell",
		"chromium-headless-shell", "chrome-headless-shell", "headless-shell", "headless_shell",
		"/usr/lib/chromium/chromium", "chromium", "chromium-browser",
		"google-chrome-stable", "google-chrome", "/opt/google/chrome/chrome", "chrome",
		"/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
		"/Applications/Chromium.app/Contents/MacOS/Chromium",
		"/snap/bin/chromium",
	}
}

// IsShell reports whether path names a browser that cannot open a window.
func IsShell(path string) bool { return strings.Contains(filepath.Base(path), "headless") }

// IsSnap reports whether path is a snap, or Ubuntu's script that runs one.
func IsSnap(path string) bool {
	target, _ := filepath.EvalSymlinks(path) // with an error it is empty
	if strings.HasPrefix(target, "/snap/") || filepath.Base(target) == "snap" {
		return true
	}
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	head, _ := io.ReadAll(io.LimitReader(f, 8<<10))
	return bytes.HasPrefix(head, []byte("#!")) && bytes.Contains(head, []byte("/snap/bin/"))
}
