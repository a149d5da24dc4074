package site

import (
	"slices"
	"time"

	"github.com/signedin/signedin/session"
)

// Credential is what a browser holds for a site. It is immutable, and the zero
// value is a stranger's.
type Credential struct {
	Jar     session.Jar
	Storage session.Storage
	// UserAgent is the one that signed in. It names signedin, and is empty for
	// a session that came from another browser.
	UserAgent string
}

// IsEmpty reports whether c holds nothing that could be a session.
func (c Credential) IsEmpty() bool { return c.Jar.Len() == 0 && c.Storage.Len() == 0 }

// Equal reports whether both hold the same.
func (c Credential) Equal(other Credential) bool {
	return c.Jar.Equal(other.Jar) && c.Storage.Equal(other.Storage) && c.UserAgent == other.UserAgent
}

// Kept returns the part of c that may be stored for s.
func (c Credential) Kept(s *Site) Credential {
	c.Jar, c.Storage = c.Jar.Filter(s.Keeps), withoutNamedPasswords(c.Storage.Filter(s.KeepsItem).Limited())
	return c
}

// Over returns c, and after it what base has in other places.
func (c Credential) Over(base Credential) Credential {
	if base.IsEmpty() {
		return c
	}
	under := base.Jar.Filter(func(old session.Cookie) bool {
		return !slices.ContainsFunc(c.Jar.Cookies(), func(top session.Cookie) bool { return top.Replaces(old) })
	})
	all := slices.Concat(c.Jar.Cookies(), under.Cookies())
	c.Jar, c.Storage = session.NewJar(all[:min(len(all), session.MaxCookies)]...), base.Storage.Merge(c.Storage)
	return c
}

// Changes is what a site did to a credential in the course of some requests.
type Changes struct {
	Cookies session.Jar     // in the order they were set; an expired one is a deletion
	Storage session.Storage // items to set
}

// IsEmpty reports whether nothing changed.
func (ch Changes) IsEmpty() bool { return ch.Cookies.Len() == 0 && ch.Storage.Len() == 0 }

// Then returns ch followed by later.
func (ch Changes) Then(later Changes) Changes {
	return Changes{
		Cookies: session.NewJar(slices.Concat(ch.Cookies.Cookies(), later.Cookies.Cookies())...),
		Storage: ch.Storage.Merge(later.Storage),
	}
}

// With returns c after changes.
func (c Credential) With(changes Changes, now time.Time) Credential {
	c.Jar, c.Storage = c.Jar.Merge(changes.Cookies.Cookies(), now), c.Storage.Merge(changes.Storage)
	return c
}

// ChangesTo returns what turns c into later, as a browser left it.
func (c Credential) ChangesTo(later Credential) Changes {
	var gone []session.Cookie
	for _, old := range c.Jar.Cookies() {
		old.Expires = time.Unix(1, 0)
		if !slices.ContainsFunc(later.Jar.Cookies(), func(c session.Cookie) bool { return c.Replaces(old) }) {
			gone = append(gone, old)
		}
	}
	return Changes{Cookies: session.NewJar(slices.Concat(gone, later.Jar.Cookies())...), Storage: later.Storage}
}
