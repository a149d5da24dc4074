package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// CheckName reports why name cannot be a site's or a grant's.
func CheckName(name string) error {
	odd := func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '.' && r != '-' && r != '_'
	}
	if name == "" || len(name) > 64 || strings.ContainsFunc(name, odd) || name[0] == '.' || name[0] == '-' {
		return session.Errorf(session.ErrBadRequest, "%q is not a valid name", name).
			WithHint(`use up to 64 letters, digits, ".", "-" and "_", and begin with a letter or a digit`)
	}
	return nil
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
		if site, err := read(name, path); err != nil {
			broken[name] = err
		} else {
			sites = append(sites, site)
		}
	}
	return sites, broken, err
}

func read(name, path string) (*site.Site, error) {
	if err := CheckName(name); err != nil {
		return nil, session.Errorf(session.ErrBadConfig, "%s: %v; %s", path, err, session.AsError(err, "").Hint)
	}
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, session.Errorf(session.ErrBadConfig, "%v", err)
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, MaxFileBytes+1))
	if err != nil {
		return nil, session.Errorf(session.ErrBadConfig, "%v", err)
	}
	return Parse(name, path, data)
}

// Create validates f and writes its top-level keys as a new site file in dir.
func Create(dir, name string, f File) (*site.Site, string, error) {
	files, err := Files(dir)
	if err = errors.Join(CheckName(name), err); err != nil {
		return nil, "", err
	}
	if path := files[name]; path != "" {
		return nil, "", session.Errorf(session.ErrBadConfig, "%s already exists", path).
			WithHint(`edit it and run "signedin reload", or first run "signedin remove %s"`, name)
	}
	path, text := filepath.Join(dir, name+".toml"), f.text()
	site, bad := f.site(name, dir)
	if bad != nil {
		return nil, "", bad.in(name)
	}
	if _, err := Parse(name, path, text); err != nil || bytes.Contains(text, []byte(`\ufffd`)) {
		return nil, "", session.Errorf(session.ErrBadConfig, "%s: a value is not text that a site file can hold", name)
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, "", err
	}
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, "", err
	}
	_, err = out.Write(text)
	if err = errors.Join(err, out.Close()); err != nil {
		return nil, "", errors.Join(err, os.Remove(path))
	}
	return site, path, nil
}

func (f *File) text() []byte {
	var b bytes.Buffer
	setKey(&b, "url", f.URL)
	setKey(&b, "login_url", f.LoginURL)
	setKey(&b, "auth_path", f.AuthPath)
	setKey(&b, "schedule", f.Schedule)
	setKey(&b, "user", f.User)
	setKey(&b, "password_file", f.PasswordFile)
	setKey(&b, "password_command", f.PasswordCommand)
	setKey(&b, "totp_file", f.TOTPFile)
	setKey(&b, "totp_command", f.TOTPCommand)
	setKey(&b, "sign_ins_per_hour", f.SignInsPerHour)
	setKey(&b, "login_origins", f.LoginOrigins)
	setKey(&b, "check_url", f.CheckURL)
	setKey(&b, "token_cookie", f.TokenCookie)
	setKey(&b, "protocol", f.Protocol)
	return b.Bytes()
}

// setKey writes a value that is set. For these types JSON is TOML, in the
// double quotes that the manual uses and go-toml does not.
func setKey[T string | []string | *int](b *bytes.Buffer, key string, value T) {
	var line strings.Builder
	enc := json.NewEncoder(&line)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(value) // cannot fail for these types
	if text := line.String(); text != "\"\"\n" && text != "null\n" {
		b.WriteString(key + " = " + text)
	}
}
