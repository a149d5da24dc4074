package server

import (
	"cmp"
	"net/http"

	"github.com/signedin/signedin/internal/api"
	"github.com/signedin/signedin/internal/lend/limit"
	"github.com/signedin/signedin/internal/lend/proxy"
	"github.com/signedin/signedin/refresher"
)

// The routes in this file make a caller's requests to a site.

func (s *Server) proxy(w http.ResponseWriter, r request) error {
	switch {
	case r.grant != nil:
		return s.forward(w, r, "/proxy", &limit.Limits{ReadOnly: r.grant.ReadOnly, Paths: r.grant.Paths})
	case r.Header[api.ScopeHeader] != nil: // Whoever asks for limits must never be served without.
		return s.limitedProxy(w, r)
	}
	return s.forward(w, r, "/proxy", nil)
}

func (s *Server) limitedProxy(w http.ResponseWriter, r request) error {
	scope, err := api.ParseScope(r.Header.Get(api.ScopeHeader))
	if err != nil {
		return err
	}
	r.audited.use.Via = scope.Via
	limits, err := limit.Limits{ReadOnly: scope.ReadOnly, Paths: scope.Paths}.Clean()
	if err != nil {
		return err
	}
	return s.forward(w, r, api.LimitedRoute, &limits)
}

// forward serves r, which came by that route. limits is nil for a caller who may have the session itself.
func (s *Server) forward(w http.ResponseWriter, r request, route string, limits *limit.Limits) error {
	l, err := s.lending(r.name)
	if err != nil {
		return err
	}
	target := &proxy.Target{
		Site: l.keeper.Site(), Transport: (*counting)(l), Path: cmp.Or(r.rest, "/"),
		Mount: "/v1/sites/" + r.name + route,
	}
	if limits != nil {
		held := r.grant
		recheck := func() error { return s.checkBinding(held) }
		target.Limited = &proxy.Limited{Limits: *limits, Guard: &l.guard, Recheck: recheck}
	}
	r.audited.target, r.audited.guard = target, &l.guard
	target.Serve(w, r.Request)
	return nil
}

// ready waits for a session as the token route does, and hands out nothing.
func (s *Server) ready(w http.ResponseWriter, r request) error {
	_, err := s.borrow(r, refresher.Ask{})
	return noContent(w, err)
}

// counting is a site's transport, counted. A failure counts as a 5xx.
type counting lending

func (c *counting) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := c.transport.RoundTrip(req)
	class := len(c.proxied)
	if err == nil {
		class = min(max(resp.StatusCode/100, 1), class)
	}
	c.proxied[class-1].Add(1)
	return resp, err
}
