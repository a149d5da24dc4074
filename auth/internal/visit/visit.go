// Package visit makes the daemon's own requests to a site, with no browser.
package visit

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"net/http"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	"github.com/signedin/signedin/internal/lend/transport"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/internal/upstream"
	"github.com/signedin/signedin/session"
)

const (
	// Timeout bounds one request.
	Timeout = 10 * time.Second
	maxBody = 4 << 20
)

// Visit is a short run of requests to one site, signed as a tool's are. It is
// not safe for concurrent use.
type Visit struct {
	// Subject holds the credential after every answer that was taken.
	site.Subject
	// Changes are what those answers did to it.
	Changes site.Changes

	signer transport.Signer
	left   *atomic.Int64 // shared with the visits that As makes; nil means no limit
}

// New begins a visit. With an empty credential it is a stranger's.
func New(s site.Subject) *Visit {
	v := &Visit{Subject: s}
	v.signer.Base = limited{v}
	v.signer.Report = func(_ context.Context, _ *session.Session, from *url.URL, lines []string) *session.Session {
		v.Take(Answer{URL: from, Header: http.Header{"Set-Cookie": lines}})
		return v.Session()
	}
	return v
}

// Limit lets the visit, and those that As then makes of it, send that many more requests in all.
func (v *Visit) Limit(requests int) {
	v.left = new(atomic.Int64)
	v.left.Store(int64(requests))
}

// Left is how many more requests may be sent.
func (v *Visit) Left() int {
	if v.left == nil {
		return math.MaxInt
	}
	return int(v.left.Load())
}

// As begins a visit with another credential, the same User-Agent and the same limit.
func (v *Visit) As(c site.Credential) *Visit {
	c.UserAgent = v.UserAgent
	other := New(v.Holding(c))
	other.left = v.left
	return other
}

var errLimit = errors.New("learning has made as many requests as it may")

// limited counts every request, also those that the signer makes for a header's value.
type limited struct{ v *Visit }

func (l limited) RoundTrip(req *http.Request) (*http.Response, error) {
	if l.v.left != nil && l.v.left.Add(-1) < 0 {
		return nil, errLimit
	}
	return upstream.Trusting(l.v.Site.Roots).RoundTrip(req)
}

// Request is one request. Its URL must be on one of the site's own origins.
type Request struct {
	Method string // empty means GET
	URL    *url.URL
	Header http.Header
	Body   []byte
	// Alone leaves out the headers whose values take a request of their own.
	Alone bool
}

// Answer is the site's answer, with its body cut at 4 MiB.
type Answer struct {
	URL    *url.URL
	Status int
	Header http.Header
	Body   []byte
}

// Redirect returns where the answer leads, or nil.
func (a Answer) Redirect() *url.URL {
	if a.Status/100 != 3 || a.Header.Get("Location") == "" {
		return nil
	}
	to, _ := a.URL.Parse(a.Header.Get("Location")) // nil is the right answer for an error too
	return to
}

// Get is Send for a GET that prefers JSON.
func (v *Visit) Get(ctx context.Context, u *url.URL) (Answer, *site.Failure) {
	return v.Send(ctx, Request{URL: u})
}

// Send makes one request. It follows no redirect, and takes no cookie.
func (v *Visit) Send(ctx context.Context, r Request) (Answer, *site.Failure) {
	if !v.Site.Covers(r.URL) {
		return Answer{}, site.Failf(session.CauseSetup, "%s is not one of the site's origins", session.Origin(r.URL))
	}
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, r.Method, r.URL.String(), bytes.NewReader(r.Body))
	if err != nil {
		return Answer{}, Unreachable(err)
	}
	req.Header.Set("Accept", transport.PreferJSON)
	req.Header.Set("Cache-Control", "no-cache")
	for name, values := range r.Header {
		req.Header[http.CanonicalHeaderKey(name)] = values
	}
	held := v.Session()
	if r.Alone {
		held.Headers = slices.DeleteFunc(held.Headers, func(h session.Header) bool { return h.From.IsFetched() })
	}
	req, _, _ = v.signer.Sign(req, held) // without a header's value, the answer says what the site thinks
	resp, err := v.signer.Base.RoundTrip(req)
	if err != nil {
		return Answer{}, v.diagnose(r.URL, err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxBody))
	a := Answer{URL: r.URL, Status: resp.StatusCode, Header: resp.Header, Body: body}
	if err != nil {
		return a, Unreachable(err)
	}
	return a, nil
}

// Take applies the cookies of an answer. It is for any but one that says signed out.
func (v *Visit) Take(a Answer) {
	if lines := a.Header["Set-Cookie"]; len(lines) > 0 {
		v.Apply(site.Changes{Cookies: session.NewJar(v.Site.ParseSetCookies(lines, a.URL, time.Now())...)})
	}
}

// TakeUnlessEnding is Take for an answer that has not been judged. It leaves out
// one that refuses the request and deletes a cookie, since only a check may end a session.
func (v *Visit) TakeUnlessEnding(a Answer) {
	now := time.Now()
	set := v.Site.ParseSetCookies(a.Header["Set-Cookie"], a.URL, now)
	deletes := slices.ContainsFunc(set, func(c session.Cookie) bool {
		return c.Expired(now) && slices.ContainsFunc(v.Jar.Cookies(), c.Replaces)
	})
	if a.Status/100 == 2 || !deletes {
		v.Take(a)
	}
}

// Apply makes changes to the credential, and notes them.
func (v *Visit) Apply(changes site.Changes) {
	v.Credential, v.Changes = v.With(changes, time.Now()), v.Changes.Then(changes)
}
