package trace

import (
	"maps"
	"slices"
	"strings"

	"github.com/signedin/signedin/auth/internal/sight"
	"github.com/signedin/signedin/internal/lend/transport"
	"github.com/signedin/signedin/session"
)

// accepted returns an Accept header for the APIs that the page asked for JSON by name.
// Some apps answer any other request with their page, at every address.
func (t *tracer) accepted() []session.Header {
	under := map[string][]string{}
	for _, x := range t.memberCalls() {
		origin, prefix := session.Origin(x.URL), t.prefixOf(x.URL)
		isNew := asksForJSON(x) && succeeded(x) && !slices.Contains(under[origin], prefix)
		if isNew && t.isAPI(origin, prefix) && !t.servesPages(origin, prefix) {
			under[origin] = append(under[origin], prefix)
		}
	}
	var headers []session.Header
	for _, origin := range slices.Sorted(maps.Keys(under)) {
		from := session.Place{Area: session.AreaFixed, Name: transport.PreferJSON} // The same API may serve files.
		headers = append(headers, session.Header{Name: "Accept", From: from, Origin: origin, Under: under[origin]})
	}
	return headers
}

// asksForJSON leaves out a vendor's type, which may pick one version of one route.
func asksForJSON(x sight.Exchange) bool {
	return strings.HasPrefix(x.Sent.Get("Accept"), "application/json")
}
