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
	"time"

	"github.com/signedin/signedin/internal/api"
	"github.com/signedin/signedin/session"
)

// Upstream returns the transport that reaches sites. It verifies TLS and leaves
// bodies as they are.
func Upstream() *http.Transport {
	t := http.DefaultTransport.(*http.Transport).Clone()
	t.DisableCompression = true
	t.MaxIdleConns, t.MaxIdleConnsPerHost = 1024, 256
	t.IdleConnTimeout = 30 * time.Second
	t.HTTP2 = &http.HTTP2Config{SendPingTimeout: 15 * time.Second} // finds a connection that a suspend killed
	return t
}

// Target is where one request goes.
type Target struct {
	Site      *session.Site
	Transport http.RoundTripper // attaches the session
	// Path is the rest of the request's path, exactly as the caller spelled it.
	// It begins with a slash.
	Path string
	// Mount is the part before it. A redirect within the site is kept under it.
	Mount string
	// Limited closes the routes that give the session away or change the account.
	Limited bool
}

// Serve answers r from the site. It reaches no other origin and follows no redirect.
func Serve(w http.ResponseWriter, r *http.Request, t Target) {
	u, err := t.url(r)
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
			if t.cleanRequest(pr.Out.Header); pr.Out.Body != nil {
				body = newReplayBody(pr.Out.Body, pr.Out.ContentLength)
				pr.Out.Body, pr.Out.GetBody = body.first(), body.again
			}
		},
		ModifyResponse: func(resp *http.Response) error { t.cleanResponse(resp.Header, u); return nil },
	}, w, r)
}

func (t *Target) url(r *http.Request) (*url.URL, error) {
	path, err := url.PathUnescape(t.Path)
	if err != nil {
		return nil, session.Errorf(session.ErrBadRequest, "the path has a bad percent escape")
	}
	u := &url.URL{Scheme: t.Site.URL.Scheme, Host: t.Site.URL.Host, Path: path, RawPath: t.Path, RawQuery: r.URL.RawQuery, ForceQuery: r.URL.ForceQuery}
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
		drop := name == api.ScopeHeader || slices.ContainsFunc(values, holdsGrantKey)
		switch name {
		case "Origin":
			h[name] = []string{session.Origin(t.Site.URL)}
		case "X-Original-Url", "X-Rewrite-Url", "X-Forwarded-Uri", "X-Forwarded-Prefix", "X-Http-Method-Override":
			drop = drop || t.Limited // some servers route by these
		}
		if drop {
			delete(h, name)
		}
	}
}

func holdsGrantKey(value string) bool { return strings.Contains(value, session.GrantPrefix) }

func (t *Target) cleanResponse(h http.Header, from *url.URL) {
	for _, name := range [...]string{"Set-Cookie", "Set-Cookie2", "Set-Auth-Token", "Set-Auth-Jwt", api.ErrorHeader} {
		delete(h, name)
	}
	if location := h["Location"]; len(location) > 0 {
		base := *from
		base.Opaque = ""
		if to, err := base.Parse(location[0]); err == nil && session.SameOrigin(to, t.Site.URL) {
			to.Scheme, to.Host, to.User = "", "", nil
			h.Set("Location", t.Mount+"/"+strings.TrimPrefix(to.String(), "/"))
		}
	}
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
