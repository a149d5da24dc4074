// Package trace learns what a site's own page adds to its requests, and where
// it finds those values. What it puts in a recipe holds no secret.
package trace

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/signedin/signedin/auth/internal/sight"
	"github.com/signedin/signedin/auth/internal/signout"
	"github.com/signedin/signedin/internal/page"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// Headers returns the headers that the signed-in page sent to the site's origins,
// each with its source, and the values that have no source but the page's memory.
// Those belong in the credential. It makes no request.
func Headers(s *site.Site, seen sight.Sighting) (headers []session.Header, memory session.Storage) {
	t := newTracer(s, seen)
	var items []session.Item
	for _, u := range t.usages() {
		found, item := t.trace(u)
		headers = append(headers, found...)
		if item.Value != "" {
			items = append(items, item)
		}
	}
	headers = append(headers, t.accepted()...)
	for _, item := range seen.Credential.Storage.Items() {
		sameHeader := func(h session.Header) bool { return isHeader(h, item.Origin, item.Key) }
		if isWholeHeader(item.Area) && s.OwnsItem(item) && !slices.ContainsFunc(headers, sameHeader) {
			headers = append(headers, headerOf(item))
		}
	}
	return headers, session.NewStorage(items...)
}

func isHeader(h session.Header, origin, name string) bool {
	return h.Origin == origin && strings.EqualFold(h.Name, name)
}

func isWholeHeader(area session.Area) bool {
	return area == session.AreaMemory || area == session.AreaPassword
}

func headerOf(item session.Item) session.Header {
	from := session.Place{Area: item.Area, Name: item.Key, Origin: item.Origin}
	return session.Header{Name: item.Key, Origin: item.Origin, From: from}
}

// usage is the signed-in page's use of one header with one origin.
type usage struct {
	origin, name string
	calls        []sight.Exchange // in order; there is at least one
}

func (u usage) last() sight.Exchange { return u.calls[len(u.calls)-1] }

func (u usage) value() string { return u.last().Sent.Get(u.name) }

func (u usage) distinctValues() int {
	values := map[string]bool{}
	for _, x := range u.calls {
		values[x.Sent.Get(u.name)] = true
	}
	return len(values)
}

// memberCalls returns the requests that the page's scripts made once it was signed in.
// A renewal is left out, because it may carry another token under the same name.
func (t *tracer) memberCalls() []sight.Exchange {
	return slices.DeleteFunc(slices.Clone(t.exchanges), func(x sight.Exchange) bool {
		return x.Document || x.BeforeSecret || x.HoldsSecret || x.Status == http.StatusUnauthorized || isRenewal(x)
	})
}

// usages puts Authorization first, since the first header that carries the session is its token.
func (t *tracer) usages() []usage {
	byKey := map[string]usage{}
	for _, x := range t.memberCalls() {
		for name := range x.Sent {
			if isIgnored(name) || isBlank(x.Sent.Get(name)) {
				continue
			}
			origin := session.Origin(x.URL)
			key := name + " " + origin
			byKey[key] = usage{origin: origin, name: name, calls: append(byKey[key].calls, x)}
		}
	}
	rank := func(u usage) int { return slices.Index([]string{"Authorization"}, u.name) }
	return slices.SortedFunc(maps.Values(byKey), func(a, b usage) int {
		return cmp.Or(rank(b)-rank(a), cmp.Compare(a.name, b.name), cmp.Compare(a.origin, b.origin))
	})
}

// trace returns the headers that do as the page did, and the item that they need, if any.
func (t *tracer) trace(u usage) ([]session.Header, session.Item) {
	named, constant := isCredentialName(u.name), u.distinctValues() == 1
	if !named && !constant {
		return nil, session.Item{}
	}
	if h, found := t.fromHeld(u.name, u.last()); found {
		return append(t.otherTokens(u, h), t.scoped(h, u)...), session.Item{}
	}
	if t.isMarker(u) {
		return t.markers(u), session.Item{}
	}
	if h, found := t.fromAnswer(u); found {
		return t.scoped(h, u), session.Item{}
	}
	if h, found := t.fromRefusal(u); found {
		// The refusal may have been of a write. If a GET turns out not to give the value, the one that was seen is sent.
		item := t.remembered(u)
		asSeen := headerOf(item)
		asSeen.WritesOnly = true
		return append(t.scoped(h, u), asSeen), item
	}

	// A value that differs each time is made for each request, and one that was seen once may be.
	madeEachTime := len(u.calls) > 2 && u.distinctValues() == len(u.calls)
	mayBeChance := !named && len(u.calls) == 1
	if madeEachTime || mayBeChance {
		return nil, session.Item{}
	}
	item := t.remembered(u)
	return t.scoped(headerOf(item), u), item
}

