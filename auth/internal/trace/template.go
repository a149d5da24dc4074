package trace

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/signedin/signedin/auth/internal/replay"
	"github.com/signedin/signedin/auth/internal/sight"
	"github.com/signedin/signedin/internal/page"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

const longestTemplate = 4 << 10

// template returns x with places for its secrets, or nil if one of them has no place.
func (t *tracer) template(x sight.Exchange, results []site.Result, r *site.Recipe) *site.Request {
	request := &site.Request{Method: x.Method, URL: address(x.URL), Type: x.Sent.Get("Content-Type"), Results: results}
	if len(x.SentBody) > longestTemplate || !t.fillBody(request, string(x.SentBody)) {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(x.Sent)) {
		if isIgnored(name) || isBlank(x.Sent.Get(name)) {
			continue
		}
		if h, found := t.renewalHeader(name, x, r); found {
			request.Headers = append(request.Headers, h)
		}
	}
	if !succeeded(x) { // the page had no token to send then
		isNeedless := func(h session.Header) bool { return h.Name == "Authorization" && t.hasRefreshToken() }
		request.Headers = append(request.Headers, slices.DeleteFunc(slices.Clone(r.Headers), isNeedless)...)
	}
	return request
}

func (t *tracer) renewalHeader(name string, x sight.Exchange, r *site.Recipe) (session.Header, bool) {
	u := usage{origin: session.Origin(x.URL), name: name, calls: []sight.Exchange{x}}
	h, found := t.fromHeld(name, x)
	if found {
		return h, true
	}
	if t.isMarker(u) {
		return u.fixed(), true
	}
	// The renewal itself has replaced the value. It was the refresh token, unless other calls sent it too.
	sentIt := func(call sight.Exchange) bool { return call.Sent.Get(name) == u.value() }
	h.From, found = t.refreshToken(guardsWrites(name))
	if found && isCredentialName(name) && !slices.ContainsFunc(t.memberCalls(), sentIt) {
		return h, true
	}
	i := slices.IndexFunc(r.Headers, func(usual session.Header) bool { return isHeader(usual, u.origin, name) })
	if i < 0 {
		return h, false
	}
	h = r.Headers[i]
	h.Under, h.WritesOnly = nil, false
	return h, true
}

func (t *tracer) hasRefreshToken() bool {
	return slices.ContainsFunc(t.held, func(h heldValue) bool { return page.Mentions(h.name(), "refresh") }) ||
		slices.ContainsFunc(t.jar.Cookies(), func(c session.Cookie) bool { return c.HTTPOnly })
}

// refreshToken returns the place that is named like a refresh token, or like the token that guards one.
func (t *tracer) refreshToken(guard bool) (session.Place, bool) {
	for _, h := range t.held {
		name := cmp.Or(page.Key(h.place.Field), h.place.Name)
		isToken := len(h.value) >= shortestToken && page.Leaves(h.value) == nil && !page.Mentions(name, "expir time")
		if isToken && page.Mentions(name, "refresh") && guardsWrites(name) == guard && !t.isSetBySite(h.place) {
			return h.place, true
		}
	}
	return session.Place{}, false
}

// fillBody sets the request's body, with a blank for each value that the credential holds.
func (t *tracer) fillBody(request *site.Request, body string) bool {
	var fields []page.Leaf
	switch {
	case body == "":
		return true
	case json.Valid([]byte(body)):
		fields = page.Leaves(body)
	case strings.Contains(request.Type, "x-www-form-urlencoded"):
		form, err := url.ParseQuery(body)
		if err != nil {
			return false
		}
		for _, key := range slices.Sorted(maps.Keys(form)) {
			fields = append(fields, page.Leaf{Field: key, Value: form.Get(key)})
		}
	default:
		return false
	}
	for _, field := range fields {
		if isSetting(field) {
			continue
		}
		from, found := t.sourceOf(field)
		if found {
			body, found = replay.Set(body, field.Field, "")
		}
		if !found {
			return false
		}
		request.Blanks = append(request.Blanks, site.Blank{Field: field.Field, From: from})
	}
	request.Body = body
	return true
}

// isSetting reports whether a field may be stored as it is. That goes by name, since a password can look like anything.
func isSetting(field page.Leaf) bool {
	switch key := page.Key(field.Field); {
	case page.IsOneOf(key, "granttype"):
		return page.Mentions(field.Value, "refresh")
	case page.IsOneOf(key, "clientid scope audience resource"):
		return true
	case page.IsOneOf(key, "mode type format action query operationname redirecturi expiresin ttl"):
		return !page.LooksRandom(field.Value)
	}
	return field.Value == ""
}

func (t *tracer) sourceOf(field page.Leaf) (session.Place, bool) {
	key := page.Key(field.Field)
	if page.Mentions(key, "passw pwd code otp") {
		return session.Place{}, false
	}
	for _, value := range []string{field.Value, t.successor(field.Value)} {
		if places := t.heldAt(value); len(places) > 0 {
			return places[0], true
		}
	}
	if page.Mentions(key, "refresh") || page.IsOneOf(key, "token") {
		return t.refreshToken(false)
	}
	return session.Place{}, false
}
