package chrome

import (
	"context"
	"errors"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/network"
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
	_, err = cdp.Call(ctx, c.tab, fetch.Disable, cdp.Empty{})
	return err
}

func (c *Chrome) setBlank(blank bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.blank = blank
}

// onBlankEvent answers the blank page's request, and reports whether the event is part of that traffic.
func (c *Chrome) onBlankEvent(p *process, event any) bool {
	if !c.blank {
		return false
	}
	switch e := event.(type) {
	case *fetch.EventRequestPaused:
		c.replies.Go(func() { c.fulfil(p, e.RequestID, "text/html", []byte(blankPage)) })
	case *network.EventRequestWillBeSent:
	default:
		return false
	}
	return true
}

// fulfil answers a request in the site's place.
func (c *Chrome) fulfil(p *process, id fetch.RequestID, contentType string, body []byte) {
	_, _ = cdp.Call(c.life, p, fetch.FulfillRequest, fetch.FulfillRequestParams{
		RequestID: id, ResponseCode: 200, Body: body,
		ResponseHeaders: []*fetch.HeaderEntry{{Name: "Content-Type", Value: contentType}},
	})
}
