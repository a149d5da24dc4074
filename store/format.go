package store

import (
	"time"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// format is the version of everything in this file, and of the JSON forms of
// site.Recipe and site.Trail. A field may be added within a version only if an
// older release loses nothing by dropping it.
const format = 2

// The buckets, and the entries of the first. Every value but the format's is
// sealed.
const (
	metaBucket     = "meta"
	sitesBucket    = "sites"
	accountsBucket = "accounts"
	grantsBucket   = "grants"
	sinksBucket    = "sinks"

	formatEntry   = "format"
	keyCheckEntry = "key-check"
)

type storedRecord struct {
	Origin    string           `json:"origin,omitempty"`
	Recipe    *site.Recipe     `json:"recipe,omitempty"`
	Live      storedHeld       `json:"live,omitzero"`
	Candidate storedCredential `json:"candidate,omitzero"`
	Aside     []storedAside    `json:"aside,omitempty"`
	Seed      storedCredential `json:"seed,omitzero"`
	Last      site.Trail       `json:"last,omitzero"`
	Strikes   storedStrikes    `json:"strikes,omitzero"`
	NotBefore time.Time        `json:"not_before,omitzero"`
	LoggedOut bool             `json:"logged_out,omitempty"`
	ToldAt    time.Time        `json:"told_at,omitzero"`
}

type storedStrikes struct {
	Total        int       `json:"total,omitempty"`
	MaybeRefused int       `json:"maybe_refused,omitempty"`
	LastAt       time.Time `json:"last_at,omitzero"`
}

type storedHeld struct {
	storedCredential
	Revision   session.Revision `json:"revision,omitempty"`
	Email      string           `json:"email,omitempty"`
	Username   string           `json:"username,omitempty"`
	TypedUser  string           `json:"typed_user,omitempty"`
	By         site.Way         `json:"by,omitempty"`
	SignedInAt time.Time        `json:"signed_in_at,omitzero"`
	CheckedAt  time.Time        `json:"checked_at,omitzero"`
	ExpiresAt  time.Time        `json:"expires_at,omitzero"`
	Stated     bool             `json:"stated,omitempty"`
	Lifetime   time.Duration    `json:"lifetime_ns,omitempty"`
}

type storedAside struct {
	storedHeld
	Origin  string       `json:"origin,omitempty"`
	Recipe  *site.Recipe `json:"recipe,omitempty"`
	Since   time.Time    `json:"since,omitzero"`
	Refused bool         `json:"refused,omitempty"`
}

type storedCredential struct {
	Cookies   []storedCookie      `json:"cookies,omitempty"`
	Storage   []session.PlainItem `json:"storage,omitempty"`
	UserAgent string              `json:"user_agent,omitempty"`
}

// storedCookie holds as bytes what a site need not send as UTF-8. Unlike
// session.PlainCookie it is not validated on the way back, so whatever was
// saved can be loaded.
type storedCookie struct {
	Name       []byte    `json:"name"`
	Value      []byte    `json:"value"`
	Domain     string    `json:"domain"`
	HostOnly   bool      `json:"host_only,omitempty"`
	Path       []byte    `json:"path"`
	Expires    time.Time `json:"expires,omitzero"`
	Secure     bool      `json:"secure,omitempty"`
	HTTPOnly   bool      `json:"http_only,omitempty"`
	SameSite   string    `json:"same_site,omitempty"`
	Partition  string    `json:"partition,omitempty"`
	Guessed    bool      `json:"guessed,omitempty"`
	GuessedFor string    `json:"guessed_for,omitempty"`
	Port       uint16    `json:"port,omitempty"`
	Added      bool      `json:"added,omitempty"`
}

// storedAccount is kept under a keyed hash of its ID, which names a person.
type storedAccount struct {
	ID      site.AccountID `json:"id"`
	Charges []time.Time    `json:"charges,omitempty"`
	Stops   []storedStop   `json:"stops,omitempty"`
	CodeAt  time.Time      `json:"code_at,omitzero"`
}

type storedStop struct {
	Site        string        `json:"site,omitempty"`
	Cause       session.Cause `json:"cause,omitempty"`
	Reason      string        `json:"reason,omitempty"`
	Hint        string        `json:"hint,omitempty"`
	Screenshot  string        `json:"screenshot,omitempty"`
	Fingerprint string        `json:"fingerprint,omitempty"`
}

// storedClaims is kept under the site's name.
type storedClaims struct {
	Files     []storedSink `json:"files,omitempty"`
	Inherited bool         `json:"inherited,omitempty"`
}

type storedSink struct {
	Path    []byte `json:"path"`
	Removed bool   `json:"removed,omitempty"`
}

type storedGrant struct {
	Site      string    `json:"site"`
	Scope     string    `json:"scope"`
	URL       string    `json:"url,omitempty"`
	User      string    `json:"user,omitempty"`
	ReadOnly  bool      `json:"read_only,omitempty"`
	Paths     []string  `json:"paths,omitempty"`
	Socket    string    `json:"socket,omitempty"`
	KeyHash   []byte    `json:"key_hash"`
	CreatedAt time.Time `json:"created_at,omitzero"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	UsedAt    time.Time `json:"used_at,omitzero"`
}
