package session

import (
	"cmp"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"
)

// PlainCookie is a Cookie with its secrets in the open: the JSON form of the
// socket and of "export --format json".
type PlainCookie struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	// Raw stands in for Name and Value, as "name=value", when those are not
	// UTF-8, which a JSON string cannot carry.
	Raw        []byte    `json:"raw,omitempty"`
	Domain     string    `json:"domain"`
	HostOnly   bool      `json:"host_only"`
	Path       string    `json:"path"`
	Expires    time.Time `json:"expires,omitzero"`
	Secure     bool      `json:"secure"`
	HTTPOnly   bool      `json:"http_only"`
	SameSite   SameSite  `json:"same_site,omitempty"`
	Partition  string    `json:"partition,omitempty"`
	Guessed    bool      `json:"guessed,omitempty"`
	GuessedFor string    `json:"guessed_for,omitempty"`
	Port       uint16    `json:"port,omitempty"`
}

// Reveal returns the jar in a form that can be encoded. It is never nil.
func (j Jar) Reveal() []PlainCookie {
	plain := make([]PlainCookie, j.Len())
	for i, c := range j.Cookies() {
		plain[i] = PlainCookie{
			Name: c.Name, Value: c.Value, Domain: c.Domain, HostOnly: c.HostOnly, Path: c.Path, Expires: c.Expires.UTC(),
			Secure: c.Secure, HTTPOnly: c.HTTPOnly, SameSite: c.SameSite, Partition: c.Partition, Guessed: c.Guessed,
			GuessedFor: c.GuessedFor, Port: c.Port,
		}
		if !utf8.ValidString(c.Name) || !utf8.ValidString(c.Value) {
			plain[i].Name, plain[i].Value, plain[i].Raw = "", "", []byte(c.Name+"="+c.Value)
		}
	}
	return plain
}

// Cookie returns the cookie that p spells. It may not be valid.
func (p PlainCookie) Cookie() Cookie {
	c := Cookie{
		Name: p.Name, Value: p.Value, Domain: strings.ToLower(strings.TrimPrefix(p.Domain, ".")), HostOnly: p.HostOnly,
		Path: cmp.Or(p.Path, "/"), Expires: p.Expires, Secure: p.Secure, HTTPOnly: p.HTTPOnly,
		SameSite: ParseSameSite(string(p.SameSite)), Partition: p.Partition, Port: p.Port,
		Guessed: p.Guessed, GuessedFor: p.GuessedFor,
	}
	if p.Raw != nil {
		c.Name, c.Value, _ = strings.Cut(string(p.Raw), "=")
	}
	return c
}

// JarOf undoes Reveal. Its error names a bad cookie by position only.
func JarOf(plain []PlainCookie) (Jar, error) {
	if len(plain) > MaxCookies {
		return Jar{}, fmt.Errorf("%d cookies are over the limit of %d for one site", len(plain), MaxCookies)
	}
	cookies := make([]Cookie, len(plain))
	for i, p := range plain {
		c := p.Cookie()
		if err := c.Validate(); err != nil {
			return Jar{}, fmt.Errorf("cookie %d: %w", i+1, err)
		}
		cookies[i] = c
	}
	return NewJar(cookies...), nil
}
