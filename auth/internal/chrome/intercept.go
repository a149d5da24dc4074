package chrome

import (
	"context"
	_ "embed"
	"net/http"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/network"
)

// blankImage is what a headless browser gets for every image. A page that waits
// for one goes on at once, and a button that is only an image still has a size.
// It is 32 pixels square and transparent. Chrome would build a whole document for each SVG.
//
//go:embed blank.png
var blankImage string

// intercept has Chrome pause p's documents, calls and images. Chrome passes on a
// prompt for a password only for a request that it has paused.
func (c *Chrome) intercept(ctx context.Context, p *process) error {
	if c.options.Window && !c.options.Proxy.hasPassword() {
		_, err := cdp.Call(ctx, p, fetch.Disable, cdp.Empty{})
		return err
	}
	params := fetch.EnableParams{HandleAuthRequests: new(true)}
	for _, kind := range exchangeTypes() {
		params.Patterns = append(params.Patterns, &fetch.RequestPattern{ResourceType: kind})
	}
	if !c.options.Window {
		params.Patterns = append(params.Patterns, &fetch.RequestPattern{ResourceType: network.ResourceTypeImage})
	}
	_, err := cdp.Call(ctx, p, fetch.Enable, params)
	return err
}

// onPause sees to it that every paused request goes on. The caller holds the lock.
func (c *Chrome) onPause(p *process, event any) {
	switch e := event.(type) {
	case *fetch.EventAuthRequired:
		c.replies.Go(func() { c.answerPrompt(p, e) })
	case *fetch.EventRequestPaused:
		switch {
		case c.blank:
			c.replies.Go(func() { c.fulfil(p, e.RequestID, "text/html", blankPage) })
		case e.ResourceType == network.ResourceTypeImage:
			c.replies.Go(func() { c.fulfil(p, e.RequestID, "image/png", blankImage) })
		default:
			recording := c.recording
			c.replies.Go(func() { c.pass(p, e, recording) })
		}
	}
}

// fulfil answers a request in the site's place.
func (c *Chrome) fulfil(p *process, id fetch.RequestID, contentType, body string) {
	headers := []*fetch.HeaderEntry{
		{Name: "Content-Type", Value: contentType},
		{Name: "Access-Control-Allow-Origin", Value: "*"},
	}
	params := fetch.FulfillRequestParams{
		RequestID: id, ResponseCode: http.StatusOK, ResponseHeaders: headers, Body: []byte(body),
	}
	_, _ = cdp.Call(c.life, p, fetch.FulfillRequest, params) // it fails only if the request has gone
}

// pass lets a request go on. While recording, it is paused again with its answer.
func (c *Chrome) pass(p *process, e *fetch.EventRequestPaused, recording bool) {
	params := fetch.ContinueRequestParams{RequestID: e.RequestID}
	if e.ResponseStatusCode != 0 || e.ResponseErrorReason != "" {
		c.record(p, e)
	} else {
		params.InterceptResponse = new(recording)
	}
	_, _ = cdp.Call(c.life, p, fetch.ContinueRequest, params) // it fails only if the request has gone
}
