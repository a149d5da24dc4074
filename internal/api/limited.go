package api

import (
	"net/url"
	"path/filepath"

	"github.com/signedin/signedin/session"
)

// LimitedRoute is the proxy for a caller on the socket that asks to be treated
// as a grant's holder. It is a route of its own so that a daemon which knows no
// limits refuses the request, where it would ignore a header.
const LimitedRoute = "/limited"

// Scope is what ScopeHeader holds on LimitedRoute.
type Scope struct {
	ReadOnly bool
	Paths    []string
	Via      string // for the audit log
}

// Encode returns s as the header's value, which has the form of a query.
func (s Scope) Encode() string {
	values := url.Values{"path": s.Paths, "via": {s.Via}}
	if s.ReadOnly {
		values.Set("read_only", "true")
	}
	return values.Encode()
}

// ParseScope undoes Encode. It refuses what it does not know, which may be a limit.
func ParseScope(header string) (Scope, error) {
	values, err := url.ParseQuery(header)
	s := Scope{ReadOnly: values.Has("read_only"), Paths: values["path"], Via: values.Get("via")}
	for _, known := range []string{"read_only", "path", "via"} {
		values.Del(known)
	}
	if err != nil || len(values) > 0 {
		return Scope{},
			session.Errorf(session.ErrBadRequest, "%s takes only read_only, path and via, as a query", ScopeHeader)
	}
	return s, nil
}

// SocketHint says where the socket of that grant can go, whatever sandbox the daemon is in.
func (h Health) SocketHint(grant string) string {
	return "choose a short path in a folder that the daemon can write and you can see, such as " +
		filepath.Join(h.StateDir, "grants", grant, "signedin.sock")
}
