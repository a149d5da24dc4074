package site

import (
	"slices"
	"strings"

	"github.com/signedin/signedin/session"
)

// NamesFormToken reports whether a cookie, a key or a header is named like a
// token against request forgery. Such a token opens nothing by itself.
func NamesFormToken(name string) bool {
	return holdsAny(name, "csrf", "xsrf", "forgery", "nonce", "authenticity", "verification", "requesttoken")
}

// NamesSecret reports whether a key or a header is named like something that opens an account.
func NamesSecret(name string) bool {
	if NamesFormToken(name) {
		return false
	}
	return holdsAny(name, "token", "secret", "jwt", "bearer", "authorization", "apikey", "api-key", "api_key", "remember")
}

// Authorizes reports whether h may open the account by itself, as a bearer token does.
func Authorizes(h session.Header) bool {
	if h.From.Area == session.AreaFixed || h.WritesOnly {
		return false
	}
	return NamesSecret(h.Name)
}

func holdsAny(name string, words ...string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(name, word) })
}
