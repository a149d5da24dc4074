package chrome

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
)

// Response is the outcome of one of the page's requests.
type Response struct {
	URL    string
	Status int
	Header http.Header
	Error  string // Chrome's name for a failure to get any answer

	// Only Record fills in the rest.
	Posted bool   // the method was not GET
	Sent   []byte // the request's body
	Body   []byte // only a JSON answer to a posted request is read
}

// Status is what the tab is doing.
type Status struct {
	Page    Response // of the top document
	Trouble Response // the last script, frame or call of this page to meet an outage
	Popup   string   // where the page has tried to open a window
	Crashed bool
	Touches int // clicks, key strokes and addresses typed, in a window

	Prompt       Prompt
	ProxyRefused bool // the proxy wants a password that it has not been given

	// Requests under way.
	Navigating bool
	Loading    bool // scripts, style sheets and frames
	Calling    bool // fetch and XHR
	Posting    bool // anything but a GET, begun since the last Record

	Sent     int       // documents and calls requested, and WebSocket messages sent
	Answered int       // documents and calls answered
	Loaded   time.Time // when a script, style sheet or frame last arrived
	Active   time.Time // when a request last began or ended
}

type request struct {
	url     string
	kind    network.ResourceType
	process *process
	frame   cdp.FrameID
	loader  cdp.LoaderID
	top     bool
	posted  bool
}

// traffic is the part of Chrome's state that follows the network.
type traffic struct {
	status    Status
	pending   map[network.RequestID]request
	recording bool
	recorded  []Response
	interrupt context.CancelFunc
	document  *cdp.Frame // the top one; nil before the first
}

// Status returns a snapshot.
func (c *Chrome) Status() Status {
	c.mu.Lock()
	defer c.mu.Unlock()
	status := c.status
	for _, r := range c.pending {
		status.Posting = status.Posting || r.posted
		switch {
		case r.top:
			status.Navigating = true
		case r.isAsset():
			status.Loading = true
		default:
			status.Calling = true
		}
	}
	return status
}

func (r request) isAsset() bool {
	isFrame := r.kind == network.ResourceTypeDocument && !r.top
	return isFrame || r.kind == network.ResourceTypeScript || r.kind == network.ResourceTypeStylesheet
}

func exchangeTypes() []network.ResourceType {
	return []network.ResourceType{network.ResourceTypeDocument, network.ResourceTypeXHR, network.ResourceTypeFetch}
}

// isLoadError leaves out requests that were called off, and error statuses
// that came with no body.
func isLoadError(text string) bool {
	return text != "" && text != "net::ERR_ABORTED" && text != "net::ERR_HTTP_RESPONSE_CODE_FAILURE"
}

func (c *Chrome) onNetworkEvent(p *process, event any) bool {
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		c.begin(p, e)
		return false
	case *network.EventWebSocketFrameSent:
		c.status.Sent++
		return false
	case *network.EventResponseReceived:
		return c.answer(e.RequestID, Response{Status: int(e.Response.Status), Header: headerOf(e.Response.Headers)})
	case *network.EventLoadingFailed:
		if isLoadError(e.ErrorText) && e.BlockedReason == "" {
			c.answer(e.RequestID, Response{Error: e.ErrorText})
		}
		return c.end(e.RequestID)
	case *network.EventLoadingFinished:
		return c.end(e.RequestID)
	case *page.EventFrameNavigated:
		// Chrome does not always report the end of a departed page's requests.
		for id, r := range c.pending {
			if c.isTop(e.Frame.ID) && r.loader != e.Frame.LoaderID && !r.top {
				delete(c.pending, id)
			}
		}
		if c.isTop(e.Frame.ID) {
			c.document = e.Frame
			c.writeWaiting()
		}
		return true
	}
	return false
}

func (c *Chrome) begin(p *process, e *network.EventRequestWillBeSent) {
	r := request{
		url: e.Request.URL, kind: e.Type, process: p, frame: e.FrameID, loader: e.LoaderID,
		posted: e.Request.Method != http.MethodGet,
	}
	switch e.Type {
	case network.ResourceTypeDocument, network.ResourceTypeXHR, network.ResourceTypeFetch:
		r.top = e.Type == network.ResourceTypeDocument && c.isTop(e.FrameID)
		c.status.Sent++
	default:
		if !r.isAsset() || r.loader == "" { // a worker's script ends where the tab cannot see it
			return
		}
	}
	if c.pending == nil {
		c.pending = map[network.RequestID]request{}
	}
	c.pending[e.RequestID] = r
	c.status.Active = time.Now()
}

func (c *Chrome) answer(id network.RequestID, response Response) bool {
	r, ok := c.pending[id]
	response.URL = r.url
	switch {
	case !ok:
		return false
	case r.top:
		c.status.Page, c.status.Trouble = response, Response{}
	case response.Error != "" || response.Status >= 500 || response.Status == http.StatusTooManyRequests:
		c.status.Trouble = response
	}
	if slices.Contains(exchangeTypes(), r.kind) {
		c.status.Answered++
	}
	// The body of a page or a call may stream for ever.
	return !r.isAsset() && c.end(id)
}

func (c *Chrome) end(id network.RequestID) bool {
	r, ok := c.pending[id]
	if ok {
		delete(c.pending, id)
		c.status.Active = time.Now()
		if r.isAsset() {
			c.status.Loaded = c.status.Active
		}
	}
	return ok
}
