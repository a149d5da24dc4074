package chrome

import (
	"context"
	_ "embed"
	"net/url"
	"slices"
	"strings"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"
)

// Tabs are the addresses of the open tabs, in all windows.
type Tabs struct {
	First  *url.URL // the tab that is driven; nil once it is closed
	Others []*url.URL
}

// IsEmpty reports whether every window has been closed.
func (t Tabs) IsEmpty() bool { return t.First == nil && len(t.Others) == 0 }

// Tabs returns what is open now.
func (c *Chrome) Tabs(ctx context.Context) (Tabs, error) {
	list, err := cdp.Call(ctx, c.browser, target.GetTargets, target.GetTargetsParams{})
	var tabs Tabs
	for _, info := range list.TargetInfos {
		u, err := url.Parse(info.URL)
		if err != nil {
			u = &url.URL{}
		}
		switch {
		case info.TargetID == c.tab.TargetID:
			tabs.First = u
		case info.Type == "page":
			tabs.Others = append(tabs.Others, u)
		}
	}
	slices.SortFunc(tabs.Others, func(a, b *url.URL) int { return strings.Compare(a.String(), b.String()) })
	return tabs, err
}

const touchBinding = "personTouched"

//go:embed touch.js
var touchScript string

func (c *Chrome) countTouches(ctx context.Context, p *process) error {
	if !c.options.Window {
		return nil
	}
	return addScript(ctx, p, touchBinding, touchScript)
}

// onTouch counts what a person does in the tab. The caller holds the lock.
func (c *Chrome) onTouch(event any) {
	switch e := event.(type) {
	case *runtime.EventBindingCalled:
		if e.Name == touchBinding {
			c.status.Touches++
		}
	case *network.EventRequestWillBeSent:
		navigation := e.Type == network.ResourceTypeDocument && c.isTop(e.FrameID) && e.RedirectResponse == nil
		// An address that was typed or pasted has no page behind it, and neither has the first.
		byHand := e.Initiator.Type == "other" && headerOf(e.Request.Headers).Get("Referer") == "" && c.status.Sent > 0
		if c.options.Window && navigation && byHand {
			c.status.Touches++
		}
	}
}

// windowAgent returns the User-Agent for a window. It must be known at the start,
// since only a flag reaches the tabs and pop-ups that a person opens.
func windowAgent(ctx context.Context, options Options) (string, error) {
	c, err := Start(ctx, Options{Path: options.Path, WorkDir: options.WorkDir})
	if err != nil {
		return "", err
	}
	// That word is all that Chrome changes when it has a window.
	agent := strings.Replace(c.userAgent, "HeadlessChrome/", "Chrome/", 1)
	return agent, c.Close()
}
