package session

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
	CauseDecision        Cause = "decision"      // terms, a new password or a factor to enrol: only a person may answer
	CauseNothingLasts    Cause = "nothing_lasts"
)

// Lasting reports whether trying again cannot help.
func (c Cause) Lasting() bool {
	return c != CauseSiteDown && c != CauseBrowser && c != CauseSetup
}
