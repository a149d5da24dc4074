package probe

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"sync"

	"github.com/signedin/signedin/auth/internal/sight"
	"github.com/signedin/signedin/auth/internal/visit"
	"github.com/signedin/signedin/internal/site"
)

const (
	// wave is how many candidates a stranger asks for at once.
	wave = 3
	// proofCost is the fewest requests that it takes to test a probe once both answers are in.
	proofCost = 2
)

// Learner finds a probe for the credential of one visit, within that visit's
// budget. It remembers answers, so it may be given one sighting after another.
type Learner struct {
	v *visit.Visit
	// Typed is set when the site has just been sent the user's password.
	Typed bool
	// Doubting is set when the page offers to sign in. A call that takes the credential may then take any guest's.
	Doubting bool
	// Before is the probe that no longer fits, if there is one.
	Before site.Probe
	// Outage is the last answer, or lack of one, that kept it from judging a candidate.
	Outage *site.Failure

	strangers map[string]*reading // nil where there was no answer
	members   map[string]*reading
	rejected  map[string]bool
}

// NewLearner returns a learner that sends the member's requests through v.
func NewLearner(v *visit.Visit) *Learner {
	return &Learner{v: v, strangers: map[string]*reading{}, members: map[string]*reading{}, rejected: map[string]bool{}}
}

// Lead is a request whose answers tell the credential from a stranger, and that has not been tested yet.
type Lead struct {
	request   candidate
	probe     site.Probe
	member    *reading
	strangers []*reading
}

// NamesSomeone reports whether it shows who is signed in.
func (lead *Lead) NamesSomeone() bool { return namesSomeone(lead.probe) }

func (lead *Lead) isWeak() bool { return onlyShowsMore(lead.member, lead.strangers[0]) }

// Open asks for a page with the credential, as a browser would, and returns the last answer.
func (l *Learner) Open(ctx context.Context, u *url.URL) (visit.Answer, bool) {
	r := l.asMember(ctx, pageCandidate(u))
	if r == nil {
		return visit.Answer{}, false
	}
	return r.Answer, true
}

// Find returns the best lead among the sighting's requests and links, or nil.
// It turns to the page's queries only when the likely GETs have told nothing.
func (l *Learner) Find(ctx context.Context, seen sight.Sighting) *Lead {
	gets, queries := candidatesOf(l.v.Subject, seen), queriesOf(l.v.Subject, seen)
	if len(queries) == 0 {
		return l.best(ctx, gets)
	}
	likely := min(len(gets), 2*wave)
	for _, some := range [][]candidate{gets[:likely], queries, gets[likely:]} {
		if lead := l.best(ctx, some); lead != nil {
			return lead
		}
	}
	return nil
}

func (l *Learner) best(ctx context.Context, candidates []candidate) *Lead {
	candidates = slices.DeleteFunc(slices.Clone(candidates), func(c candidate) bool { return l.rejected[c.key()] })
	var unnamed, weak *Lead
	for some := range slices.Chunk(candidates, wave) {
		l.asStrangers(ctx, some)
		for _, c := range some {
			if unnamed != nil && c.seen != nil {
				continue // it would have ranked higher if it named the user
			}
			switch lead := l.compare(ctx, c); {
			case lead == nil:
			case lead.NamesSomeone():
				return lead
			case lead.isWeak():
				weak = cmp.Or(weak, lead)
			case l.v.Site.User == "":
				return lead
			default:
				unnamed = cmp.Or(unnamed, lead)
			}
		}
		if unnamed != nil {
			return unnamed
		}
	}
	return weak
}

