// Package form gets a browser through a site's sign-in pages.
package form

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/signedin/signedin/auth/internal/chrome"
	"github.com/signedin/signedin/auth/internal/sight"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// A page that cooperates is never waited for: each step follows an event. These
// bound the waits for things that may not come.
const (
	signInTimeout = 50 * time.Second
	hangTimeout   = 10 * time.Second       // a page that answers no script has hung
	loadPatience  = 2 * time.Second        // for scripts that are still loading when the form is there
	shortCalm     = 300 * time.Millisecond // for a page to react to a click
	calm          = time.Second            // for a page to move on by itself
	longCalm      = 5 * time.Second        // before concluding that nothing more will happen
	busyPatience  = 5 * time.Second        // added to those while requests keep coming
	tick          = 100 * time.Millisecond // catches what fires no event, such as a fade-in
)

// Options are what an attempt needs besides the site and its secrets.
type Options struct {
	Judge      sight.Judge
	Screenshot string // where a picture of a failure goes; empty means take none
	Log        *slog.Logger
}

// SignIn makes one unattended attempt in c, which holds the attempt's credential
// and runs Script. It takes under a minute.
func SignIn(ctx context.Context, c *chrome.Chrome, attempt site.Attempt, options Options) site.Outcome {
	limited, cancel := context.WithTimeout(ctx, signInTimeout)
	defer cancel()
	s := &signIn{
		Attempt: attempt, Options: options, chrome: c, survey: newSurvey(attempt.Site),
		proof:  proof{site: attempt.Site, jar: attempt.Jar, before: attempt.Jar},
		search: search{tried: map[string]bool{}},
	}
	f := s.run(limited)
	if f == nil {
		s.dropScreenshot()
		return site.Outcome{Credential: site.Credential{Jar: s.proof.jar}}
	}
	// The attempt's time may be up, but the browser is still there.
	after, cancel := context.WithTimeout(context.WithoutCancel(ctx), screenshotTimeout)
	defer cancel()
	s.proof.read(after, c)
	if !errors.Is(ctx.Err(), context.Canceled) {
		f.Screenshot = s.saveScreenshot(after)
	}
	return site.Outcome{Credential: site.Credential{Jar: s.proof.jar}, Failure: f}
}

// signIn is one attempt. It looks at the page, does the one thing that the page
// calls for, and looks again, so the steps may come in any order and at any time.
type signIn struct {
	site.Attempt
	Options
	chrome *chrome.Chrome
	survey survey // also says how far the attempt has come
	proof  proof
	search search
	entry  entry

	charged bool
	code    session.Secret   // once it has been typed
	judged  bool             // the site has answered the last secret, and not with a refusal
	denied  bool             // it has answered with a status that may be one
	posted  *chrome.Response // the last answer that could be one to the form

	view   view
	status chrome.Status
	moved  time.Time // when something was last done, or the view last changed
}

func (s *signIn) run(ctx context.Context) *site.Failure {
	s.open(ctx, cmp.Or(s.Site.LoginURL, s.Site.URL).String())
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for answered := time.Now(); ; {
		lookErr := s.look(ctx)
		if lookErr == nil || s.status.Navigating {
			answered = time.Now()
		}
		f := s.readResponses()
		if f == nil && s.signedIn(ctx, false) {
			return nil
		}

		before := s.moved
		switch {
		case f != nil:
			return f
		case ctx.Err() != nil:
			return s.outOfTime(ctx)
		case s.status.Crashed:
			return site.Failf(session.CauseBrowser, "the page crashed the browser")
		case errors.Is(lookErr, chrome.ErrScript):
			return site.Failf(session.CauseBrowser, "%v", lookErr)
		case time.Since(answered) > hangTimeout:
			s.status.Crashed = true // no better for a screenshot
			return site.Failf(session.CauseBrowser, "the page hung")
		case lookErr == nil:
			if f := s.act(ctx); f != nil {
				// What the page shows is only a guess at what the site thinks.
				if f.Cause.Lasting() && s.signedIn(ctx, true) {
					return nil
				}
				return f
			}
		}
		if s.moved != before {
			continue
		}
		select {
		case <-s.chrome.Changed():
		case <-ticker.C:
		case <-ctx.Done():
		case <-s.chrome.Exited():
			return site.Failf(session.CauseBrowser, "the browser exited")
		}
	}
}

