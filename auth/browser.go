package auth

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/signedin/signedin/auth/internal/chrome"
	"github.com/signedin/signedin/auth/internal/form"
	"github.com/signedin/signedin/auth/internal/trace"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/internal/upstream"
	"github.com/signedin/signedin/session"
)

// Browser signs in through Chrome. Each call starts a Chrome of its own with a
// throwaway profile, and both are gone when it returns. It is safe for
// concurrent use, and must not be copied.
type Browser struct {
	Path        string       // the program; empty means find one
	WorkDir     string       // holds the profiles, and may be shared; empty means the temporary folder
	Screenshots string       // holds a picture of each site's last failure; empty means take none
	Log         *slog.Logger // may be nil

	warnOnce  sync.Once
	slotsOnce sync.Once
	slots     chan struct{}
}

const (
	// maxBrowsers is how many headless Chromes run at once. Each takes some 200 MiB.
	maxBrowsers  = 4
	startTimeout = 30 * time.Second
)

func (b *Browser) workDir() string { return cmp.Or(b.WorkDir, os.TempDir()) }

func (b *Browser) log() *slog.Logger { return cmp.Or(b.Log, slog.New(slog.DiscardHandler)) }

// Sweep removes the profiles that killed processes left behind, and none that
// a living process uses.
func (b *Browser) Sweep() error { return chrome.Sweep(b.workDir()) }

// options says how to run Chrome for seed. Its error is a *site.Failure.
func (b *Browser) options(seed site.Subject, window bool) (chrome.Options, error) {
	path, err := chrome.Find(b.Path, window)
	if err != nil {
		return chrome.Options{}, site.Failf(session.CauseSetup, "%v (install Chromium, or set SIGNEDIN_BROWSER)", err)
	}
	if !chrome.CanSandbox() {
		b.warnOnce.Do(func() { b.log().Warn("running as root, so Chrome's sandbox is off") })
	}
	learned := seed.RecipeFits()
	return chrome.Options{
		Path: path, WorkDir: b.workDir(), Window: window, Script: form.Script(),
		Proxy: proxyFor(seed.Site), Roots: upstream.ParseRoots(seed.Site.Roots + upstream.MachineRoots()),
		Site: seed.Site, UserAgent: seed.UserAgent, Bodies: !learned || trace.NeedsBodies(seed.Recipe),
	}, nil
}

// proxyFor returns the proxy that the daemon would use for a site's origins, since Chrome gets no environment.
func proxyFor(s *site.Site) chrome.Proxy {
	var proxy chrome.Proxy
	for _, origin := range slices.Concat(s.OwnOrigins(), s.LoginOrigins) {
		u, _ := upstream.Proxy(&http.Request{URL: origin}) // a check reports a proxy that cannot be parsed
		if u == nil {
			proxy.Bypass = append(proxy.Bypass, origin.Scheme+"://"+origin.Host)
		}
		proxy.URL = cmp.Or(proxy.URL, u)
	}
	return proxy
}

// start runs Chrome with the seed's credential. The error is ErrNoDisplay or a *site.Failure.
func (b *Browser) start(ctx context.Context, seed site.Subject, window bool) (*chrome.Chrome, error) {
	options, err := b.options(seed, window)
	if err != nil {
		return nil, err
	}
	c, err := chrome.Start(ctx, options)
	if err != nil {
		return nil, startFailure(ctx, options, err)
	}
	if err := c.Seed(ctx, seed.ForBrowser()); err != nil {
		b.close(c)
		return nil, site.Failf(session.CauseBrowser, "the browser stopped while it was given its cookies and storage")
	}
	return c, nil
}

// startFailure returns ErrNoDisplay or a *site.Failure.
func startFailure(ctx context.Context, options chrome.Options, err error) error {
	switch {
	case errors.Is(err, chrome.ErrProfile):
		return site.Failf(session.CauseSetup, "%v", err)
	case ctx.Err() != nil:
		return site.Failf(session.CauseBrowser, "the browser did not start in time")
	case options.Window && lacksDisplay(err):
		return ErrNoDisplay
	}
	trouble := startTrouble(options.Path, err)
	return site.Failf(trouble.cause, "%s (see \"signedin doctor\")", trouble.text)
}

// headless is a running Chrome that holds one of the slots.
type headless struct {
	*chrome.Chrome
	close func()
}

// startHeadless waits for a slot, and runs Chrome with the subject's credential.
func (b *Browser) startHeadless(ctx context.Context, seed site.Subject) (headless, *site.Failure) {
	b.slotsOnce.Do(func() { b.slots = make(chan struct{}, maxBrowsers) })
	select {
	case b.slots <- struct{}{}:
	case <-ctx.Done():
		return headless{}, site.Failf(session.CauseBrowser, "the sign-in was called off")
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	c, err := b.start(ctx, seed, false)
	if failure, failed := errors.AsType[*site.Failure](err); failed {
		<-b.slots
		return headless{}, failure
	}
	return headless{Chrome: c, close: func() {
		b.close(c)
		<-b.slots
	}}, nil
}

func (b *Browser) close(c *chrome.Chrome) {
	if err := c.Close(); err != nil {
		b.log().Warn("the browser's profile could not be removed", "error", err)
	}
}
