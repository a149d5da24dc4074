package site

import "time"

// Scope is what a grant's key opens.
type Scope string

// The scopes.
const (
	ScopeProxy Scope = "proxy"
	ScopeToken Scope = "token"
	ScopeChat  Scope = "chat"
	// ScopeMetrics opens /metrics, and belongs to no site.
	ScopeMetrics Scope = "metrics"
)

// GrantPrefix begins every grant's key.
const GrantPrefix = "signedin_key_"

// Grant lets a tool use one site without the daemon's socket. Only its key's hash is kept.
type Grant struct {
	Name  string `json:"name"`
	Site  string `json:"site"`
	Scope Scope  `json:"scope"`
	// URL and User are the site's as they were when the grant was made. It opens
	// no other site or account that later takes the name.
	URL  string `json:"url,omitempty"`
	User string `json:"user,omitempty"`

	ReadOnly bool     `json:"read_only,omitempty"`
	Paths    []string `json:"paths,omitempty"`  // prefixes; none means every path
	Socket   string   `json:"socket,omitempty"` // a socket that serves this grant alone

	KeyHash   [32]byte  `json:"-"`
	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	UsedAt    time.Time `json:"used_at,omitzero"`
}
