package transport

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/signedin/signedin/internal/page"
	"github.com/signedin/signedin/session"
)

const (
	fetchTimeout   = 10 * time.Second
	maxPageBytes   = 8 << 20
	maxPageHops    = 5
	reuseValuesFor = time.Minute
	// expiryMargin is how long before a token expires it is no longer reused.
	expiryMargin = 2 * time.Second
)

// fetchedValues keeps the values that reads need, which would otherwise cost
// each read a second request. A write always fetches its own.
type fetchedValues struct {
	mu     sync.Mutex
	values map[session.Place]fetchedValue
}

type fetchedValue struct {
	value     session.Secret
	revision  session.Revision
	at, until time.Time
}

func (f *fetchedValues) get(place session.Place, s *session.Session) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	v := f.values[place]
	if v.revision.SameSignIn(s.Revision) && time.Now().Before(v.until) {
		return v.value.Reveal()
	}
	return ""
}

func (f *fetchedValues) put(place session.Place, s *session.Session, value string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.values == nil {
		f.values = map[session.Place]fetchedValue{}
	}
	now := time.Now()
	v := fetchedValue{value: session.NewSecret(value), revision: s.Revision, at: now, until: now.Add(reuseValuesFor)}
	if expiry := page.Expiry(value); !expiry.IsZero() && expiry.Before(v.until.Add(expiryMargin)) {
		v.until = expiry.Add(-expiryMargin)
	}
	f.values[place] = v
}

// dropSentWith forgets the values that req carried and that were fetched before
// it began, and reports whether there were any.
func (f *fetchedValues) dropSentWith(req *http.Request, s *session.Session, began time.Time) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	dropped := false
	for _, h := range s.Headers {
		v, kept := f.values[h.From]
		if kept && v.at.Before(began) && req.Header.Get(h.Name) == h.Prefix+v.value.Reveal() && v.value.Reveal() != "" {
			delete(f.values, h.From)
			dropped = true
		}
	}
	return dropped
}

// fetch returns the value at place, or "".
func (g *Signer) fetch(
	ctx context.Context, place session.Place, s *session.Session, afresh bool,
) (string, *session.Session) {
	if value := g.fetched.get(place, s); value != "" && !afresh {
		return value, s
	}
	u, err := url.Parse(place.URL)
	if err != nil {
		return "", s
	}
	header, body, s := g.get(ctx, u, place, s)
	value := page.Value(place, header, body)
	g.fetched.put(place, s, value)
	return value, s
}

// openSite gets the site's first page, for the cookies that it sets.
func (g *Signer) openSite(ctx context.Context, s *session.Session) *session.Session {
	_, _, s = g.get(ctx, s.URL, session.Place{}, s)
	return s
}

// gives reports whether place's value may be read from resp. Some sites give a
// header's value only when they refuse a request for the lack of it.
func gives(resp *http.Response, place session.Place) bool {
	hasHeader := place.Area == session.AreaHeader && resp.Header.Get(place.Name) != ""
	return hasHeader || resp.StatusCode/100 == 2
}

// get returns an answer to read place from, or nothing. It follows redirects within
// the site, but none to a login page, which would give a guest's token and may end the session.
func (g *Signer) get(
	ctx context.Context, u *url.URL, place session.Place, s *session.Session,
) (http.Header, []byte, *session.Session) {
	accept := PreferHTML
	if place.Area == session.AreaJSON {
		accept = "application/json"
	}
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	for hops := 0; hops < maxPageHops && u != nil && s.Covers(u); hops++ {
		req := (&http.Request{Method: http.MethodGet, URL: u, Header: http.Header{"Accept": {accept}}}).WithContext(ctx)
		addHeld(req, s)
		resp, err := g.Base.RoundTrip(req)
		if err != nil {
			break
		}
		body, err := io.ReadAll(io.LimitReader(resp.Body, maxPageBytes))
		_ = resp.Body.Close()
		if signOf(resp, u, s) >= unauthorized {
			break
		}
		if lines := resp.Header["Set-Cookie"]; len(lines) > 0 {
			s = g.Report(ctx, s, u, lines)
		}
		if err == nil && gives(resp, place) {
			return resp.Header, body, s
		}
		u = redirectOf(resp, u)
		if u != nil && isNamedLikeLogin(u) {
			break
		}
	}
	return nil, nil, s
}
