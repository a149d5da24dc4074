package chrome

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/fetch"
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
	return r.kind == network.ResourceTypeScript || r.kind == network.ResourceTypeStylesheet ||
		r.kind == network.ResourceTypeDocument && !r.top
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
	case *fetch.EventRequestPaused:
		c.replies.Go(func() { c.record(p, e) })
	}
	return false
}

func (c *Chrome) begin(p *process, e *network.EventRequestWillBeSent) {
	r := request{url: e.Request.URL, kind: e.Type, process: p, frame: e.FrameID, loader: e.LoaderID, posted: e.Request.Method != http.MethodGet}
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

// Record starts to collect the responses to documents and calls. Each is read
// before the page gets it, so none is lost when the page moves on.
func (c *Chrome) Record(ctx context.Context) error {
	c.mu.Lock()
	for id, r := range c.pending {
		r.posted = false
		c.pending[id] = r
	}
	started, processes := c.recording, slices.Clone(c.processes)
	c.recording = true
	c.mu.Unlock()
	if started {
		return nil
	}
	for _, p := range processes {
		if err := intercept(ctx, p); err != nil && p == c.tab { // a frame may have gone
			return err
		}
	}
	return nil
}

func intercept(ctx context.Context, p *process) error {
	var params fetch.EnableParams
	for _, kind := range exchangeTypes() {
		params.Patterns = append(params.Patterns, &fetch.RequestPattern{ResourceType: kind, RequestStage: fetch.RequestStageResponse})
	}
	_, err := cdp.Call(ctx, p, fetch.Enable, params)
	return err
}

func (c *Chrome) record(p *process, e *fetch.EventRequestPaused) {
	r := Response{
		URL: e.Request.URL, Status: int(e.ResponseStatusCode), Header: http.Header{},
		Error: string(e.ResponseErrorReason), Posted: e.Request.Method != http.MethodGet && e.Request.Method != http.MethodOptions,
	}
	for _, h := range e.ResponseHeaders {
		r.Header.Add(h.Name, h.Value)
	}
	r.Sent = bodyOf(e.Request)
	if r.Posted && strings.Contains(r.Header.Get("Content-Type"), "json") {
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
	_, _ = cdp.Call(c.life, p, fetch.ContinueRequest, fetch.ContinueRequestParams{RequestID: e.RequestID})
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
