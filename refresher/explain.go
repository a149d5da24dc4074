package refresher

import (
	"cmp"
	"fmt"
	"path/filepath"
	"time"

	"github.com/signedin/signedin/session"
)

// problem is what is wrong with a site, in words. It is zero when nothing is.
type problem struct {
	cause        session.Cause
	reason, hint string
	screenshot   string
}

func (m *machine) problem(now time.Time) problem {
	state, stop := m.state(), m.rec.Stop
	login := fmt.Sprintf(`run "signedin login %s"`, m.site.Name)
	switch f := cmp.Or(m.checkRetry.failure, m.signInRetry.failure); {
	case state == session.StateLoggedOut && m.site.Password.IsSet():
		return problem{reason: "logged out", hint: fmt.Sprintf(`run "signedin refresh %s --resume", or %s`, m.site.Name, login)}
	case state == session.StateLoggedOut:
		return problem{reason: "logged out", hint: login}
	case f != nil && state != session.StateNeedsLogin:
		p := problem{cause: f.Cause, reason: f.Reason, screenshot: f.Screenshot}
		if f.Cause != session.CauseSiteDown {
			p.hint = `run "signedin doctor", or ` + login
		}
		return p
	case stop.Cause != "" && m.site.Password.IsSet():
		return problem{stop.Cause, stop.Reason, m.remedy(login), stop.Screenshot}
	case state == session.StateNeedsLogin && m.rec.SignedInAt.IsZero():
		return problem{cause: session.CauseNoPassword, reason: "not signed in yet", hint: login}
	case state == session.StateNeedsLogin:
		return problem{cause: session.CauseNoPassword, reason: "the session has ended, and the site file has no password", hint: login}
	case m.nearEnd && !m.site.Password.IsSet():
		return problem{cause: session.CauseNoPassword, reason: "the session ends at " + clock(m.rec.ExpiresAt) + " and the site does not extend it", hint: login}
	case (state == session.StateSignedOut || m.nearEnd) && m.job.kind == idle && m.budgetSpent(now):
		reason := fmt.Sprintf("the budget of %d sign-ins an hour is spent until %s", m.site.SignInsPerHour, clock(m.budgetAt()))
		return problem{reason: reason, hint: "wait, or " + login}
	}
	return problem{}
}

// remedy is the hint for a stop.
func (m *machine) remedy(login string) string {
	correct := func(s session.SecretSource, command string) string {
		switch {
		case s.Credential:
			return fmt.Sprintf("correct the credential %s and restart the service, or %s", filepath.Base(s.File), login)
		case s.File != "":
			return fmt.Sprintf(`correct %s and run "signedin reload", or %s`, filepath.Base(s.File), login)
		}
		return fmt.Sprintf(`correct what %s prints and run "signedin reload", or %s`, command, login)
	}
	switch cause := m.rec.Stop.Cause; {
	case cause == session.CausePasswordRefused:
		return correct(m.site.Password, "password_command")
	case cause == session.CauseSecondFactor && m.site.TOTP.IsSet():
		return correct(m.site.TOTP, "totp_command")
	case cause == session.CauseSecondFactor:
		return login + `, or set totp_file and run "signedin reload"`
	case cause == session.CauseForeignOrigin:
		return `if you trust that origin, add it to login_origins and run "signedin reload"; or ` + login
	case cause == session.CauseNoForm:
		return `set login_url or [selectors] and run "signedin reload", or ` + login
	case cause == session.CauseHumanCheck:
		return login
	}
	return fmt.Sprintf(`%s, or try again with "signedin refresh %s --resume"`, login, m.site.Name)
}

func clock(t time.Time) string { return t.Local().Format("2006-01-02 15:04:05 MST") }

// err is the error for a caller who gets no session.
func (m *machine) err(code session.Code, now time.Time) *session.Error {
	p := m.problem(now)
	if p.reason == "" {
		p.reason = map[session.Activity]string{
			"":                        "the session has expired",
			session.ActivityChecking:  "the site has not answered the check yet",
			session.ActivitySigningIn: "the sign-in is still under way",
			session.ActivityPerson:    `"signedin login" is still open`,
		}[m.activity()]
	}
	if code == session.ErrTimeout {
		p.reason = "gave up waiting: " + p.reason
	}
	e := &session.Error{Code: code, Message: m.site.Name + ": " + p.reason, Hint: p.hint}
	if next := m.nextCheck(); code != session.ErrNeedsLogin && next.After(now) {
		e.RetryAt = next
	}
	return e
}

func (m *machine) tooShort(want time.Duration, now time.Time) *session.Error {
	e := session.Errorf(session.ErrUnavailable, "%s: the session is good for %s, not %s",
		m.site.Name, m.rec.ExpiresAt.Sub(now).Round(time.Second), want)
	switch {
	case want >= m.rec.Lifetime && (m.rec.TypedUser != "" || m.rec.Lifetime > m.rec.ExpiresAt.Sub(m.rec.SignedInAt)):
		return e.WithHint("this site's sessions last about %s; ask for less", m.rec.Lifetime.Round(time.Second))
	case !m.hasUsablePassword():
		e.Code = session.ErrNeedsLogin
		return e.WithHint(`run "signedin login %s", or ask for less`, m.site.Name)
	case m.budgetSpent(now):
		e.Code, e.RetryAt = session.ErrBudgetSpent, m.budgetAt()
		return e.WithHint("the sign-in budget is spent until %s", clock(e.RetryAt))
	}
	return e.WithHint(`see "signedin status %s"`, m.site.Name)
}

func (m *machine) activity() session.Activity {
	switch {
	case m.job.kind == signingIn || m.job.follows != nil:
		return session.ActivitySigningIn
	case m.job.kind != idle:
		return session.ActivityChecking
	case m.holds > 0:
		return session.ActivityPerson
	}
	return ""
}

func (m *machine) status(now time.Time) session.Status {
	p, r := m.problem(now), m.rec
	s := session.Status{
		Name: m.site.Name, State: m.state(), Activity: m.activity(), URL: m.site.URL.String(), Protocol: m.site.Protocol,
		User: m.site.User, Cause: p.cause, Reason: p.reason, Hint: p.hint, Screenshot: p.screenshot,
		Expiring:   m.personNeeded() == session.EventExpiring,
		BudgetLeft: max(m.site.SignInsPerHour-len(m.recentCharges(now)), 0), Counts: m.counts,
	}
	if s.State == session.StateActive {
		s.User = cmp.Or(r.Identity.Email, r.Identity.Username, s.User)
		s.Revision, s.SignedInAt, s.CheckedAt, s.ExpiresAt = r.Revision, r.SignedInAt, r.CheckedAt, r.ExpiresAt
	}
	if next := m.nextCheck(); m.job.kind == idle && !next.IsZero() {
		s.NextAt = later(next, now)
	}
	return s
}
