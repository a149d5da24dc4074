package server

import (
	"net/http"
	"slices"
	"strings"

	"github.com/signedin/signedin/internal/api"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

type route struct {
	method string // empty for any
	path   string // with * for the name
	// scope is the grant that opens the route. No grant opens one that has none.
	scope site.Scope
	// lends is the kind of the route's entries in the audit log. It is empty for a route that lends nothing.
	lends string
	serve func(*Server, http.ResponseWriter, request) error
}

// anyScope marks a route that every grant opens.
const anyScope site.Scope = "*"

// What routes lend.
const (
	lendsRequest = "request"
	lendsToken   = "token"
	lendsSession = "session"
	lendsChat    = "chat"
)

var routes []route

// The table cannot be a plain initialiser, since the route that makes a grant's socket leads back to it.
func init() {
	routes = []route{
		{"GET", "/v1/sites/*/token", site.ScopeToken, lendsToken, (*Server).token},
		{"", "/v1/sites/*/proxy", site.ScopeProxy, lendsRequest, (*Server).proxy},
		{"", "/v1/sites/*" + api.LimitedRoute, "", lendsRequest, (*Server).limitedProxy},
		{"POST", "/v1/sites/*/refresh", site.ScopeToken, lendsToken, (*Server).refresh},
		{"GET", "/v1/sites/*/ready", "", "", (*Server).ready},
		{"GET", "/v1/sites/*/session", "", lendsSession, (*Server).export},
		{"PUT", "/v1/sites/*/session", "", "", (*Server).adopt},
		{"PATCH", "/v1/sites/*/session", "", "", (*Server).setCookies},
		{"DELETE", "/v1/sites/*/session", "", "", (*Server).logout},
		{"POST", "/v1/sites/*/hold", "", lendsSession, (*Server).hold},
		{"POST", "/v1/sites/*/chat/completions", site.ScopeChat, lendsChat, (*Server).chatCompletions},
		{"GET", "/v1/sites/*/models", site.ScopeChat, lendsChat, (*Server).models},
		{"GET", "/v1/sites/*/models/*", site.ScopeChat, lendsChat, (*Server).model},
		{"POST", "/v1/sites/*/responses", site.ScopeChat, lendsChat, (*Server).responses},
		{"GET", "/v1/sites/*/explain", "", "", (*Server).explain},
		{"GET", "/v1/sites", "", "", (*Server).statuses},
		{"GET", "/v1/sites/*", "", "", (*Server).status},
		{"DELETE", "/v1/sites/*", "", "", (*Server).forget},
		{"POST", "/v1/reload", "", "", (*Server).reload},
		{"GET", "/v1/grants", "", "", (*Server).listGrants},
		{"POST", "/v1/grants", "", "", (*Server).createGrant},
		{"DELETE", "/v1/grants/*", "", "", (*Server).revokeGrant},
		{"GET", "/v1/audit", "", "", (*Server).readAudit},
		{"GET", "/v1/events", "", "", (*Server).events},
		{"GET", "/metrics", site.ScopeMetrics, "", (*Server).metrics},
		{"GET", "/healthz", anyScope, "", (*Server).health},
	}
}

// spelledPath is r's path as the caller wrote it.
func spelledPath(r *http.Request) string {
	path, _, _ := strings.Cut(r.RequestURI, "?")
	if !strings.HasPrefix(path, "/") {
		return r.URL.EscapedPath()
	}
	return path
}

// match routes by the path as it was spelled. http.ServeMux would clean a
// proxied path and redirect to the result.
func match(r *http.Request) (*route, request, error) {
	req := request{Request: r}
	var pattern string
	pattern, req.name, req.rest = split(spelledPath(r))

	var allowed []string
	for i := range routes {
		rt := &routes[i]
		if rt.path != pattern {
			continue
		}
		if rt.method == "" || rt.method == r.Method {
			return rt, req, nil
		}
		allowed = append(allowed, rt.method)
	}
	if allowed != nil {
		slices.Sort(allowed)
		return nil, req, session.Errorf(session.ErrBadMethod, "this route takes %s", strings.Join(allowed, ", "))
	}
	return nil, req, session.Errorf(session.ErrNotFound, "there is no such route").
		WithHint("a site's routes are under /v1/sites/NAME/")
}

// split returns path as a route has it, with the name and the rest that it leaves out.
func split(path string) (pattern, name, rest string) {
	for _, collection := range [...]string{"/v1/sites/", "/v1/grants/"} {
		tail, ok := strings.CutPrefix(path, collection)
		if !ok {
			continue
		}
		name, _, _ = strings.Cut(tail, "/")
		tail = tail[len(name):]
		switch {
		case strings.HasPrefix(tail, "/proxy/"):
			tail, rest = "/proxy", tail[len("/proxy"):]
		case strings.HasPrefix(tail, api.LimitedRoute+"/"):
			tail, rest = api.LimitedRoute, tail[len(api.LimitedRoute):]
		case strings.HasPrefix(tail, "/models/"):
			tail, rest = "/models/*", tail[len("/models"):]
		}
		return collection + "*" + tail, name, rest
	}
	return path, "", ""
}
