package chrome

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/inspector"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
)

// Frame is one document in the tab. A navigation makes a new Frame, and calls
// to the old one fail, so a value sent to a Frame cannot reach another origin.
type Frame struct {
	Top bool

	process *process
	world   string
	context runtime.ExecutionContextID
}

// Frames lists the tab's documents, the top one first.
func (c *Chrome) Frames() []Frame {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.frames)
}

func (c *Chrome) isTop(id cdp.FrameID) bool { return string(id) == string(c.tab.TargetID) }

func (c *Chrome) dropFrames(p *process) {
	c.frames = slices.DeleteFunc(c.frames, func(f Frame) bool { return f.process == p })
}

func (c *Chrome) onPageEvent(p *process, event any) bool {
	switch e := event.(type) {
	case *runtime.EventExecutionContextCreated:
		var of struct{ FrameID cdp.FrameID }
		if e.Context.Name != worldName || json.Unmarshal(e.Context.AuxData, &of) != nil {
			return false
		}
		if frame := (Frame{c.isTop(of.FrameID), p, e.Context.UniqueID, e.Context.ID}); frame.Top {
			c.frames = slices.Insert(c.frames, 0, frame)
		} else {
			c.frames = append(c.frames, frame)
		}
	case *runtime.EventExecutionContextDestroyed:
		c.frames = slices.DeleteFunc(c.frames, func(f Frame) bool { return f.world == e.ExecutionContextUniqueID })
	case *runtime.EventExecutionContextsCleared:
		c.dropFrames(p)
	case *runtime.EventBindingCalled:
	case *inspector.EventTargetCrashed:
		c.status.Crashed = c.status.Crashed || p == c.tab
	case *page.EventWindowOpen:
		c.status.Popup = e.URL
	case *page.EventJavascriptDialogOpening:
		if !c.options.Window {
			// Leaving a page is the only thing agreed to.
			answer := page.HandleJavaScriptDialogParams{Accept: e.Type == "beforeunload"}
			c.replies.Go(func() { _, _ = cdp.Call(c.life, p, page.HandleJavaScriptDialog, answer) })
		}
	default:
		return false
	}
	return true
}

// Navigate returns once the address has answered or failed, which Status then
// tells apart. It does not wait for the page to load.
func (c *Chrome) Navigate(ctx context.Context, url string) error {
	result, err := cdp.Call(ctx, c.tab, page.Navigate, page.NavigateParams{URL: url})
	if err == nil && c.options.Window { // a new window keeps the keyboard in its address bar
		_, err = cdp.Call(ctx, c.tab, page.BringToFront, cdp.Empty{})
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.status.Popup = ""
	if isLoadError(result.ErrorText) && c.status.Page.Error != result.ErrorText {
		c.status.Page = Response{URL: url, Error: result.ErrorText}
	}
	return err
}

// ErrScript means that a function of Options.Script threw. What it threw is
// left out, since it may quote the page.
var ErrScript = errors.New("the page script failed")

// Call runs a function of Options.Script in f, with one argument.
func Call[Result, Argument any](ctx context.Context, f Frame, function string, argument Argument) (Result, error) {
	var result Result
	encoded, err := json.Marshal(argument)
	if err != nil {
		return result, err
	}
	reply, err := cdp.Call(ctx, f.process, runtime.CallFunctionOn, runtime.CallFunctionOnParams{
		FunctionDeclaration: function, UniqueContextID: f.world, Arguments: []*runtime.CallArgument{{Value: encoded}},
		ReturnByValue: new(true), UserGesture: new(true),
	})
	switch {
	case err != nil:
		return result, err
	case reply.ExceptionDetails != nil:
		return result, fmt.Errorf("%w in %s, line %d", ErrScript, function, reply.ExceptionDetails.LineNumber+1)
	}
	return result, json.Unmarshal(reply.Result.Value, &result)
}

// ClosedRoots passes each closed shadow root in f, which no script can find by
// itself, to a function of Options.Script.
func (f Frame) ClosedRoots(ctx context.Context, function string) error {
	document, err := cdp.Call(ctx, f.process, runtime.Evaluate, runtime.EvaluateParams{
		Expression: "document", UniqueContextID: f.world,
	})
	if err != nil {
		return err
	}
	tree, err := cdp.Call(ctx, f.process, dom.DescribeNode, dom.DescribeNodeParams{
		ObjectID: document.Result.ObjectID, Depth: new(int64(-1)), Pierce: new(true),
	})
	if err != nil {
		return err
	}
	for nodes := []*cdp.Node{tree.Node}; len(nodes) > 0; nodes = nodes[1:] {
		node := nodes[0]
		nodes = append(append(nodes, node.Children...), node.ShadowRoots...)
		if node.ShadowRootType != "closed" {
			continue
		}
		root, err := cdp.Call(ctx, f.process, dom.ResolveNode, dom.ResolveNodeParams{
			BackendNodeID: node.BackendNodeID, ExecutionContextID: f.context,
		})
		if err == nil {
			_, err = cdp.Call(ctx, f.process, runtime.CallFunctionOn, runtime.CallFunctionOnParams{
				FunctionDeclaration: function, UniqueContextID: f.world,
				Arguments: []*runtime.CallArgument{{ObjectID: root.Object.ObjectID}},
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Enter is the key that Press takes besides digits and letters.
const Enter = '\r'

// Press sends one key stroke to whatever has the focus.
func (c *Chrome) Press(ctx context.Context, key rune) error {
	event := input.DispatchKeyEventParams{Type: "keyDown", Key: string(key), Text: string(key)}
	switch {
	case key == Enter:
		event.Key, event.Code, event.WindowsVirtualKeyCode = "Enter", "Enter", int64(key)
	case '0' <= key && key <= '9':
		event.Code, event.WindowsVirtualKeyCode = "Digit"+string(key), int64(key)
	}
	if _, err := cdp.Call(ctx, c.tab, input.DispatchKeyEvent, event); err != nil {
		return err
	}
	event.Type, event.Text = "keyUp", ""
	_, err := cdp.Call(ctx, c.tab, input.DispatchKeyEvent, event)
	return err
}

// Point is a place in the window, in CSS pixels.
type Point struct{ X, Y float64 }

// Hover moves the pointer.
func (c *Chrome) Hover(ctx context.Context, to Point) error {
	event := input.DispatchMouseEventParams{Type: "mouseMoved", X: to.X, Y: to.Y}
	_, err := cdp.Call(ctx, c.tab, input.DispatchMouseEvent, event)
	return err
}

// Screenshot returns a PNG of the part of the page that is in view.
func (c *Chrome) Screenshot(ctx context.Context) ([]byte, error) {
	shot, err := cdp.Call(ctx, c.tab, page.CaptureScreenshot, page.CaptureScreenshotParams{})
	return shot.Data, err
}
