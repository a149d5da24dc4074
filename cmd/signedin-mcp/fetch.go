package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	// fetchTimeout is a little less than hosts commonly wait, so that the agent is told why.
	fetchTimeout = 55 * time.Second
	maxRedirects = 10
)

// call is one request of the agent's.
type call struct {
	Site        string `json:"site" jsonschema:"the site's name"`
	Path        string `json:"path" jsonschema:"such as /api/notes?limit=5, or a whole URL on the site"`
	Method      string `json:"method,omitempty" jsonschema:"GET by default"`
	Body        string `json:"body,omitempty" jsonschema:"the request's body, as JSON text or a URL-encoded form"`
	ContentType string `json:"content_type,omitempty" jsonschema:"the body's type, if it is neither of those"`
	Raw         bool   `json:"raw,omitempty" jsonschema:"return HTML as its source"`
	Page        int    `json:"page,omitempty" jsonschema:"a later page of the answer to these same arguments"`
}

func (c call) isRead() bool { return c.Method == http.MethodGet || c.Method == http.MethodHead }

// fetch has no structured result, which would make hosts show each page twice.
func (t *tools) fetch(ctx context.Context, _ *mcp.CallToolRequest, c call) (*mcp.CallToolResult, any, error) {
	if t.transports[c.Site] == nil {
		return nil, nil, fmt.Errorf("%q is not served here; the sites are: %s", c.Site, strings.Join(t.names, ", "))
	}
	number := cmp.Or(c.Page, 1)
	c.Method, c.Page = strings.ToUpper(cmp.Or(c.Method, http.MethodGet)), 0
	a, err := t.answerFor(ctx, c, number)
	if err != nil {
		return nil, nil, forAgent(err)
	}
	text, err := a.page(number)
	if err != nil {
		return nil, nil, err
	}
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil, nil
}

// answerFor asks the site for a first page. Later ones come from that same answer, so they fit together.
func (t *tools) answerFor(ctx context.Context, c call, page int) (*answer, error) {
	if page < 1 {
		return nil, errors.New("pages are numbered from 1")
	}
	if page > 1 {
		if a := t.long.find(c); a != nil {
			return a, nil
		}
		if !c.isRead() {
			return nil, errors.New("that answer is not kept, and a write is never sent for a later page")
		}
	}
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	a, err := t.request(ctx, c)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, timedOut(c)
	}
	if err != nil {
		return nil, err
	}
	t.long.keep(c, a)
	return a, nil
}

func timedOut(c call) error {
	if c.isRead() {
		return fmt.Errorf("%s gave no answer within %v; sites tells whether it is signing in", c.Site, fetchTimeout)
	}
	return fmt.Errorf("%s gave no answer within %v; look whether it did the %s before you send it again",
		c.Site, fetchTimeout, c.Method)
}

// request makes c and follows its redirects. The daemon judges each of those as it does any request.
func (t *tools) request(ctx context.Context, c call) (*answer, error) {
	req, err := newRequest(ctx, c)
	if err != nil {
		return nil, err
	}
	resp, err := t.transports[c.Site].RoundTrip(req)
	if err != nil {
		return nil, err
	}
	var notes []string
	for hops := range maxRedirects {
		next := redirected(ctx, resp)
		if next == nil {
			break
		}
		followed, err := t.transports[c.Site].RoundTrip(next)
		if err != nil {
			// This is no error of the call, whose write may well have been done.
			notes = append(notes, "The redirect was not followed: "+explained(err).Message)
			break
		}
		if hops == 0 {
			notes = append(notes,
				fmt.Sprintf("The %s was answered with a %d redirect, which led here.", c.Method, resp.StatusCode))
		}
		_ = resp.Body.Close()
		resp = followed
	}
	defer resp.Body.Close()
	return readAnswer(resp, notes, rendering{raw: c.Raw, hiddenFields: !t.limits.ReadOnly}), nil
}

func newRequest(ctx context.Context, c call) (*http.Request, error) {
	var body io.Reader
	if c.Body != "" {
		body = strings.NewReader(c.Body)
	}
	req, err := http.NewRequestWithContext(ctx, c.Method, c.Path, body)
	if err != nil {
		return nil, err
	}
	if req.URL.Scheme != "" && req.URL.Host == "" {
		return nil, errors.New("the path must begin with a slash, or be a whole URL on the site")
	}
	req.URL.RawQuery = escapeQuery(req.URL.RawQuery)
	req.Header.Set("Accept", "*/*")
	if body != nil {
		req.Header.Set("Content-Type", cmp.Or(c.ContentType, typeOf(c.Body)))
	}
	return req, nil
}

func typeOf(body string) string {
	if json.Valid([]byte(body)) {
		return "application/json"
	}
	return "application/x-www-form-urlencoded"
}

// escapeQuery escapes what a browser would, since a model writes a query as a person types one.
func escapeQuery(query string) string {
	var b strings.Builder
	for _, c := range []byte(query) {
		if c <= ' ' || c > '~' || strings.IndexByte(`"<>`, c) >= 0 {
			fmt.Fprintf(&b, "%%%02X", c)
		} else {
			b.WriteByte(c)
		}
	}
	return b.String()
}

// redirected returns the read that resp leads to, or nil. A site cannot have a write sent anywhere else.
func redirected(ctx context.Context, resp *http.Response) *http.Request {
	method := resp.Request.Method
	isRead := call{Method: method}.isRead()
	switch resp.StatusCode {
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther:
	case http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		if !isRead {
			return nil
		}
	default:
		return nil
	}
	if !isRead {
		method = http.MethodGet
	}
	to, err := resp.Location()
	if err != nil {
		return nil
	}
	next, _ := newRequest(ctx, call{Method: method, Path: to.String()}) // nil is the right answer for an error too.
	return next
}
