// Package form gets a browser through a site's sign-in pages. It knows no kind
// of site: a judge tells it when the browser is signed in.
package form

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"time"

	"github.com/signedin/signedin/auth/internal/chrome"
	"github.com/signedin/signedin/auth/internal/sight"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

const (
	attemptTimeout = 50 * time.Second // not counting the waits for a one-time code and the judge
	hangTimeout    = 10 * time.Second // a page that answers no script has hung
)

// Options are what an attempt needs besides the site and its secrets.
type Options struct {
	Judge sight.Judge
	// TypesNothing makes the attempt a visit, which ends where a user name or a password is asked for.
	TypesNothing bool
	Screenshot   string // where a picture of a failure goes; empty means take none
	Log          *slog.Logger
}

// driver is one attempt. It looks at the page, does the one thing that the page
// calls for, and looks again, so the steps may come in any order and at any time.
type driver struct {
	site.Attempt
	Options
	chrome *chrome.Chrome
	clock  *time.Timer // ends the attempt
	began  time.Time

	survey survey // also says how far the attempt has come
	view   view
	status chrome.Status
	pace   pace

	search  search
	entry   entry
	secrets secrets
	meter   meter
	answer  answer
	between between
	proof   proof

	lastNote string
}

var errOutOfTime = errors.New("the attempt ran out of time")

// Drive makes one unattended attempt in c, which holds the attempt's credential
// and runs Script. It takes under a minute, besides the waits for a code and the judge.
func Drive(ctx context.Context, c *chrome.Chrome, attempt site.Attempt, options Options) site.Outcome {
	limited, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	d := newDriver(c, attempt, options)
	d.clock = time.AfterFunc(attemptTimeout, func() { cancel(errOutOfTime) })
	defer d.clock.Stop()

	f := d.run(limited)
	if f != nil {
		f = d.secondOpinion(limited, f)
	}

	// The attempt's time may be up, but the browser is still there.
	after, cancelAfter := context.WithTimeout(context.WithoutCancel(ctx), screenshotTimeout)
	defer cancelAfter()
	d.readCredential(after)
	if f == nil {
		d.dropScreenshot()
		return d.success()
	}
	if !errors.Is(ctx.Err(), context.Canceled) {
		f.Screenshot = d.saveScreenshot(after)
	}
	return site.Outcome{Credential: d.proof.held, Failure: f, Recipe: d.proof.recipe}
}

func newDriver(c *chrome.Chrome, attempt site.Attempt, options Options) *driver {
	d := &driver{
		Attempt: attempt, Options: options, chrome: c, began: time.Now(), survey: newSurvey(attempt.Site),
		search:  search{tried: map[string]bool{}},
		between: between{answers: map[string]int{}},
		proof:   proof{held: attempt.Credential, before: attempt.Credential, carriers: attempt.CarrierValues()},
	}
	d.survey.Known = !attempt.IsEmpty()
	return d
}

// run returns nil once the judge has found the browser signed in.
func (d *driver) run(ctx context.Context) *site.Failure {
	d.answerPrompts(ctx)
	d.openFirstPage(ctx)
	for {
		lookErr := d.look(ctx)
		if f := d.readAnswers(); f != nil {
			return f
		}
		if d.isSignedIn(ctx, lookErr == nil) {
			return nil
		}
		if f := d.browserTrouble(ctx, lookErr); f != nil {
			return f
		}

		before := d.pace.moved
		if lookErr == nil {
			if f := d.takeStep(ctx); f != nil {
				return f
			}
		}
		if d.pace.moved.Equal(before) {
			d.awaitChange(ctx)
		}
	}
}

func (d *driver) awaitChange(ctx context.Context) {
	// A survey runs on the page's own thread, and a large page must have time to load in between.
	time.Sleep(min(time.Duration(d.view.Cost)*time.Millisecond, shortCalm))
	select {
	case <-d.chrome.Changed():
	case <-time.After(tick):
	case <-ctx.Done():
	case <-d.chrome.Exited():
	}
}

