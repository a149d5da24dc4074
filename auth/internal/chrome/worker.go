package chrome

import (
	"context"
	"maps"
	"time"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"
)

// prepareChild readies a worker or a frame before it runs. ctx ends when the child goes.
func (c *Chrome) prepareChild(ctx context.Context, child *chromedp.Target, info *target.Info) error {
	if info.Type == "worker" {
		c.watchWorker(ctx, info.TargetID)
	}
	// A service worker obeys at once, but answers only when it has been let run.
	ctx, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
	defer cancel()
	return c.overrideAgent(ctx, &process{child})
}

// watchWorker has a worker's calls noted as the page's are, until ctx ends. Some apps make all of theirs in one.
func (c *Chrome) watchWorker(ctx context.Context, id target.ID) {
	p := &process{}
	attached, cancel := chromedp.NewContext(c.life, chromedp.WithTargetID(id), chromedp.WithDetachOnCancel(), c.listen(p))
	// The worker waits for this function, so a slow attachment is given up.
	giveUp := time.AfterFunc(pagePatience, cancel)
	_, err := chromedp.Call(attached, network.Enable, network.EnableParams{})
	if !giveUp.Stop() || err != nil {
		cancel()
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	p.Target = chromedp.FromContext(attached).Target
	context.AfterFunc(ctx, func() {
		cancel()
		c.mu.Lock()
		defer c.mu.Unlock()
		maps.DeleteFunc(c.pending, func(_ network.RequestID, r request) bool { return r.process == p })
	})
}
