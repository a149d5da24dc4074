package auth

import (
	"cmp"
	"context"
	"net/http"

	"github.com/signedin/signedin/auth/internal/probe"
	"github.com/signedin/signedin/auth/internal/sight"
	"github.com/signedin/signedin/auth/internal/visit"
	"github.com/signedin/signedin/internal/site"
)

// unseen learns from a credential that came with no sighting. It starts a
// browser only if plain requests are not enough, and look is not nil.
func (st *study) unseen(ctx context.Context, look sight.Look) site.Check {
	check := st.overHTTP(ctx, look)
	// A site that is down has not been studied, and is worth another try as soon as it is back.
	check.Studied = check.Failure == nil || check.Failure != st.learner.Outage
	return check
}

func (st *study) overHTTP(ctx context.Context, look sight.Look) site.Check {
	s := st.v.Site
	seen := sight.Sighting{Credential: st.v.Credential}
	st.watch(seen)
	if check, done := st.byKnownAddress(ctx, seen); done {
		return check
	}

	front, ok := st.learner.Open(ctx, s.URL)
	if !ok {
		return site.Check{Failure: cmp.Or(st.learner.Outage, errNoProbe(s))}
	}
	if failure := misdirected(s, front); failure != nil {
		return site.Check{Failure: failure}
	}
	seen = sightingOf(st.v.Credential, front)
	page := probe.ReadPage(s, front)
	leadsOn := front.Redirect() != nil && !page.Refuses
	mayShowMore := page.Scripted || leadsOn

	var lead *probe.Lead
	switch {
	case s.CheckURL != nil:
		// Only the page can show which header a value in storage belongs in.
		mayShowMore = mayShowMore && st.v.Lent().Storage.Len() > 0
	case front.Status/100 == 2:
		lead = st.learner.Find(ctx, seen)
	}
	// The page's own calls may say who is signed in where its HTML does not.
	if lead != nil {
		mayShowMore = mayShowMore && s.User != "" && !lead.NamesSomeone()
	}

	unseen := errNoProbe(s)
	if look != nil && mayShowMore {
		var watched sight.Sighting
		watched, unseen = look(ctx, st.v.Subject)
		// A page that is a member's may have a password field, so a lead outweighs one.
		isOutweighed := lead != nil && !watched.Settled
		if unseen == nil && !isOutweighed {
			return st.afterLook(ctx, watched)
		}
	}
	if lead != nil {
		if check, done := st.byProbe(ctx, seen); done {
			return check
		}
	}
	isOpen := !page.Invites && !st.refused && s.CheckURL == nil
	if mayShowMore && page.Scripted && isOpen {
		return site.Check{Failure: cmp.Or(st.learner.Outage, unseen, errNoProbe(s))}
	}
	return st.conclude(page, seen)
}

// byKnownAddress tries what takes no look at the site's page: check_url, the old probe and better-auth.
func (st *study) byKnownAddress(ctx context.Context, seen sight.Sighting) (check site.Check, done bool) {
	if st.v.Site.CheckURL != nil {
		check, done = st.byCheckURL(ctx, seen)
		mayLackHeader := isSignedOut(check) && st.v.Lent().Storage.Len() > 0
		return check, done && !mayLackHeader
	}
	if check, done := st.prove(ctx, st.learner.Again(ctx), seen); done {
		return check, true
	}
	st.refused = st.learner.IsShunned(ctx)
	return st.byBetterAuth(ctx, seen)
}

func (st *study) afterLook(ctx context.Context, seen sight.Sighting) site.Check {
	if !seen.Settled {
		return st.conclude(probe.Page{Refuses: true, Invites: true}, seen)
	}
	st.v.Apply(st.v.ChangesTo(seen.Credential))
	return st.of(ctx, seen)
}

// sightingOf describes one page as a browser with no scripts would have seen it.
func sightingOf(c site.Credential, page visit.Answer) sight.Sighting {
	return sight.Sighting{
		Credential: c, Settled: true, URL: page.URL, HTML: page.Body,
		Exchanges: []sight.Exchange{{
			Method: http.MethodGet, URL: page.URL, Document: true,
			Status: page.Status, Header: page.Header, Body: page.Body,
		}},
	}
}
