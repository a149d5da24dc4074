package session

import (
	"context"
	"crypto/rand"
	"net/url"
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
	URL       *url.URL // the site; the cookies go to its origin only
	LoginURL  *url.URL // nil if not known
	Jar       Jar      // only the cookies that may be lent
	Token     Secret   // empty if the session cookie cannot be told from the others
	Revision  Revision
	ExpiresAt time.Time // zero if unknown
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
