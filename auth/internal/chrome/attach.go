package chrome

import (
	"cmp"
	"context"
	"maps"
	"sync"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"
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
		_, isRequest := event.(*network.EventRequestWillBeSent)
		forBlankPage := isRequest && c.blank
		if p.Target == nil || forBlankPage {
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

// attach connects p to the target of ctx, which is a chromedp context, and sets it up.
func (c *Chrome) attach(ctx context.Context, p *process) error {
	// The first call on a chromedp context is what attaches it.
	binding := runtime.AddBindingParams{Name: bindingName, ExecutionContextName: worldName}
	if _, err := chromedp.Call(ctx, runtime.AddBinding, binding); err != nil {
		return err
	}
	c.mu.Lock()
	p.Target = chromedp.FromContext(ctx).Target
	c.mu.Unlock()

	// No step needs another, so none waits for another's answer.
	steps := []func(context.Context, *process) error{
		c.intercept, c.runScript, mirrorStorage, c.keepBodies, c.countTouches, c.overrideAgent, stopInspecting,
	}
	failures := make([]error, len(steps))
	var all sync.WaitGroup
	for i, step := range steps {
		all.Go(func() { failures[i] = step(ctx, p) })
	}
	all.Wait()
	return cmp.Or(failures...)
}

// runScript puts Options.Script in p's documents. A frame is attached when it already has one.
func (c *Chrome) runScript(ctx context.Context, p *process) error {
	_, err := cdp.Call(ctx, p, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{
		Source: c.options.Script, WorldName: worldName, RunImmediately: new(p != c.tab),
	})
	return err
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
	// Attaching fails until the frame has its first document.
	for tries := 0; tries < attachTries && !c.followOnce(id); tries++ {
		select {
		case <-time.After(attachGap):
		case <-c.life.Done():
			return
		}
	}
}

const (
	attachTries = 20
	attachGap   = 100 * time.Millisecond
)

// followOnce reports whether it could attach to the frame.
func (c *Chrome) followOnce(id target.ID) (attached bool) {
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
	c.dropFrames(p)
	maps.DeleteFunc(c.pending, func(_ network.RequestID, r request) bool { return r.process == p })
	return err == nil
}

// stopInspecting turns off what chromedp has turned on and nothing here reads. Chrome would otherwise report each
// style sheet and change of the document.
func stopInspecting(ctx context.Context, p *process) error {
	for _, method := range []string{"CSS.disable", "DOM.disable", "Log.disable"} {
		if err := p.Call(ctx, method, cdp.Empty{}, nil); err != nil {
			return err
		}
	}
	return nil
}
