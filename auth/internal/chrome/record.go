package chrome

import (
	"context"
	"net/http"
	"strings"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/network"
)

// Record starts to collect the responses to documents and calls. Each is read
// before the page gets it, so none is lost when the page moves on.
func (c *Chrome) Record(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for id, r := range c.pending {
		r.posted = false
		c.pending[id] = r
	}
	c.recording = true
	return ctx.Err()
}

func (c *Chrome) record(p *process, e *fetch.EventRequestPaused) {
	r := Response{
		URL: e.Request.URL, Status: int(e.ResponseStatusCode), Header: http.Header{},
		Error: string(e.ResponseErrorReason), Sent: bodyOf(e.Request),
		Posted: e.Request.Method != http.MethodGet && e.Request.Method != http.MethodOptions,
	}
	for _, h := range e.ResponseHeaders {
		r.Header.Add(h.Name, h.Value)
	}
	kind := r.Header.Get("Content-Type")
	isPlainError := r.Status >= http.StatusBadRequest && strings.HasPrefix(kind, "text/plain")
	isReadable := isPlainError || strings.Contains(kind, "json")
	if r.Posted && isReadable {
		// Without the body, the status still says most.
		body, _ := cdp.Call(c.life, p, fetch.GetResponseBody, fetch.GetResponseBodyParams{RequestID: e.RequestID})
		r.Body = body.Body
	}
	if r.Posted || e.ResourceType == network.ResourceTypeDocument {
		c.mu.Lock()
		c.recorded = append(c.recorded, r)
		c.history.keepBody(c.history.latest[e.NetworkID], r.Body)
		if c.interrupt != nil {
			c.interrupt()
		}
		c.mu.Unlock()
		c.notify()
	}
}

// Responses hands over what has been recorded since the last call.
func (c *Chrome) Responses() []Response {
	c.mu.Lock()
	defer c.mu.Unlock()
	responses := c.recorded
	c.recorded = nil
	return responses
}

// UntilResponse returns a context that ends when Responses has something.
// Chrome holds back calls to a page that is navigating, and the answer that
// matters may come before the next page does.
func (c *Chrome) UntilResponse(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.interrupt = cancel
	if len(c.recorded) > 0 {
		cancel()
	}
	return ctx, cancel
}
