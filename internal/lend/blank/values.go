// Package blank keeps a session's secret values out of the answers to a caller that must not hold them.
package blank

import (
	"encoding/json"
	"html"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// Shorter values than these would be found in ordinary text.
const (
	minToken = 8  // of the token, and of a header that authorizes
	minOther = 12 // of another cookie or carrier
	minPart  = 20 // of a part of a value, and of a token that is known only by its name or its form
)

// Secrets is a set of values to blank. It is immutable, and made by Of.
type Secrets struct {
	set func() *set // A function keeps them out of anything that prints a Secrets.
}

// Longest returns the length of the longest.
func (s Secrets) Longest() int { return s.set().longest }

// Of returns the secrets of the sessions. names are the account's, which a cookie may hold and a page may show.
func Of(names []string, sessions ...*session.Session) Secrets {
	c := collector{names: names}
	for _, s := range sessions {
		c.addSession(s)
	}
	return secretsOf(c.found...)
}

// WithSent returns s and what req carried under the names that are secret in
// lent. That may be a value which was fetched for it, or has been replaced since.
func (s Secrets) WithSent(req *http.Request, lent *session.Session, names []string) Secrets {
	c := collector{names: names}
	for _, h := range lent.Headers {
		if site.Authorizes(h) {
			c.add(strings.TrimPrefix(req.Header.Get(h.Name), h.Prefix), minToken)
		}
	}
	for pair := range strings.SplitSeq(req.Header.Get("Cookie"), "; ") {
		name, value, _ := strings.Cut(pair, "=")
		for _, cookie := range lent.Jar.Cookies() {
			if cookie.Name == name && cookie.Value != value {
				cookie.Value = value
				c.addCookie(cookie, lent)
			}
		}
	}
	return secretsOf(append(c.found, s.set().values...)...)
}

type collector struct {
	names []string
	found []string
}

func secretsOf(values ...string) Secrets {
	made := newSet(values)
	return Secrets{func() *set { return made }}
}

func (c *collector) addSession(s *session.Session) {
	c.add(s.Token.Reveal(), minToken)
	for _, cookie := range s.Jar.Cookies() {
		c.addCookie(cookie, s)
	}
	for _, place := range s.Carriers {
		if !site.NamesFormToken(place.Name + place.Field) {
			c.add(withoutScheme(place.Find(s.Jar, s.Storage)), minOther)
		}
	}
	for _, h := range s.Headers {
		if site.Authorizes(h) && !h.From.IsFetched() {
			c.add(withoutScheme(h.From.Find(s.Jar, s.Storage)), minToken)
		}
	}
	for _, item := range s.Storage.Items() {
		c.addMember(item.Key, item.Value, 0)
	}
}

func withoutScheme(value string) string { return value[strings.LastIndexByte(value, ' ')+1:] }

func (c *collector) addCookie(cookie session.Cookie, s *session.Session) {
	carries := slices.ContainsFunc(s.Carriers, func(p session.Place) bool { return p.HoldsCookie(cookie) })
	// A pasted cookie may have been HttpOnly.
	mayCarry := cookie.Guessed && len(s.Carriers) == 0
	isSecret := carries || mayCarry || cookie.HTTPOnly || site.NamesSecret(cookie.Name)
	if isSecret && !site.NamesFormToken(cookie.Name) {
		c.add(cookie.Value, minOther)
	}
}

// maxDepth is how far into JSON a token is looked for.
const maxDepth = 6

// addMember looks for tokens in a value that may be anything, such as a page's settings or its cache.
func (c *collector) addMember(key, value string, depth int) {
	if depth > maxDepth {
		return
	}
	var members map[string]json.RawMessage
	var text string
	switch {
	case strings.HasPrefix(value, "{") && json.Unmarshal([]byte(value), &members) == nil:
		for name, member := range members {
			c.addMember(name, string(member), depth+1)
		}
	case strings.HasPrefix(value, `"`) && json.Unmarshal([]byte(value), &text) == nil:
		c.addMember(key, text, depth+1)
	case site.NamesFormToken(key), !strings.ContainsFunc(value, isLetter):
	case isJWT(value), site.NamesSecret(key) && !strings.HasPrefix(value, "["):
		c.add(withoutScheme(value), minPart)
	}
}

func isLetter(r rune) bool { return r >= 'A' }

func isJWT(value string) bool {
	return strings.HasPrefix(value, "eyJ") && strings.Count(value, ".") >= 2
}

// base64Escapers spell Base64's three signs as common encoders of JSON, HTML and URLs do.
var base64Escapers = []*strings.Replacer{
	strings.NewReplacer("/", `\/`),
	strings.NewReplacer("+", `\u002B`),
	strings.NewReplacer("=", `\u003d`),
	strings.NewReplacer("+", "&#x2B;"),
	strings.NewReplacer("+", "&#43;"),
	strings.NewReplacer("=", "&#x3D;"),
	strings.NewReplacer("/", "&#x2F;", "=", "&#x3D;"),
	strings.NewReplacer("+", "%2b", "/", "%2f", "=", "%3d"),
}

// add takes a value in the spellings that pages give it.
func (c *collector) add(value string, minLength int) {
	value = strings.Trim(value, `"`)
	plain, err := url.PathUnescape(value)
	if err != nil {
		plain = value
	}
	if len(plain) < minLength || c.isPublic(plain) {
		return
	}
	quoted, _ := json.Marshal(plain) // A string always encodes.
	inJSON := string(quoted[1 : len(quoted)-1])
	c.found = append(c.found, value, plain, url.QueryEscape(plain), html.EscapeString(plain), inJSON)
	for _, escaper := range base64Escapers {
		c.found = append(c.found, escaper.Replace(plain))
	}
	c.addParts(plain)
}

// isPublic reports whether a value is the account's name, or an address to come back to.
func (c *collector) isPublic(value string) bool {
	if slices.ContainsFunc(c.names, func(name string) bool { return strings.EqualFold(name, value) }) {
		return true
	}
	// Base64 can begin with a slash too, but has capitals.
	isPath := strings.HasPrefix(value, "/") && value == strings.ToLower(value)
	return isPath || strings.HasPrefix(value, "http://") || strings.HasPrefix(value, "https://")
}

// addParts takes the long runs of letters and digits in a value. No escaping
// changes those, and a page may show one alone, such as a token less its signature.
func (c *collector) addParts(value string) {
	switch {
	case strings.HasPrefix(value, "{"):
		c.addMember("", value, 1)
		return
	case isJWT(value):
		// Its other parts are no secret, and its header is that of the site's other tokens too.
		value = value[strings.LastIndexByte(value, '.')+1:]
	case strings.Contains(value, "=") && site.NamesFormToken(value):
		return
	}
	isBreak := func(r rune) bool { return !strings.ContainsRune(partAlphabet, r) }
	for part := range strings.FieldsFuncSeq(value, isBreak) {
		if len(part) >= minPart && !c.isPublic(part) {
			c.found = append(c.found, part)
		}
	}
}

const partAlphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
