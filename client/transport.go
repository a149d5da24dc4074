package client

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/signedin/signedin/internal/version"
	"github.com/signedin/signedin/session"
)

// Transport is an http.RoundTripper that is signed in to one site.
//
// A request to the site's origin gets the jar's cookies for its URL in place of
// its own, and an Origin header if it changes something. A URL with no host is
// taken to be on the site. Any other request, a redirect's included, is sent as
// it is. Every Set-Cookie from the site goes back to the source.
//
// After a 401 or a redirect to the login page, it waits for the source to check
// the session. If that was replaced, and the request has no body or has GetBody,
// it sends the request once more. It repeats nothing else.
//
// It must not be copied or changed after its first use.
type Transport struct {
	Source session.Source
	Base   http.RoundTripper // nil means http.DefaultTransport

	refusing refusingRoutes
}

// RoundTrip implements http.RoundTripper. When there is no session, its error
// is an *Error.
func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx := req.Context()
	s, err := t.Source.Session(ctx)
	if err != nil {
		if req.Body != nil {
			_ = req.Body.Close()
		}
		return nil, err
	}
	if req.URL.Host != "" && !session.SameOrigin(req.URL, s.URL) {
		return t.base().RoundTrip(req)
	}
	out := signed(req, s)
	resp, err := t.base().RoundTrip(out)
	if err != nil {
		return nil, session.Unquoted(err)
	}
	if !isRefusal(resp, out.URL, s) {
		t.refusing.forget(out)
		t.report(ctx, resp, out.URL, s)
		return resp, nil
	}

	next, err := t.replacement(out, resp, s)
	if err != nil {
		_ = resp.Body.Close()
		return nil, err
	}
	if next == nil || !session.SameOrigin(next.URL, s.URL) {
		return resp, nil
	}
	out = signed(req, next)
	if req.Body != nil && req.Body != http.NoBody {
		if req.GetBody == nil {
			return resp, nil
		}
		if out.Body, err = req.GetBody(); err != nil {
			return resp, nil
		}
	}
	_ = resp.Body.Close()
	if resp, err = t.base().RoundTrip(out); err == nil {
		t.report(ctx, resp, out.URL, next)
	}
	return resp, session.Unquoted(err)
}

func (t *Transport) base() http.RoundTripper {
	if t.Base == nil {
		return http.DefaultTransport
	}
	return t.Base
}

// replacement returns the session to try in place of sent, which the site
// refused, or nil if the refusal stands.
func (t *Transport) replacement(req *http.Request, resp *http.Response, sent *session.Session) (*session.Session, error) {
	ctx := req.Context()
	// Read before this answer's cookies are taken, since a rotation that it
	// makes itself does not explain it.
	current, err := t.Source.Session(ctx)
	if err != nil {
		return nil, err
	}
	// A redirect may also be the end of a request that was carried out.
	overtaken := current.Revision != sent.Revision && resp.StatusCode == http.StatusUnauthorized
	t.report(ctx, resp, req.URL, sent)

	if current.Revision.SameSignIn(sent.Revision) {
		if !overtaken && t.refusing.known(req, time.Now()) {
			return nil, nil
		}
		if current, err = t.Source.Refused(ctx, sent.Revision); err != nil {
			return nil, err
		}
	}
	if overtaken || !current.Revision.SameSignIn(sent.Revision) {
		return current, nil
	}
	t.refusing.note(req, time.Now())
	return nil, nil
}

// report passes on the cookies of an answer. If that fails the answer is good
// all the same, and the site has acted on the request, so it is not an error.
func (t *Transport) report(ctx context.Context, resp *http.Response, u *url.URL, s *session.Session) {
	if lines := resp.Header["Set-Cookie"]; len(lines) > 0 {
		_ = t.Source.SetCookies(ctx, s.Revision, u, lines)
	}
}

// signed returns a copy of req as it is sent with s.
func signed(req *http.Request, s *session.Session) *http.Request {
	out := *req
	if req.URL.Host == "" {
		u := *req.URL
		u.Scheme, u.Host = s.URL.Scheme, s.URL.Host
		if !strings.HasPrefix(u.Path, "/") {
			u.Path, u.RawPath = "/"+u.Path, ""
		}
		out.URL = &u
	}
	out.Host = "" // a Host header could steer the cookies to another site on that address
	out.Header = make(http.Header, len(req.Header)+3)
	maps.Copy(out.Header, req.Header)

	delete(out.Header, "Cookie")
	if cookies := s.Jar.Header(out.URL, time.Now()); cookies != "" {
		out.Header["Cookie"] = []string{cookies}
	}
	agent := version.UserAgent()
	if own := req.Header.Get("User-Agent"); own != "" && !strings.HasPrefix(own, agent) {
		agent += " " + own
	}
	out.Header["User-Agent"] = []string{agent}
	method := cmp.Or(req.Method, http.MethodGet)
	if req.Header["Origin"] == nil && (method != http.MethodGet && method != http.MethodHead || req.Header["Upgrade"] != nil) {
		out.Header["Origin"] = []string{session.Origin(s.URL)}
	}
	return &out
}

func isRefusal(resp *http.Response, u *url.URL, s *session.Session) bool {
	if resp.StatusCode/100 != 3 {
		return resp.StatusCode == http.StatusUnauthorized
	}
	location := resp.Header.Get("Location")
	to, err := u.Parse(location)
	return location != "" && err == nil && session.IsLoginPage(to, s.LoginURL)
}
