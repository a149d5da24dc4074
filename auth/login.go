package auth

import (
	"cmp"
	"context"
	"errors"
	"os"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/signedin/signedin/auth/internal/chrome"
	"github.com/signedin/signedin/auth/internal/form"
	"github.com/signedin/signedin/internal/site"
)

// The ways in which a sign-in by hand ends with no session.
var (
	ErrNoDisplay    = errors.New("there is no display to open a browser window on")
	ErrWindowClosed = errors.New("the window was closed before the sign-in was complete")
)

// Verdict is what became of a credential that was offered.
type Verdict int

// The verdicts.
const (
	NotYet   Verdict = iota // it is no session
	Unsure                  // the site could not say, so it is worth offering again
	Accepted                // it is the session now
)

// Accept is offered what a person's window holds. An error ends the sign-in.
type Accept func(context.Context, site.Credential) (Verdict, error)

// Chrome drops session cookies as its last window closes, so they are read all along.
const snapshotEvery = 150 * time.Millisecond

// Login opens a driven window on the site's login page for a person to sign in.
// It offers what the window holds whenever that may be a new session. Once an
// offer is accepted it closes the window, and returns the origins of the sign-in
// providers that the person went through and the site does not list.
//
// The error is accept's, ErrNoDisplay, ErrWindowClosed, ctx's, or a *site.Failure
// if Chrome does not start.
func (b *Browser) Login(ctx context.Context, seed site.Subject, accept Accept) (providers []string, err error) {
	if !hasDisplay() {
		return nil, ErrNoDisplay
	}
	c, err := b.start(ctx, seed, true)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	var opening sync.WaitGroup
	defer opening.Wait()
	defer b.close(c)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	w := newWindow(c, seed.Site)
	opening.Go(func() {
		form.OpenLoginPage(ctx, c, seed.Site)
		w.opened.Store(true)
	})
	if err := w.watch(ctx, accept); err != nil {
		return nil, err
	}
	return unlistedProviders(seed.Site, w.addresses()), nil
}

// LoginPlain is Login with an ordinary window that nothing drives or watches, and
// that starts with no seed. It makes its offer once the person has closed it, and
// by then the profile is gone. The credential has no User-Agent and no sessionStorage.
func (b *Browser) LoginPlain(ctx context.Context, seed site.Subject, accept Accept) (providers []string, err error) {
	if !hasDisplay() {
		return nil, ErrNoDisplay
	}
	options, err := b.options(seed, true)
	if err != nil {
		return nil, err
	}
	left, err := chrome.RunPlain(ctx, options, cmp.Or(seed.Site.LoginURL, seed.Site.URL))
	if err != nil {
		return nil, cmp.Or(ctx.Err(), startFailure(ctx, options, err))
	}
	for {
		verdict, err := accept(ctx, left.Credential)
		switch {
		case err != nil:
			return nil, err
		case verdict == Accepted:
			return unlistedProviders(seed.Site, left.Visited), nil
		case verdict == NotYet:
			return nil, ErrWindowClosed
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(slowGap):
		}
	}
}

func hasDisplay() bool {
	return runtime.GOOS == "darwin" || os.Getenv("DISPLAY") != "" || os.Getenv("WAYLAND_DISPLAY") != ""
}

// lacksDisplay recognises the end of a Chrome whose display is named but not there.
func lacksDisplay(err error) bool {
	printed := err.Error()
	return strings.Contains(printed, "Missing X server") || strings.Contains(printed, "platform failed to initialize")
}
