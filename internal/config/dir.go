package config

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// CheckName reports why name cannot be a site's or a grant's.
func CheckName(name string) error {
	if !isName(name) {
		return session.Errorf(session.ErrBadRequest, "%q is not a valid name", name).
			WithHint(`use up to 64 letters, digits, ".", "-" and "_", and begin with a letter or a digit`)
	}
	return nil
}

func isName(name string) bool {
	const (
		maxBytes = 64
		allowed  = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_"
	)
	if name == "" || len(name) > maxBytes {
		return false
	}
	return strings.Trim(name, allowed) == "" && name[0] != '.' && name[0] != '-'
}

func isSiteFile(base string) bool {
	return strings.EqualFold(filepath.Ext(base), ".toml") && !strings.HasPrefix(base, ".")
}

// Files returns the paths of the site files in dir, by site name. A missing
// folder has none.
func Files(dir string) (map[string]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, session.Errorf(session.ErrBadConfig, "cannot list the site files: %v", err)
	}
	files := make(map[string]string, len(entries))
	for _, entry := range entries {
		if base := entry.Name(); isSiteFile(base) {
			files[strings.TrimSuffix(base, filepath.Ext(base))] = filepath.Join(dir, base)
		}
	}
	return files, nil
}

// Load reads every site file in dir. One that has a mistake is in broken, and
// does not affect the others.
func Load(dir string) (sites []*site.Site, broken map[string]error, err error) {
	files, err := Files(dir)
	broken = map[string]error{}
	for name, path := range files {
		s, err := read(name, path)
		if err != nil {
			broken[name] = err
			continue
		}
		sites = append(sites, s)
	}
	return sites, broken, err
}

func read(name, path string) (*site.Site, error) {
	if err := CheckName(name); err != nil {
		return nil, session.Errorf(session.ErrBadConfig, "%s: %v; %s", path, err, session.AsError(err, "").Hint)
	}
	data, err := readUpTo(path, MaxFileBytes)
	if err != nil {
		return nil, session.Errorf(session.ErrBadConfig, "%v", err)
	}
	return Parse(name, path, data)
}
