package chrome

import (
	"context"
	"errors"
	"net/url"
	"slices"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"

	"github.com/signedin/signedin/auth/internal/sight"
	"github.com/signedin/signedin/internal/lazy"
	"github.com/signedin/signedin/session"
)

// ErrNoPage means that the tab has no document that answers just now.
var ErrNoPage = errors.New("the page does not answer")

const describeDocument = `function (limit) {
	return {url: location.href, html: (document.documentElement?.outerHTML ?? "").slice(0, limit).toWellFormed()}
}`

// Sight returns all of a sighting but Settled and FormURL. With ErrNoPage, which
// takes two seconds at most, it still has the credential and the exchanges.
func (c *Chrome) Sight(ctx context.Context) (sight.Sighting, error) {
	var seen sight.Sighting
	limited, cancel := context.WithTimeout(ctx, pagePatience)
	defer cancel()
	pageErr := c.describe(limited, &seen)
	if pageErr == nil {
		c.rereadStorage(limited, session.Origin(seen.URL))
		c.awaitBodies(limited)
	}
	seen.Exchanges = c.Exchanges()
	var err error
	seen.Credential, err = c.Credential(ctx)
	if err != nil {
		return seen, err
	}
	return seen, pageErr
}

func (c *Chrome) describe(ctx context.Context, seen *sight.Sighting) error {
	frames := c.Frames()
	if len(frames) == 0 || !frames[0].Top {
		return ErrNoPage
	}
	document, err := Call[struct{ URL, HTML string }](ctx, frames[0], describeDocument, sight.MaxBody)
	if err != nil {
		return ErrNoPage
	}
	seen.URL, err = url.Parse(document.URL)
	if err != nil {
		return ErrNoPage
	}
	seen.HTML = []byte(document.HTML)

	c.mu.Lock()
	defer c.mu.Unlock()
	for _, s := range c.history.scripts {
		current := c.document != nil && s.loader == c.document.LoaderID
		if current && !slices.Contains(seen.Scripts, s.url) {
			seen.Scripts = append(seen.Scripts, s.url)
		}
	}
	return nil
}

// keepBodies has Chrome keep the bodies of a page that has been left.
func (c *Chrome) keepBodies(ctx context.Context, p *process) error {
	if !c.options.Bodies {
		return nil
	}
	// An older Chrome lacks this command, and then loses some bodies.
	_, _ = cdp.Call(ctx, p, network.ConfigureDurableMessages, network.ConfigureDurableMessagesParams{
		MaxTotalBufferSize: new(int64(maxAllBodies)), MaxResourceBufferSize: new(int64(sight.MaxBody)),
	})
	return nil
}

var readableType = lazy.Regexp(`(?i)^(text/html|text/plain|application/xhtml\+xml|[^;]*json)\s*(;|$)`)

// readBody asks Chrome for the body of x, which may be nil. The caller holds the lock.
func (c *Chrome) readBody(x *exchange) {
	if !c.options.Bodies || x == nil || x.Body != nil || !readableType().MatchString(x.Header.Get("Content-Type")) {
		return
	}
	done := make(chan struct{})
	x.reading = done
	c.replies.Go(func() {
		defer close(done)
		got, err := cdp.Call(c.life, x.process, network.GetResponseBody, network.GetResponseBodyParams{RequestID: x.id})
		c.mu.Lock()
		defer c.mu.Unlock()
		if err == nil && c.history.latest[x.id] == x {
			c.history.keepBody(x, got.Body)
		}
	})
}

func (h *history) keepBody(x *exchange, body []byte) {
	if x != nil && x.Body == nil && len(body) > 0 && h.admit(body) {
		x.Body = body
	}
}

// awaitBodies waits for the bodies that are being read. It first asks for those
// whose end Chrome has not reported, as when the page never read them.
func (c *Chrome) awaitBodies(ctx context.Context) {
	var reads []chan struct{}
	c.mu.Lock()
	for _, x := range c.history.latest {
		if x.reading == nil && !c.closed {
			c.readBody(x)
		}
		if x.reading != nil {
			reads = append(reads, x.reading)
		}
	}
	c.mu.Unlock()
	for _, done := range reads {
		select {
		case <-done:
		case <-ctx.Done():
		}
	}
}
