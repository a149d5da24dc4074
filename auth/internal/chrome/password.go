package chrome

import (
	"encoding/base64"
	"net/http"
	"slices"
	"strings"
	"unicode"

	"github.com/signedin/signedin/internal/page"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// Some pages have a form and no session: their script sends the password with every call, as HTTP
// Basic or in a header of their own. That is held as the answer to a prompt is, in memory alone.

// takePassword moves the headers that have password out of what a sighting shows, and reports whether x had one.
func (h *history) takePassword(x *exchange, password string) bool {
	// A password that is given to XMLHttpRequest.open is in the address, and Chrome makes the header of it.
	if inAddress, _ := x.URL.User.Password(); inAddress == password {
		(&http.Request{Header: x.Sent}).SetBasicAuth(x.URL.User.Username(), password)
		x.URL.User = nil
	}

	mayBeCode := isNumber(password)
	took := false
	for name := range x.Sent {
		value := x.Sent.Get(name)
		isNamed := page.IsTokenName(name) || isPasswordName(name)
		isPlain := isNamed && !mayBeCode && (value == password || strings.HasSuffix(value, " "+password))
		if isPlain || h.noteBasic(value, password) {
			x.take(name)
			took = true
		}
	}
	return took
}

// noteBasic reports whether a header's value is password in the Basic scheme, and remembers how it is spelled there.
func (h *history) noteBasic(value, password string) bool {
	scheme, encoded, _ := strings.Cut(value, " ")
	plain, _ := base64.StdEncoding.DecodeString(encoded)
	_, afterUser, _ := strings.Cut(string(plain), ":")
	// A page that asks for nothing else may encode the password alone.
	if !strings.EqualFold(scheme, "Basic") || afterUser != password && string(plain) != password {
		return false
	}
	if pair := strings.TrimRight(encoded, "="); !slices.Contains(h.basicPairs, pair) {
		h.basicPairs = append(h.basicPairs, pair)
	}
	return true
}

func (x *exchange) take(name string) {
	if x.withPassword == nil {
		x.withPassword = map[string]string{}
	}
	x.withPassword[name] = x.Sent.Get(name)
	x.Sent.Del(name)
}

// keepPassword adds those headers of x, which may be nil, to the credential once the site has
// taken them. The call that signs in does not count, since the page may send them with no other.
func (c *Chrome) keepPassword(x *exchange) {
	if x == nil || x.HoldsSecret || x.Status/100 != 2 {
		return
	}
	for name, value := range x.withPassword {
		c.storage.set(shelf{session.Origin(x.URL), session.AreaPassword}, name, value)
	}
}

// withoutPassword leaves out the cookies, items and fields in which a page keeps the password of user for itself.
func (h *history) withoutPassword(c site.Credential, user string) site.Credential {
	if len(h.secrets) == 0 {
		return c
	}
	isPassword := func(name, value string) bool { return h.hasPassword(name, value, user) }
	c.Jar = c.Jar.Filter(func(cookie session.Cookie) bool { return !isPassword(cookie.Name, cookie.Value) })

	var items []session.Item
	for _, item := range c.Storage.Items() {
		// Whatever the item's name is, one of its fields may be named like a password.
		if item.Area != session.AreaPassword && isPassword("password", item.Value) {
			item.Value = site.BlankFields(item.Value, isPassword)
			if isPassword(item.Key, item.Value) {
				continue
			}
		}
		items = append(items, item)
	}
	c.Storage = session.NewStorage(items...)
	return c
}

// hasPassword reports whether value holds a secret that was typed, plain or in base64.
// A password such as "admin" may be there by chance, so it counts only under a name that says so.
func (h *history) hasPassword(name, value, user string) bool {
	// A page may escape a value, and then again as a part of a cookie.
	has := func(text string) bool { return holds(value, text) || holds(unescapeURL(value), text) }
	if slices.ContainsFunc(h.basicPairs, has) {
		return true
	}
	return slices.ContainsFunc(h.secrets, func(secret *expected) bool {
		if !isPasswordName(name) && !isDistinct(secret.text, user) {
			return false
		}
		return has(secret.text) || has(base64.RawStdEncoding.EncodeToString([]byte(secret.text)))
	})
}

func isPasswordName(name string) bool {
	return page.Mentions(name, "passw pwd") || strings.HasSuffix(page.Letters(name), "pass")
}

// isDistinct reports whether a password is no word, number or name that a page could hold anyway.
func isDistinct(password, user string) bool {
	isWord := !strings.ContainsFunc(password, func(r rune) bool { return !unicode.IsLower(r) })
	return len(password) >= distinctSecret && !isWord && !isNumber(password) && !strings.Contains(user, password)
}

func isNumber(text string) bool { return strings.Trim(text, "0123456789") == "" }
