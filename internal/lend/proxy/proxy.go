// Package proxy passes a caller's request on to one site, signed in.
package proxy

import (
	"context"
	"errors"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"

	"github.com/signedin/signedin/internal/api"
	"github.com/signedin/signedin/internal/lend/transport"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// Target is where one request goes.
type Target struct {
	Site      *site.Site
	Transport http.RoundTripper // attaches the session
	// Path is the rest of the request's path, exactly as the caller spelled it.
	// It begins with a slash, after which a whole URL names one of the site's origins.
	Path string
	// Mount is the part before it. A redirect within the site is kept under it.
	Mount string
	// Limited is set for a caller that must not get the session itself.
	Limited *Limited

	origin *url.URL // the one of the site's origins that Path is on
	// forClient is set for the Go client, which uses the site's own addresses.
	forClient bool
}

// Serve answers r from the site. It reaches no other origin and follows no redirect.
func (t *Target) Serve(w http.ResponseWriter, r *http.Request) {
	u, err := t.resolve(r)
	if err == nil && t.Limited != nil {
		if r.ContentLength != 0 {
			r = r.WithContext(r.Context()) // The body may be read and put back, which needs a copy.
		}
		err = t.Limited.admit(t, r)
	}
	if err != nil {
		api.WriteError(w, err)
		return
	}
	var body *replayBody
	defer func() {
		if body != nil {
			body.release()
		}
	}()
	Forward(httputil.ReverseProxy{
		Transport: t.Transport, ErrorHandler: t.fail,
		Rewrite: func(pr *httputil.ProxyRequest) {
			pr.Out.URL = u
			t.cleanRequest(pr.Out)
			if pr.Out.Body != nil {
				body = newReplayBody(pr.Out.Body, pr.Out.ContentLength)
				pr.Out.Body, pr.Out.GetBody = body.first(), body.again
			}
		},
		ModifyResponse: func(resp *http.Response) error { return t.cleanResponse(resp, u) },
	}, w, r)
}

// Address returns the path at the site, after the origin if that is not url's.
// It is known once Serve has begun to answer.
func (t *Target) Address() string {
	if t.origin == nil || t.isAtHome() {
		return t.Path
	}
	return session.Origin(t.origin) + t.Path
}

func (t *Target) isAtHome() bool { return session.SameOrigin(t.origin, t.Site.URL) }

// pickOrigin sets the origin that r is for, and takes its name off the path.
func (t *Target) pickOrigin(r *http.Request) error {
	t.origin = t.Site.URL
	if named, ok := r.Header[api.ClientHeader]; ok {
		t.forClient = true
		return t.takeOrigin(named[0])
	}
	if !strings.HasPrefix(t.Path, "/http") {
		return nil
	}
	for _, origin := range t.Site.OwnOrigins() {
		rest, ok := strings.CutPrefix(t.Path+"/", "/"+session.Origin(origin)+"/")
		if ok {
			t.origin, t.Path = origin, "/"+strings.TrimSuffix(rest, "/")
			return nil
		}
	}
	return nil
}

func (t *Target) takeOrigin(name string) error {
	if name == "" {
		return nil
	}
	origin, err := url.Parse(name)
	if err != nil || !t.Site.Covers(origin) {
		return session.Errorf(session.ErrBadRequest, "%s: that origin is not one of the site's", t.Site.Name)
	}
	t.origin = origin
	return nil
}

// resolve returns the address that r is for.
func (t *Target) resolve(r *http.Request) (*url.URL, error) {
	if r.Method == http.MethodConnect {
		return nil, session.Errorf(session.ErrBadMethod, "the proxy makes no tunnels")
	}
	if err := t.pickOrigin(r); err != nil {
		return nil, err
	}
	path, err := url.PathUnescape(t.Path)
	if err != nil {
		return nil, session.Errorf(session.ErrBadRequest, "the path has a bad percent escape")
	}
	u := &url.URL{
		Scheme: t.origin.Scheme, Host: t.origin.Host, Path: path, RawPath: t.Path,
		RawQuery: r.URL.RawQuery, ForceQuery: r.URL.ForceQuery,
	}
	// net/url escapes characters such as | anew. Opaque is sent as it is, but
	// with two slashes in front it would name a host.
	if u.EscapedPath() != t.Path && !strings.HasPrefix(t.Path, "//") {
		u.Opaque = t.Path
	}
	return u, nil
}

// isVerbatim reports whether the caller keeps its own Origin, and gets the site's cookies.
func (t *Target) isVerbatim() bool { return t.forClient && t.Limited == nil }

func (t *Target) cleanRequest(out *http.Request) {
	h := out.Header
	for name, values := range h {
		if name == api.ScopeHeader || name == api.ClientHeader || slices.ContainsFunc(values, holdsGrantKey) {
			delete(h, name)
		}
	}
	if h["Origin"] != nil && !t.isVerbatim() {
		h["Origin"] = []string{session.Origin(t.Site.URL)}
	}
	if h["Referer"] != nil {
		// One that is not the site's own may be the secret address of "exec".
		if from, err := url.Parse(h.Get("Referer")); err != nil || !t.Site.Covers(from) {
			h["Referer"] = []string{transport.Referer(t.Site.URL)}
		}
	}
	if t.Limited != nil {
		t.Limited.cleanRequest(out)
	}
}

func holdsGrantKey(value string) bool { return strings.Contains(value, site.GrantPrefix) }

func (t *Target) cleanResponse(resp *http.Response, from *url.URL) error {
	h := resp.Header
	delete(h, api.ErrorHeader)
	if !t.isVerbatim() {
		for _, name := range [...]string{"Set-Cookie", "Set-Cookie2", "Set-Auth-Token", "Set-Auth-Jwt"} {
			delete(h, name)
		}
	}
	if t.Limited != nil {
		if err := t.Limited.cleanResponse(resp); err != nil {
			return err
		}
	}
	if h["Location"] != nil && !t.forClient {
		t.keepOnProxy(h, from)
	}
	return nil
}

// keepOnProxy rewrites a Location within the site.
func (t *Target) keepOnProxy(h http.Header, from *url.URL) {
	base := *from
	base.Opaque = ""
	to, err := base.Parse(h.Get("Location"))
	if err != nil || !t.Site.Covers(to) {
		return
	}
	mount := t.Mount
	if !session.SameOrigin(to, t.Site.URL) {
		mount += "/" + session.Origin(to)
	}
	to.Scheme, to.Host, to.User = "", "", nil
	h.Set("Location", mount+"/"+strings.TrimPrefix(to.String(), "/"))
}

func (t *Target) fail(w http.ResponseWriter, _ *http.Request, err error) {
	e, explained := errors.AsType[*session.Error](err)
	switch {
	case errors.Is(err, session.ErrUncertain), errors.Is(err, session.ErrLoginPage):
		err = session.Errorf(e.Code, "%s: %s", t.Site.Name, e.Message).WithHint("%s", e.Hint) // the transport knows no name
	case explained:
	case errors.Is(err, context.Canceled):
		err = session.Errorf(session.ErrUpstream, "%s: the site cannot be reached: the request was called off", t.Site.Name)
	default:
		err = session.Errorf(session.ErrUpstream, "%s: the site cannot be reached: %v", t.Site.Name, err)
	}
	api.WriteError(w, err)
}
