package machine

import (
	"slices"
	"time"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// AttemptEnded is the result of an attempt.
type AttemptEnded struct {
	Job     uint64
	Outcome site.Outcome
	Prints  Fingerprints
	Fresh   session.Revision
}

var errNotSignedIn = site.Failf(session.CauseNotSignedIn, "the sign-in seemed to work, but its cookies are no session")

func (ev AttemptEnded) apply(m *Machine, now time.Time) {
	if !m.isRunning(ev.Job) {
		return
	}
	j, r := m.finish(), &m.Record
	if ev.Outcome.Recipe != nil {
		r.Recipe = ev.Outcome.Recipe
	}
	// The cookie that skips the second factor is good for one use, so its successor is kept come what may.
	got := m.subject(ev.Outcome.Credential.Kept(m.Site))
	if proof := ev.Outcome.Proof; proof != nil {
		got.Storage = got.Storage.Merge(proof.Changes.Storage) // it may hold the only token
	}
	r.Seed = got.Unlent().Over(r.Seed)
	m.save(SaveNow)

	made := &attempt{way: j.Way, typed: j.Charged, prints: ev.Prints}
	f := ev.Outcome.Failure
	if f == nil && got.Lent().IsEmpty() {
		f = errNotSignedIn
	}
	if f != nil {
		if j.Way == site.ByPassword || r.Last.Began.Equal(j.began) {
			m.note(j, site.StoppedStep+f.Reason, now)
		}
		if j.Way == site.ByRequest {
			m.keepRotated(got.Lent(), ev.Fresh, now)
		}
		m.attemptFailed(made, f, now)
		return
	}

	if j.Way == site.ByPassword && !j.Charged {
		m.renewal.visits = visitLimit.add(m.renewal.visits, now)
	}
	r.Candidate = got.Credential
	if ev.Outcome.Proof == nil {
		m.beginCheck(made, now)
		return
	}
	m.siteAnswers(true, now)
	m.judgeCandidate(*ev.Outcome.Proof, made, ev.Fresh, now)
}

// keepRotated stores what a failed renewal left, since the site may have replaced its refresh token all the same.
func (m *Machine) keepRotated(c site.Credential, fresh session.Revision, now time.Time) {
	aside := m.ownAside()
	switch {
	case c.IsEmpty():
	case m.Record.Live.Exists():
		m.replace(c, fresh, now)
	case aside >= 0:
		m.Record.Aside = slices.Clone(m.Record.Aside)
		m.Record.Aside[aside].Credential = c.Over(m.Record.Aside[aside].Credential)
	}
}

func (m *Machine) attemptFailed(made *attempt, f *site.Failure, now time.Time) {
	if made.way != site.ByPassword && !m.isWorthRetrying(f) {
		if !f.Cause.Lasting() {
			m.renewal.retry = backoff{}
		}
		m.renewal.giveUp(made.way)
		m.tryAttempt(now)
		return
	}
	m.counts.SignInsFailed++
	strikes := &m.Record.Strikes
	if made.typed && f.MaybeRefused {
		strikes.MaybeRefused++
	}
	switch {
	case f.Cause.Lasting():
		m.stop(f, made.prints)
		m.renewal.giveUp(site.ByVisit) // the attempt began as one
	case made.typed && f.MaybeRefused && strikes.MaybeRefused > 1:
		refusal := *f
		refusal.Cause = session.CausePasswordRefused
		refusal.Reason += ", twice in a row, which may mean a wrong password"
		m.stop(&refusal, made.prints)
		m.renewal.giveUp(site.ByVisit)
	default:
		m.backOff(made, f, now)
	}
}

// isWorthRetrying reports whether a way that types nothing gets another try
// after f. With a password to fall back on, an outage of that way alone must not hold it up.
func (m *Machine) isWorthRetrying(f *site.Failure) bool {
	const retries = 2
	switch f.Cause {
	case session.CauseSiteDown:
		return m.renewal.retry.count < retries || !m.hasUsablePassword()
	case session.CauseBrowser:
		return m.renewal.retry.count < retries
	}
	return false
}

func (m *Machine) backOff(made *attempt, f *site.Failure, now time.Time) {
	retry := &m.renewal.retry
	if retry.failure == nil || retry.failure.Reason != f.Reason {
		m.announce(session.EventFailing, f.Reason, now)
	}
	m.leaveAlone(f.RetryAfter, now)
	if made.typed {
		*retry = retry.failed(f, passwordPace, now)
	} else {
		*retry = retry.failed(f, attemptPace, now)
		retry.eager = f.Cause != session.CauseBrowser && f.RetryAfter == 0
	}
	retry.wait = max(retry.wait, min(f.RetryAfter, maxPause))
	if made.typed && f.Cause == session.CauseSiteDown {
		m.Record.Strikes.Total = max(m.Record.Strikes.Total-1, 0) // the site judged no password
	}
}

// judgeCandidate applies a check of an attempt's credential. made is nil if
// that has waited through an outage or a restart.
func (m *Machine) judgeCandidate(check site.Check, made *attempt, fresh session.Revision, now time.Time) {
	r := &m.Record
	held := site.Held{Credential: r.Candidate, Revision: fresh, By: site.ByVisit, SignedInAt: now}
	r.Candidate = site.Credential{}
	m.save(SaveNow)

	held.Owner.Identity = check.Identity
	switch {
	case made != nil && made.typed:
		held.Owner.Typed, held.By = m.Site.User, site.ByPassword
	case check.Identity == r.Live.Owner.Identity:
		held.Owner.Typed = r.Live.Owner.Typed
	}
	good := check.Alive && held.Owner.MayBe(m.Site.User)
	switch {
	case good && made != nil && made.way != site.ByPassword && r.Live.Exists():
		m.extend(held.Credential, check, made.way, fresh, now)
	case good:
		m.counts.SignIns++
		r.Strikes.MaybeRefused = 0
		m.install(held, check, now)
	case made == nil: // it may simply have run out
		m.counts.SignInsFailed++
	case check.Alive:
		f := site.Failf(session.CauseAccount, "the sign-in ended in another account than %s", m.Site.User)
		m.attemptFailed(made, f, now)
	default:
		m.attemptFailed(made, errNotSignedIn, now)
	}
}

// extend takes what a request or a visit made of a session that still works.
func (m *Machine) extend(c site.Credential, check site.Check, way site.Way, fresh session.Revision, now time.Time) {
	turns := m.history.takeTurns // a renewal does not show that ordinary requests use the value up
	rotated := m.replace(m.subject(c.With(check.Changes, now)).Lent(), fresh, now)
	m.history.takeTurns, m.history.previous = turns, site.Credential{}
	m.checks.provedAt, m.renewal.retry = now, backoff{}
	extended := m.takeCheck(check, now)
	// A renewal that follows another at once gains next to nothing, and has worked all the same.
	isNew := rotated && !m.isNearEnd(now) && !m.endsWithin(m.Record.Live.Lifetime*9/10, now)
	if extended || isNew {
		m.renewal.startOver()
		m.announceRenewal(false, now)
		return
	}
	m.renewal.giveUp(way)
	m.tryAttempt(now)
}
