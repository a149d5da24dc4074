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
	// It begins with a slash, after which a whole URL names another of the site's origins.
	Path string
	// Mount is the part before it. A redirect within the site is kept under it.
	Mount string
	// Limited closes the routes that give the session away or change the account.
	Limited bool

	origin *url.URL // the one of the site's origins that Path is on
	// verbatim is set for the Go client, which gets the site's own headers and keeps its own.
	verbatim bool
}

// Serve answers r from the site. It reaches no other origin and follows no redirect.
func Serve(w http.ResponseWriter, r *http.Request, t Target) {
	u, err := t.resolve(r)
	if err == nil {
		err = t.allow(r)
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
			t.cleanRequest(pr.Out.Header)
			if pr.Out.Body != nil {
				body = newReplayBody(pr.Out.Body, pr.Out.ContentLength)
				pr.Out.Body, pr.Out.GetBody = body.first(), body.again
			}
		},
		ModifyResponse: func(resp *http.Response) error { t.cleanResponse(resp.Header, u); return nil },
	}, w, r)
}

// pickOrigin sets the origin that r is for, and takes its name off the path.
func (t *Target) pickOrigin(r *http.Request) error {
	t.origin = t.Site.URL
	if named, ok := r.Header[api.ClientHeader]; ok && !t.Limited {
		t.verbatim = true
		if named[0] == "" {
			return nil
		}
		origin, err := url.Parse(named[0])
		if err != nil || !t.Site.Covers(origin) {
			return session.Errorf(session.ErrBadRequest, "%s: that origin is not one of the site's", t.Site.Name)
		}
		t.origin = origin
		return nil
	}
	for _, origin := range t.Site.Origins {
		rest, ok := strings.CutPrefix(t.Path+"/", "/"+session.Origin(origin)+"/")
		if ok {
			t.origin, t.Path = origin, "/"+strings.TrimSuffix(rest, "/")
			return nil
		}
	}
	return nil
}

// resolve returns the address that r is for.
func (t *Target) resolve(r *http.Request) (*url.URL, error) {
	if err := t.pickOrigin(r); err != nil {
		return nil, err
	}
	path, err := url.PathUnescape(t.Path)
	if err != nil {
		return nil, session.Errorf(session.ErrBadRequest, "the path has a bad percent escape")
	}
	u := &url.URL{Scheme: t.origin.Scheme, Host: t.origin.Host, Path: path, RawPath: t.Path, RawQuery: r.URL.RawQuery, ForceQuery: r.URL.ForceQuery}
	// net/url escapes characters such as | anew. Opaque is sent as it is, but
	// with two slashes in front it would name a host.
	if u.EscapedPath() != t.Path && !strings.HasPrefix(t.Path, "//") {
		u.Opaque = t.Path
	}
	return u, nil
}

func (t *Target) allow(r *http.Request) error {
	switch {
	case r.Method == http.MethodConnect:
		return session.Errorf(session.ErrBadMethod, "the proxy makes no tunnels")
	case !t.Limited:
	case strings.EqualFold(r.Method, http.MethodTrace), strings.EqualFold(r.Method, "TRACK"):
		return session.Errorf(session.ErrForbidden, "%s would echo the cookies, so it is closed to this caller", r.Method)
	case r.Header["Upgrade"] != nil && !strings.EqualFold(r.Header.Get("Upgrade"), "websocket"):
		return session.Errorf(session.ErrForbidden, "this caller can upgrade only to WebSocket")
	case reaches(t.Path, t.Site.AuthPath):
		return session.Errorf(session.ErrForbidden, "%s: %s/ gives out the token and can change the account, so it is closed to this caller", t.Site.Name, t.Site.AuthPath)
	}
	return nil
}

func (t *Target) cleanRequest(h http.Header) {
	for name, values := range h {
		drop := name == api.ScopeHeader || name == api.ClientHeader || slices.ContainsFunc(values, holdsGrantKey)
		switch name {
		case "Origin":
			if !t.verbatim {
				h[name] = []string{session.Origin(t.Site.URL)}
			}
		case "Referer":
			// One that is not the site's own may be the secret address of "exec".
			if from, err := url.Parse(values[0]); err != nil || !t.Site.Covers(from) {
				h[name] = []string{transport.Referer(t.Site.URL)}
			}
		case "X-Original-Url", "X-Rewrite-Url", "X-Forwarded-Uri", "X-Forwarded-Prefix", "X-Http-Method-Override":
			drop = drop || t.Limited // some servers route by these
		}
		if drop {
			delete(h, name)
		}
	}
}

func holdsGrantKey(value string) bool { return strings.Contains(value, site.GrantPrefix) }

func (t *Target) cleanResponse(h http.Header, from *url.URL) {
	delete(h, api.ErrorHeader)
	if t.verbatim {
		return
	}
	for _, name := range [...]string{"Set-Cookie", "Set-Cookie2", "Set-Auth-Token", "Set-Auth-Jwt"} {
		delete(h, name)
	}
	if h["Location"] == nil {
		return
	}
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
	if _, explained := errors.AsType[*session.Error](err); !explained {
		reason := err.Error()
		if errors.Is(err, context.Canceled) {
			reason = "the request was called off"
		}
		err = session.Errorf(session.ErrUpstream, "%s: the site cannot be reached: %s", t.Site.Name, reason)
	}
	api.WriteError(w, err)
}
