package trace

import (
	"context"
	"slices"

	"github.com/signedin/signedin/auth/internal/sight"
	"github.com/signedin/signedin/internal/page"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// retrace looks in the site's first page for the values that seemed to be only in
// memory. A sign-in may end on an address that holds a token, and so cannot be asked for again.
func (rd *reader) retrace(ctx context.Context, r *site.Recipe) {
	for _, u := range rd.usages() {
		isUntraced := func(h session.Header) bool {
			return isHeader(h, u.origin, u.name) && h.From.Area == session.AreaMemory && !slices.Contains(r.Carriers, h.From)
		}
		isTraced := func(h session.Header) bool { return isHeader(h, u.origin, u.name) && h.From.IsFetched() }
		if !slices.ContainsFunc(r.Headers, isUntraced) || slices.ContainsFunc(r.Headers, isTraced) {
			continue
		}
		rd.openFirst(ctx)
		h, found := rd.fromPage(u)
		if !found {
			continue
		}
		r.Headers = append(slices.DeleteFunc(slices.Clone(r.Headers), isUntraced), rd.scoped(h, u)...)
		isProbe := func(x sight.Exchange) bool { return address(x.URL) == r.Probe.URL }
		r.Probe.Fetches = r.Probe.Fetches || slices.ContainsFunc(u.calls, isProbe)
	}
}

func (rd *reader) fromPage(u usage) (session.Header, bool) {
	prefix, token := splitScheme(u.value())
	for _, p := range rd.pages {
		if from, found := page.Locate(p.body, token); found && len(token) >= shortestToken {
			from.URL = address(p.url)
			return session.Header{Name: u.name, Prefix: prefix, From: from, Origin: u.origin}, true
		}
	}
	return session.Header{}, false
}
