package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// Create validates f and writes its top-level keys and its [fields] as a new site file in dir.
func Create(dir, name string, f File) (*site.Site, string, error) {
	if err := CheckName(name); err != nil {
		return nil, "", err
	}
	files, err := Files(dir)
	if err != nil {
		return nil, "", err
	}
	if path := files[name]; path != "" {
		return nil, "", session.Errorf(session.ErrBadConfig, "%s already exists", path).
			WithHint(`edit it and run "signedin reload", or first run "signedin remove %s"`, name)
	}
	path, text := filepath.Join(dir, name+".toml"), f.text()
	s, bad := f.site(name, dir)
	if bad != nil {
		return nil, "", bad.in(name)
	}
	// Bytes that are not UTF-8 were encoded as the replacement character.
	if _, err := Parse(name, path, text); err != nil || bytes.Contains(text, []byte(`\ufffd`)) {
		return nil, "", session.Errorf(session.ErrBadConfig, "%s: a value is not text that a site file can hold", name)
	}
	if err := writeNew(path, text); err != nil {
		return nil, "", err
	}
	return s, path, nil
}

func writeNew(path string, text []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, writeErr := out.Write(text)
	if err := errors.Join(writeErr, out.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

func (f *File) text() []byte {
	var b bytes.Buffer
	setKey(&b, "url", f.URL)
	setKey(&b, "origins", f.Origins)
	setKey(&b, "ca_file", f.CAFile)
	setKey(&b, "allow_http", f.AllowHTTP)
	setKey(&b, "login_url", f.LoginURL)
	setKey(&b, "auth_path", f.AuthPath)
	setKey(&b, "schedule", f.Schedule)
	setKey(&b, "trust_for", f.TrustFor)
	setKey(&b, "user", f.User)
	setKey(&b, "password_file", f.PasswordFile)
	setKey(&b, "password_command", f.PasswordCommand)
	setKey(&b, "totp_file", f.TOTPFile)
	setKey(&b, "totp_command", f.TOTPCommand)
	setKey(&b, "sign_ins_per_hour", f.SignInsPerHour)
	setKey(&b, "login_origins", f.LoginOrigins)
	setKey(&b, "provider", f.Provider)
	setKey(&b, "choose", f.Choose)
	setKey(&b, "plain_login", f.PlainLogin)
	setKey(&b, "check_url", f.CheckURL)
	setKey(&b, "signed_in_text", f.SignedInText)
	setKey(&b, "logout_url", f.LogoutURL)
	setKey(&b, "token_cookie", f.TokenCookie)
	setKey(&b, "protocol", f.Protocol)
	if len(f.Fields) > 0 {
		b.WriteString("\n[fields]\n")
	}
	for _, name := range slices.Sorted(maps.Keys(f.Fields)) {
		fmt.Fprintf(&b, "%s = %s\n", encode(name), encode(f.Fields[name]))
	}
	return b.Bytes()
}

// value is what a top-level key can hold.
type value interface {
	string | []string | *int | bool
}

// setKey writes a value that is set.
func setKey[T value](b *bytes.Buffer, key string, v T) {
	var unset T
	if text := encode(v); text != encode(unset) {
		fmt.Fprintf(b, "%s = %s\n", key, text)
	}
}

// encode uses JSON, which for these types is TOML in the double quotes that the
// manual uses and go-toml does not.
func encode[T value](v T) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v) // cannot fail for these types
	return strings.TrimSuffix(text.String(), "\n")
}
