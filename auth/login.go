package auth

import (
	"cmp"
	"context"
	"errors"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/signedin/signedin/auth/internal/chrome"
	"github.com/signedin/signedin/auth/internal/form"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// The ways in which Login ends with no session.
var (
	ErrNoDisplay    = errors.New("there is no display to open a browser window on")
	ErrWindowClosed = errors.New("the window was closed before the sign-in was complete")
)

const (
	// Chrome drops session cookies as its last window closes, so they are read all along.
	snapshotEvery = 150 * time.Millisecond
	// better-auth's rate limiter forgets a client only after ten quiet seconds.
	// The first few changes are offered sooner than that.
	quickOffers = 15
	quickGap    = time.Second
	slowGap     = 11 * time.Second
)

// Login opens a window on the site's login page for a person to sign in. It
// offers the site's cookies to accept when they change, and closes the window
// and returns nil once accept reports true. Otherwise it returns accept's
// error, ErrNoDisplay, ErrWindowClosed, ctx's error, or a *site.Failure if
// Chrome does not start.
func (b *Browser) Login(ctx context.Context, seed site.Subject, accept func(context.Context, site.Credential) (bool, error)) error {
	if !hasDisplay() {
		return ErrNoDisplay
	}
	c, err := b.start(ctx, seed, true)
	if err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	var opening sync.WaitGroup
	defer opening.Wait()
	defer b.close(c)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	w := watch{site: seed.Site}
	if _, err := w.snapshot(ctx, c); err == nil {
		w.offered = w.jar // the seed is no news
	}
	opening.Go(func() { form.OpenLoginPage(ctx, c, seed.Site) })
	ticker := time.NewTicker(snapshotEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-ticker.C:
		}
		open, _ := w.snapshot(ctx, c)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if w.due(!open) {
			w.offered, w.offeredPages, w.offeredAt = w.jar, w.pages, time.Now()
			w.offers++
			if ok, err := accept(ctx, site.Credential{Jar: w.jar}); ok || err != nil {
				return err
			}
		}
		if !open {
			return ErrWindowClosed
		}
	}
}

func hasDisplay() bool {
	return runtime.GOOS == "darwin" || os.Getenv("DISPLAY") != "" || os.Getenv("WAYLAND_DISPLAY") != ""
}

// lacksDisplay recognises the end of a Chrome whose display is named but not there.
func lacksDisplay(err error) bool {
	return strings.Contains(err.Error(), "Missing X server") || strings.Contains(err.Error(), "platform failed to initialize")
}

// watch decides when a window's cookies are worth offering.
type watch struct {
	site  *site.Site
	jar   session.Jar
	pages []string

	offers       int
	offered      session.Jar
	offeredPages []string
	offeredAt    time.Time
}

func (w *watch) snapshot(ctx context.Context, c *chrome.Chrome) (open bool, err error) {
	jar, err := c.Cookies(ctx)
	if err != nil {
		return false, err
	}
	// Asked second, so that a jar emptied by the closing is not taken.
	pages, err := c.Pages(ctx)
	if err != nil || len(pages) == 0 {
		return false, err
	}
	w.jar, w.pages = jar.Filter(w.site.Keeps), pages
	return true, nil
}

func (w *watch) due(closing bool) bool {
	gap := quickGap
	if w.offers >= quickOffers {
		gap = slowGap
	}
	// Where the session cookie is not known, a site may promote one that it
	// has already set, and only a new page shows it.
	changed := !w.jar.Equal(w.offered) || !slices.Equal(w.pages, w.offeredPages)
	waited := time.Since(w.offeredAt)
	switch {
	case w.jar.Filter(w.site.Owns).Len() == 0:
		return false
	case changed:
		return closing || waited >= gap
	}
	// The last offer may have met a passing outage.
	return w.offers > 0 && waited >= slowGap
}