func (s *signIn) open(ctx context.Context, url string) {
	// The loop finds out about a failure from the tab's status.
	_ = s.chrome.Navigate(ctx, url)
	s.moved = time.Now()
}

func (s *signIn) look(ctx context.Context) error {
	ctx, cancel := s.chrome.UntilResponse(ctx)
	defer cancel()
	began := time.Now()
	v, err := look(ctx, s.chrome, s.survey)
	s.status = s.chrome.Status()
	s.status.Loading = s.status.Loading || s.status.Loaded.After(began) // the view may predate what arrived
	if err == nil {
		if v.outline() != s.view.outline() {
			s.moved = time.Now()
		}
		s.view = v
	}
	return err
}

// calmFor reports whether the page has stood still for d.
func (s *signIn) calmFor(d time.Duration) bool {
	still := time.Since(s.moved)
	busy := s.status.Loading || s.status.Calling || time.Since(s.status.Active) < min(d, calm)
	unanswered := d >= calm && s.status.Posting && s.entry.submitted() && !s.judged
	return still >= d && !s.status.Navigating && !unanswered && (!busy || still >= d+busyPatience)
}

// loaded reports whether the page's scripts have had their chance to take over
// its controls.
func (s *signIn) loaded() bool {
	if s.view.Parsed && !s.status.Loading || time.Since(s.moved) >= loadPatience {
		s.search.loaded = s.view.frame
	}
	arriving := s.view.Arriving && time.Since(s.moved) < calm
	return s.search.loaded == s.view.frame && !s.status.Navigating && !arriving
}

func (s *signIn) act(ctx context.Context) *site.Failure {
	v := s.view
	_, leadsOn := s.search.next(v, func(o opener) bool { return o.Sure })
	switch {
	case v.BadSelector != "":
		return site.Failf(session.CauseSetup, "selectors.%s is not a valid CSS selector", v.BadSelector)
	case s.status.Navigating:
		return nil
	case v.HumanCheck && (v.Sure || !leadsOn), isChallenge(s.status.Page):
		return humanCheck()
	case isOutage(s.status.Page):
		if !s.calmFor(shortCalm) { // a challenge may come with any status
			return nil
		}
		return s.outage(s.status.Page, s.survey.PasswordSent)
	case v.Banner && !s.survey.PasswordSent && s.search.banners < maxBanners:
		if s.loaded() && (s.search.banners == 0 || s.calmFor(shortCalm)) {
			s.search.banners++
			s.do(ctx, v.bannerFrame, "closeBanner")
		}
		return nil
	case s.survey.PasswordSent:
		return s.afterPassword(ctx)
	case s.isTheForm():
		return s.atForm(ctx)
	}
	return s.seek(ctx)
}

// do runs one of the page script's actions that take no argument.
func (s *signIn) do(ctx context.Context, frame chrome.Frame, action string) {
	perform[bool](ctx, s, frame, action, struct{}{})
}

// perform runs an action. It gives the zero result if the frame has gone or
// hangs, which the next look finds out.
func perform[Result comparable, Argument any](ctx context.Context, s *signIn, frame chrome.Frame, action string, argument Argument) Result {
	ctx, cancel := context.WithTimeout(ctx, hangTimeout)
	defer cancel()
	var nothing Result
	result, _ := chrome.Call[Result](ctx, frame, action, argument)
	if result != nothing {
		s.moved = time.Now()
	}
	return result
}

func (s *signIn) outOfTime(ctx context.Context) *site.Failure {
	switch {
	case errors.Is(ctx.Err(), context.Canceled):
		return site.Failf(session.CauseBrowser, "the sign-in was called off")
	case s.survey.PasswordSent:
		return site.Failf(session.CauseBrowser, "the site gave no answer to the sign-in in time")
	case s.status.Navigating || s.status.Loading || s.status.Posting:
		return site.Failf(session.CauseSiteDown, "the site did not answer in time")
	}
	return site.Failf(session.CauseBrowser, "the sign-in ran out of time")
}
