package signout

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/signedin/signedin/auth/internal/replay"
	"github.com/signedin/signedin/auth/internal/visit"
	"github.com/signedin/signedin/internal/lend/transport"
	"github.com/signedin/signedin/internal/page"
	"github.com/signedin/signedin/internal/site"
)

const (
	mostTries = 40
	mostHops  = 5
)

// Checker says whether a credential is signed in.
type Checker func(context.Context, site.Credential) site.Check

// Presser has a browser with the credential press the page's own sign-out. It
// returns what the browser then holds, and whether it found one to press.
type Presser func(context.Context, site.Credential) (site.Credential, bool)

// try is one request that may sign out.
type try struct {
	visit.Request
	// known is set if the site or its file gave this very request, so that a refusal is an error.
	known bool
}

// ending is one run of tries. Its visit holds a credential that was alive at the last check.
type ending struct {
	*visit.Visit
	check  Checker
	tokens url.Values
}

// End signs out of a session that is alive. It reports true only if a check then finds a copy
// of the credential dead, and false with no error if the site has no way to end one.
// press is the last resort.
func End(ctx context.Context, s site.Subject, check Checker, press Presser) (bool, error) {
	e := &ending{Visit: visit.New(s), check: check}
	tries, failure := e.plan(ctx)
	if failure != nil {
		return false, failure
	}
	var refusal error
	done := map[string]bool{}
	for len(tries) > 0 && len(done) < mostTries {
		next := tries[0]
		tries = tries[1:]
		key := next.Method + " " + next.URL.String() + " " + string(next.Body)
		if done[key] {
			continue
		}
		done[key] = true

		a, verdict, failure := e.attempt(ctx, next)
		switch {
		case a.Status == http.StatusTooManyRequests && !next.known:
			// Guessing stops, since more of it could keep the next sign-in out too.
			tries, refusal = nil, failure
			continue
		case failure != nil:
			return false, failure
		case verdict != stillAlive:
			return verdict == ended, nil
		case refusal == nil && next.known && e.isRefusal(a):
			refusal = visit.Unclear(a)
		}
		tries = append(e.sequels(next, a), tries...)
	}
	if s.Site.LogoutURL == nil && e.endsByPressing(ctx, press) {
		return true, nil
	}
	return false, refusal
}

// endsByPressing checks what the browser is left with too, since the site may only have replaced its cookie.
func (e *ending) endsByPressing(ctx context.Context, press Presser) bool {
	held, pressed := press(ctx, e.Credential)
	isDead := func(c site.Credential) bool {
		check := e.check(ctx, c)
		return !check.Alive && check.Failure == nil
	}
	return pressed && isDead(e.Credential) && isDead(held)
}

// isRefusal leaves out a link that only the page's own router knows.
func (e *ending) isRefusal(a visit.Answer) bool {
	if isNoRoute(a) {
		return e.Site.LogoutURL != nil && a.Status == http.StatusNotFound
	}
	return a.Status >= http.StatusBadRequest
}

func isNoRoute(a visit.Answer) bool {
	return a.Status == http.StatusNotFound || a.Status == http.StatusMethodNotAllowed
}

type verdict int

const (
	stillAlive verdict = iota
	ended
	// onlyForgotten is a site that deleted its cookie, and still honours a copy.
	onlyForgotten
)

func (e *ending) attempt(ctx context.Context, t try) (visit.Answer, verdict, *site.Failure) {
	a, failure := e.Send(ctx, t.Request)
	// A site may hang up on a route that it does not have. The check below shows whether it is down.
	if failure != nil && t.known {
		return a, stillAlive, failure
	}
	if a.Status == http.StatusTooManyRequests {
		return a, stillAlive, visit.Unclear(a)
	}
	old, before := e.Credential, e.CarrierValues()
	e.Take(a)
	after := e.CarrierValues()
	changed := !slices.Equal(before, after)
	if isNoRoute(a) && !changed {
		return a, stillAlive, nil
	}

	// A site that replaces its cookie with each answer has ended the old value, and perhaps not the session.
	if changed && len(after) >= len(before) {
		if alive, failure := e.isAlive(ctx); alive || failure != nil {
			return a, stillAlive, failure
		}
	}
	if changed {
		e.Credential = old
	}
	alive, failure := e.isAlive(ctx)
	switch {
	case failure != nil:
		return a, stillAlive, failure
	case !alive:
		return a, ended, nil
	case changed && a.Status < http.StatusBadRequest:
		return a, onlyForgotten, nil
	}
	return a, stillAlive, nil
}