// Given judges the site's check_url. With no lead, it reports whether the answer
// says that the credential is no session.
func (l *Learner) Given(ctx context.Context, seen sight.Sighting) (lead *Lead, signedOut bool) {
	s := l.v.Site
	c := candidate{url: s.CheckURL}
	c.fetches = slices.ContainsFunc(s.Headers, isFetchedForReads)
	for _, x := range seen.Exchanges {
		if x.URL.Path == c.url.Path && hasFetchedHeader(l.v.Subject, x) {
			c.fetches = true
		}
	}
	delete(l.members, c.key()) // the credential may have gained a header since
	r := l.asMember(ctx, c)
	if r == nil {
		return nil, false
	}
	if !l.rejected[plain(r.URL).String()] {
		lead = l.compare(ctx, c)
	}
	if l.Before.URL != "" {
		return lead, r.turnsAway(s) || l.IsShunned(ctx)
	}
	isRefusal := r.marks[site.MarkRefusal] && r.Status != http.StatusNotFound
	return lead, r.turnsAway(s) || isRefusal || r.Status == http.StatusForbidden
}

// compare returns a lead if a member and a stranger get different answers to c.
func (l *Learner) compare(ctx context.Context, c candidate) *Lead {
	s := l.v.Site
	if known := l.strangers[c.key()]; known != nil && c.seen != nil && !tellsApart(s, c.seen, known) {
		return nil
	}
	member := l.asMember(ctx, c)
	if member == nil || !couldBeMember(s, member) || l.hasFaded(c, member) {
		return nil
	}
	c.url = member.URL // it may have led on to another of a member's pages
	l.asStrangers(ctx, []candidate{c})
	stranger := l.strangers[c.key()]
	if stranger == nil || l.rejected[c.key()] || !tellsApart(s, member, stranger) {
		return nil
	}
	lead := &Lead{request: c, member: member}
	l.addStranger(lead, stranger)
	isSure := c.isPage || s.CheckURL != nil || member.showsMember() || lead.NamesSomeone()
	if l.Doubting && !isSure {
		return nil
	}
	return lead
}

// addStranger works the lead's probe out again, with one more kind of stranger.
func (l *Learner) addStranger(lead *Lead, r *reading) {
	lead.strangers = append(lead.strangers, r)
	lead.probe = lead.request.probe()
	sign(&lead.probe, lead.member, lead.strangers)
	findIdentity(&lead.probe, l.v.Site, lead.member, lead.strangers, l.Typed)
}

// asMember returns the answer to the credential, or nil.
func (l *Learner) asMember(ctx context.Context, c candidate) *reading {
	if r, ok := l.members[c.key()]; ok {
		return r
	}
	if l.v.Left() <= proofCost {
		return nil
	}
	r := l.askAsMember(ctx, c.probe())
	l.members[c.key()] = r
	if r != nil {
		c.url = r.URL
		l.members[c.key()] = r
	}
	return r
}

func (l *Learner) askAsMember(ctx context.Context, p site.Probe) *reading {
	r, failure := ask(ctx, l.v, p)
	if failure != nil {
		l.Outage = failure
		return nil
	}
	l.v.TakeUnlessEnding(r.Answer)
	if r.isOutage() {
		l.Outage = r.unclear()
		return nil
	}
	return r
}

// asStrangers asks for all of them at once, with no credential.
func (l *Learner) asStrangers(ctx context.Context, candidates []candidate) {
	candidates = slices.DeleteFunc(slices.Clone(candidates), func(c candidate) bool {
		_, asked := l.strangers[c.key()]
		return asked
	})
	spare := l.v.Left() - proofCost
	if len(candidates) > 1 {
		spare-- // for the member's answer
	}
	candidates = candidates[:max(0, min(len(candidates), spare))]

	answers := make([]*reading, len(candidates))
	failures := make([]*site.Failure, len(candidates))
	var asking sync.WaitGroup
	for i, c := range candidates {
		c.fetches = false
		asking.Go(func() { answers[i], failures[i] = askOnce(ctx, l.v.As(site.Credential{}), c.probe(), c.url) })
	}
	asking.Wait()
	for i, c := range candidates {
		l.strangers[c.key()] = answers[i]
		switch {
		case failures[i] != nil:
			l.Outage = failures[i]
		case answers[i].isOutage():
			l.Outage = answers[i].unclear()
		}
	}
}
