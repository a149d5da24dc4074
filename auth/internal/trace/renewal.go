package trace

import (
	"bytes"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/signedin/signedin/auth/internal/sight"
	"github.com/signedin/signedin/internal/page"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// NeedsBodies reports whether Memory and WithRenewal read answers, on a site that has been learned as r.
func NeedsBodies(r *site.Recipe) bool {
	return slices.ContainsFunc(r.Carriers, func(p session.Place) bool { return p.Area != session.AreaCookie })
}

// WithRenewal returns the recipe with the renewal that the page was seen to make, or nil
// if that adds nothing. A page often renews only on a later visit.
func WithRenewal(s site.Subject, seen sight.Sighting) *site.Recipe {
	r := s.Recipe
	if r.Kind != site.KindProbe {
		return nil
	}
	seen.Credential = s.Credential
	renewal, worked := newTracer(s.Site, seen).renewal(r)
	if !worked || reflect.DeepEqual(renewal, r.Renewal) {
		return nil
	}
	next := *r
	next.Renewal = renewal
	return &next
}

// renewal returns the request with which the page renews its session, and whether it was seen
// to work. One that was refused before the sign-in is taken to answer as the sign-in did.
func (t *tracer) renewal(r *site.Recipe) (request *site.Request, worked bool) {
	signIn, _ := t.signIn()
	var refused *site.Request
	for _, x := range slices.Backward(t.exchanges) {
		// Any other write that sets the cookie, as all do on some sites, must not be repeated.
		asksForToken := isWrite(x) && page.Mentions(x.URL.Path, "auth token session") && !echoesToken(x)
		mayRenew := isRenewal(x) || asksForToken
		if !mayRenew || x.Document || x.HoldsSecret || holdsToken(x.URL) {
			continue
		}
		results := t.results(x)
		setsCookie := isRenewal(x) && setsCarrier(x, r)
		renews := setsCookie || fillsCarrier(results, r)
		if succeeded(x) && renews {
			if request = t.template(x, results, r); request != nil {
				return request, true
			}
		}
		if x.Status/100 == 4 && x.Status != http.StatusNotFound && isRenewalRoute(x.URL) && refused == nil {
			refused = t.template(x, t.results(signIn), r)
		}
	}
	return refused, false
}

// echoesToken reports whether x's answer only repeats the token that it was sent.
func echoesToken(x sight.Exchange) bool {
	for name := range x.Sent {
		_, token := splitScheme(x.Sent.Get(name))
		if isCredentialName(name) && len(token) >= shortestToken && bytes.Contains(x.Body, []byte(token)) {
			return true
		}
	}
	return false
}

// setsCarrier takes a route that is named for it at its word.
func setsCarrier(x sight.Exchange, r *site.Recipe) bool {
	return slices.ContainsFunc(r.Carriers, func(p session.Place) bool {
		setsIt := func(line string) bool { return strings.HasPrefix(line, p.Name+"=") }
		if p.Area != session.AreaCookie {
			return false
		}
		return isRenewalRoute(x.URL) || slices.ContainsFunc(x.Header["Set-Cookie"], setsIt)
	})
}

func fillsCarrier(results []site.Result, r *site.Recipe) bool {
	return slices.ContainsFunc(results, func(result site.Result) bool {
		return slices.ContainsFunc(r.Carriers, func(p session.Place) bool {
			return p.Area == result.To.Area && p.Name == result.To.Name
		})
	})
}

// results returns where the page put the tokens in x's answer, and their expiry.
func (t *tracer) results(x sight.Exchange) []site.Result {
	var given []heldValue
	for _, leaf := range page.Leaves(string(x.Body)) {
		given = append(given, heldValue{session.Place{Area: session.AreaJSON, Field: leaf.Field}, leaf.Value})
	}
	for _, name := range slices.Sorted(maps.Keys(x.Header)) {
		_, value := splitScheme(x.Header.Get(name))
		if isCredentialName(name) {
			given = append(given, heldValue{session.Place{Area: session.AreaHeader, Name: name}, value})
		}
	}
	fillsHeader := func(value string) bool {
		return slices.ContainsFunc(t.exchanges, func(call sight.Exchange) bool {
			return strings.HasSuffix(call.Sent.Get("Authorization"), " "+value)
		})
	}
	var results []site.Result
	for _, g := range given {
		named := isCredentialName(g.name()) || page.Mentions(g.name(), "access refresh expir")
		isToken := named || !page.Expiry(g.value).IsZero() || fillsHeader(g.value)
		if len(g.value) < shortestToken || !isToken {
			continue
		}
		for _, h := range slices.Concat(t.held, t.memory) {
			prefix, value := splitScheme(h.value)
			if value == g.value && !t.isSetBySite(h.place) && !strings.Contains(h.place.Name+h.place.Field, value) {
				results = append(results, site.Result{From: g.place, Prefix: prefix, To: h.place})
			}
		}
	}
	return results
}

// isSetBySite reports whether a place is a cookie that no script could have written.
func (t *tracer) isSetBySite(place session.Place) bool {
	isHidden := func(c session.Cookie) bool { return c.HTTPOnly && place.HoldsCookie(c) }
	return slices.ContainsFunc(t.jar.Cookies(), isHidden)
}
