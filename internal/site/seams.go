package site

import (
	"context"
	"fmt"
	"time"

	"github.com/signedin/signedin/session"
)

// Verifier asks a site about a credential. Its methods never retry, and return
// soon after their context ends.
type Verifier interface {
	// Check says whether the subject is signed in, which also renews the
	// session where the site allows that. With an empty credential it only
	// shows that the site is up. When the recipe is missing, is of other
	// settings or no longer fits, it learns a new one if mayLearn is set.
	Check(ctx context.Context, s Subject, mayLearn bool) Check
	// SignOut ends the session and confirms that it has ended. It reports false
	// and no error where the site has no known way to end one.
	SignOut(ctx context.Context, s Subject) (ended bool, err error)
}

// Check is what a site said of a credential. With a Failure the outcome is
// unknown, and Alive means nothing.
type Check struct {
	Alive   bool
	Failure *Failure
	// Changes are those of every answer but one that says signed out.
	Changes Changes
	// Studied is set when learning was tried, whatever came of it.
	Studied bool
	// Recipe, if set, replaces the stored one.
	Recipe *Recipe

	// ExpiresAt is set only when Alive, and if the site or a token said. A cookie's expiry does not count.
	ExpiresAt time.Time
	// Identity is set when Alive, and for a member's session that the site does not show to be the user's.
	Identity Identity
}

// Way names a Method.
type Way string

// The ways to a fresh credential, cheapest first.
const (
	ByRequest  Way = "request"  // the page's own renewal, made with no browser
	ByVisit    Way = "visit"    // a browser that types nothing
	ByPassword Way = "password" // a visit that goes on to type, if the site asks
	ByHand     Way = "hand"     // "login" or "import"; there is no Method for it
)

// Method makes one attempt to get a fresh credential. It never retries, and
// returns soon after its context ends.
type Method func(context.Context, Attempt) Outcome

// Attempt is what one try at a fresh credential needs.
type Attempt struct {
	// Subject holds all that is stored: the last session, and what seeds a browser.
	Subject
	// Live is set when that session still works, and one that lasts longer is
	// wanted. A request or a visit that leaves it working has succeeded, and the
	// caller sees whether time was gained.
	Live bool
	// Note adds one lower-case clause, with no secret, to the steps that "explain" shows.
	Note func(step string)

	// The rest is set only for ByPassword.
	Password session.Secret
	// Charge must be called once, just before the password is typed. If it
	// fails, the password must not be typed.
	Charge func(context.Context) error
	// Code returns a one-time code that has not been sent before and is good for
	// some seconds yet. It may wait for one, for a code's whole period. It is
	// nil when the site has no second factor set up.
	Code func(context.Context) (session.Secret, error)
}

// Outcome is the end of an attempt.
type Outcome struct {
	// Credential is all that the browser held. It is set after a failure too,
	// because the attempt may have used up a single-use cookie.
	Credential Credential
	Failure    *Failure
	// Recipe, if set, was learned on the way.
	Recipe *Recipe
	// Proof, if set, is a check that has just found Credential alive. Without
	// one, the caller checks it.
	Proof *Check
}

// Secrets are a site's secrets, as read for one sign-in.
type Secrets struct {
	Password session.Secret
	// Code is as in Attempt, for a site that was last sent a code at the given time.
	Code    func(ctx context.Context, last time.Time) (session.Secret, error)
	CodeKey session.Secret // what Code works from, if that is known
}

// Failure is the error of a check or an attempt.
type Failure struct {
	Cause session.Cause
	// Reason is one lower-case clause for a person. It holds no secret, and
	// text from the site only after Printable.
	Reason string
	// Hint, if set, is what to do in place of the usual advice for the cause.
	Hint       string
	RetryAfter time.Duration // how long the site asked to be left alone
	Screenshot string        // the path of a picture of the page

	// MaybeRefused marks a passing failure that may have been a refusal of the
	// password, such as a 500. A second in a row ends the attempts.
	MaybeRefused bool
	// Blind marks a check that cannot tell a member from a stranger with these
	// settings. The session is then set aside, since it may be dead.
	Blind bool
}

// Failf returns a Failure with a formatted reason.
func Failf(cause session.Cause, format string, args ...any) *Failure {
	return &Failure{Cause: cause, Reason: fmt.Sprintf(format, args...)}
}

func (f *Failure) Error() string { return f.Reason }
