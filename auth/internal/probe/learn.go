package probe

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/signedin/signedin/auth/internal/sight"
	"github.com/signedin/signedin/auth/internal/visit"
	"github.com/signedin/signedin/internal/lend/transport"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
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
	probe     site.Probe
	url       *url.URL
	member    *reading
	strangers []*reading
}

// NamesSomeone reports whether it shows who is signed in.
func (lead *Lead) NamesSomeone() bool { return namesSomeone(lead.probe) }

// Open asks for a page with the credential, as a browser would, and returns the last answer.
func (l *Learner) Open(ctx context.Context, u *url.URL) (visit.Answer, bool) {
	r := l.asMember(ctx, pageCandidate(u))
	if r == nil {
		return visit.Answer{}, false
	}
	return r.Answer, true
}

// Find returns the best lead among the sighting's requests and links, or nil.
func (l *Learner) Find(ctx context.Context, seen sight.Sighting) *Lead {
	candidates := slices.DeleteFunc(candidatesOf(l.v.Subject, seen), func(c candidate) bool { return l.rejected[c.key()] })
	for some := range slices.Chunk(candidates, wave) {
		l.asStrangers(ctx, some)
		for _, c := range some {
			if lead := l.compare(ctx, c); lead != nil {
				return lead
			}
		}
	}
	return nil
}

// Given judges the site's check_url. With no lead, it reports whether the answer says that the credential is no session.
func (l *Learner) Given(ctx context.Context, seen sight.Sighting) (lead *Lead, signedOut bool) {
	s := l.v.Site
	c := candidate{url: s.CheckURL}
	c.fetches = slices.ContainsFunc(s.Headers, func(h session.Header) bool { return h.From.IsFetched() && !h.WritesOnly })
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
	if member == nil || !couldBeMember(s, member) {
		return nil
	}
	c.url = member.URL // it may have led on to another of a member's pages
	l.asStrangers(ctx, []candidate{c})
	stranger := l.strangers[c.key()]
	if stranger == nil || l.rejected[c.key()] || !tellsApart(s, member, stranger) {
		return nil
	}
	lead := &Lead{probe: c.probe(), url: c.url, member: member}
	l.addStranger(lead, stranger)
	return lead
}

// addStranger works the lead's probe out again, with one more kind of stranger.
func (l *Learner) addStranger(lead *Lead, r *reading) {
	lead.strangers = append(lead.strangers, r)
	lead.probe = site.Probe{URL: lead.probe.URL, Header: lead.probe.Header, Fetches: lead.probe.Fetches}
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
		l.members[r.URL.String()] = r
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

// Prove tests a lead against a guest and an ended session, finds what carries
// the session, and asks once more. If all that holds, it fills in recipe and
// returns who is signed in. Otherwise the lead is not found again.
func (l *Learner) Prove(ctx context.Context, lead *Lead, seen sight.Sighting, recipe *site.Recipe) (site.Identity, bool) {
	l.rejected[lead.url.String()] = true
	if l.v.Left() < proofCost || !l.turnsGuestAway(ctx, lead) {
		return site.Identity{}, false
	}
	carriers, ok := l.findCarriers(ctx, lead, recipe)
	if !ok {
		return site.Identity{}, false
	}
	login := l.loginURL(ctx, lead, seen)

	again := l.askAsMember(ctx, lead.probe)
	if again == nil {
		return site.Identity{}, false
	}
	p := lead.probe
	p.TestedAt = time.Now()
	p.Member.Shape = slices.DeleteFunc(p.Member.Shape, func(hash string) bool { return !again.shaped[hash] })
	passes := func(r *reading) bool { return r.verdict(l.v.Site, p) != isStranger }
	if again.verdict(l.v.Site, p) != isMember || slices.ContainsFunc(lead.strangers, passes) {
		return site.Identity{}, false
	}
	recipe.Kind, recipe.Probe, recipe.Carriers, recipe.LoginURL = site.KindProbe, p, carriers, login
	return again.identity(l.v.Site, p), true
}

// handedOut returns the cookies that the site gave to strangers.
func (l *Learner) handedOut() site.Credential {
	guest := l.v.As(site.Credential{})
	for _, key := range slices.Sorted(maps.Keys(l.strangers)) {
		if r := l.strangers[key]; r != nil {
			guest.Take(r.Answer)
		}
	}
	return guest.Credential
}

// turnsGuestAway reports whether the lead still tells the member from a stranger who has kept the site's cookies.
func (l *Learner) turnsGuestAway(ctx context.Context, lead *Lead) bool {
	guest := l.handedOut()
	// An answer with the user's name or a way to sign out, against one with a form, leaves no doubt.
	isPlain := lead.member.showsMember() && lead.strangers[0].turnsAway(l.v.Site)
	if guest.IsEmpty() || isPlain || l.v.Left() <= proofCost {
		return true
	}
	r, failure := askOnce(ctx, l.v.As(guest), lead.probe, lead.url)
	if failure != nil || r.isOutage() {
		return true
	}
	if !tellsApart(l.v.Site, lead.member, r) {
		return false
	}
	l.addStranger(lead, r)
	return true
}

// loginURL returns where strangers are sent, if that is a page which is no use to a member.
func (l *Learner) loginURL(ctx context.Context, lead *Lead, seen sight.Sighting) string {
	s := l.v.Site
	for _, r := range slices.Concat(lead.strangers, []*reading{l.strangers[plain(s.URL).String()]}) {
		if r == nil || r.to == "" || strings.Contains(r.to, "*") {
			continue
		}
		page, err := url.Parse(r.to)
		if err != nil || transport.IsPage(s.URL, page) || transport.IsPage(lead.url, page) {
			continue
		}
		if seen.URL != nil && transport.IsPage(seen.URL, page) {
			continue
		}
		if asksToSignIn(s, r.Redirect()) || l.isFormPage(ctx, page, seen) {
			return r.to
		}
	}
	return ""
}

// isFormPage reports whether a page with no telling name is there only to ask for the password.
func (l *Learner) isFormPage(ctx context.Context, page *url.URL, seen sight.Sighting) bool {
	name := path.Base(page.Path)
	isFront := page.RawQuery == "" && (name == "/" || name == "." || strings.HasPrefix(name, "index."))
	if isFront || !isHarmless(l.v.Subject, page) {
		return false
	}
	shownToMember := slices.ContainsFunc(seen.Exchanges, func(x sight.Exchange) bool {
		return x.Document && !x.BeforeSecret && !x.HoldsSecret && x.Status == http.StatusOK && transport.IsPage(x.URL, page)
	})
	if shownToMember {
		return false
	}
	if seen.FormURL != nil && transport.IsPage(seen.FormURL, page) {
		return true
	}
	if l.v.Left() <= 1 {
		return false
	}
	c := pageCandidate(page)
	r, failure := askOnce(ctx, l.v.As(site.Credential{}), c.probe(), c.url)
	return failure == nil && r.marks[site.MarkPassword]
}
