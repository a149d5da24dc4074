package config

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// MaxFileBytes is the size limit of a site file.
const MaxFileBytes = 256 << 10

// File is a site file as it is written.
type File struct {
	URL       string   `toml:"url"`
	Origins   []string `toml:"origins"`
	CAFile    string   `toml:"ca_file"`
	AllowHTTP bool     `toml:"allow_http"`

	User            string            `toml:"user"`
	PasswordFile    string            `toml:"password_file"`
	PasswordCommand []string          `toml:"password_command"`
	TOTPFile        string            `toml:"totp_file"`
	TOTPCommand     []string          `toml:"totp_command"`
	SignInsPerHour  *int              `toml:"sign_ins_per_hour"`
	LoginURL        string            `toml:"login_url"`
	LoginOrigins    []string          `toml:"login_origins"`
	Provider        string            `toml:"provider"`
	Choose          string            `toml:"choose"`
	Fields          map[string]string `toml:"fields"`
	PlainLogin      bool              `toml:"plain_login"`

	Schedule     string   `toml:"schedule"`
	TrustFor     string   `toml:"-"` // see document
	AuthPath     string   `toml:"auth_path"`
	CheckURL     string   `toml:"check_url"`
	SignedInText string   `toml:"signed_in_text"`
	LogoutURL    string   `toml:"logout_url"`
	TokenCookie  string   `toml:"token_cookie"`
	Headers      []Header `toml:"header"`

	Protocol string            `toml:"protocol"`
	Models   map[string]string `toml:"models"`

	// The keys of these two are their fields' names, in lower case.
	Selectors site.Selectors `toml:"selectors"`
	Sinks     []site.Sink    `toml:"sink"`

	Hooks struct {
		OnNeedsLogin []string `toml:"on_needs_login"`
		OnExpiring   []string `toml:"on_expiring"`
		OnRenewed    []string `toml:"on_renewed"`
	} `toml:"hooks"`
}

// document is what is decoded. It lets trust_for be a bare 0, which is not a TOML string.
type document struct {
	File
	TrustFor scalar `toml:"trust_for"`
}

// scalar is a string, or a number as it was written.
type scalar struct{ text string }

func (s *scalar) UnmarshalText(text []byte) error {
	s.text = string(text)
	return nil
}

// Parse reads the text of the site file at path. Its error gives the file, the
// line and the key, and never a value that could be a secret.
func Parse(name, path string, data []byte) (*site.Site, error) {
	if len(data) > MaxFileBytes {
		return nil, session.Errorf(session.ErrBadConfig, "%s: the file is over %d KiB", path, MaxFileBytes>>10)
	}
	data, err := withoutMark(data)
	if err != nil {
		return nil, describe(err).in(path)
	}
	var doc document
	if err := toml.NewDecoder(bytes.NewReader(data)).DisallowUnknownFields().Decode(&doc); err != nil {
		return nil, describe(err).withLookalikes(data).in(path)
	}
	doc.File.TrustFor = doc.TrustFor.text
	s, bad := doc.site(name, filepath.Dir(path))
	if bad != nil {
		bad.line = lineOf(data, bad.key)
		return nil, bad.in(path)
	}
	return s, nil
}

// withoutMark drops a byte order mark, and turns the UTF-16 that one announces into UTF-8.
func withoutMark(data []byte) ([]byte, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return data, err
}

// readUpTo reads one byte more than limit at most, and never waits on a pipe.
func readUpTo(path string, limit int64) ([]byte, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, limit+1))
}
