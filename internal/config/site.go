package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/robfig/cron/v3"

	"github.com/signedin/signedin/internal/cookiefile"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

const (
	defaultAuthPath = "/api/auth"
	defaultBudget   = 4
	maxBudget       = 10000
)

// checker keeps the first mistake that it is told of.
type checker struct {
	dir   string
	first *mistake
}

func (c *checker) fail(key, format string, args ...any) {
	if c.first == nil {
		c.first = &mistake{key: key, text: fmt.Sprintf(format, args...)}
	}
}

// site validates f. dir is the folder that it is in.
func (f *File) site(name, dir string) (*site.Site, *mistake) {
	c := &checker{dir: dir}
	if strings.TrimSpace(f.URL) == "" {
		c.fail("url", `it is required, as in url = "https://notes.example.com"`)
	}
	s := &site.Site{
		Name: name, URL: c.url("url", nil, f.URL), User: strings.TrimSpace(f.User), TokenCookie: strings.TrimSpace(f.TokenCookie),
		Protocol: strings.ToLower(f.Protocol), Selectors: f.Selectors, Models: f.Models, SignInsPerHour: defaultBudget,
		Password: c.secret("password", f.PasswordFile, f.PasswordCommand), TOTP: c.secret("totp", f.TOTPFile, f.TOTPCommand),
		Hooks: site.Hooks{
			OnNeedsLogin: c.command("hooks.on_needs_login", f.Hooks.OnNeedsLogin),
			OnExpiring:   c.command("hooks.on_expiring", f.Hooks.OnExpiring),
			OnRenewed:    c.command("hooks.on_renewed", f.Hooks.OnRenewed),
		},
	}
	if c.first != nil {
		return nil, c.first
	}
	c.addresses(f, s)
	c.sinks(f, s)

	if spec := strings.TrimSpace(f.Schedule); spec != "" {
		var err error
		s.Schedule, err = parseSchedule(spec)
		if err != nil {
			c.fail("schedule", `%v; write five cron fields, or "@every 1h"`, err)
		}
	}
	if f.SignInsPerHour != nil {
		if s.SignInsPerHour = *f.SignInsPerHour; s.SignInsPerHour < 1 || s.SignInsPerHour > maxBudget {
			c.fail("sign_ins_per_hour", "it must be from 1 to %d", maxBudget)
		}
	}
	if s.TOTP.IsSet() && !s.Password.IsSet() {
		c.fail(secretKey("totp", s.TOTP), "it needs password_file or password_command")
	}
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
	if c.first != nil {
		return nil, c.first
	}
	return s, nil
}

func (c *checker) addresses(f *File, s *site.Site) {
	for _, text := range f.LoginOrigins {
		origin := c.url("login_origins", nil, text)
		if origin == nil || strings.Trim(origin.Path, "/")+origin.RawQuery != "" || strings.Contains(origin.Host, "*") {
			c.fail("login_origins", `write each as one origin with no path, such as "https://sso.example.com"`)
			return
		}
		s.LoginOrigins = append(s.LoginOrigins, origin)
	}
	if s.LoginURL = c.url("login_url", s.URL, f.LoginURL); s.LoginURL != nil && s.Password.IsSet() && !s.MayTypeAt(s.LoginURL) {
		c.fail("login_url", "it is on %s, so that must be in login_origins for the password to be typed there", session.Origin(s.LoginURL))
	}
	if s.CheckURL = c.url("check_url", s.URL, f.CheckURL); s.CheckURL != nil && !session.SameOrigin(s.CheckURL, s.URL) {
		c.fail("check_url", "it must be on %s, the only origin that gets the cookies", session.Origin(s.URL))
	}
	path := cmp.Or(strings.TrimSpace(f.AuthPath), defaultAuthPath)
	if strings.ContainsAny(path, ":?#% ") {
		c.fail("auth_path", "write only a path, such as %q", defaultAuthPath)
	}
	s.AuthPath = strings.TrimSuffix("/"+strings.Trim(path, "/"), "/")
}

// url returns nil for empty text and for a mistake.
func (c *checker) url(key string, base *url.URL, text string) *url.URL {
	if text = strings.TrimSpace(text); text == "" {
		return nil
	}
	u, err := url.Parse(text)
	if err == nil && base != nil {
		u = base.ResolveReference(u)
	}
	switch {
	case err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http":
		c.fail(key, `write a whole address, such as "https://notes.example.com"`)
	case u.User != nil:
		c.fail(key, "take the user name and password out of the address")
	case strings.ContainsFunc(u.Host, func(r rune) bool { return r > unicode.MaxASCII }):
		c.fail(key, "write the host in its ASCII form, which begins with xn--")
	case u.Scheme == "http" && !session.IsLoopback(strings.ToLower(u.Hostname())):
		c.fail(key, "plain HTTP is for loopback only; use https")
	default:
		u.Host = strings.TrimPrefix(session.Origin(u), u.Scheme+"://")
		return u
	}
	return nil
}

func (c *checker) secret(key, file string, command []string) site.SecretSource {
	if file == "" {
		return site.SecretSource{Command: c.command(key+"_command", command), Dir: c.dir}
	}
	if command != nil {
		c.fail(key+"_command", "set either this or %s_file", key)
	}
	if path, ok := Credential(file); ok {
		return site.SecretSource{File: path, Credential: true}
	}
	return site.SecretSource{File: resolve(file, c.dir)}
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

func (c *checker) sinks(f *File, s *site.Site) {
	taken := []string{s.Password.File, s.TOTP.File, filepath.Join(filepath.Dir(c.dir), "key")}
	for i, sink := range f.Sinks {
		key := fmt.Sprintf("sink.%d.", i+1)
		path, format := resolve(sink.Path, c.dir), strings.ToLower(sink.Format)
		switch {
		case sink.Path == "" || strings.HasSuffix(sink.Path, "/"):
			c.fail(key+"path", "it must name a file")
		case slices.Contains(taken, path) || filepath.Dir(path) == c.dir && isSiteFile(filepath.Base(path)):
			c.fail(key+"path", "it would overwrite %s", path)
		case !slices.Contains(cookiefile.Formats(), format):
			c.fail(key+"format", "it must be one of %s", strings.Join(cookiefile.Formats(), ", "))
		}
		taken = append(taken, path)
		s.Sinks = append(s.Sinks, site.Sink{Path: path, Format: format})
	}
}

// localSchedule reads a cron line in this machine's zone, whatever zone the
// time that it is given is in.
type localSchedule struct{ cron.Schedule }

func (s localSchedule) Next(t time.Time) time.Time { return s.Schedule.Next(t.Local()) }

func parseSchedule(spec string) (site.Schedule, error) {
	// cron panics on a zone with nothing after it, and rounds a short interval up.
	if !strings.Contains(spec, " ") && strings.Contains(spec, "TZ=") {
		return nil, errors.New("it has a time zone and no times")
	}
	if strings.HasPrefix(spec, "@") {
		spec = strings.ToLower(spec)
	}
	if _, every, ok := strings.Cut(spec, "@every "); ok {
		if d, err := time.ParseDuration(every); err != nil || d < time.Second {
			return nil, errors.New("the interval must be 1s or more, in h, m or s")
		}
	}
	schedule, err := cron.ParseStandard(spec)
	if err != nil {
		return nil, err
	}
	if schedule.Next(time.Now()).IsZero() {
		return nil, errors.New("that time never comes")
	}
	return localSchedule{schedule}, nil
}
