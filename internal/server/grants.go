package server

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"path/filepath"
	"time"

	"github.com/signedin/signedin/internal/api"
	"github.com/signedin/signedin/internal/config"
	"github.com/signedin/signedin/internal/lend/grant"
	"github.com/signedin/signedin/internal/lend/limit"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// The routes in this file manage grants.

func (s *Server) listGrants(w http.ResponseWriter, _ request) error {
	return reply(w, s.Grants.List(), nil)
}

func (s *Server) revokeGrant(w http.ResponseWriter, r request) error {
	err := s.Grants.Revoke(r.name)
	s.SyncSockets()
	return noContent(w, err)
}

func (s *Server) createGrant(w http.ResponseWriter, r request) error {
	ask, err := decode[api.NewGrant](w, r)
	if err != nil {
		return err
	}
	ttl, err := lifetime(ask.TTL)
	if err != nil {
		return err
	}
	g, err := newGrant(ask)
	if err != nil {
		return err
	}
	if g.Site != "" {
		g, err = s.bind(g)
		if err != nil {
			return err
		}
	}
	g, key, err := s.Grants.Create(g, ttl)
	if err != nil {
		return err
	}
	if err := s.openSockets()[g.Name]; err != nil {
		return errors.Join(err, s.Grants.Revoke(g.Name))
	}
	return reply(w, api.Granted{Grant: g, Key: key}, nil)
}

func lifetime(text string) (time.Duration, error) {
	if text == "" {
		return 0, nil
	}
	ttl, err := time.ParseDuration(text)
	if err != nil || ttl <= 0 {
		return 0, badRequest("the ttl must be a duration above zero, such as 90m or 720h")
	}
	return ttl, nil
}

func badRequest(format string, args ...any) *session.Error {
	return session.Errorf(session.ErrBadRequest, format, args...)
}

// newGrant checks all of ask that does not depend on its site.
func newGrant(ask api.NewGrant) (site.Grant, error) {
	limits, limitsErr := limit.Limits{ReadOnly: ask.ReadOnly, Paths: ask.Paths}.Clean()
	if err := cmp.Or(config.CheckName(ask.Name), checkScope(ask), limitsErr); err != nil {
		return site.Grant{}, err
	}
	if !limits.IsZero() && ask.Scope != site.ScopeProxy {
		return site.Grant{}, badRequest("only a proxy grant can be read-only or limited to paths")
	}
	g := site.Grant{Name: ask.Name, Site: ask.Site, Scope: ask.Scope, ReadOnly: limits.ReadOnly, Paths: limits.Paths}
	if ask.Socket == "" {
		return g, nil
	}
	if !filepath.IsAbs(ask.Socket) {
		return site.Grant{}, badRequest("the socket's path must be absolute")
	}
	g.Socket = filepath.Clean(ask.Socket)
	return g, nil
}

func checkScope(ask api.NewGrant) error {
	switch ask.Scope {
	case site.ScopeMetrics:
		if ask.Site != "" {
			return badRequest("a metrics grant covers every site, so it takes none")
		}
	case site.ScopeProxy, site.ScopeToken, site.ScopeChat:
		if ask.Site == "" {
			return badRequest("a %s grant needs a site", ask.Scope)
		}
	default:
		return badRequest("the scope must be proxy, token, chat or metrics")
	}
	return nil
}

// bind checks g against its site, and ties it to that.
func (s *Server) bind(g site.Grant) (site.Grant, error) {
	k, err := s.Sites.Keeper(g.Site)
	if err != nil {
		return site.Grant{}, err
	}
	app := k.Site()
	if g.Scope == site.ScopeChat && app.Protocol == "" {
		return site.Grant{}, errNoChat(g.Site)
	}
	for _, prefix := range g.Paths {
		origin, _ := limit.SplitPrefix(prefix)
		u, _ := url.Parse(origin) // It was parsed before.
		if origin != "" && !app.Covers(u) {
			return site.Grant{}, badRequest("%s: %s is not one of the site's origins", g.Site, origin).
				WithHint("if it is the app's own, add it to origins in the site file")
		}
	}
	return grant.Bind(g, app, k.Owner()), nil
}

// BindGrants fills in what was not known of each grant's site when it was made.
func (s *Server) BindGrants() {
	for _, held := range s.Grants.InForce() {
		_ = s.checkBinding(held) // Its holder is told of a mismatch.
	}
}