func (e *ending) isAlive(ctx context.Context) (bool, *site.Failure) {
	check := e.check(ctx, e.Credential)
	e.Apply(check.Changes)
	return check.Alive, check.Failure
}

// sequels returns what an answer that did not sign out asks for next: another address, no body, or a confirmation.
func (e *ending) sequels(t try, a visit.Answer) []try {
	if to := a.Redirect(); to != nil && e.Site.Covers(to) && IsNamed(to) {
		t.URL = to
		return []try{t}
	}
	refusesBody := a.Status == http.StatusBadRequest || a.Status == http.StatusUnsupportedMediaType
	if refusesBody && string(t.Body) == emptyJSON {
		t.Header, t.Body = nil, nil
		return []try{t}
	}
	if t.Method != http.MethodGet || isNoRoute(a) || !strings.Contains(a.Header.Get("Content-Type"), "html") {
		return nil
	}
	var tries []try
	for _, o := range offersIn(e.Site, a.URL, page.Parse(a.Body)) {
		// A control that leads back to this address, such as a choice of language, is named like a sign-out
		// whatever it does. And an app may answer a wrong guess with its usual page, forms and all.
		isConfirmation := o.saysSo || t.known && o.fields != nil
		if o.url.Path != a.URL.Path || isConfirmation {
			tries = append(tries, try{Request: o.request(e.tokens), known: t.known})
		}
	}
	return tries
}

// plan reads the page for its controls and tokens, and returns what to try, in order.
func (e *ending) plan(ctx context.Context) ([]try, *site.Failure) {
	u := e.Site.URL
	if stored, err := url.Parse(e.Recipe.SignOutPage); err == nil && e.Site.Covers(stored) {
		u = stored
	}
	a, failure := e.open(ctx, u)
	if failure == nil && a.Status != http.StatusOK && u != e.Site.URL {
		a, failure = e.open(ctx, e.Site.URL)
	}
	if failure != nil {
		return nil, failure
	}
	doc := page.Parse(a.Body)
	e.tokens = tokensIn(doc)
	offers := offersIn(e.Site, a.URL, doc)

	var tries []try
	if given := e.Site.LogoutURL; given != nil {
		offers = slices.DeleteFunc(offers, func(o offer) bool { return !transport.IsPage(o.url, given) })
		for _, method := range []string{http.MethodPost, http.MethodGet, http.MethodDelete} {
			offers = append(offers, offer{method: method, url: given})
		}
	}
	for _, o := range offers {
		tries = append(tries, e.triesOf(o, true)...)
	}
	// The renewal may have been learned after the guesses were made.
	later := guesser{Clues: Clues{Site: e.Site, Recipe: e.Recipe}}
	later.besideRenewal()
	for _, r := range slices.Concat(later.requests, e.Recipe.SignOuts()) {
		request, complete := replay.Prepare(r, e.Lent())
		switch {
		case !complete || e.Site.LogoutURL != nil || !e.Site.Covers(request.URL):
		case r.Body != "":
			tries = append(tries, try{Request: request})
		default:
			tries = append(tries, e.triesOf(offer{method: r.Method, url: request.URL}, false)...)
		}
	}
	return tries, nil
}

// triesOf returns o's request, and then the other one that a script may make of a link.
func (e *ending) triesOf(o offer, known bool) []try {
	tries := []try{{Request: o.request(e.tokens), known: known}}
	if o.fields != nil || !isOnlySignOut(o.url) {
		return tries
	}
	if o.method == http.MethodPost {
		o.method = http.MethodGet
	} else {
		o.method = http.MethodPost
	}
	return append(tries, try{Request: o.request(e.tokens)})
}

// open gets a page, following redirects within the site.
func (e *ending) open(ctx context.Context, u *url.URL) (a visit.Answer, failure *site.Failure) {
	for hops := 0; hops < mostHops && u != nil && e.Site.Covers(u); hops++ {
		a, failure = e.Send(ctx, offer{method: http.MethodGet, url: u}.request(nil))
		if failure != nil {
			break
		}
		e.Take(a)
		u = a.Redirect()
	}
	return a, failure
}
