// Package site is the daemon's model of a site: its settings, the credential
// that it gave, what was learned of it, and the seams through which it is asked.
// It does no I/O.
package site

import (
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/signedin/signedin/session"
)

// Site is one validated site file. Nothing changes it once it is loaded.
type Site struct {
	Name     string
	URL      *url.URL
	Origins  []*url.URL // more origins of the same app
	Roots    string     // PEM certificates to trust besides the system's
	Schedule Schedule   // nil leaves it to the recipe

	User           string
	Password       SecretSource
	TOTP           SecretSource // a file holds the key; a command prints a code
	SignInsPerHour int
	LoginOrigins   []*url.URL
	Provider       string            // the label of the sign-on button
	Choose         string            // the label of the account or workspace to pick
	Fields         map[string]string // values for the form's other fields
	Selectors      Selectors
	PlainLogin     bool

	// Each of these, when it is set, overrides that part of the recipe.
	TrustFor     *time.Duration
	LoginURL     *url.URL
	LogoutURL    *url.URL
	CheckURL     *url.URL
	SignedInText string
	TokenCookie  string
	Headers      []session.Header
	// AuthPath is where better-auth is looked for, with no trailing slash. It is always set.
	AuthPath string

	Protocol string
	Models   map[string]string // alias to model or preset
	Sinks    []Sink
	Hooks    Hooks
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

// OwnOrigins returns url and then the app's other origins.
func (s *Site) OwnOrigins() []*url.URL { return append([]*url.URL{s.URL}, s.Origins...) }

// Covers reports whether u is on one of the app's own origins.
func (s *Site) Covers(u *url.URL) bool { return session.SameOrigin(u, s.URL) || anyIs(s.Origins, u) }

// MayTypeAt reports whether the password may be typed on a page at u.
func (s *Site) MayTypeAt(u *url.URL) bool { return s.Covers(u) || anyIs(s.LoginOrigins, u) }

func anyIs(origins []*url.URL, u *url.URL) bool {
	return slices.ContainsFunc(origins, func(o *url.URL) bool { return session.SameOrigin(u, o) })
}

// Owns reports whether c belongs to one of the app's own origins.
func (s *Site) Owns(c session.Cookie) bool {
	return c.BelongsTo(s.URL) || slices.ContainsFunc(s.Origins, c.BelongsTo)
}

// Keeps reports whether c may be stored: it belongs to the app or to one of its
// login origins.
func (s *Site) Keeps(c session.Cookie) bool {
	return s.Owns(c) || slices.ContainsFunc(s.LoginOrigins, c.BelongsTo)
}

// OwnsItem reports whether i belongs to one of the app's own origins.
func (s *Site) OwnsItem(i session.Item) bool {
	u, err := url.Parse(i.Origin)
	return err == nil && s.Covers(u)
}

// KeepsItem is Keeps for web storage.
func (s *Site) KeepsItem(i session.Item) bool {
	u, err := url.Parse(i.Origin)
	return err == nil && s.MayTypeAt(u)
}

// ParseSetCookies reads the Set-Cookie lines of an answer from u, as a browser
// would that shows the app's page.
func (s *Site) ParseSetCookies(lines []string, u *url.URL, now time.Time) []session.Cookie {
	cookies := session.ParseSetCookies(lines, u, now)
	for i := range cookies {
		if cookies[i].Partition != "" {
			cookies[i].Partition = session.TopLevelSite(s.URL)
		}
	}
	return cookies
}

// Identity is who is signed in, as far as the site says.
type Identity struct {
	Email    string
	Username string
}

// String returns the best name that there is. The site chose it, so it may hold anything.
func (who Identity) String() string {
	if who.Email != "" {
		return who.Email
	}
	return who.Username
}

// Is reports whether the site knows who by that name.
func (who Identity) Is(name string) bool {
	if name == "" {
		return false
	}
	return strings.EqualFold(name, who.Email) || strings.EqualFold(name, who.Username)
}

// MayBe reports whether who is user, or the site says too little to tell: it
// gives no email to compare an email with, or no user name for a user name.
func (who Identity) MayBe(user string) bool {
	if user == "" || who.Is(user) {
		return true
	}
	if strings.Contains(user, "@") {
		return who.Email == ""
	}
	return who.Username == ""
}