// browserTrouble returns what keeps the driver from going on, whatever the page shows.
func (d *driver) browserTrouble(ctx context.Context, lookErr error) *site.Failure {
	select {
	case <-ctx.Done():
		return d.outOfTime(ctx)
	case <-d.chrome.Exited():
		return site.Failf(session.CauseBrowser, "the browser exited")
	default:
	}
	switch {
	case d.status.Crashed:
		return site.Failf(session.CauseBrowser, "the page crashed the browser")
	case errors.Is(lookErr, chrome.ErrScript):
		return site.Failf(session.CauseBrowser, "%v", lookErr)
	case d.nextPageHangs():
		return site.Failf(session.CauseBrowser, "the page after the sign-in did not come in time")
	case lookErr != nil && time.Since(d.pace.responsive) > hangTimeout:
		d.status.Crashed = true // A page that hangs gives no screenshot either.
		return site.Failf(session.CauseBrowser, "the page hung")
	}
	return nil
}

// stopClock keeps a wait that is not the page's fault from counting against it.
func (d *driver) stopClock() (resume func()) {
	d.clock.Stop()
	stopped := time.Now()
	return func() {
		d.began = d.began.Add(time.Since(stopped))
		d.clock.Reset(attemptTimeout - time.Since(d.began))
		d.pace.responsive = time.Now()
	}
}

func (d *driver) nextPageHangs() bool {
	return d.status.Navigating && d.answer.came && time.Since(d.pace.entered) > 2*hangTimeout
}

func (d *driver) outOfTime(ctx context.Context) *site.Failure {
	switch {
	case errors.Is(context.Cause(ctx), context.Canceled):
		return site.Failf(session.CauseBrowser, "the sign-in was called off")
	case d.survey.PasswordSent:
		return site.Failf(session.CauseBrowser, "the site gave no answer to the sign-in in time")
	case d.status.Navigating || d.status.Loading || d.status.Posting:
		return site.Failf(session.CauseSiteDown, "the site did not answer in time")
	}
	return site.Failf(session.CauseBrowser, "the sign-in ran out of time")
}

func (d *driver) open(ctx context.Context, address *url.URL) {
	d.note("opened %s", d.place(address))
	_ = d.chrome.Navigate(ctx, address.String()) // The next look finds a failure in the tab's status.
	d.pace.act()
}

// look brings the view and the status up to date.
func (d *driver) look(ctx context.Context) error {
	ctx, cancel := d.chrome.UntilResponse(ctx)
	defer cancel()
	began := time.Now()
	v, err := look(ctx, d.chrome, d.survey)
	d.status = d.chrome.Status()
	d.notePrompt()
	d.status.Loading = d.status.Loading || d.status.Loaded.After(began) // The view may predate what arrived.
	if err == nil || d.status.Navigating {
		d.pace.responsive = time.Now()
	}
	if err != nil {
		return err
	}
	d.pace.see(d.view, v)
	d.view = v
	if d.isAtProvider() {
		d.search.metProvider, d.survey.Known = true, true
	}
	return nil
}

// note adds a step to the attempt's trail, unless it only repeats the last.
func (d *driver) note(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if text != d.lastNote && d.Note != nil {
		d.Note(text)
	}
	d.lastNote = text
}

// place names an address without its query, which may hold a secret. A
// provider's path may hold one too.
func (d *driver) place(u *url.URL) string {
	if !session.SameOrigin(u, d.Site.URL) {
		return session.Origin(u)
	}
	path, _, _ := strings.Cut(u.EscapedPath(), ";")
	return cmp.Or(path, "/")
}

// do runs one of the page script's actions that take no argument.
func (d *driver) do(ctx context.Context, frame chrome.Frame, action string) {
	perform[bool](ctx, d, frame, action, struct{}{})
}

// perform runs an action. It gives the zero result if the frame has gone or
// hangs, which the next look finds out.
func perform[Result comparable, Argument any](
	ctx context.Context, d *driver, frame chrome.Frame, action string, argument Argument,
) Result {
	ctx, cancel := context.WithTimeout(ctx, hangTimeout)
	defer cancel()
	var nothing Result
	result, _ := chrome.Call[Result](ctx, frame, action, argument)
	if result != nothing {
		d.pace.act()
	}
	return result
}
