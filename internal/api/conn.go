package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/signedin/signedin/internal/socket"
	"github.com/signedin/signedin/session"
)

// Base is what a path is put after to make a request's URL. The host is ignored.
const Base = "http://signedin"

// Conn makes requests to a daemon. It is safe for concurrent use.
type Conn struct {
	Transport http.RoundTripper
}

// Connect returns a Conn to the daemon at path or, if that is empty, wherever
// it is. It dials when it is first used.
func Connect(path string) *Conn {
	return &Conn{Transport: &http.Transport{
		DialContext:         func(ctx context.Context, _, _ string) (net.Conn, error) { return socket.Dial(ctx, path) },
		DisableCompression:  true,
		MaxIdleConnsPerHost: 64,
		IdleConnTimeout:     30 * time.Second,
	}}
}

// RoundTrip makes req and follows no redirect. An error of the daemon's own comes
// back as a *session.Error; any other answer is the caller's to close.
func (c *Conn) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := c.Transport.RoundTrip(req)
	if _, ours := errors.AsType[*session.Error](err); err != nil && !ours && req.Context().Err() == nil {
		return nil, session.Errorf(session.ErrUnavailable, "the daemon did not answer: %v", err).
			WithHint("it has stopped or cannot start; its log says why")
	}
	if err != nil || resp.Header.Get(ErrorHeader) == "" {
		return resp, err
	}
	defer resp.Body.Close()
	var body ErrorBody
	if json.NewDecoder(resp.Body).Decode(&body) != nil || body.Error == nil {
		return nil, session.Errorf(session.Code(resp.Header.Get(ErrorHeader)), "the daemon answered %s", resp.Status)
	}
	return nil, body.Error
}

// Do is RoundTrip for a request with no headers.
func (c *Conn) Do(ctx context.Context, method, path string, body io.Reader) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, Base+path, body)
	if err != nil {
		return nil, err
	}
	return c.RoundTrip(req)
}

// Delete deletes what path names.
func (c *Conn) Delete(ctx context.Context, path string) error {
	resp, err := c.Do(ctx, http.MethodDelete, path, nil)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	_, err = ReadAll(resp)
	return err
}

// ReadAll reads the body of a successful answer.
func ReadAll(resp *http.Response) ([]byte, error) {
	data, err := io.ReadAll(resp.Body)
	return data, unreadable(resp, err)
}

func unreadable(resp *http.Response, err error) error {
	if resp.StatusCode/100 != 2 {
		return session.Errorf(session.ErrInternal, "the daemon answered %s", resp.Status)
	} else if err != nil {
		return session.Errorf(session.ErrUnavailable, "cannot read the daemon's answer: %v", err)
	}
	return nil
}

// Call is Do for an answer in JSON.
func Call[T any](ctx context.Context, c *Conn, method, path string, body io.Reader) (T, error) {
	resp, err := c.Do(ctx, method, path, body)
	if err != nil {
		return *new(T), err
	}
	defer resp.Body.Close()
	return Decode[T](resp)
}

// Decode reads the first JSON value of a successful answer.
func Decode[T any](resp *http.Response) (T, error) {
	var v T
	err := json.NewDecoder(resp.Body).Decode(&v)
	return v, unreadable(resp, err)
}

// JSON returns v, one of this package's request types, as a body.
func JSON[T Refresh | Session | SetCookies | NewGrant](v T) io.Reader {
	data, _ := json.Marshal(v) // cannot fail for these types
	return bytes.NewReader(data)
}

// Wait is the query that asks the daemon to give up just before ctx does, so
// that the caller learns why.
func Wait(ctx context.Context) url.Values {
	q := url.Values{}
	if deadline, ok := ctx.Deadline(); ok {
		left := time.Until(deadline)
		q.Set("timeout", max(left-min(left/10, 250*time.Millisecond), time.Millisecond).Round(time.Millisecond).String())
	}
	return q
}
