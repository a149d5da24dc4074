// Package service installs the systemd user units, and knows how the daemon is
// started on this machine.
package service

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/signedin/signedin/internal/socket"
	"github.com/signedin/signedin/session"
)

const (
	serviceUnit = "signedin.service"
	socketUnit  = "signedin.socket"
)

// StartCommand is the one command that starts the daemon for this account.
func StartCommand() string {
	manager := exists(filepath.Join(socket.RuntimeDir(), "systemd"))
	switch {
	case !exists("/run/systemd/system"):
		return "signedin serve"
	case systemEnabled():
		return "sudo systemctl start " + systemUnit()
	case manager && userEnabled():
		return "systemctl --user start signedin"
	case manager:
		return "signedin service install"
	case userEnabled():
		return LingerCommand()
	}
	return "signedin serve"
}

// Lingering reports whether the user service is enabled and, if so, whether it
// runs while the account is logged out.
func Lingering() (enabled, lingers bool) {
	return userEnabled(), exists("/var/lib/systemd/linger/" + socket.Account())
}

// LingerCommand starts the account's user services, now and at every boot.
func LingerCommand() string { return "sudo loginctl enable-linger " + socket.Account() }

func systemUnit() string { return "signedin@" + socket.Account() }

func systemEnabled() bool { return enabled("/etc/systemd/system", systemUnit()) }

func userEnabled() bool {
	home, _ := os.UserHomeDir() // without one, nothing is found there
	dirs := []string{unitDir(home, ""), unitDir(home, os.Getenv("XDG_CONFIG_HOME")), "/etc/systemd/user"}
	return slices.ContainsFunc(dirs, func(dir string) bool { return enabled(dir, "signedin") })
}

// enabled looks for the link that "systemctl enable" makes, which needs no running manager.
func enabled(dir, name string) bool {
	return exists(filepath.Join(dir, "sockets.target.wants", name+".socket"))
}

func unitDir(home, configHome string) string {
	return filepath.Join(cmp.Or(configHome, filepath.Join(home, ".config")), "systemd", "user")
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// systemctl gives the user's manager a command, and returns what it printed.
func systemctl(ctx context.Context, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "systemctl", append([]string{"--user"}, args...)...)
	cmd.Env = append(os.Environ(), "XDG_RUNTIME_DIR="+socket.RuntimeDir())
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		said, _, _ := strings.Cut(stderr.String(), "\n")
		return "", fmt.Errorf("systemctl --user %s: %s", args[0], cmp.Or(said, err.Error()))
	}
	return string(out), nil
}

// managerUnitDir asks the manager where it reads units from, since a shell's
// XDG_CONFIG_HOME need not be the manager's.
func managerUnitDir(ctx context.Context) (string, error) {
	out, err := systemctl(ctx, "show-environment")
	if err != nil {
		e := session.Errorf(session.ErrUnavailable, "cannot reach this account's systemd: %v", err)
		if !exists("/run/systemd/system") {
			return "", e.WithHint("this machine does not run systemd; " +
				`have its own service manager run "signedin serve"`)
		}
		return "", e.WithHint("run %q, and try again", LingerCommand())
	}
	env := map[string]string{}
	for line := range strings.Lines(out) {
		// A value that needs quoting is passed over for this process's own.
		if name, value, _ := strings.Cut(strings.TrimSpace(line), "="); filepath.IsAbs(value) {
			env[name] = value
		}
	}
	if env["HOME"] != "" {
		return unitDir(env["HOME"], env["XDG_CONFIG_HOME"]), nil
	}
	home, err := os.UserHomeDir()
	return unitDir(home, os.Getenv("XDG_CONFIG_HOME")), err
}
