package chrome

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"

	"github.com/signedin/signedin/auth/internal/sight"
)

const (
	maxScripts   = 200
	maxAllBodies = 32 << 20
)

// history is what the tab has asked for since its first page.
type history struct {
	exchanges []*exchange
	latest    map[network.RequestID]*exchange // the last hop of each request
	// cookieLines come in events of their own, which may overtake the request's.
	cookieLines map[network.RequestID][]cookieLines
	scripts     []script
	secrets     []*expected
	basicPairs  []string // the user and the password, as the page has encoded them for HTTP Basic
	bodyBytes   int
}

type exchange struct {
	sight.Exchange
	id      network.RequestID
	process *process
	reading chan struct{} // nil until the body is asked for, and closed when that is over

	withPassword map[string]string // the headers that the page put the password in, which Sent lacks
}

// cookieLines are the Set-Cookie lines of one answer.
type cookieLines struct {
	status int
	lines  []string
}

type script struct {
	url    string
	loader cdp.LoaderID
}

// Exchanges returns the documents and calls that the tab has asked for, in order.
// Past sight.MaxExchanges, the oldest calls are dropped. A body appears a moment
// after its answer; Sight waits for that.
func (c *Chrome) Exchanges() []sight.Exchange {
	c.mu.Lock()
	defer c.mu.Unlock()
	h := &c.history
	all := make([]sight.Exchange, len(h.exchanges))
	lastSecret := 0
	used := map[network.RequestID]int{}
	for i, x := range h.exchanges {
		all[i] = x.Exchange
		if h.holdsSecret(x) {
			all[i].HoldsSecret, all[i].SentBody = true, nil
			lastSecret = i
		}
		// Each hop of a redirect has the same id, so the lines are dealt out in order.
		if rest := h.cookieLines[x.id][used[x.id]:]; len(rest) > 0 && rest[0].status == x.Status {
			used[x.id]++
			all[i].Header = x.Header.Clone()
			for _, line := range rest[0].lines {
				all[i].Header.Add("Set-Cookie", line)
			}
		}
	}
	for i := range lastSecret {
		all[i].BeforeSecret = true
	}
	return all
}

func (c *Chrome) onHistoryEvent(p *process, event any) {
	h := &c.history
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		if e.RedirectResponse != nil {
			h.answer(e.RequestID, e.RedirectResponse)
		}
		h.begin(p, e, c.isTop(e.FrameID))
	case *network.EventResponseReceived:
		h.answer(e.RequestID, e.Response)
		c.keepPassword(h.latest[e.RequestID])
	case *network.EventResponseReceivedExtraInfo:
		h.noteCookies(e)
	case *network.EventLoadingFinished:
		c.readBody(h.latest[e.RequestID])
	case *network.EventLoadingFailed: // a page that is left calls off requests whose answers have come
		c.readBody(h.latest[e.RequestID])
	}
}

func (h *history) begin(p *process, e *network.EventRequestWillBeSent, inTop bool) {
	u, err := url.Parse(e.Request.URL)
	if err != nil || !strings.HasPrefix(u.Scheme, "http") {
		return
	}
	if e.Type == network.ResourceTypeScript && inTop {
		h.scripts = append(h.scripts, script{e.Request.URL, e.LoaderID})
		h.scripts = h.scripts[max(0, len(h.scripts)-maxScripts):]
	}
	if !slices.Contains(exchangeTypes(), e.Type) {
		return
	}
	x := &exchange{id: e.RequestID, process: p, Exchange: sight.Exchange{
		Method: e.Request.Method, URL: u, Document: inTop && e.Type == network.ResourceTypeDocument,
		Sent: pageHeaders(e), SentBody: bodyOf(e.Request),
	}}
	h.markSecrets(x)
	if !h.admit(x.SentBody) {
		x.SentBody = nil
	}
	if len(h.exchanges) == sight.MaxExchanges {
		h.dropOldest()
	}
	h.exchanges = append(h.exchanges, x)
	h.latest[x.id] = x
}

// admit counts body against the limits, and reports whether it may be kept.
func (h *history) admit(body []byte) bool {
	if len(body) > sight.MaxBody || h.bodyBytes+len(body) > maxAllBodies {
		return false
	}
	h.bodyBytes += len(body)
	return true
}

// dropOldest spares documents and secrets while it can, since it is calls that a page repeats without end.
func (h *history) dropOldest() {
	i := max(0, slices.IndexFunc(h.exchanges, func(x *exchange) bool { return !x.Document && !h.holdsSecret(x) }))
	x := h.exchanges[i]
	h.exchanges = slices.Delete(h.exchanges, i, i+1)
	h.bodyBytes -= len(x.SentBody) + len(x.Body)
	if h.latest[x.id] == x {
		delete(h.latest, x.id)
	}
	delete(h.cookieLines, x.id)
}

func (h *history) answer(id network.RequestID, response *network.Response) {
	if x := h.latest[id]; x != nil {
		x.Status, x.Header = int(response.Status), headerOf(response.Headers)
		x.Header.Del("Set-Cookie") // it is here only at times, and in cookieLines always
	}
}

func (h *history) noteCookies(e *network.EventResponseReceivedExtraInfo) {
	lines := headerOf(e.Headers).Values("Set-Cookie")
	_, redirects := headerOf(e.Headers)["Location"]
	matters := len(lines) > 0 || redirects
	if matters && len(h.cookieLines) < 2*sight.MaxExchanges {
		h.cookieLines[e.RequestID] = append(h.cookieLines[e.RequestID], cookieLines{int(e.StatusCode), lines})
	}
}

func bodyOf(request *network.Request) []byte {
	var body []byte
	for _, part := range request.PostDataEntries {
		body = append(body, part.Bytes...)
	}
	return body
}

// headerOf undoes Chrome's joining of a repeated header with line breaks.
func headerOf(headers network.Headers) http.Header {
	header := http.Header{}
	for name, value := range headers {
		text, _ := value.(string)
		for line := range strings.SplitSeq(text, "\n") {
			header.Add(name, line)
		}
	}
	return header
}

// pageHeaders returns a request's headers less those that Chrome adds by itself.
func pageHeaders(e *network.EventRequestWillBeSent) http.Header {
	header := headerOf(e.Request.Headers)
	chromes := []string{"Cookie", "Origin", "Referer", "Upgrade-Insecure-Requests", "User-Agent"}
	for name := range header {
		if strings.HasPrefix(name, "Sec-") || slices.Contains(chromes, name) {
			delete(header, name)
		}
	}
	// Chrome adds its default only after the event.
	switch {
	case header.Get("Accept") != "":
	case e.Type == network.ResourceTypeDocument:
		header.Set("Accept", "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8")
	default:
		header.Set("Accept", "*/*")
	}
	return header
}
