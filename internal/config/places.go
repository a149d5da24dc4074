// Package config finds signedin's folders, and reads and writes site files.
package config

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/signedin/signedin/session"
)

// KeyCredential is the name of the systemd credential that holds the store key.
const KeyCredential = "signedin-key"

// Dir is the folder that holds sites/ and the key.
func Dir() (string, error) { return place("SIGNEDIN_CONFIG_DIR", "XDG_CONFIG_HOME", ".config") }

// StateDir is the folder that holds the store and the screenshots.
func StateDir() (string, error) { return place("SIGNEDIN_STATE_DIR", "XDG_STATE_HOME", ".local/state") }

func place(override, xdg, underHome string) (string, error) {
	if dir := os.Getenv(override); dir != "" {
		return filepath.Abs(dir)
	}
	if dir := os.Getenv(xdg); filepath.IsAbs(dir) {
		return filepath.Join(dir, "signedin"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", session.Errorf(session.ErrBadConfig, "%v", err).WithHint("set HOME or %s", override)
	}
	return filepath.Join(home, underHome, "signedin"), nil
}

// SitesDir is the folder of the site files.
func SitesDir() (string, error) {
	dir, err := Dir()
	return filepath.Join(dir, "sites"), err
}

// Credential returns the path of the systemd credential of that name, if there is one.
func Credential(name string) (string, bool) {
	dir := os.Getenv("CREDENTIALS_DIRECTORY")
	if dir == "" || strings.Contains(name, "/") {
		return "", false
	}
	path := filepath.Join(dir, name)
	info, err := os.Stat(path)
	return path, err == nil && !info.IsDir()
}

// resolve makes a path in a site file absolute.
func resolve(path, dir string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}
