package session

import (
	"context"
	"time"
)

// Credentials are a site's secrets, as read for one sign-in.
type Credentials struct {
	Password Secret
	Code     func(context.Context) (Secret, error) // as in Attempt
	CodeKey  Secret                                // what Code works from, if that is known
}

// Attempt is what one unattended sign-in needs.
type Attempt struct {
	Site     *Site
	Seed     Jar // cookies to start the browser with
	Password Secret
	// Code returns a one-time code that is good for some seconds yet, and may
	// wait for one. It is nil when the site has no second factor set up.
	Code func(context.Context) (Secret, error)
	// Charge must be called once, just before the password is typed. If it
	// fails, the password must not be typed.
	Charge func(context.Context) error
}

// Cause says why a check or a sign-in failed.
type Cause string

// Passing causes: the daemon backs off and tries again.
const (
	CauseSiteDown Cause = "site_down" // offline, 5xx or 429: the site judged no password
	CauseBrowser  Cause = "browser"   // the browser crashed or hung, or the page gave no clear answer
	CauseSetup    Cause = "setup"     // something here is missing or wrong, so callers do not wait
)

// Lasting causes: only a person, or a changed site file, can help.
const (
	CauseNoPassword      Cause = "no_password"
	CausePasswordRefused Cause = "password_refused"
	CauseAccount         Cause = "account" // unverified, banned or locked
	CauseHumanCheck      Cause = "human_check"
	CauseSecondFactor    Cause = "second_factor" // one that cannot be given, or was refused
	CauseForeignOrigin   Cause = "foreign_origin"
	CauseNoForm          Cause = "no_form"
	CauseNotSignedIn     Cause = "not_signed_in" // the new cookies check as signed out
	CauseNothingLasts    Cause = "nothing_lasts"
)

// Lasting reports whether trying again cannot help.
func (c Cause) Lasting() bool {
	return c != CauseSiteDown && c != CauseBrowser && c != CauseSetup
}

// Failure is the error of a check or a sign-in.
type Failure struct {
	Cause Cause
	// Reason is one lower-case clause for a person. It holds no secret, and
	// nothing that came from the site but an origin or a path.
	Reason     string
	RetryAfter time.Duration // how long the site asked to be left alone
	Screenshot string        // the path of a picture of the page
}

func (f *Failure) Error() string { return f.Reason }

// Check is what a site said of some cookies. With a Failure the outcome is
// unknown, and Alive means nothing.
type Check struct {
	Alive   bool
	Failure *Failure

	// The rest is set only when Alive.
	Changes     Jar       // the cookies that the site set, in order, for Jar.Merge
	TokenCookie string    // the name of the credential; empty if it cannot be told
	ExpiresAt   time.Time // zero if the site did not say
	Identity    Identity
}

// Identity is who is signed in, as far as the site says.
type Identity struct {
	Email    string
	Username string
}
