// Package server is the daemon's HTTP interface, on the socket and on TCP.
package server

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/signedin/signedin/internal/api"
	"github.com/signedin/signedin/internal/chat/openai"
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
	Events *notify.Hub
	Health api.Health
	Reload func() (api.Reloaded, error)
	// Forget deletes a site's record, its sinks and its screenshot.
	Forget func(name string) error
	// Stopping ends the streams that would otherwise never end.
	Stopping context.Context

	lent sync.Map // a site's name to its *lending
}

// request is a request that was routed and allowed.
type request struct {
	*http.Request
	name    string // the site or the grant that the path names
	rest    string // the proxied path or the model's id, from its slash and as it was spelled
	limited bool   // it came with a grant's key
}

type route struct {
	method string // empty for any
	path   string // with * for the name
	// scope is the grant that opens the route on TCP. No grant opens one that has none.
	scope site.Scope
	serve func(*Server, http.ResponseWriter, request) error
}

// anyScope marks a route that every grant opens.
const anyScope site.Scope = "*"

var routes = []route{
	{"GET", "/v1/sites/*/token", site.ScopeToken, (*Server).token},
	{"", "/v1/sites/*/proxy", site.ScopeProxy, (*Server).proxy},
	{"POST", "/v1/sites/*/refresh", site.ScopeToken, (*Server).refresh},
	{"GET", "/v1/sites/*/session", "", (*Server).export},
	{"PUT", "/v1/sites/*/session", "", (*Server).adopt},
	{"PATCH", "/v1/sites/*/session", "", (*Server).setCookies},
	{"DELETE", "/v1/sites/*/session", "", (*Server).logout},
	{"POST", "/v1/sites/*/hold", "", (*Server).hold},
	{"POST", "/v1/sites/*/chat/completions", site.ScopeChat, (*Server).chatCompletions},
	{"GET", "/v1/sites/*/models", site.ScopeChat, (*Server).models},
	{"GET", "/v1/sites/*/models/*", site.ScopeChat, (*Server).model},
	{"POST", "/v1/sites/*/responses", site.ScopeChat, (*Server).responses},
	{"GET", "/v1/sites/*/explain", "", (*Server).explain},
	{"GET", "/v1/sites", "", (*Server).statuses},
	{"GET", "/v1/sites/*", "", (*Server).status},
	{"DELETE", "/v1/sites/*", "", (*Server).forget},
	{"POST", "/v1/reload", "", (*Server).reload},
	{"GET", "/v1/grants", "", (*Server).listGrants},
	{"POST", "/v1/grants", "", (*Server).createGrant},
	{"DELETE", "/v1/grants/*", "", (*Server).revokeGrant},
	{"GET", "/v1/events", "", (*Server).events},
	{"GET", "/metrics", site.ScopeMetrics, (*Server).metrics},
	{"GET", "/healthz", anyScope, (*Server).health},
}

// match routes by the path as it was spelled. http.ServeMux would clean a
// proxied path and redirect to the result.
func match(r *http.Request) (*route, request, error) {
	path, _, _ := strings.Cut(r.RequestURI, "?")
	if !strings.HasPrefix(path, "/") {
		path = r.URL.EscapedPath()
	}
	req := request{Request: r}
	collection, tail, named := "/v1/sites/", "", false
	if tail, named = strings.CutPrefix(path, collection); !named {
		collection = "/v1/grants/"
		tail, named = strings.CutPrefix(path, collection)
	}
	if named {
		req.name, _, _ = strings.Cut(tail, "/")
		tail = tail[len(req.name):]
		if strings.HasPrefix(tail, "/proxy/") {
			tail, req.rest = "/proxy", tail[len("/proxy"):]
		} else if strings.HasPrefix(tail, "/models/") {
			tail, req.rest = "/models/*", tail[len("/models"):]
		}
		path = collection + "*" + tail
	}

	var allowed []string
	for i := range routes {
		if rt := &routes[i]; rt.path == path && (rt.method == "" || rt.method == r.Method) {
			return rt, req, nil
		} else if rt.path == path {
			allowed = append(allowed, rt.method)
		}
	}
	if allowed != nil {
		slices.Sort(allowed)
		return nil, req, session.Errorf(session.ErrBadMethod, "this route takes %s", strings.Join(allowed, ", "))
	}
	return nil, req, session.Errorf(session.ErrNotFound, "there is no such route").WithHint("a site's routes are under /v1/sites/NAME/")
}

// ServeSocket serves a caller who is known to be the operator.
func (s *Server) ServeSocket(w http.ResponseWriter, r *http.Request) {
	rt, req, err := match(r)
	if err == nil {
		err = rt.serve(s, w, req)
	}
	writeError(w, rt, err)
}

// ServeTCP serves a caller who may be anyone on this machine, or a web page.
func (s *Server) ServeTCP(w http.ResponseWriter, r *http.Request) {
	rt, req, routeErr := match(r)
	held, err := s.admit(r)
	switch {
	case err != nil:
	case routeErr != nil:
		err = routeErr
	case rt.scope != anyScope && (rt.scope != held.Scope || req.name != held.Site):
		err = session.Errorf(session.ErrForbidden, "the grant %q does not open this route", held.Name)
	default:
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		// A blocked read or write does not notice a context, so its connection is cut as well.
		defer context.AfterFunc(held.Context, func() { cancel(); hangUp(r) })()
		delete(r.Header, "Authorization")
		req.Request, req.limited = r.WithContext(ctx), true
		err = rt.serve(s, w, req)
	}
	writeError(w, rt, err)
}

func (s *Server) admit(r *http.Request) (*grant.Held, error) {
	if err := api.RefuseBrowsers(r); err != nil {
		return nil, err
	}
	scheme, key, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		key = ""
	}
	return s.Grants.Find(strings.TrimSpace(key))
}

func writeError(w http.ResponseWriter, rt *route, err error) {
	if errors.Is(err, session.ErrBadKey) {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	if err != nil && rt != nil && rt.scope == site.ScopeChat {
		openai.WriteError(w, err)
	} else if err != nil {
		api.WriteError(w, err)
	}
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
	} else if err != nil && !errors.Is(err, io.EOF) {
		return v, session.Errorf(session.ErrBadRequest, "the body is not the JSON that this route takes: %v", err)
	}
	return v, nil
}
