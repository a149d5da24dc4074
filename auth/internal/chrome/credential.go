package chrome

import (
	"context"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/internal/version"
)

// pagePatience is how long a page that hangs or navigates is waited for, where
// there is a way to do without it.
const pagePatience = 2 * time.Second

// Credential returns what the browser holds for Options.Site: cookies, the web
// storage of each origin that the tab has shown, and the User-Agent. It is
// cheap, and works while the page hangs or navigates.
func (c *Chrome) Credential(ctx context.Context) (site.Credential, error) {
	jar, err := c.Cookies(ctx)
	if err != nil {
		return site.Credential{}, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	held := site.Credential{Jar: jar, Storage: c.storage.items(), UserAgent: c.userAgent}
	return c.history.withoutPassword(held, c.options.Site.User).Kept(c.options.Site), nil
}

// Seed gives a browser that has shown no page yet its cookies and web storage.
func (c *Chrome) Seed(ctx context.Context, seed site.Credential) error {
	if err := c.setCookies(ctx, seed.Jar); err != nil {
		return err
	}
	c.seedBasicAuth(seed.Storage)
	return c.seedStorage(ctx, seed.Storage)
}

// Apply makes changes in the browser. An expired cookie and an item with no
// value are deletions.
func (c *Chrome) Apply(ctx context.Context, changes site.Changes) error {
	if err := c.setCookies(ctx, changes.Cookies); err != nil {
		return err
	}
	limited, cancel := context.WithTimeout(ctx, pagePatience)
	defer cancel()
	c.changeStorage(limited, changes.Storage)
	return ctx.Err()
}

// nameAgent puts signedin's name before Chrome's own User-Agent, unless Chrome
// was started with one.
func (c *Chrome) nameAgent(ctx context.Context) error {
	if c.options.UserAgent != "" {
		return nil
	}
	own, err := cdp.Call(ctx, c.browser, browser.GetVersion, cdp.Empty{})
	if err != nil {
		return err
	}
	c.userAgent = version.UserAgent() + " " + own.UserAgent
	return c.overrideAgent(ctx, c.tab)
}

func (c *Chrome) overrideAgent(ctx context.Context, p *process) error {
	if c.userAgent == c.options.UserAgent {
		return nil
	}
	params := emulation.SetUserAgentOverrideParams{UserAgent: c.userAgent}
	_, err := cdp.Call(ctx, p, emulation.SetUserAgentOverride, params)
	return err
}