func (t *tracer) remembered(u usage) session.Item {
	prefix, token := splitScheme(u.value())
	item := session.Item{Origin: u.origin, Area: session.AreaMemory, Key: u.name, Value: prefix + t.successor(token)}
	if strings.EqualFold(prefix, "Basic ") {
		item.Area = session.AreaPassword
	}
	return item
}

// fromHeld traces one header of x to the credential.
func (t *tracer) fromHeld(name string, x sight.Exchange) (session.Header, bool) {
	h := session.Header{Name: name, Origin: session.Origin(x.URL)}
	whole := x.Sent.Get(name)
	prefix, token := splitScheme(whole)
	if len(token) < shortestToken {
		return h, false
	}
	var found bool
	h.From, found = t.findHeld(whole, x.URL, guardsWrites(name))
	if found {
		return h, true
	}
	h.Prefix = prefix
	h.From, found = t.findHeld(token, x.URL, guardsWrites(name))
	if !found {
		h.From, found = t.findHeld(t.successor(token), x.URL, guardsWrites(name))
	}
	return h, found
}

// fromAnswer traces a header to a page or a route that gives its value.
func (t *tracer) fromAnswer(u usage) (session.Header, bool) {
	prefix, token := splitScheme(u.value())
	if len(token) < shortestToken {
		return session.Header{}, false
	}
	sources := slices.DeleteFunc(slices.Clone(t.exchanges), func(x sight.Exchange) bool {
		// The page of the sign-in form is not there for a member, and a route that wants the value cannot give it.
		guestPage := x.BeforeSecret && isHTML(x.Header) && !t.staysInView(x)
		return guestPage || x.HoldsSecret || page.LooksRandom(x.Sent.Get(u.name))
	})
	place, found := t.findFetched(token, sources)
	return session.Header{Name: u.name, Prefix: prefix, From: place, Origin: u.origin}, found
}

// fromRefusal traces a header to a route that refused a request, and gave the value in a header of the same name.
func (t *tracer) fromRefusal(u usage) (session.Header, bool) {
	for _, x := range slices.Backward(t.exchanges) {
		isRefusal := x.Status/100 == 4 && x.Status != http.StatusUnauthorized
		givesValue := len(u.value()) >= shortestToken && x.Header.Get(u.name) == u.value()
		isEcho := x.Sent.Get(u.name) == u.value()
		// After an HTTP Basic prompt, the page's first write is taken for the one with the password.
		queryMayBeSecret := x.HoldsSecret && x.URL.RawQuery != ""
		mayAsk := !queryMayBeSecret && isRepeatable(x.URL) && !signout.IsNamed(x.URL)
		if isRefusal && givesValue && !isEcho && mayAsk {
			from := session.Place{Area: session.AreaHeader, Name: u.name, URL: address(x.URL)}
			return session.Header{Name: u.name, From: from, Origin: u.origin}, true
		}
	}
	return session.Header{}, false
}

// staysInView reports whether x is the app's own page, which signed in without loading another.
func (t *tracer) staysInView(x sight.Exchange) bool {
	if t.at != nil && address(x.URL) == address(t.at) {
		return true
	}
	return address(x.URL) == address(t.site.URL)
}

// otherTokens returns a header for each part of the site that got another stored token than usual does.
func (t *tracer) otherTokens(u usage, usual session.Header) []session.Header {
	var headers []session.Header
	taken := t.prefixes([]sight.Exchange{u.last()})
	for _, x := range u.calls {
		h, found := t.fromHeld(u.name, x)
		if !found || h.From == usual.From {
			continue
		}
		h.Under = t.prefixes([]sight.Exchange{x})
		if !slices.Contains(taken, h.Under[0]) {
			headers, taken = append(headers, h), append(taken, h.Under...)
		}
	}
	return headers
}
