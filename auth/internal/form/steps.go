package form

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// pageStep matches what a page shows, and does one thing about it. That may be
// to wait, or to end the attempt with a failure.
type pageStep struct {
	matches func(*driver) bool
	take    func(*driver, context.Context) *site.Failure
}

// pageSteps are in the order of precedence.
var pageSteps = []pageStep{
	{(*driver).hasBadSelector, (*driver).stopAtSelector},
	{(*driver).isNavigating, (*driver).wait},
	{(*driver).hasMovedHouse, (*driver).stopAtNewAddress},
	{(*driver).showsPrompt, (*driver).stopAtPrompt},
	{(*driver).showsHumanCheck, (*driver).stopAtHumanCheck},
	{(*driver).showsOutage, (*driver).stopAtOutage},
	{(*driver).showsDecision, (*driver).stopAtDecision},
	{(*driver).showsQuestion, (*driver).answerQuestion},
	{(*driver).showsBanner, (*driver).closeBanner},
	{(*driver).showsCodeForm, (*driver).giveCode},
	{(*driver).hasSentPassword, (*driver).afterPassword},
	{(*driver).awaitsVerdict, (*driver).wait},
	{(*driver).showsSignOn, (*driver).signOn},
	{(*driver).showsTheForm, (*driver).fillInForm},
}

// takeStep takes the first step that matches. With none, it looks for the form.
func (d *driver) takeStep(ctx context.Context) *site.Failure {
	for _, step := range pageSteps {
		if step.matches(d) {
			return step.take(d, ctx)
		}
	}
	return d.seek(ctx)
}

func (d *driver) wait(context.Context) *site.Failure { return nil }

func (d *driver) isNavigating() bool { return d.status.Navigating }

func (d *driver) hasBadSelector() bool { return d.view.BadSelector != "" }

func (d *driver) stopAtSelector(context.Context) *site.Failure {
	return site.Failf(session.CauseSetup, "selectors.%s is not a valid CSS selector", d.view.BadSelector)
}

// hasMovedHouse reports whether url only redirects to the site's real address.
func (d *driver) hasMovedHouse() bool {
	// A page that is left at once, as for a provider on the www host, is no new address.
	return d.view.top.foreign && d.search.clicks == 0 && !d.survey.PasswordSent && d.newAddress() != nil
}

// newAddress returns url as it should be written, if the tab has been led to
// its https or www twin.
func (d *driver) newAddress() *url.URL {
	to, from := d.lastAddress(), d.Site.URL
	if to == nil || d.Site.MayTypeAt(to) {
		return nil
	}
	bare := func(u *url.URL) string { return strings.TrimPrefix(strings.ToLower(u.Hostname()), "www.") }
	secured := from.Scheme == "http" && to.Scheme == "https"
	if bare(to) != bare(from) {
		return nil
	}
	if !secured && to.Port() != from.Port() {
		return nil
	}
	return &url.URL{Scheme: to.Scheme, Host: to.Host, Path: from.Path}
}

// lastAddress returns where the tab last went, even if nothing answered there.
func (d *driver) lastAddress() *url.URL {
	for _, e := range slices.Backward(d.chrome.Exchanges()) {
		if e.Document {
			return e.URL
		}
	}
	return nil
}

func (d *driver) stopAtNewAddress(context.Context) *site.Failure {
	address := d.newAddress()
	if address == nil {
		return nil
	}
	line := fmt.Sprintf("url = %q", address)
	f := site.Failf(session.CauseForeignOrigin,
		"the site redirects to %s, which is not its url", session.Origin(address))
	f.Hint = "write " + line + " in the site file"
	return f
}

func (d *driver) showsHumanCheck() bool {
	if isChallenge(d.status.Page) {
		return true
	}
	// A check on the front page may guard something else than the form, which is a link away.
	_, leadsOn := d.nextOpener(isSure)
	inTheWay := d.view.Sure || !leadsOn
	return d.view.HumanCheck && inTheWay && !d.awaitsVerdict()
}

func (d *driver) stopAtHumanCheck(context.Context) *site.Failure { return humanCheck() }

// showsOutage leaves out the page that answers a password with 500, which may be a refusal.
func (d *driver) showsOutage() bool { return isOutage(d.status.Page) && d.answer.fault == nil }

func (d *driver) stopAtOutage(ctx context.Context) *site.Failure {
	if !d.calmFor(shortCalm) { // A challenge may come with any status.
		return nil
	}
	if at := d.lastAddress(); at != nil && !d.Site.MayTypeAt(at) {
		return d.turnBack(ctx, session.Origin(at))
	}
	return d.outage(d.status.Page, d.survey.PasswordSent)
}

const maxBanners = 4

func (d *driver) showsBanner() bool {
	return d.view.Banner && !d.survey.PasswordSent && d.search.banners < maxBanners
}

func (d *driver) closeBanner(ctx context.Context) *site.Failure {
	lastHasGone := d.search.banners == 0 || d.calmFor(shortCalm)
	if d.loaded() && lastHasGone {
		d.search.banners++
		d.note("closed a banner")
		d.do(ctx, d.view.bannerFrame, "closeBanner")
	}
	return nil
}
