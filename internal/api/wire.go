// Package api is the socket's wire format, which the daemon and its clients
// share, and the one connection that clients use.
package api

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

const (
	// ErrorHeader holds the code of an error that is the daemon's own, which
	// tells it from a proxied answer of the same status.
	ErrorHeader = "Signedin-Error"
	// ScopeHeader holds the Scope of a request on LimitedRoute.
	ScopeHeader = "Signedin-Scope"
	// ClientHeader marks a proxied request as the Go client's, which gets the
	// site's answer unchanged. Its value is the origin to ask, or empty for url's.
	ClientHeader = "Signedin-Client"
)

// SitePath is the path of a site's status, to which its other routes are added.
func SitePath(name string) string { return "/v1/sites/" + url.PathEscape(name) }

// Token answers the token and refresh routes.
type Token struct {
	Token     string           `json:"token"`
	Cookie    string           `json:"cookie"`
	Revision  session.Revision `json:"revision"`
	ExpiresAt *time.Time       `json:"expires_at"`
}

// Value returns the token, or an error for a site whose session is not known to
// be in any one cookie, stored value or header.
func (t Token) Value(site string) (string, error) {
	if t.Token == "" {
		return "", session.Errorf(session.ErrBadConfig, "%s: no single cookie or token is known to carry the session", site).
			WithHint(`use "signedin fetch" or "signedin exec"; or name a cookie, with --cookie or as token_cookie`)
	}
	return t.Token, nil
}

// Refresh is the optional body of the refresh route.
type Refresh struct {
	Revision session.Revision `json:"revision,omitempty"`
	Resume   bool             `json:"resume,omitempty"`
	// Doubt says that the answer was not a 401, so that no check is made past the rate limit.
	Doubt bool `json:"doubt,omitempty"`
}

// SetCookies says where the Set-Cookie headers of its request came from.
type SetCookies struct {
	Revision session.Revision `json:"revision"`
	URL      string           `json:"url"`
}

// Imported answers a PUT of a session.
type Imported struct {
	session.Status
	Format   string   `json:"format"`
	Warnings []string `json:"warnings,omitempty"`
}

// LoggedOut answers a DELETE of a session.
type LoggedOut struct {
	session.Status
	EndedAtSite bool `json:"ended_at_site"`
}

// Health answers /healthz.
type Health struct {
	OK       bool   `json:"ok"`
	Version  string `json:"version,omitempty"`
	Socket   string `json:"socket,omitempty"`
	SitesDir string `json:"sites_dir,omitempty"`
	StateDir string `json:"state_dir,omitempty"`
	KeyFile  string `json:"key_file,omitempty"`
	Listen   string `json:"listen,omitempty"` // the TCP listener's address
}

// Reloaded answers a reload. Errors has one entry for each broken site file.
type Reloaded struct {
	Sites  int      `json:"sites"`
	Errors []string `json:"errors,omitempty"`
	Notes  []string `json:"notes,omitempty"` // of sessions that the files no longer name
}

// NewGrant asks for a grant.
type NewGrant struct {
	Name  string     `json:"name"`
	Site  string     `json:"site"`
	Scope site.Scope `json:"scope"`
	TTL   string     `json:"ttl,omitempty"`

	ReadOnly bool     `json:"read_only,omitempty"`
	Paths    []string `json:"paths,omitempty"`
	Socket   string   `json:"socket,omitempty"`
}

// Granted is a new grant with its key, which is never shown again.
type Granted struct {
	site.Grant
	Key string `json:"key"`
}

// ErrorBody is the body of every error.
type ErrorBody struct {
	Error *session.Error `json:"error"`
}

// WriteJSON answers with v.
func WriteJSON[T any](w http.ResponseWriter, status int, v T) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	enc := json.NewEncoder(w)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(v) // the caller has gone
}

// WriteError answers with err, which must hold no secret.
func WriteError(w http.ResponseWriter, err error) {
	e := session.AsError(err, session.ErrInternal)
	w.Header().Set(ErrorHeader, string(e.Code))
	if wait := time.Until(e.RetryAt); wait > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(wait.Seconds())+1))
	}
	WriteJSON(w, statusOf(e.Code), ErrorBody{e})
}

func statusOf(code session.Code) int {
	switch code {
	case session.ErrNeedsLogin, session.ErrUnavailable, session.ErrBudgetSpent, session.ErrNoDaemon:
		return http.StatusServiceUnavailable
	case session.ErrTimeout:
		return http.StatusGatewayTimeout
	case session.ErrUpstream, session.ErrUncertain, session.ErrLoginPage:
		return http.StatusBadGateway
	case session.ErrRejected, session.ErrWrongUser:
		return http.StatusUnprocessableEntity
	case session.ErrUnknownSite, session.ErrNotFound:
		return http.StatusNotFound
	case session.ErrBadConfig:
		return http.StatusConflict
	case session.ErrBadRequest:
		return http.StatusBadRequest
	case session.ErrBadMethod:
		return http.StatusMethodNotAllowed
	case session.ErrTooLarge:
		return http.StatusRequestEntityTooLarge
	case session.ErrBadKey:
		return http.StatusUnauthorized
	case session.ErrForbidden:
		return http.StatusForbidden
	}
	return http.StatusInternalServerError
}
