package site

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/signedin/signedin/session"
)

// The timing of a site whose recipe and file are silent.
const (
	// DefaultTrustFor is how old a proof may be when the session is lent.
	DefaultTrustFor = time.Second
	// DefaultCheckEvery is shorter than the idle limits that apps commonly have.
	DefaultCheckEvery = 10 * time.Minute
)

// Subject is a credential with what is needed to use it. Its methods lay the
// site file's overrides over the recipe.
type Subject struct {
	Site   *Site
	Recipe *Recipe // never nil
	Credential
}

// Holding returns s with another credential.
func (s Subject) Holding(c Credential) Subject {
	s.Credential = c
	return s
}

// TrustFor is how old a proof may be when the session is lent.
func (s Subject) TrustFor() time.Duration {
	if s.Site.TrustFor != nil {
		return *s.Site.TrustFor
	}
	return cmp.Or(s.Recipe.TrustFor, DefaultTrustFor)
}

// NextCheck is when the schedule calls for a check after one at last.
func (s Subject) NextCheck(last time.Time) time.Time {
	if s.Site.Schedule != nil {
		return s.Site.Schedule.Next(last)
	}
	return last.Add(cmp.Or(s.Recipe.CheckEvery, DefaultCheckEvery))
}

// Lends reports whether c may be handed to tools. A sign-in provider's cookies
// and the one that skips the second factor only ever seed a browser.
func (s Subject) Lends(c session.Cookie) bool {
	return s.Site.Owns(c) && RoleOf(c) != RoleTrustDevice && !slices.Contains(s.Recipe.Withheld, c.Name)
}

// Lent returns the part of the credential that tools get.
func (s Subject) Lent() Credential {
	return Credential{Jar: s.Jar.Filter(s.Lends), Storage: s.Storage.Filter(s.Site.OwnsItem), UserAgent: s.UserAgent}
}

// Unlent returns the rest, which only ever seeds a browser.
func (s Subject) Unlent() Credential {
	return Credential{
		Jar:     s.Jar.Filter(func(c session.Cookie) bool { return !s.Lends(c) }),
		Storage: s.Storage.Filter(func(i session.Item) bool { return !s.Site.OwnsItem(i) }),
	}
}

// WithoutSpares returns s less its remember-me cookies, so that a copy of it dies
// with the session. Where the token is missing they are all that is left, and stay.
func (s Subject) WithoutSpares() Subject {
	if len(s.Recipe.Spares) == 0 || s.Token() == "" {
		return s
	}
	s.Jar = s.Jar.Filter(func(c session.Cookie) bool {
		return !slices.Contains(s.Recipe.Spares, c.Name) || s.Carries(c)
	})
	return s
}

// RecipeFits reports whether there is a recipe, and it was learned under the site's present settings.
func (s Subject) RecipeFits() bool { return s.Recipe.Kind != "" && s.Recipe.Basis == s.Site.Basis() }

// Carriers returns the places that are known to carry the session. The first is the token's.
func (s Subject) Carriers() []session.Place {
	name := s.Site.TokenCookie
	if name == "" {
		return s.Recipe.Carriers
	}
	named := func(p session.Place) bool { return p.Area == session.AreaCookie && p.Name == name }
	others := slices.DeleteFunc(slices.Clone(s.Recipe.Carriers), named)
	return append([]session.Place{{Area: session.AreaCookie, Name: name}}, others...)
}

// Carries reports whether c is known to carry the session.
func (s Subject) Carries(c session.Cookie) bool {
	holds := func(p session.Place) bool { return p.HoldsCookie(c) }
	return slices.ContainsFunc(s.Carriers(), holds) && s.Lends(c)
}

// CarrierValues returns the value of each carrier that the credential holds.
// When it holds none, any of its HttpOnly cookies could be one.
func (s Subject) CarrierValues() []string {
	var values []string
	lent := s.Lent()
	for _, place := range s.Carriers() {
		if value := place.Find(lent.Jar, lent.Storage); value != "" {
			values = append(values, value)
		}
	}
	if values != nil {
		return values
	}
	for _, c := range lent.Jar.Cookies() {
		if c.HTTPOnly {
			values = append(values, c.Value)
		}
	}
	return values
}

// Token returns the value of the first carrier, or "". Of a header that was
// kept whole, it is what follows a scheme such as "Bearer".
func (s Subject) Token() string {
	carriers := s.Carriers()
	if len(carriers) == 0 || carriers[0].Area == session.AreaPassword {
		return ""
	}
	lent := s.Lent()
	token := carriers[0].Find(lent.Jar, lent.Storage)
	if carriers[0].Area == session.AreaMemory {
		return token[strings.LastIndexByte(token, ' ')+1:]
	}
	return token
}

// Headers returns the site file's headers, and the learned ones of other names.
func (s Subject) Headers() []session.Header {
	learned := slices.DeleteFunc(slices.Clone(s.Recipe.Headers), func(h session.Header) bool {
		return slices.ContainsFunc(s.Site.Headers, func(given session.Header) bool {
			return strings.EqualFold(given.Name, h.Name) && given.Origin == h.Origin
		})
	})
	return slices.Concat(s.Site.Headers, learned)
}

// LoginURL returns the page that the site sends strangers to, or nil.
func (s Subject) LoginURL() *url.URL {
	if s.Site.LoginURL != nil || s.Recipe.LoginURL == "" {
		return s.Site.LoginURL
	}
	u, _ := url.Parse(s.Recipe.LoginURL) // nil is the right answer for an error too
	return u
}

// checkURL returns the address at which the session is checked, or nil.
func (s Subject) checkURL() *url.URL {
	if s.Site.CheckURL != nil || s.Recipe.Probe.URL == "" {
		return s.Site.CheckURL
	}
	u, _ := url.Parse(s.Recipe.Probe.URL) // nil is the right answer for an error too
	return u
}

// Session returns the credential in the form that requests are made with. It
// has no revision and no expiry.
func (s Subject) Session() *session.Session {
	lent := s.Lent()
	borrowed := &session.Session{
		URL: s.Site.URL, Origins: s.Site.Origins, LoginURL: s.LoginURL(), CheckURL: s.checkURL(),
		Jar: lent.Jar, Storage: lent.Storage, Carriers: s.Carriers(), Token: session.NewSecret(s.Token()),
		Headers: s.Headers(), FormInPlace: s.Recipe.Probe.URL != "" && s.Recipe.LoginURL == "",
	}
	if !s.Recipe.AnyAgent {
		borrowed.UserAgent = s.UserAgent
	}
	return borrowed
}

// WithoutSession returns the credential less what carries the session, so that
// a sign-in that starts from it ends in a new one. Where the carriers are not
// known, anything of the app's could be one.
func (s Subject) WithoutSession(now time.Time) Credential {
	carriers := s.Carriers()
	if len(carriers) == 0 {
		rest := s.Unlent()
		rest.Jar = rest.Jar.Unexpired(now)
		return rest
	}
	return Credential{
		Jar: s.Jar.Unexpired(now).Filter(func(c session.Cookie) bool {
			companion := s.Lends(c) && RoleOf(c) != RoleOther
			return !companion && !s.Carries(c)
		}),
		Storage: s.Storage.Filter(func(i session.Item) bool {
			return !slices.ContainsFunc(carriers, func(p session.Place) bool { return p.HoldsItem(i) })
		}),
	}
}
