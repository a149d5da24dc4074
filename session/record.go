package session

import "time"

// Record is everything that is stored for one site.
type Record struct {
	Origin string // the origin that the cookies were got from
	Jar    Jar

	// Revision is empty unless Jar holds a verified session, which the rest of
	// this group describes.
	Revision    Revision
	TokenCookie string
	Identity    Identity
	TypedUser   string // the user name that signed in, if the daemon typed it
	SignedInAt  time.Time
	CheckedAt   time.Time
	ExpiresAt   time.Time     // zero if unknown
	Lifetime    time.Duration // how long the session had left when its expiry last moved

	// Candidate holds the cookies of a sign-in that no check has judged yet.
	Candidate Jar

	Charges   []time.Time // when passwords were sent in the last hour
	Strikes   int         // passwords in a row that gave no lasting session
	NotBefore time.Time   // the site asked to be left alone until then
	Stop      Stop
	LoggedOut bool
	ToldAt    time.Time // when the person was last told that they are needed
}

// Stop is why no more passwords are sent. Its Cause is empty when they may be.
type Stop struct {
	Cause      Cause
	Reason     string
	Screenshot string
	// Fingerprint is a keyed hash of the settings and secrets that Cause
	// depends on. The stop lifts when it changes.
	Fingerprint string
}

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

// Grant is a key for the TCP listener. Only the key's hash is kept.
type Grant struct {
	Name      string    `json:"name"`
	Site      string    `json:"site"`
	Scope     Scope     `json:"scope"`
	KeyHash   [32]byte  `json:"-"`
	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	UsedAt    time.Time `json:"used_at,omitzero"`
}
