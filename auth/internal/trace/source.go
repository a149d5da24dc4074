package trace

import (
	"bytes"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/signedin/signedin/auth/internal/sight"
	"github.com/signedin/signedin/internal/page"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// shortestToken is the length below which two equal values may be so by chance.
const shortestToken = 8

// heldValue is one value that a credential holds.
type heldValue struct {
	place session.Place
	value string
}

// name is what the page calls the value.
func (h heldValue) name() string {
	if key := page.Key(h.place.Field); key != "" {
		return h.place.Name + " " + key
	}
	return h.place.Name
}

// tracer finds where the values in a sighting's requests came from.
type tracer struct {
	site      *site.Site
	jar       session.Jar
	exchanges []sight.Exchange // those with the site's own origins
	at        *url.URL         // where the browser is; it may be nil
	held      []heldValue      // storage first, and then cookies
	memory    []heldValue
}

func newTracer(s *site.Site, seen sight.Sighting) *tracer {
	t := &tracer{site: s, at: seen.URL, jar: seen.Credential.Jar.Filter(s.Owns)}
	for _, x := range seen.Exchanges {
		if x.URL != nil && s.Covers(x.URL) && x.Method != http.MethodOptions {
			t.exchanges = append(t.exchanges, x)
		}
	}
	for _, area := range []session.Area{session.AreaLocal, session.AreaSession} {
		for _, item := range seen.Credential.Storage.Items() {
			if item.Area == area && s.OwnsItem(item) {
				t.hold(session.Place{Area: area, Name: item.Key, Origin: item.Origin}, item.Value)
			}
		}
	}
	for _, item := range seen.Credential.Storage.Items() {
		if item.Area == session.AreaMemory {
			t.memory = append(t.memory, heldValue{headerOf(item).From, item.Value})
		}
	}
	for _, c := range t.jar.Cookies() {
		place := session.Place{Area: session.AreaCookie, Name: c.Name, Unescape: true}
		t.hold(place, place.Extract(c.Value))
		if place.Extract(c.Value) != c.Value {
			place.Unescape = false
			t.hold(place, c.Value)
		}
	}
	return t
}

func (t *tracer) hold(place session.Place, text string) {
	t.held = append(t.held, heldValue{place, text})
	for _, leaf := range page.Leaves(text) {
		place.Field = leaf.Field
		t.held = append(t.held, heldValue{place, leaf.Value})
	}
}

// heldAt returns every place where the credential holds value, and whose name does not give it away.
func (t *tracer) heldAt(value string) []session.Place {
	var places []session.Place
	for _, h := range t.held {
		if h.value == value && !strings.Contains(h.place.Name+h.place.Field, value) {
			places = append(places, h.place)
		}
	}
	return places
}

// findHeld returns the place where the page found value for a request to u.
func (t *tracer) findHeld(value string, u *url.URL, preferCookie bool) (session.Place, bool) {
	places := t.heldAt(value)
	if len(places) == 0 {
		return session.Place{}, false
	}
	place := places[0]
	isCookie := func(p session.Place) bool { return p.Area == session.AreaCookie }
	if i := slices.IndexFunc(places, isCookie); i >= 0 && preferCookie {
		place = places[i]
	}
	if isCookie(place) {
		place = t.narrowed(place, value, u)
	}
	return place, true
}

// narrowed adds a cookie's scope to its place, if its name alone would find another value or none.
func (t *tracer) narrowed(place session.Place, value string, u *url.URL) session.Place {
	now := time.Now()
	found := place.Find(t.jar.For(u, now), session.Storage{})
	if found == "" {
		found = place.Find(t.jar.For(t.site.URL, now), session.Storage{})
	}
	if found == value {
		return place
	}
	for _, c := range t.jar.Cookies() {
		if c.Name == place.Name && place.Extract(c.Value) == value {
			place.Domain, place.Path = c.Domain, c.Path
		}
	}
	return place
}

// findFetched returns the place of value in the answer to a GET that can be made again.
func (t *tracer) findFetched(value string, among []sight.Exchange) (session.Place, bool) {
	for _, x := range slices.Backward(among) {
		if x.Method != http.MethodGet || !succeeded(x) || !isRepeatable(x.URL) {
			continue
		}
		place, found := placeInAnswer(x, value)
		if !found && isHTML(x.Header) {
			place, found = page.Locate(x.Body, value)
		}
		if found {
			place.URL = address(x.URL)
			return place, true
		}
	}
	return session.Place{}, false
}

// placeInAnswer finds value in the JSON or the headers of x's answer.
func placeInAnswer(x sight.Exchange, value string) (session.Place, bool) {
	if mayHold(x.Body, value) {
		if string(bytes.TrimSpace(x.Body)) == value {
			return session.Place{Area: session.AreaJSON}, true
		}
		for _, leaf := range page.Leaves(string(x.Body)) {
			if leaf.Value == value {
				return session.Place{Area: session.AreaJSON, Field: leaf.Field}, true
			}
		}
	}
	for name := range x.Header {
		if x.Header.Get(name) == value {
			return session.Place{Area: session.AreaHeader, Name: name}, true
		}
	}
	return session.Place{}, false
}

// mayHold saves reading a body that lacks the start of value, up to where an escape could begin.
func mayHold(body []byte, value string) bool {
	if end := strings.IndexAny(value, `/=+<>&'"\`); end >= 0 {
		value = value[:end]
	}
	return bytes.Contains(body, []byte(value))
}

// successor returns the token that took value's place, if a later answer has one
// under the name that value came by. A page may renew a token and not use it yet.
func (t *tracer) successor(value string) string {
	var key string
	for _, x := range t.exchanges {
		if key == "" {
			place, _ := placeInAnswer(x, value)
			key = page.Key(place.Field)
			continue
		}
		if !succeeded(x) || !isRenewal(x) {
			continue
		}
		for _, leaf := range page.Leaves(string(x.Body)) {
			if page.Key(leaf.Field) == key && len(leaf.Value) >= shortestToken {
				value = leaf.Value
			}
		}
	}
	return value
}

// isRenewal reports whether x says by its address or its body that it renews a session.
func isRenewal(x sight.Exchange) bool {
	if x.Document || x.HoldsSecret {
		return false
	}
	asksForToken := page.Mentions(x.URL.Path, "token auth session graphql")
	sendsToken := asksForToken && page.Mentions(string(x.SentBody), "refreshtoken")
	return isRenewalRoute(x.URL) || sendsToken
}

func succeeded(x sight.Exchange) bool { return x.Status/100 == 2 }

func isHTML(h http.Header) bool { return strings.Contains(h.Get("Content-Type"), "html") }

// isRepeatable reports whether u may be stored and asked for again: it holds no token, and uses none up.
func isRepeatable(u *url.URL) bool {
	return !isRenewalRoute(u) && !holdsToken(u)
}

func holdsToken(u *url.URL) bool {
	query, _ := url.QueryUnescape(withoutCacheBuster(u).RawQuery)
	return page.LooksRandom(query) || slices.ContainsFunc(strings.Split(u.Path, "/"), func(segment string) bool {
		const longestID = 36 // a UUID names a tenant or a workspace more often than it is a secret
		return len(segment) > longestID && page.LooksRandom(segment)
	})
}

func withoutCacheBuster(u *url.URL) *url.URL {
	clean := *u
	pairs := slices.DeleteFunc(strings.Split(u.RawQuery, "&"), func(pair string) bool {
		key, value, _ := strings.Cut(pair, "=")
		isTime := len(value) >= len("1700000000") && strings.Trim(value, "0123456789") == ""
		return isTime && len(key) <= len("nocache")
	})
	clean.RawQuery = strings.Join(pairs, "&")
	return &clean
}

// address is u as a recipe keeps it.
func address(u *url.URL) string {
	return session.Origin(u) + withoutCacheBuster(u).RequestURI()
}
