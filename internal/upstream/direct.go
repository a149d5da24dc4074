package upstream

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"sync/atomic"

	"golang.org/x/net/http/httpguts"
)

// direct makes a plain-HTTP read on the caller's own goroutine, and leaves every other request to net/http's
// Transport. That one passes each request between three goroutines. Beside TLS and a network nobody would notice, but
// for an app on the same machine it is a large part of the cost.
type direct struct {
	general *http.Transport
	idle    pool
}

// RoundTrip implements http.RoundTripper.
func (d *direct) RoundTrip(req *http.Request) (*http.Response, error) {
	if !d.takes(req) {
		return d.general.RoundTrip(req)
	}
	ctx := req.Context()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if c := d.idle.take(req.URL.Host); c != nil {
		resp, err := d.exchange(c, req)
		// The site may have closed the connection just then. Like net/http, this asks again, since it is a read.
		if _, unanswered := errors.AsType[noAnswer](err); !unanswered {
			return resp, err
		}
	}
	address := net.JoinHostPort(req.URL.Hostname(), cmp.Or(req.URL.Port(), "80"))
	socket, err := d.general.DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, explained(ctx, err)
	}
	return d.exchange(newConnection(req.URL.Host, socket), req)
}

// takes reports whether req is a well-formed read with no body, TLS, upgrade or proxy.
func (d *direct) takes(req *http.Request) bool {
	isRead := req.Method == http.MethodGet || req.Method == http.MethodHead
	hasNoBody := req.Body == nil || req.Body == http.NoBody
	if !isRead || !hasNoBody || req.Close || req.Header["Upgrade"] != nil {
		return false
	}
	// The Transport also spells out a name that is not ASCII.
	if req.URL.Scheme != "http" || req.URL.Host == "" || !httpguts.ValidHostHeader(req.URL.Host) {
		return false
	}
	proxy, err := d.general.Proxy(req)
	return proxy == nil && err == nil && isValid(req.Header)
}

func isValid(h http.Header) bool {
	for name, values := range h {
		if !httpguts.ValidHeaderFieldName(name) {
			return false
		}
		for _, value := range values {
			if !httpguts.ValidHeaderFieldValue(value) {
				return false
			}
		}
	}
	return true
}

// explained returns why ctx ended, if it has, since err then only says that a connection was closed.
func explained(ctx context.Context, err error) error { return cmp.Or(context.Cause(ctx), err) }

// exchange makes req on c, which it closes or gives to the answer's body.
func (d *direct) exchange(c *connection, req *http.Request) (*http.Response, error) {
	b := &body{ctx: req.Context(), conn: c, idle: &d.idle}
	b.unwatch = context.AfterFunc(b.ctx, c.close)
	resp, err := c.ask(req)
	if err != nil {
		b.finish(false)
		return nil, explained(b.ctx, err)
	}
	b.keepAlive = !resp.Close && resp.StatusCode != http.StatusSwitchingProtocols
	if resp.Body == http.NoBody {
		b.finish(true)
		return resp, nil
	}
	b.src, resp.Body = resp.Body, b
	return resp, nil
}

// noAnswer is the error of a connection that ended before the first byte of an answer.
type noAnswer struct{ error }

func (e noAnswer) Unwrap() error { return e.error }

// ask sends req, and reads up to the body of its final answer.
func (c *connection) ask(req *http.Request) (*http.Response, error) {
	err := req.Write(c.writer)
	if err == nil {
		err = c.writer.Flush()
	}
	// After a failure of the network the site may have answered all the same, as when the headers are too long.
	if _, ofNetwork := errors.AsType[*net.OpError](err); err != nil && !ofNetwork {
		return nil, err
	}
	sentWhole := err == nil

	c.limit.N = maxHeaderBytes
	_, err = c.reader.Peek(1)
	if err != nil {
		return nil, noAnswer{err}
	}
	resp, err := readFinal(c.reader, req)
	if err != nil && c.limit.N == 0 {
		return nil, fmt.Errorf("the headers of the answer are over %d MiB", maxHeaderBytes>>20)
	}
	if err != nil {
		return nil, err
	}
	c.limit.N = math.MaxInt64
	resp.Close = resp.Close || !sentWhole
	return resp, nil
}

// readFinal passes over interim answers, such as 103 Early Hints.
func readFinal(r *bufio.Reader, req *http.Request) (*http.Response, error) {
	for {
		resp, err := http.ReadResponse(r, req)
		if err != nil || resp.StatusCode/100 != 1 || resp.StatusCode == http.StatusSwitchingProtocols {
			return resp, err
		}
	}
}

// body holds a connection for as long as an answer is being read from it. Close may be called during a Read.
type body struct {
	src       io.Reader
	ctx       context.Context
	unwatch   func() bool
	conn      *connection
	keepAlive bool
	idle      *pool
	finished  atomic.Bool
}

func (b *body) Read(p []byte) (int, error) {
	n, err := b.src.Read(p) // Once src has given io.EOF it leaves the connection alone.
	if err == nil {
		return n, nil
	}
	whole := errors.Is(err, io.EOF)
	b.finish(whole)
	if !whole {
		err = explained(b.ctx, err)
	}
	return n, err
}

// Close does not close src, which would read the rest however long it is.
func (b *body) Close() error {
	b.finish(false)
	return nil
}

// finish keeps the connection if the answer was read whole and nothing follows it, and otherwise closes it.
func (b *body) finish(whole bool) {
	if b.finished.Swap(true) {
		return
	}
	uncancelled := b.unwatch()
	if whole && uncancelled && b.keepAlive && b.conn.reader.Buffered() == 0 {
		b.idle.put(b.conn)
		return
	}
	b.conn.close()
}
