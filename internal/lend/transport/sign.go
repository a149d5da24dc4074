package transport

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/signedin/signedin/internal/version"
	"github.com/signedin/signedin/session"
)

// Signer makes a request carry what the site's own page would have sent. It is
// safe for concurrent use, and must not be copied after its first use.
type Signer struct {
	Base http.RoundTripper
	// Report is given the Set-Cookie lines of each answer to a request that the
	// signer makes by itself. It returns the session with those cookies.
	Report func(ctx context.Context, s *session.Session, from *url.URL, lines []string) *session.Session

	fetched fetchedValues
}

// Values of Accept that prefer one type, and take any other.
const (
	PreferHTML = "text/html, */*;q=0.8"
	PreferJSON = "application/json, */*;q=0.8"
)

// ErrNoValue means that the site did not give the value of a header, as happens
// when the session has ended.
var ErrNoValue = errors.New("the site did not give a header's value")

// Sign returns a copy of req as it is sent with s, and the session that it then
// carries, which is newer if fetching a header's value changed the cookies. With
// ErrNoValue it returns both all the same, less that header. req's URL must be on
// one of the site's origins, or have no host.
func (g *Signer) Sign(req *http.Request, s *session.Session) (*http.Request, *session.Session, error) {
	out := *req
	out.URL = absolute(req.URL, s)
	out.Host = "" // a Host header could steer the cookies to another site on that address
	out.Header = make(http.Header, len(req.Header)+3)
	maps.Copy(out.Header, req.Header)

	// Fetching a value may set the cookie that goes with it, so those come first.
	var err error
	var last session.Place // one token may go under several names, and a second fetch could replace it
	var value string
	for _, h := range s.Headers {
		if !h.From.IsFetched() || !wants(h, &out) || sendsOwnToken(req, h.From) {
			continue
		}
		if h.From != last {
			value, s = g.fetch(req.Context(), h.From, s, IsWrite(req))
			last = h.From
		}
		if !setHeader(&out, h, value) {
			err = ErrNoValue
		}
	}
	if IsWrite(req) && lacksCookie(&out, s) {
		s = g.openSite(req.Context(), s)
	}
	addHeld(&out, s)
	return &out, s, err
}

func absolute(u *url.URL, s *session.Session) *url.URL {
	if u.Host != "" {
		return u
	}
	whole := *u
	whole.Scheme, whole.Host = s.URL.Scheme, s.URL.Host
	if !strings.HasPrefix(whole.Path, "/") {
		whole.Path, whole.RawPath = "/"+whole.Path, ""
	}
	return &whole
}

// IsWrite reports whether req may change something.
func IsWrite(req *http.Request) bool {
	switch req.Method {
	case "", http.MethodGet, http.MethodHead, http.MethodOptions:
		return false
	}
	return true
}

// wants reports whether h belongs on req, and the caller has not set it.
func wants(h session.Header, req *http.Request) bool {
	own := req.Header.Get(h.Name)
	isUnset := own == "" || h.Name == "Accept" && own == "*/*" // most clients send that unasked
	return isUnset && Belongs(h, req)
}

// Belongs reports whether the site's page would put h on req.
func Belongs(h session.Header, req *http.Request) bool {
	if h.WritesOnly && !IsWrite(req) {
		return false
	}
	if h.Origin != session.Origin(req.URL) {
		return false
	}
	under := func(prefix string) bool { return strings.HasPrefix(req.URL.RequestURI(), prefix) }
	return len(h.Under) == 0 || slices.ContainsFunc(h.Under, under)
}

// sendsOwnToken reports whether req is a form with the hidden input that place names. On
// a site that makes a token for each page, fetching another would void the caller's.
func sendsOwnToken(req *http.Request, place session.Place) bool {
	const inspected = 64 << 10
	if place.Area != session.AreaInput || req.GetBody == nil {
		return false
	}
	body, err := req.GetBody()
	if err != nil {
		return false
	}
	defer body.Close()
	start, _ := io.ReadAll(io.LimitReader(body, inspected)) // what could be read is enough
	if strings.HasPrefix(req.Header.Get("Content-Type"), "multipart/form-data") {
		return bytes.Contains(start, []byte(`; name="`+place.Name+`"`))
	}
	return strings.Contains("&"+string(start), "&"+url.QueryEscape(place.Name)+"=")
}

func setHeader(req *http.Request, h session.Header, value string) bool {
	if value == "" || !httpguts.ValidHeaderFieldValue(h.Prefix+value) {
		return false
	}
	req.Header.Set(h.Name, h.Prefix+value)
	return true
}

// heldValue finds h's value in the session. Of several cookies of one name it
// takes the one that goes with the request, which the site compares it to.
func heldValue(h session.Header, u *url.URL, s *session.Session) string {
	if h.From.Area != session.AreaCookie {
		return h.From.Find(session.Jar{}, s.Storage)
	}
	now := time.Now()
	if h.From.Path != "" {
		return h.From.Find(s.Jar.Unexpired(now), session.Storage{})
	}
	for _, page := range []*url.URL{u, s.URL} {
		if value := h.From.Find(s.Jar.For(page, now), session.Storage{}); value != "" {
			return value
		}
	}
	return ""
}

// lacksCookie reports whether a header for req comes from a cookie that the
// site has not set yet. Some sites set theirs only on the next page.
func lacksCookie(req *http.Request, s *session.Session) bool {
	return slices.ContainsFunc(s.Headers, func(h session.Header) bool {
		return h.From.Area == session.AreaCookie && wants(h, req) && heldValue(h, req.URL, s) == ""
	})
}

// addHeld adds everything that takes no request to find.
func addHeld(req *http.Request, s *session.Session) {
	for _, h := range s.Headers {
		if !h.From.IsFetched() && wants(h, req) {
			setHeader(req, h, heldValue(h, req.URL, s))
		}
	}
	delete(req.Header, "Cookie")
	if cookies := s.Jar.Header(req.URL, time.Now()); cookies != "" {
		req.Header["Cookie"] = []string{cookies}
	}
	req.Header["User-Agent"] = []string{userAgent(req, s)}

	pageSendsOrigin := IsWrite(req) || req.Header["Upgrade"] != nil || !session.SameOrigin(req.URL, s.URL)
	if pageSendsOrigin && req.Header["Origin"] == nil {
		req.Header["Origin"] = []string{session.Origin(s.URL)}
	}
	// Some APIs honour a cookie only from their own pages, which they tell by this even on a read.
	if req.Header["Referer"] == nil {
		req.Header["Referer"] = []string{Referer(s.URL)}
	}
}

// Referer is what a request from the app's page at u names as its source.
func Referer(u *url.URL) string {
	return session.Origin(u) + "/" + strings.TrimPrefix(u.EscapedPath(), "/")
}

func userAgent(req *http.Request, s *session.Session) string {
	if s.UserAgent != "" {
		return s.UserAgent
	}
	agent := version.UserAgent()
	if own := req.Header.Get("User-Agent"); own != "" && !strings.HasPrefix(own, agent) {
		return agent + " " + own
	}
	return agent
}
