// Package conol is a client for the chat protocol of Conol's web app, for the
// account that is signed in.
//
// The protocol is unofficial. This package follows what other clients report
// of it, and has been tried only against the stand-in in conoltest.
package conol

import (
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/signedin/signedin/internal/chat/memory"
)

const (
	// maxReply bounds the body of every reply but the stream.
	maxReply = 8 << 20
	// maxObjects bounds the objects in a reply or an event. An object takes far
	// more room decoded than it does on the wire.
	maxObjects = 250_000
	// callTimeout bounds every call but the stream. It leaves room for a sign-in on the way.
	callTimeout = 2 * time.Minute
)

// Site is all that a Client needs to know of a site.
type Site struct {
	Name    string
	URL     *url.URL          // Only its scheme and host are used.
	Aliases map[string]string // These are the operator's own names for models.
	// Transport attaches the session, and deals with a 401.
	Transport http.RoundTripper
}

// Client talks to one site. It is safe for concurrent use, and remembers the
// site's models for a few minutes.
//
// Its errors are of type *session.Error, unless the caller's context ended.
type Client struct {
	site      Site
	hc        *http.Client
	catalogue atomic.Pointer[catalogue]
}

// New returns a client for site. It follows no redirect.
func New(site Site) *Client {
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{site: site, hc: &http.Client{Transport: site.Transport, CheckRedirect: stay}}
}

// Name returns the site's name.
func (c *Client) Name() string { return c.site.Name }

// payload is a request's body. The zero value is none.
type payload struct {
	mediaType string
	data      []byte
}

// open sends one request, a POST if it has a payload, and returns the body of
// a 2xx reply. Any other reply is a *statusError.
func (c *Client) open(ctx context.Context, path, accept string, p payload) (io.ReadCloser, error) {
	method := http.MethodGet
	if p.mediaType != "" {
		method = http.MethodPost
	}
	address := c.site.URL.Scheme + "://" + c.site.URL.Host + path
	req, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(p.data))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Accept", accept)
	// A compressor on the far side may hold events back until its window fills.
	req.Header.Set("Accept-Encoding", "identity")
	if p.mediaType != "" {
		req.Header.Set("Content-Type", p.mediaType)
	}
	resp, err := c.hc.Do(req)
	if err != nil {
		return nil, err
	}
	if strings.EqualFold(resp.Header.Get("Content-Encoding"), "gzip") {
		resp.Body = &gzipBody{ReadCloser: resp.Body}
	}
	if resp.StatusCode/100 != 2 {
		defer resp.Body.Close()
		return nil, newStatusError(resp.StatusCode, resp.Header, resp.Body)
	}
	return resp.Body, nil
}

// gzipBody inflates a body, without waiting for its header before it is read.
type gzipBody struct {
	io.ReadCloser
	inflated *gzip.Reader
}

func (b *gzipBody) Read(p []byte) (int, error) {
	if b.inflated == nil {
		inflated, err := gzip.NewReader(b.ReadCloser)
		if err != nil {
			return 0, err
		}
		b.inflated = inflated
	}
	return b.inflated.Read(p)
}

// call is open for a reply in JSON. No part of a 2xx body reaches the error.
func call[T any](ctx context.Context, c *Client, path string, p payload) (T, error) {
	var reply T
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	body, err := c.open(ctx, path, "application/json", p)
	if err != nil {
		return reply, err
	}
	defer body.Close()
	var hold memory.Hold
	defer hold.Release()
	data, err := hold.ReadAll(ctx, io.LimitReader(body, maxReply), -1)
	if err != nil {
		return reply, err
	}
	objects := countObjects(data)
	if objects > maxObjects {
		return reply, errUnreadable
	}
	if err := hold.Grow(ctx, memory.ToDecode(data, objects)); err != nil {
		return reply, err
	}
	if decode(data, &reply) != nil {
		return reply, errUnreadable
	}
	return reply, nil
}

// countObjects returns an upper bound on the structs that data decodes to. A
// null counts, since in a list of objects it stands for an empty one.
func countObjects(data []byte) int {
	return bytes.Count(data, []byte("{")) + bytes.Count(data, []byte("null"))
}

// decode reads JSON as a browser would: half a surrogate pair or a repeated
// key is no error.
func decode[T any](data []byte, v *T) error {
	return json.Unmarshal(data, v, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
}
