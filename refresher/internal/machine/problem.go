package machine

import (
	"cmp"
	"fmt"
	"path/filepath"
	"time"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// problem is what is wrong with a site, in words. It is zero when nothing is.
type problem struct {
	cause        session.Cause
	reason, hint string
	screenshot   string
}

func (m *Machine) loginHint() string { return fmt.Sprintf(`run "signedin login %s"`, m.Site.Name) }

func (m *Machine) problem(now time.Time) problem {
	state, stop, login := m.State(), m.ownStop(), m.loginHint()
	hasPassword := m.Site.Password.IsSet()
	failure := cmp.Or(m.checks.retry.failure, m.renewal.retry.failure)
	switch {
	case state == session.StateLoggedOut && hasPassword:
		hint := fmt.Sprintf(`run "signedin refresh %s --resume", or %s`, m.Site.Name, login)
		return problem{reason: "logged out", hint: hint}
	case state == session.StateLoggedOut:
		return problem{reason: "logged out", hint: login}
	case failure != nil && state != session.StateNeedsLogin, failure != nil && failure.Blind:
		return m.passingProblem(failure)
	case stop.Cause != "" && hasPassword:
		return problem{stop.Cause, stop.Reason, cmp.Or(stop.Hint, m.remedy(stop.Cause)), stop.Screenshot}
	case state == session.StateNeedsLogin && m.Record.Live.SignedInAt.IsZero():
		return problem{cause: session.CauseNoPassword, reason: "not signed in yet", hint: login}
	case state == session.StateNeedsLogin:
		const reason = "the session has ended, and the site file has no password"
		return problem{cause: session.CauseNoPassword, reason: reason, hint: login}
	case m.personNeeded() == session.EventExpiring && !hasPassword:
		reason := "the session ends at " + clock(m.Record.Live.ExpiresAt) + " and the site does not extend it"
		return problem{cause: session.CauseNoPassword, reason: reason, hint: login}
	}
	return m.limitProblem(now)
}

func (m *Machine) passingProblem(f *site.Failure) problem {
	p := problem{cause: f.Cause, reason: f.Reason, hint: f.Hint, screenshot: f.Screenshot}
	if p.hint == "" && f.Cause != session.CauseSiteDown {
		p.hint = `run "signedin doctor", or ` + m.loginHint()
	}
	return p
}

// limitProblem names the limit that holds back an attempt which is wanted.
func (m *Machine) limitProblem(now time.Time) problem {
	wanted := m.State() == session.StateSignedOut || m.renewal.nearEnd
	next := m.nextAttempt()
	switch {
	case !wanted || m.Job.Kind != Idle || !next.After(now):
		return problem{}
	case m.budgetSpent(now):
		reason := fmt.Sprintf("the budget of %d sign-ins an hour is spent until %s", m.Site.SignInsPerHour, clock(m.budgetAt()))
		return problem{reason: reason, hint: "wait, or " + m.loginHint()}
	}
	return problem{reason: "the session has been renewed too often, so the next try is at " + clock(next)}
}

// remedy is the usual hint for a stop.
func (m *Machine) remedy(cause session.Cause) string {
	login := m.loginHint()
	switch cause {
	case session.CausePasswordRefused:
		return correction(m.Site.Password, "password_command") + ", or " + login
	case session.CauseSecondFactor:
		if m.Site.TOTP.IsSet() {
			return correction(m.Site.TOTP, "totp_command") + ", or " + login
		}
		return login + `, or set totp_file and run "signedin reload"`
	case session.CauseForeignOrigin:
		return `if you trust that origin, add it to login_origins and run "signedin reload"; or ` + login
	case session.CauseNoForm:
		return `set login_url or [selectors] and run "signedin reload", or ` + login
	case session.CauseHumanCheck:
		return fmt.Sprintf(`run "signedin login %s --plain"`, m.Site.Name)
	case session.CauseDecision:
		return login
	}
	return fmt.Sprintf(`%s, or try again with "signedin refresh %s --resume"`, login, m.Site.Name)
}

func correction(s site.SecretSource, commandKey string) string {
	switch {
	case s.Credential:
		return fmt.Sprintf("correct the credential %s and restart the service", filepath.Base(s.File))
	case s.File != "":
		return fmt.Sprintf(`correct %s and run "signedin reload"`, filepath.Base(s.File))
	}
	return fmt.Sprintf(`correct what %s prints and run "signedin reload"`, commandKey)
}

func clock(t time.Time) string { return t.Local().Format("2006-01-02 15:04:05 MST") }

// Err is the error for a caller who gets no session.
func (m *Machine) Err(code session.Code, now time.Time) *session.Error {
	p := m.problem(now)
	reason := cmp.Or(p.reason, m.waitReason(now))
	if code == session.ErrTimeout {
		reason = "gave up waiting: " + reason
	}
	e := &session.Error{Code: code, Message: m.Site.Name + ": " + reason, Hint: p.hint}
	if next := m.nextTry(); code != session.ErrNeedsLogin && next.After(now) {
		e.RetryAt = next
	}
	return e
}

// nextTry is when the daemon next does something that is likely to give a session.
func (m *Machine) nextTry() time.Time {
	if m.checkTarget() == targetAside {
		return notBefore(m.nextAttempt(), m.nextCheck())
	}
	return m.nextCheck()
}

func (m *Machine) waitReason(now time.Time) string {
	switch m.activity() {
	case session.ActivityChecking:
		return "the site has not answered the check yet"
	case session.ActivitySigningIn:
		return "the sign-in is still under way"
	case session.ActivityPerson:
		return `"signedin login" is still open`
	}
	if m.Record.NotBefore.After(now) {
		return "the site asked not to be checked just now"
	}
	return "the session has expired"
}

func (m *Machine) tooShort(want time.Duration, now time.Time) *session.Error {
	live := m.Record.Live
	left := live.ExpiresAt.Sub(now).Round(time.Second)
	e := session.Errorf(session.ErrUnavailable, "%s: the session is good for %s, not %s", m.Site.Name, left, want)
	// The lifetime of a session that was handed in is known only once it has been renewed.
	lifetimeKnown := live.Owner.Typed != "" || live.Lifetime > live.ExpiresAt.Sub(live.SignedInAt)
	switch {
	case want >= live.Lifetime && lifetimeKnown:
		return e.WithHint("this site's sessions last about %s; ask for less", live.Lifetime.Round(time.Second))
	case !m.hasUsablePassword():
		e.Code = session.ErrNeedsLogin
		return e.WithHint("%s, or ask for less", m.loginHint())
	case m.budgetSpent(now):
		e.Code, e.RetryAt = session.ErrBudgetSpent, m.budgetAt()
		return e.WithHint("the sign-in budget is spent until %s", clock(e.RetryAt))
	}
	return e.WithHint(`see "signedin status %s"`, m.Site.Name)
}
