package chrome

import (
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/signedin/signedin/auth/internal/sight"
	"github.com/signedin/signedin/internal/lazy"
)

// A secret shorter than this may be part of an address by chance, as "admin" or six digits are.
const distinctSecret = 8

// expected is a secret that the page is about to send.
type expected struct {
	text      string
	seen      bool
	firstPost *exchange // stands in for its request until that is seen
}

// ExpectSecret has the requests that carry secret from now on marked HoldsSecret,
// and their bodies dropped. If none does, the first POST is marked, since a page
// may send a hash.
func (c *Chrome) ExpectSecret(secret string) {
	if secret == "" {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.history.secrets = append(c.history.secrets, &expected{text: secret})
}

// markSecrets looks for the expected secrets in a new request.
func (h *history) markSecrets(x *exchange) {
	for _, secret := range h.secrets {
		// Of the calls that have it in a header, only the first signs in.
		signsIn := h.takePassword(x, secret.text) && !secret.seen
		if signsIn || carries(x.Exchange, secret.text) {
			secret.seen = true
			x.HoldsSecret = true
		}
		if secret.firstPost == nil && x.Method == http.MethodPost {
			secret.firstPost = x
		}
	}
	if x.HoldsSecret {
		x.SentBody = nil
	}
}

func (h *history) holdsSecret(x *exchange) bool {
	standsIn := func(secret *expected) bool { return !secret.seen && secret.firstPost == x }
	return x.HoldsSecret || slices.ContainsFunc(h.secrets, standsIn)
}

// Carried reports whether the body of the request had secret in it.
func (r Response) Carried(secret string) bool { return holds(string(r.Sent), secret) }

func carries(x sight.Exchange, secret string) bool {
	for _, values := range x.URL.Query() {
		if slices.Contains(values, secret) {
			return true
		}
	}
	if len(secret) >= distinctSecret && holds(x.URL.String(), secret) {
		return true
	}
	return holds(string(x.SentBody), secret)
}

var (
	percentEscape = lazy.Regexp(`(%[0-9a-fA-F]{2})+`)
	jsonEscape    = lazy.Regexp(`(\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+`)
)

// holds reports whether text has secret in it: plain, escaped for a URL, for JSON, or for both.
func holds(text, secret string) bool {
	for _, form := range []string{text, unescapeURL(text), unescapeURL(strings.ReplaceAll(text, "+", " "))} {
		if strings.Contains(form, secret) || strings.Contains(unescapeJSON(form), secret) {
			return true
		}
	}
	return false
}

func unescapeURL(text string) string {
	return percentEscape().ReplaceAllStringFunc(text, func(escapes string) string {
		plain, _ := url.PathUnescape(escapes) // the pattern matches only what is valid
		return plain
	})
}

func unescapeJSON(text string) string {
	return jsonEscape().ReplaceAllStringFunc(text, func(escapes string) string {
		var plain string
		_ = json.Unmarshal([]byte(`"`+escapes+`"`), &plain) // the pattern matches only what is valid
		return plain
	})
}
