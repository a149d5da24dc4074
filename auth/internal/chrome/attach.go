package chrome

import (
	"context"
	"maps"
	"slices"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"

	"github.com/signedin/signedin/auth/internal/sight"
)

// process is a part of the tab that has a protocol session of its own: the tab
// itself, or a frame of another site, which a whole Chrome runs apart.
type process struct {
	*chromedp.Target // nil until it is attached
}

func (c *Chrome) listen(p *process) chromedp.ContextOption {
	// This runs on chromedp's reader, so it must not wait for the browser.
	return chromedp.WithListener(func(event any) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.closed {
			return
		}
		if e, ok := event.(*target.EventAttachedToTarget); ok && e.TargetInfo.Type == "iframe" && !c.options.Window {
			c.replies.Go(func() { c.follow(e.TargetInfo.TargetID) })
		}
		if _, begins := event.(*network.EventRequestWillBeSent); p.Target == nil || (begins && c.blank) {
			return
		}
		c.onPause(p, event)
		c.onTouch(event)
		c.onHistoryEvent(p, event)
		if c.onStorageEvent(event) || c.onPageEvent(p, event) || c.onNetworkEvent(p, event) {
			c.notify()
		}
	})
}

// attach connects p to the target of ctx, which is a chromedp context, and puts the script in it.
func (c *Chrome) attach(ctx context.Context, p *process) error {
	if _, err := chromedp.Call(ctx, runtime.AddBinding, runtime.AddBindingParams{Name: bindingName, ExecutionContextName: worldName}); err != nil {
		return err
	}
	c.mu.Lock()
	p.Target = chromedp.FromContext(ctx).Target
	c.processes = append(c.processes, p)
	c.mu.Unlock()
	if err := c.watch(ctx, p); err != nil {
		return err
	}
	if err := c.intercept(ctx, p); err != nil {
		return err
	}
	_, err := cdp.Call(ctx, p, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{
		Source: c.options.Script, WorldName: worldName, RunImmediately: new(p != c.tab),
	})
	return err
}

// watch asks for p's storage events and bodies, and gives it the User-Agent.
func (c *Chrome) watch(ctx context.Context, p *process) error {
	if err := mirrorStorage(ctx, p); err != nil {
		return err
	}
	if c.options.Bodies {
		// This keeps the bodies of a page that has been left. An older Chrome lacks it, and loses some.
		_, _ = cdp.Call(ctx, p, network.ConfigureDurableMessages, network.ConfigureDurableMessagesParams{
			MaxTotalBufferSize: new(int64(maxAllBodies)), MaxResourceBufferSize: new(int64(sight.MaxBody)),
		})
	}
	if c.options.Window {
		if err := addScript(ctx, p, touchBinding, touchScript); err != nil {
			return err
		}
	}
	return c.overrideAgent(ctx, p)
}

// addScript runs source in each of p's coming documents, where it may call binding.
func addScript(ctx context.Context, p *process, binding, source string) error {
	params := runtime.AddBindingParams{Name: binding, ExecutionContextName: worldName}
	if _, err := cdp.Call(ctx, p, runtime.AddBinding, params); err != nil {
		return err
	}
	script := page.AddScriptToEvaluateOnNewDocumentParams{Source: source, WorldName: worldName}
	_, err := cdp.Call(ctx, p, page.AddScriptToEvaluateOnNewDocument, script)
	return err
}

// follow keeps a frame of another site attached for as long as it lasts.
func (c *Chrome) follow(id target.ID) {
	p := &process{}
	ctx, cancel := chromedp.NewContext(c.life, chromedp.WithTargetID(id), chromedp.WithDetachOnCancel(), c.listen(p))
	defer cancel()
	err := c.attach(ctx, p)

	// The frame's request began in its parent, which hears no more of it.
	c.mu.Lock()
	for request, r := range c.pending {
		if string(r.frame) == string(id) && r.process != p {
			c.end(request)
		}
	}
	c.mu.Unlock()
	c.notify()
	if detached, gone := chromedp.Detached(ctx); err == nil && gone == nil {
		select {
		case <-detached:
		case <-ctx.Done():
		}
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	c.processes = slices.DeleteFunc(c.processes, func(other *process) bool { return other == p })
	c.dropFrames(p)
	maps.DeleteFunc(c.pending, func(_ network.RequestID, r request) bool { return r.process == p })
}
