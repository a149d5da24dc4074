package config

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/signedin/signedin/internal/cookiefile"
	"github.com/signedin/signedin/internal/site"
)

const (
	defaultBudget = 4
	maxBudget     = 10000
)

// checker keeps the first mistake that it is told of.
type checker struct {
	dir       string
	allowHTTP bool
	first     *mistake
}

func (c *checker) fail(key, format string, args ...any) {
	if c.first == nil {
		c.first = &mistake{key: key, text: fmt.Sprintf(format, args...)}
	}
}

// site validates f. dir is the folder that it is in.
func (f *File) site(name, dir string) (*site.Site, *mistake) {
	c := &checker{dir: dir, allowHTTP: f.AllowHTTP}
	if strings.TrimSpace(f.URL) == "" {
		c.fail("url", `it is required, as in url = "https://notes.example.com"`)
	}
	s := &site.Site{Name: name, URL: c.url("url", nil, f.URL)}
	if c.first != nil {
		return nil, c.first
	}
	c.signIn(f, s)
	c.addresses(f, s)
	c.checks(f, s)
	c.headers(f.Headers, s)
	c.sinks(f.Sinks, s)
	c.chat(f, s)
	s.Roots = c.roots(f.CAFile)
	s.Hooks = site.Hooks{
		OnNeedsLogin: c.command("hooks.on_needs_login", f.Hooks.OnNeedsLogin),
		OnExpiring:   c.command("hooks.on_expiring", f.Hooks.OnExpiring),
		OnRenewed:    c.command("hooks.on_renewed", f.Hooks.OnRenewed),
	}
	if c.first != nil {
		return nil, c.first
	}
	return s, nil
}

func (c *checker) signIn(f *File, s *site.Site) {
	s.User = strings.TrimSpace(f.User)
	s.Provider = strings.TrimSpace(f.Provider)
	s.Choose = strings.TrimSpace(f.Choose)
	s.Selectors = f.Selectors
	s.PlainLogin = f.PlainLogin

	s.Password = c.secret("password", f.PasswordFile, f.PasswordCommand)
	s.TOTP = c.secret("totp", f.TOTPFile, f.TOTPCommand)
	if s.TOTP.IsSet() && !s.Password.IsSet() {
		c.fail(secretKey("totp", s.TOTP), "it needs password_file or password_command")
	}

	s.SignInsPerHour = defaultBudget
	if f.SignInsPerHour != nil {
		s.SignInsPerHour = *f.SignInsPerHour
	}
	if s.SignInsPerHour < 1 || s.SignInsPerHour > maxBudget {
		c.fail("sign_ins_per_hour", "it must be from 1 to %d", maxBudget)
	}

	s.Fields = f.Fields
	for _, name := range slices.Sorted(maps.Keys(f.Fields)) {
		if strings.TrimSpace(name) == "" {
			c.fail("fields", "each key must be the name or label of a field")
		}
		if slices.Contains(siteKeys, name) {
			c.fail("fields."+name, "it is one of the site's own keys, which go above the first [table]")
		}
	}
}

// siteKeys are keys that no form would give a field. Below [fields], where a line
// added to the end of a file lands, they would otherwise be ignored in silence.
var siteKeys = []string{
	"password_file", "totp_file", "ca_file", "login_url", "check_url", "logout_url",
	"auth_path", "signed_in_text", "token_cookie", "trust_for", "schedule",
}

func (c *checker) checks(f *File, s *site.Site) {
	s.TokenCookie = strings.TrimSpace(f.TokenCookie)
	s.SignedInText = strings.TrimSpace(f.SignedInText)
	if spec := strings.TrimSpace(f.Schedule); spec != "" {
		schedule, err := parseSchedule(spec)
		if err != nil {
			c.fail("schedule", `%v; write five cron fields, or "@every 1h"`, err)
		}
		s.Schedule = schedule
	}
	if text := strings.TrimSpace(f.TrustFor); text != "" {
		trust, err := time.ParseDuration(strings.ToLower(text))
		if err != nil || trust < 0 {
			c.fail("trust_for", `write a time in h, m, s or ms, such as "30s", or 0 to check on every use`)
		}
		s.TrustFor = &trust
	}
}

func (c *checker) chat(f *File, s *site.Site) {
	s.Protocol = strings.ToLower(f.Protocol)
	s.Models = f.Models
	if s.Protocol != "" && s.Protocol != "conol" {
		c.fail("protocol", `the only protocol is "conol"`)
	}
	if len(s.Models) > 0 && s.Protocol == "" {
		c.fail("models", `it needs protocol = "conol"`)
	}
	for alias, model := range s.Models {
		if strings.TrimSpace(model) == "" {
			c.fail("models."+alias, "it names no model")
		}
	}
}

// file returns the path of a file that the daemon reads, and whether it is a systemd credential.
func (c *checker) file(name string) (path string, isCredential bool) {
	if path, ok := Credential(name); ok {
		return path, true
	}
	return resolve(name, c.dir), false
}

func (c *checker) secret(key, file string, command []string) site.SecretSource {
	if file == "" {
		return site.SecretSource{Command: c.command(key+"_command", command), Dir: c.dir}
	}
	if command != nil {
		c.fail(key+"_command", "set either this or %s_file", key)
	}
	path, isCredential := c.file(file)
	return site.SecretSource{File: path, Credential: isCredential}
}

func secretKey(key string, s site.SecretSource) string {
	if s.File != "" {
		return key + "_file"
	}
	return key + "_command"
}

func (c *checker) command(key string, args []string) []string {
	if args == nil {
		return nil
	}
	if len(args) == 0 || args[0] == "" {
		c.fail(key, `it names no program; write a list, such as ["pass", "show", "notes"]`)
		return nil
	}
	if strings.Contains(args[0], "/") {
		args[0] = resolve(args[0], c.dir)
	}
	return args
}

// sinks refuses what one site file shows to be wrong. Package sink looks at the files themselves.
func (c *checker) sinks(tables []site.Sink, s *site.Site) {
	taken := map[string]bool{s.Password.File: true, s.TOTP.File: true, filepath.Join(filepath.Dir(c.dir), "key"): true}
	for i, table := range tables {
		key := fmt.Sprintf("sink.%d.", i+1)
		path, format := resolve(table.Path, c.dir), strings.ToLower(table.Format)
		amongSiteFiles := filepath.Dir(path) == c.dir && isSiteFile(filepath.Base(path))
		switch {
		case table.Path == "" || strings.HasSuffix(table.Path, "/"):
			c.fail(key+"path", "it must name a file")
		case taken[path] || amongSiteFiles:
			c.fail(key+"path", "it would overwrite %s", path)
		case !slices.Contains(cookiefile.Formats(), format):
			c.fail(key+"format", "it must be one of %s", strings.Join(cookiefile.Formats(), ", "))
		}
		taken[path] = true
		s.Sinks = append(s.Sinks, site.Sink{Path: path, Format: format})
	}
}
