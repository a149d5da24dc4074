package session

import (
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"
)

// Site is one validated site file. Nothing changes it once it is loaded.
type Site struct {
	Name     string
	URL      *url.URL
	LoginURL *url.URL // absolute; nil means find it from URL
	AuthPath string   // better-auth's base path, with no trailing slash
	Schedule Schedule

	User           string
	Password       SecretSource
	TOTP           SecretSource // a file holds the key; a command prints a code
	SignInsPerHour int
	LoginOrigins   []*url.URL

	CheckURL    *url.URL // absolute; nil means the site runs better-auth
	TokenCookie string

	Protocol  string
	Selectors Selectors
	Sinks     []Sink
	Hooks     Hooks
	Models    map[string]string // alias to model or preset
}

// Schedule gives the first time after t at which a session is checked.
type Schedule interface {
	Next(t time.Time) time.Time
}

// SecretSource says where a secret is read from each time it is needed.
type SecretSource struct {
	File       string // absolute
	Credential bool   // File is a systemd credential, which only a restart copies anew
	Command    []string
	Dir        string // where Command runs
}

// IsSet reports whether there is a source.
func (s SecretSource) IsSet() bool { return s.File != "" || len(s.Command) > 0 }

// Selectors are CSS selectors that override single steps of a sign-in.
type Selectors struct {
	Consent  string // closes the consent banner
	Open     string // shows the form
	User     string
	Next     string // leads from the user step to the password step
	Password string
	Remember string
	Submit   string
	Code     string // the one-time code's box, or boxes
	Trust    string
	Verify   string // submits the code
}

// Sink is a file that is kept up to date with a site's cookies.
type Sink struct {
	Path   string // absolute
	Format string
}

// Hooks are commands, as argument lists, that run when something happens to a site.
type Hooks struct {
	OnNeedsLogin, OnExpiring, OnRenewed []string
}

// Origin returns u's scheme, host and port as a browser writes them: in lower
// case, and without a default port.
func Origin(u *url.URL) string {
	host := strings.ToLower(u.Host)
	switch u.Scheme {
	case "https":
		host = strings.TrimSuffix(host, ":443")
	case "http":
		host = strings.TrimSuffix(host, ":80")
	}
	return u.Scheme + "://" + host
}

// SameOrigin reports whether a and b share scheme, host and port.
func SameOrigin(a, b *url.URL) bool {
	return a.Scheme == b.Scheme && (a.Host == b.Host || Origin(a) == Origin(b))
}

// IsLoopback reports whether host, with no port, names this machine.
func IsLoopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && addr.IsLoopback()
}

// MayTypeAt reports whether the password may be typed on a page at u.
func (s *Site) MayTypeAt(u *url.URL) bool {
	return SameOrigin(u, s.URL) || slices.ContainsFunc(s.LoginOrigins, func(o *url.URL) bool { return SameOrigin(u, o) })
}

// Keeps reports whether c may be stored: it belongs to the site or to one of
// its login origins.
func (s *Site) Keeps(c Cookie) bool {
	matches := func(u *url.URL) bool { return c.MatchesHost(strings.ToLower(u.Hostname())) }
	return matches(s.URL) || slices.ContainsFunc(s.LoginOrigins, matches)
}

// Lends reports whether c may be handed to tools. A sign-in provider's cookies
// and the one that skips the second factor only ever seed Chrome.
func (s *Site) Lends(c Cookie) bool {
	return c.MatchesHost(strings.ToLower(s.URL.Hostname())) && c.Role() != RoleTrustDevice
}

// Seed returns the cookies with which a browser starts a sign-in: jar less the
// session's own, so that the sign-in ends in a new session. With no
// tokenCookie to go by, any of the site's cookies could be the session.
func (s *Site) Seed(jar Jar, tokenCookie string, now time.Time) Jar {
	return jar.Filter(func(c Cookie) bool {
		own := s.Lends(c) && (tokenCookie == "" || c.Name == tokenCookie || c.Role() != RoleOther)
		return s.Keeps(c) && !own && !c.Expired(now)
	})
}

// IsLoginPage reports whether a redirect to u asks for a sign-in. With no
// login URL to compare with, it goes by the usual names of such pages.
func IsLoginPage(u, loginURL *url.URL) bool {
	path := strings.TrimSuffix(u.Path, "/")
	if loginURL != nil && SameOrigin(u, loginURL) && path == strings.TrimSuffix(loginURL.Path, "/") {
		return true
	}
	page, _, _ := strings.Cut(strings.ToLower(path[strings.LastIndexByte(path, '/')+1:]), ".")
	switch strings.NewReplacer("-", "", "_", "").Replace(page) {
	case "login", "signin", "logon", "wplogin", "authorize", "auth":
		return true
	}
	return strings.HasSuffix(path, "/session/new") || strings.HasSuffix(path, "/sessions/new")
}
