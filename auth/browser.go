package auth

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"os"
	"sync"

	"github.com/signedin/signedin/auth/internal/chrome"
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

	warnOnce sync.Once
}

func (b *Browser) workDir() string { return cmp.Or(b.WorkDir, os.TempDir()) }

func (b *Browser) log() *slog.Logger { return cmp.Or(b.Log, slog.New(slog.DiscardHandler)) }

// Sweep removes the profiles that killed processes left behind, and none that
// a living process uses.
func (b *Browser) Sweep() error { return chrome.Sweep(b.workDir()) }

// start runs Chrome with seed in its jar. The error is ErrNoDisplay or a *session.Failure.
func (b *Browser) start(ctx context.Context, site *session.Site, seed session.Jar, window bool) (*chrome.Chrome, error) {
	path, err := chrome.Find(b.Path, window)
	if err != nil {
		return nil, failure(session.CauseSetup, "%v (install Chromium, or set SIGNEDIN_BROWSER)", err)
	}
	if !chrome.CanSandbox() {
		b.warnOnce.Do(func() { b.log().Warn("running as root, so Chrome's sandbox is off") })
	}
	// Chrome gets no environment, so it is told the proxy that Check would use.
	proxy, _ := http.ProxyFromEnvironment(&http.Request{URL: site.URL})
	c, err := chrome.Start(ctx, chrome.Options{Path: path, WorkDir: b.workDir(), Window: window, Proxy: proxy, Script: pageScript()})
	switch {
	case errors.Is(err, chrome.ErrProfile):
		return nil, failure(session.CauseSetup, "%v", err)
	case err != nil && ctx.Err() != nil:
		return nil, failure(session.CauseBrowser, "the browser did not start in time")
	case err != nil && window && lacksDisplay(err):
		return nil, ErrNoDisplay
	case err != nil:
		trouble := startTrouble(path, err)
		return nil, failure(trouble.cause, "%s (see \"signedin doctor\")", trouble.text)
	}
	if err := c.SetCookies(ctx, seed); err != nil {
		b.close(c)
		return nil, failure(session.CauseBrowser, "the browser stopped while it was given its cookies")
	}
	return c, nil
}

func (b *Browser) close(c *chrome.Chrome) {
	if err := c.Close(); err != nil {
		b.log().Warn("the browser's profile could not be removed", "error", err)
	}
}
