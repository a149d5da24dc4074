package session

import (
	"context"
	"crypto/rand"
	"net/url"
	"slices"
	"strings"
	"time"
)

// Revision names one value of a site's credential. It is random, and opaque
// outside this package.
type Revision string

const revisionPart = 12

// NewRevision returns the revision of a new sign-in.
func NewRevision() Revision { return Revision(strings.ToLower(rand.Text()[:2*revisionPart])) }

// Rotated returns a revision for a credential that the site replaced within
// r's sign-in, taking its random part from fresh.
func (r Revision) Rotated(fresh Revision) Revision { return r[:revisionPart] + fresh[revisionPart:] }

// SameSignIn reports whether r and other come from one sign-in.
func (r Revision) SameSignIn(other Revision) bool {
	return len(r) == 2*revisionPart && len(other) == len(r) && r[:revisionPart] == other[:revisionPart]
}

// Session is what a tool borrows. It is immutable.
type Session struct {
	URL      *url.URL   // the site
	Origins  []*url.URL // its other origins, such as its API's
	LoginURL *url.URL   // nil if not known
	CheckURL *url.URL   // where the session is checked, and so known to work; nil if not known
	// FormInPlace is set if the site may answer a stranger with its login form and status 200, at any address.
	FormInPlace bool

	Jar      Jar     // only the cookies that may be lent
	Storage  Storage // what the site's pages keep besides
	Carriers []Place // the values among those that carry the session
	Token    Secret  // the first of them; empty if none can be told from the rest

	Headers []Header // what the site's page adds to a request
	// UserAgent, if set, is the only one that the session may be used with.
	UserAgent string
	// TakeTurns is set while the site replaces the cookie as it is used, so that
	// requests must not overlap.
	TakeTurns bool

	Revision  Revision
	ExpiresAt time.Time // zero if unknown
	// Ended lists the latest sign-ins that a check found dead. One that was
	// replaced while it still worked is not among them.
	Ended []Revision
}

// Covers reports whether u is on one of the site's origins.
func (s *Session) Covers(u *url.URL) bool {
	return SameOrigin(u, s.URL) || slices.ContainsFunc(s.Origins, func(o *url.URL) bool { return SameOrigin(u, o) })
}

// DefaultWait is how long a caller waits for a session unless it says otherwise.
const DefaultWait = 60 * time.Second

// Source lends one site's session. Its methods are safe for concurrent use,
// and its errors are of type *Error unless ctx ended.
type Source interface {
	// Session returns a session that is not known to be dead. It waits for a
	// sign-in that is under way or due.
	Session(ctx context.Context) (*Session, error)
	// Refused reports that the site answered 401 to rev. It waits for a check,
	// and a sign-in if one is needed. The result has the same revision if the
	// session is still alive, or the site could not say.
	Refused(ctx context.Context, rev Revision) (*Session, error)
	// SetCookies reports the Set-Cookie lines with which u answered a request
	// made with rev. When it returns, Session reflects them.
	SetCookies(ctx context.Context, rev Revision, u *url.URL, lines []string) error
}
