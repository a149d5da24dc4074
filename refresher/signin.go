package refresher

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/signedin/signedin/session"
)

// fingerprints are keyed hashes of what a failed sign-in depended on.
type fingerprints struct {
	password string // the URL, the user and the password
	all      string // those, and every other setting of the sign-in
}

func (p fingerprints) of(cause session.Cause) string {
	if cause == session.CausePasswordRefused {
		return p.password
	}
	return p.all
}

// settings spells out what checks and sign-ins depend on, less the secrets.
func settings(s *session.Site) string {
	return fmt.Sprintf("%q", []string{
		s.URL.String(), fmt.Sprint(s.LoginURL, s.CheckURL, s.LoginOrigins, s.Password.IsSet(), s.TOTP.Command),
		s.AuthPath, s.User, s.TokenCookie, fmt.Sprintf("%q", s.Selectors),
	})
}

// trySignIn begins a sign-in if one is allowed now.
func (m *machine) trySignIn(now time.Time) {
	at := m.nextSignIn()
	switch {
	case at.IsZero():
	case m.rec.Strikes >= m.site.SignInsPerHour:
		reason := fmt.Sprintf("%d sign-ins in a row gave no session that lasted", m.rec.Strikes)
		m.stop(&session.Failure{Cause: session.CauseNothingLasts, Reason: reason}, fingerprints{})
		m.reconsider = true // to learn the fingerprint
	case !now.Before(at):
		m.begin(job{kind: signingIn})
		if m.signInRetry.failure == nil {
			m.announce(session.EventSigningIn, "", now)
		}
	}
}

func (m *machine) stop(f *session.Failure, prints fingerprints) {
	m.rec.Stop = session.Stop{Cause: f.Cause, Reason: f.Reason, Screenshot: f.Screenshot, Fingerprint: prints.of(f.Cause)}
	m.rec.ToldAt, m.signInRetry, m.unsaved = time.Time{}, backoff{}, saveNow
}

func (m *machine) resume() {
	m.rec.Stop, m.rec.Strikes, m.signInRetry, m.unsaved = session.Stop{}, 0, backoff{}, saveNow
}

// forgive clears the strikes, unless a password was sent since the session began.
func (m *machine) forgive() {
	if n := len(m.rec.Charges); n == 0 || !m.rec.Charges[n-1].After(m.rec.SignedInAt) {
		m.rec.Strikes = 0
	}
}

func (m *machine) forgiveIfLasting(now time.Time) {
	if now.Sub(m.rec.SignedInAt) >= min(lasting, cmp.Or(m.rec.Lifetime/2, lasting)) {
		m.forgive()
	}
}

func (m *machine) charge(now time.Time) {
	m.rec.Charges = slices.Concat(m.recentCharges(now), []time.Time{now})
	m.rec.Strikes++
	m.unsaved = saveNow
}

// charging asks to send the password. It is granted if job.charged is then set.
type charging struct{ job uint64 }

func (ev charging) apply(m *machine, now time.Time) {
	if m.job.kind == signingIn && m.job.id == ev.job && !m.job.charged && !now.Before(m.budgetAt()) {
		m.job.charged = true
		m.charge(now)
	}
}

// signInEnded is the result of a sign-in, with the cookies that Chrome had.
type signInEnded struct {
	job     uint64
	jar     session.Jar
	failure *session.Failure
	prints  fingerprints
}

func (ev signInEnded) apply(m *machine, now time.Time) {
	j, ok := m.finish(ev.job)
	if !ok {
		return
	}
	// trust_device is good for one use, so its successor is kept come what may.
	m.rec.Jar, m.unsaved = overlay(m.rec.Jar, ev.jar.Filter(m.seedOnly)), saveNow
	f := ev.failure
	if f == nil && ev.jar.Filter(m.site.Lends).Len() == 0 {
		f = errNotSignedIn
	}
	switch {
	case f == nil:
		if !j.charged {
			m.charge(now) // a provider's cookie did it; that must not loop either
		}
		m.rec.Candidate = overlay(session.Jar{}, ev.jar.Filter(m.site.Keeps))
		m.beginCheck(&attempt{typed: j.charged, prints: ev.prints}, now)
	case f.Cause.Lasting():
		m.counts.SignInsFailed++
		m.stop(f, ev.prints)
	default:
		m.signInFailed(f, j.charged, now)
	}
}

var errNotSignedIn = &session.Failure{Cause: session.CauseNotSignedIn, Reason: "the sign-in seemed to work, but its cookies are no session"}

func (m *machine) signInFailed(f *session.Failure, charged bool, now time.Time) {
	m.counts.SignInsFailed++
	if old := m.signInRetry.failure; old == nil || old.Reason != f.Reason {
		m.announce(session.EventFailing, f.Reason, now)
	}
	m.leaveAlone(f, now)
	if !charged {
		m.signInRetry = m.signInRetry.failed(f, now, time.Second, 4, 15*time.Minute)
		m.signInRetry.eager = f.Cause != session.CauseBrowser
		return
	}
	// These retries cost budget, so they spread out quickly.
	m.signInRetry = m.signInRetry.failed(f, now, 5*time.Second, 6, 15*time.Minute)
	if f.Cause == session.CauseSiteDown {
		m.rec.Strikes = max(m.rec.Strikes-1, 0)
	}
}

// judgeCandidate applies a check of a sign-in's cookies. follows is nil if they
// have waited through an outage or a restart.
func (m *machine) judgeCandidate(check session.Check, follows *attempt, fresh session.Revision, now time.Time) {
	jar, typed := m.rec.Candidate, ""
	m.rec.Candidate = session.Jar{}
	if follows != nil && follows.typed {
		typed = m.site.User
	}
	if check.Alive && isUser(m.site.User, typed, check.Identity) {
		m.counts.SignIns++
		m.install(jar, check, typed, fresh, now)
		return
	}
	m.counts.SignInsFailed++
	switch {
	case follows == nil: // they may simply have run out
	case check.Alive:
		m.stop(&session.Failure{Cause: session.CauseAccount, Reason: "the sign-in ended in another account than " + m.site.User}, follows.prints)
	default:
		m.stop(errNotSignedIn, follows.prints)
	}
}

// fingerprinted is the present fingerprint of a stopped site's settings and
// secrets. It is zero if a secret could not be read.
type fingerprinted struct {
	job    uint64
	prints fingerprints
}

func (ev fingerprinted) apply(m *machine, _ time.Time) {
	stop := &m.rec.Stop
	now := ev.prints.of(stop.Cause)
	if _, ok := m.finish(ev.job); !ok || now == "" || stop.Cause == "" {
		return
	}
	if stop.Fingerprint == "" {
		stop.Fingerprint, m.unsaved = now, saveNow
	} else if stop.Fingerprint != now {
		m.resume()
	}
}
