// Package server is the daemon's HTTP interface: on its socket, on TCP, and on the sockets of grants.
package server

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"

	"github.com/signedin/signedin/internal/api"
	"github.com/signedin/signedin/internal/chat/openai"
	"github.com/signedin/signedin/internal/lend/audit"
	"github.com/signedin/signedin/internal/lend/grant"
	"github.com/signedin/signedin/internal/notify"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/refresher"
	"github.com/signedin/signedin/session"
)

// Server holds what the routes need. Every field is required.
type Server struct {
	Sites  *refresher.Refresher
	Grants *grant.Keyring
	Audit  *audit.Log
	Events *notify.Hub
	Health api.Health
	Log    *slog.Logger
	Reload func() (api.Reloaded, error)
	// Forget deletes a site's record, its sinks and its screenshot.
	Forget func(name string) error
	// Used is Listener.Used for the sockets of grants.
	Used func()
	// Stopping ends the streams that would otherwise never end.
	Stopping context.Context

	lent    sync.Map // a site's name to its *lending
	sockets grantSockets
}

// request is a request that was routed.
type request struct {
	*http.Request
	name    string      // the site or the grant that the path names
	rest    string      // the proxied path or the model's id, from its slash and as it was spelled
	grant   *grant.Held // nil for the operator
	audited *audited    // nil unless the route lends
}

// ServeSocket serves a caller who is known to be the operator.
func (s *Server) ServeSocket(w http.ResponseWriter, r *http.Request) {
	rt, req, err := match(r)
	if err != nil {
		writeError(w, rt, err)
		return
	}
	w = s.audit(w, rt, &req)
	writeError(w, rt, rt.serve(s, w, req))
}

// ServeTCP serves a caller who may be anyone on this machine, or a web page.
func (s *Server) ServeTCP(w http.ResponseWriter, r *http.Request) {
	held, err := s.findGrant(r)
	if err != nil {
		rt, _, _ := match(r) // The route only gives the error its shape.
		writeError(w, rt, err)
		return
	}
	s.serveGrant(w, r, held)
}

func (s *Server) findGrant(r *http.Request) (*grant.Held, error) {
	if err := api.RefuseBrowsers(r); err != nil {
		return nil, err
	}
	scheme, key, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		key = ""
	}
	return s.Grants.Find(strings.TrimSpace(key))
}

// serveGrant serves a caller who is known to hold that grant.
func (s *Server) serveGrant(w http.ResponseWriter, r *http.Request, held *grant.Held) {
	rt, req, routeErr := match(r)
	if err := cmp.Or(s.Grants.Use(held), routeErr); err != nil {
		writeError(w, rt, err)
		return
	}
	req.grant = held
	w = s.audit(w, rt, &req)
	if err := s.checkGrant(rt, req); err != nil {
		writeError(w, rt, err)
		return
	}

	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	// A blocked read or write does not notice a context, so its connection is cut as well.
	stopWatching := context.AfterFunc(held.Context, func() {
		cancel()
		_ = connectionOf(r).Close()
	})
	defer stopWatching()
	delete(r.Header, "Authorization")
	req.Request = r.WithContext(ctx)
	writeError(w, rt, rt.serve(s, w, req))
}

func (s *Server) checkGrant(rt *route, r request) error {
	if rt.scope == anyScope {
		return nil
	}
	if rt.scope != r.grant.Scope || r.name != r.grant.Site {
		return session.Errorf(session.ErrForbidden, "the grant %q does not open this route", r.grant.Name)
	}
	return s.checkBinding(r.grant)
}

// checkBinding returns an error if held's site is no longer the one that it was
// made for. It must be called again after a wait for a session. held may be nil.
func (s *Server) checkBinding(held *grant.Held) error {
	if held == nil || held.Site == "" {
		return nil
	}
	k, err := s.Sites.Keeper(held.Site)
	if err != nil {
		return err
	}
	return s.Grants.Opens(held, k.Site(), k.Owner())
}

// writeError answers with err, if there is one, in the shape of rt's errors.
func writeError(w http.ResponseWriter, rt *route, err error) {
	if err == nil {
		return
	}
	if errors.Is(err, session.ErrBadKey) {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	if rt != nil && rt.scope == site.ScopeChat {
		openai.WriteError(w, err)
		return
	}
	api.WriteError(w, err)
}

// maxJSONBody limits the small bodies of the management routes.
const maxJSONBody = 64 << 10

// decode reads a JSON body. None at all gives the zero value.
func decode[T api.Refresh | api.SetCookies | api.NewGrant](w http.ResponseWriter, r request) (v T, err error) {
	dec := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxJSONBody))
	dec.DisallowUnknownFields()
	err = dec.Decode(&v)
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return v, session.Errorf(session.ErrTooLarge, "the body is over %d KiB", maxJSONBody>>10)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return v, session.Errorf(session.ErrBadRequest, "the body is not the JSON that this route takes: %v", err)
	}
	return v, nil
}
