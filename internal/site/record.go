package site

import (
	"strings"
	"time"

	"github.com/signedin/signedin/session"
)

// Record is everything that is stored under one site's name.
type Record struct {
	Origin string  // the site that all but Aside belongs to
	Recipe *Recipe // nil until something is learned

	// Live is the session that is lent, if there is one.
	Live Held
	// Candidate is the result of an attempt that no check has judged yet.
	Candidate Credential
	// Aside holds sessions that are not lent and may yet be good, newest first.
	Aside []Aside
	// Seed only ever goes to a browser: a provider's cookies, and the one that
	// skips the second factor.
	Seed Credential

	Last      Trail // of the latest attempt
	Strikes   Strikes
	NotBefore time.Time // the site asked to be left alone until then
	LoggedOut bool
	ToldAt    time.Time // when the person was last told that they are needed
}

// Held is a credential that a check found alive. Its Revision is empty when
// there is none; Owner and SignedInAt then still describe the last one.
type Held struct {
	Credential
	Revision   session.Revision
	Owner      Owner
	By         Way
	SignedInAt time.Time
	CheckedAt  time.Time
	ExpiresAt  time.Time     // zero if unknown
	Stated     bool          // the site or a token gave ExpiresAt, and not a cookie's attribute
	Lifetime   time.Duration // how long the session had left when its expiry last moved
}

// Exists reports whether there is a credential.
func (h Held) Exists() bool { return h.Revision != "" }

// Owner is whose session it is.
type Owner struct {
	Identity
	// Typed is the user name that signed in, if the daemon typed it. The site
	// may know it as an alias of Identity.
	Typed string
}

// MayBe reports whether the session may be lent as user's.
func (o Owner) MayBe(user string) bool {
	if user == "" || o.Is(user) {
		return true
	}
	if o.Typed != "" {
		return strings.EqualFold(user, o.Typed)
	}
	return o.Identity.MayBe(user)
}

// Aside is a session that the site called dead, or that the site file no longer
// names. Its credential includes the seed that went with it.
type Aside struct {
	Held
	Origin string
	Recipe *Recipe
	Since  time.Time
	// Refused is set when it was a check that put it here, and not an edit.
	Refused bool
}

// Strikes counts the passwords in a row that came to nothing.
type Strikes struct {
	Total        int       // gave no lasting session
	MaybeRefused int       // ended in a Failure with MaybeRefused
	LastAt       time.Time // when the latest was sent
}

// Trail is what one attempt did. It holds no secret.
type Trail struct {
	Way   Way       `json:"way,omitempty"`
	Began time.Time `json:"began,omitzero"`
	Steps []Step    `json:"steps,omitempty"`
}

// StoppedStep begins the last step of an attempt that failed.
const StoppedStep = "stopped: "

// Step is one thing that an attempt did or met.
type Step struct {
	After time.Duration `json:"after_ns"`
	Text  string        `json:"text"`
}
