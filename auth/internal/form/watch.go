package form

import (
	"context"
	"slices"
	"time"

	"github.com/signedin/signedin/auth/internal/chrome"
	"github.com/signedin/signedin/auth/internal/sight"
	"github.com/signedin/signedin/internal/page"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// Watch opens the site in c, which holds the subject's credential and runs
// Script. It types and clicks nothing, and returns the page once that has come
// to rest. The sighting is not Settled if the page asks for a password.
func Watch(ctx context.Context, c *chrome.Chrome, s site.Subject) (sight.Sighting, *site.Failure) {
	ctx, cancel := context.WithTimeoutCause(ctx, attemptTimeout, errOutOfTime)
	defer cancel()
	d := newDriver(c, site.Attempt{Subject: s}, Options{TypesNothing: true})
	d.open(ctx, s.Site.URL)
	if f := d.awaitRest(ctx); f != nil {
		return sight.Sighting{}, f
	}
	if isChallenge(d.status.Page) {
		return sight.Sighting{}, humanCheck()
	}
	if isOutage(d.status.Page) {
		return sight.Sighting{}, d.outage(d.status.Page, false)
	}
	seen, err := c.Sight(ctx)
	if err != nil {
		return sight.Sighting{}, site.Failf(session.CauseBrowser, "the browser stopped answering")
	}
	seen.Settled = !d.asksToSignIn() && !d.showsDecision()
	seen.NoWayIn = d.showsNoWayIn()
	return seen, nil
}

// showsNoWayIn lets a plain menu pass, which most pages have.
func (d *driver) showsNoWayIn() bool {
	mayLeadIn := func(o opener) bool { return !o.Faint || page.Mentions(o.Key, "user avatar person account") }
	return !slices.ContainsFunc(d.view.Openers, mayLeadIn) && len(d.view.SignOn.Labels) == 0
}

// awaitRest does nothing but look until the page has come to rest.
func (d *driver) awaitRest(ctx context.Context) *site.Failure {
	for {
		err := d.look(ctx)
		d.chrome.Responses() // One that is left unread would cut the next look short.
		if f := d.browserTrouble(ctx, err); f != nil {
			return f
		}
		// There is no second look, so a page that loads in stages is given longer than in a sign-in.
		isQuiet := !d.isBusy(calm) || time.Since(d.pace.entered) >= 3*restPatience
		if err == nil && d.atRest() && isQuiet {
			return nil
		}
		d.awaitChange(ctx)
	}
}
