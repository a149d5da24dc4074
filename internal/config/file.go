package config

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// MaxFileBytes is the size limit of a site file.
const MaxFileBytes = 256 << 10

// File is a site file as it is written.
type File struct {
	URL             string   `toml:"url"`
	LoginURL        string   `toml:"login_url"`
	AuthPath        string   `toml:"auth_path"`
	Schedule        string   `toml:"schedule"`
	User            string   `toml:"user"`
	PasswordFile    string   `toml:"password_file"`
	PasswordCommand []string `toml:"password_command"`
	TOTPFile        string   `toml:"totp_file"`
	TOTPCommand     []string `toml:"totp_command"`
	SignInsPerHour  *int     `toml:"sign_ins_per_hour"`
	LoginOrigins    []string `toml:"login_origins"`
	CheckURL        string   `toml:"check_url"`
	TokenCookie     string   `toml:"token_cookie"`
	Protocol        string   `toml:"protocol"`

	// The keys of these two are their fields' names, in lower case.
	Selectors site.Selectors `toml:"selectors"`
	Sinks     []site.Sink    `toml:"sink"`

	Hooks struct {
		OnNeedsLogin []string `toml:"on_needs_login"`
		OnExpiring   []string `toml:"on_expiring"`
		OnRenewed    []string `toml:"on_renewed"`
	} `toml:"hooks"`
	Models map[string]string `toml:"models"`
}

// Parse reads the text of the site file at path. Its error gives the file, the
// line and the key, and never a value that could be a secret.
func Parse(name, path string, data []byte) (*site.Site, error) {
	if len(data) > MaxFileBytes {
		return nil, session.Errorf(session.ErrBadConfig, "%s: the file is over %d KiB", path, MaxFileBytes>>10)
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	var f File
	if err == nil {
		err = toml.NewDecoder(bytes.NewReader(data)).DisallowUnknownFields().Decode(&f)
	}
	if err != nil {
		return nil, describe(err).in(path)
	}
	site, bad := f.site(name, filepath.Dir(path))
	if bad != nil {
		bad.line = lineOf(data, bad.key)
		return nil, bad.in(path)
	}
	return site, nil
}

// mistake is one fault in a site file.
type mistake struct {
	line int
	key  string // dotted; the tables of an array are numbered from 1
	text string
}

func (m *mistake) in(path string) error {
	if m.line > 0 {
		path += ":" + strconv.Itoa(m.line)
	}
	if m.key != "" {
		path += ": " + m.key
	}
	return session.Errorf(session.ErrBadConfig, "%s: %s", path, m.text)
}

func describe(err error) *mistake {
	if strict, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		m := describe(&strict.Errors[0])
		switch m.text = "there is no such key"; strings.ToLower(m.key) {
		case "password", "totp":
			m.text += fmt.Sprintf("; a site file holds no secret, so use %s_file or %[1]s_command", strings.ToLower(m.key))
		case "email", "username":
			m.text += "; use user"
		default:
			if strings.Contains(m.key, ".") {
				m.text += "; the site's own keys go above the first [table]"
			}
		}
		return m
	}
	m := &mistake{text: strings.TrimPrefix(err.Error(), "toml: ")}
	if decode, ok := errors.AsType[*toml.DecodeError](err); ok {
		m.line, _ = decode.Position()
		m.key = strings.Join(decode.Key(), ".")
	}
	if strings.HasPrefix(m.text, "cannot ") && strings.Contains(m.text, " type ") {
		m.text = "the value has the wrong type; " + wantedType(m.text)
	}
	return m
}

// wantedType puts the Go type at the end of go-toml's message into a user's words.
func wantedType(message string) string {
	switch {
	case strings.HasSuffix(message, "[]string"):
		return `write a list, such as ["first", "second"]`
	case strings.HasSuffix(message, " string"):
		return "write text in quotes"
	case strings.HasSuffix(message, "int"):
		return "write a whole number"
	}
	return "write [selectors], [hooks] and [models] as tables, and each sink as [[sink]]"
}

// lineOf returns the line that sets key, or else that of its table, or else 0.
func lineOf(data []byte, key string) int {
	var p unstable.Parser
	var table string
	var line, sinks int
	for p.Reset(data); p.NextExpression(); {
		expr := p.Expression()
		var parts []string
		var raw unstable.Range
		for it := expr.Key(); it.Next(); {
			parts, raw = append(parts, strings.ToLower(string(it.Node().Data))), it.Node().Raw
		}
		name := strings.Join(parts, ".")
		switch expr.Kind {
		case unstable.ArrayTable:
			sinks++
			name += "." + strconv.Itoa(sinks)
			table = name + "."
		case unstable.Table:
			table = name + "."
		default:
			name = table + name
		}
		if strings.HasPrefix(strings.ToLower(key)+".", name+".") {
			line = p.Shape(raw).Start.Line
		}
	}
	return line
}
