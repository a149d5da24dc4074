package client

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/signedin/signedin/internal/api"
	"github.com/signedin/signedin/session"
)

// viaDaemon has the daemon's proxy make a site's requests.
type viaDaemon struct {
	source  *source
	scope   string                   // the value of api.ScopeHeader; empty for no limits
	origins atomic.Pointer[[]string] // the site's, as last heard; url's comes first
}

func (d *viaDaemon) RoundTrip(req *http.Request) (*http.Response, error) {
	u, ours, err := d.resolve(req.Context(), req.URL)
	if err == nil && !ours && d.scope != "" {
		err = session.Errorf(session.ErrForbidden, "%s is not one of the site's origins", session.Origin(u))
	}
	if err != nil {
		if req.Body != nil {
			_ = req.Body.Close()
		}
		return nil, err
	}
	if !ours {
		return http.DefaultTransport.RoundTrip(req)
	}

	path, _, _ := strings.Cut(u.RequestURI(), "?")
	route := "/proxy"
	if d.scope != "" {
		route = api.LimitedRoute
	}
	out := *req
	out.Host = ""
	out.URL = &url.URL{Scheme: "http", Host: "signedin", Opaque: d.source.path + route + path, RawQuery: u.RawQuery}
	out.Header = make(http.Header, len(req.Header)+2)
	out.Header["User-Agent"] = []string{""} // unless the caller has one, the daemon's stands alone
	maps.Copy(out.Header, req.Header)
	if d.scope != "" {
		out.Header[api.ScopeHeader] = []string{d.scope}
	}
	out.Header[api.ClientHeader] = []string{""}
	if req.URL.Host != "" {
		out.Header[api.ClientHeader] = []string{session.Origin(u)}
	}
	resp, err := d.source.conn.RoundTrip(&out)
	if errors.Is(err, session.ErrBadRequest) {
		d.origins.Store(nil) // the site file may have changed
	}
	if err != nil {
		return nil, err
	}
	shown := *req
	shown.URL = u
	resp.Request = &shown
	return resp, nil
}

// resolve returns u with a host, and reports whether that is one of the site's.
func (d *viaDaemon) resolve(ctx context.Context, u *url.URL) (whole *url.URL, ours bool, err error) {
	origins := d.origins.Load()
	isKnown := func() bool { return u.Host == "" || slices.Contains(*origins, session.Origin(u)) }
	if origins == nil || !isKnown() {
		if origins, err = d.askOrigins(ctx); err != nil {
			return nil, false, err
		}
	}
	if u.Host != "" {
		return u, isKnown(), nil
	}
	onSite := *u
	onSite.Scheme, onSite.Host, _ = strings.Cut((*origins)[0], "://")
	if !strings.HasPrefix(u.Path, "/") {
		onSite.Path, onSite.RawPath = "/"+u.Path, ""
	}
	return &onSite, true, nil
}

func (d *viaDaemon) askOrigins(ctx context.Context) (*[]string, error) {
	status, err := api.Call[session.Status](ctx, d.source.conn, http.MethodGet, d.source.path, nil)
	if err != nil {
		return nil, err
	}
	u, err := url.Parse(status.URL)
	if err != nil || status.URL == "" {
		return nil, session.Errorf(session.ErrBadConfig, "%s", status.ConfigError)
	}
	origins := append([]string{session.Origin(u)}, status.Origins...)
	d.origins.Store(&origins)
	return &origins, nil
}
