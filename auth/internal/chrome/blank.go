package chrome

import (
	"context"
	"errors"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
)

// blankPage names an icon, or else a window would ask the site for one.
const blankPage = `<!doctype html><link rel="icon" href="data:,">`

// showBlank shows an empty page of origin, with no request to the site.
func (c *Chrome) showBlank(ctx context.Context, origin string) error {
	c.setBlank(true)
	defer c.setBlank(false)
	everything := fetch.EnableParams{Patterns: []*fetch.RequestPattern{{URLPattern: "*"}}}
	if _, err := cdp.Call(ctx, c.tab, fetch.Enable, everything); err != nil {
		return err
	}
	result, err := cdp.Call(ctx, c.tab, page.Navigate, page.NavigateParams{URL: origin + "/"})
	if err != nil {
		return err
	}
	if result.ErrorText != "" {
		return errors.New(result.ErrorText)
	}
	// Chrome holds this back until the page is there.
	if _, err := cdp.Call(ctx, c.tab, runtime.Evaluate, runtime.EvaluateParams{Expression: "0"}); err != nil {
		return err
	}
	return c.intercept(ctx, c.tab)
}

func (c *Chrome) setBlank(blank bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.blank = blank
}
