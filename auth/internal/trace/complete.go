package trace

import (
	"context"
	"net/url"
	"slices"

	"github.com/signedin/signedin/auth/internal/sight"
	"github.com/signedin/signedin/auth/internal/signout"
	"github.com/signedin/signedin/auth/internal/visit"
	"github.com/signedin/signedin/internal/page"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// Complete adds to r what the site's page does besides proving who it is: the
// headers that guard writes, the sign-in's address, the sign-out, the renewal,
// and notes for the person. v must be signed in, and seen may be empty.
//
// It makes at most six GETs, and none for better-auth. One that fails only leaves r with less.
func Complete(ctx context.Context, v *visit.Visit, seen sight.Sighting, r *site.Recipe) {
	seen.Credential = v.Credential
	t := newTracer(v.Site, seen)
	r.Notes = append(r.Notes, t.originNotes(seen)...)
	if x, found := t.signIn(); found {
		r.SignInURL = routeOf(x.URL)
		r.SignInShared = slices.ContainsFunc(t.memberCalls(), func(call sight.Exchange) bool {
			return isWrite(call) && succeeded(call) && routeOf(call.URL) == r.SignInURL && call.URL != x.URL
		})
	}

	rd := newReader(v, t, seen)
	if r.Kind == site.KindBetterAuth {
		rd.left = 0
	}
	rd.retrace(ctx, r)
	r.Headers = slices.Concat(r.Headers, rd.guards(ctx, r.Headers))
	if r.Kind == site.KindBetterAuth {
		return
	}
	if renewal, worked := t.renewal(r); worked || r.Renewal == nil {
		r.Renewal = renewal
	}
	rd.learnSignOut(ctx, seen, r)
}

// routeOf returns u with only the part of its query that names a route.
func routeOf(u *url.URL) string {
	route := *u
	query := u.Query()
	for key, values := range query {
		namesRoute := page.IsOneOf(key, "route action do act op page module controller title task view r")
		if !namesRoute || page.LooksRandom(values[0]) {
			delete(query, key)
		}
	}
	route.RawQuery = query.Encode()
	if holdsToken(&route) {
		return ""
	}
	return session.Origin(u) + route.RequestURI()
}

func (rd *reader) learnSignOut(ctx context.Context, seen sight.Sighting, r *site.Recipe) {
	var shown []site.Request
	for _, p := range rd.pages {
		if requests, found := signout.Shown(rd.site, p.url, p.body); found && r.SignOutPage == "" {
			shown, r.SignOutPage = requests, address(p.url)
		}
	}
	if r.SignOutPage == "" && seen.URL != nil {
		shown, _ = signout.Shown(rd.site, seen.URL, seen.HTML)
	}

	clues := signout.Clues{Site: rd.site, Recipe: r}
	signIn, _ := rd.signIn()
	for _, result := range rd.results(signIn) {
		if key := page.Key(result.From.Field); page.IsOneOf(key, "refresh refreshtoken") {
			clues.Refresh = &site.Blank{Field: "/" + key, From: result.To}
		}
	}
	for _, x := range rd.exchanges {
		clues.Visited = append(clues.Visited, x.URL)
	}
	if shown == nil {
		clues.Scripts = rd.scripts(ctx)
		for _, p := range rd.pages {
			clues.Scripts = append(clues.Scripts, p.doc.Inline...)
		}
	}
	// What the page shows may be only a route of its own script's.
	ways := signout.Guess(shown, clues)
	r.SignOut, r.OtherSignOuts = &ways[0], ways[1:]
}
