package machine

import (
	"slices"
	"time"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// renewal is how far the search for a fresh credential has come.
type renewal struct {
	nearEnd   bool       // a check close to the expiry did not move it
	confirmed bool       // a second check has called the session that is aside dead
	tried     []site.Way // came to nothing for this session
	retry     backoff
	// These are when the attempts were made that typed nothing.
	requests, visits []time.Time
}

func (r *renewal) startOver() { r.nearEnd, r.confirmed, r.tried = false, false, nil }

func (r *renewal) giveUp(ways ...site.Way) { r.tried = slices.Concat(r.tried, ways) }

// The ways that type nothing have limits of their own, and never spend the budget.
var (
	requestLimit = limit{count: 30, window: time.Minute}
	visitLimit   = limit{count: 20, window: 5 * time.Minute}

	attemptPace = pace{first: time.Second, factor: 4, longest: 15 * time.Minute}
	// Retries that cost budget spread out more quickly.
	passwordPace = pace{first: 5 * time.Second, factor: 6, longest: 15 * time.Minute}
)

const maxSteps = 100

// attempt is what the check that follows an attempt needs to know of it.
type attempt struct {
	way    site.Way
	typed  bool
	prints Fingerprints
}

// offers reports whether a way that types nothing is still worth trying.
func (m *Machine) offers(way site.Way) bool {
	if slices.Contains(m.renewal.tried, way) {
		return false
	}
	hasSession := m.Record.Live.Exists() || m.ownAside() >= 0
	if way == site.ByRequest {
		return hasSession && m.Live().Recipe.Renewal != nil
	}
	return hasSession || !m.Record.Seed.IsEmpty()
}

// allowedAt is the first time at which an attempt may go that way, or zero.
func (m *Machine) allowedAt(way site.Way) time.Time {
	retry := m.renewal.retry.until(m.demand.waiting)
	// An attempt by password may end without one, so it must not escape the limit on visits.
	browser := later(retry, visitLimit.allowsAt(m.renewal.visits))
	switch {
	case m.demand.holds > 0:
	case way == site.ByPassword && m.hasUsablePassword():
		return later(browser, m.budgetAt())
	case way == site.ByVisit && m.offers(way):
		return browser
	case way == site.ByRequest && m.offers(way):
		return later(retry, requestLimit.allowsAt(m.renewal.requests))
	}
	return time.Time{}
}

// nextAttempt is the first time at which any attempt may begin, or zero.
func (m *Machine) nextAttempt() time.Time {
	return Earlier(m.allowedAt(site.ByRequest), Earlier(m.allowedAt(site.ByVisit), m.allowedAt(site.ByPassword)))
}

// cheapestWay returns the way that may be tried now, or "".
func (m *Machine) cheapestWay(now time.Time) site.Way {
	ways := []site.Way{site.ByRequest, site.ByVisit, site.ByPassword}
	// An attempt by password begins as a visit does. So where the password was
	// needed last time and the session has ended, one browser does for both.
	if m.Record.Live.By == site.ByPassword && !m.Record.Live.Exists() && m.renewal.retry.failure == nil {
		ways = []site.Way{site.ByRequest, site.ByPassword, site.ByVisit}
	}
	for _, way := range ways {
		if isDue(m.allowedAt(way), now) {
			return way
		}
	}
	return ""
}

// tryAttempt begins an attempt if one is allowed now.
func (m *Machine) tryAttempt(now time.Time) {
	if m.hasUsablePassword() && m.demand.holds == 0 && m.Record.Strikes.Total >= m.Site.SignInsPerHour {
		m.stop(site.Failf(session.CauseNothingLasts, "%d sign-ins in a row gave no session that lasted", m.Record.Strikes.Total), Fingerprints{})
		m.demand.reconsider = true // to learn the fingerprint
	}
	way := m.cheapestWay(now)
	switch way {
	case "":
		return
	case site.ByRequest:
		m.renewal.requests = requestLimit.add(m.renewal.requests, now)
	case site.ByVisit:
		m.renewal.visits = visitLimit.add(m.renewal.visits, now)
	}
	m.begin(Job{Kind: Attempting, Way: way}, now)
	if way == site.ByPassword && m.renewal.retry.failure == nil {
		m.announce(session.EventSigningIn, "", now)
	}
}

// Noted is one step of the running attempt.
type Noted struct {
	Job  uint64
	Text string
}

func (ev Noted) apply(m *Machine, now time.Time) {
	if m.isRunning(ev.Job) {
		m.note(m.Job, ev.Text, now)
	}
}

// note adds a step to j's trail. The trail of the attempt before stays until then.
func (m *Machine) note(j Job, text string, now time.Time) {
	trail := &m.Record.Last
	if !trail.Began.Equal(j.began) || trail.Way != j.Way {
		*trail = site.Trail{Way: j.Way, Began: j.began}
	}
	step := site.Step{After: now.Sub(j.began), Text: site.Printable(text)}
	trail.Steps = slices.Concat(trail.Steps[:min(len(trail.Steps), maxSteps-1)], []site.Step{step})
	m.save(SaveLater)
}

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
		refusal.Cause, refusal.Reason = session.CausePasswordRefused, f.Reason+", twice in a row, which may mean a wrong password"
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
		m.attemptFailed(made, site.Failf(session.CauseAccount, "the sign-in ended in another account than %s", m.Site.User), now)
	default:
		m.attemptFailed(made, errNotSignedIn, now)
	}
}

// extend takes what a request or a visit made of a session that still works.
func (m *Machine) extend(c site.Credential, check site.Check, way site.Way, fresh session.Revision, now time.Time) {
	turns := m.history.takeTurns // a renewal does not show that ordinary requests use the value up
	m.replace(m.subject(c.With(check.Changes, now)).Lent(), fresh, now)
	m.history.takeTurns, m.history.previous = turns, site.Credential{}
	m.checks.provedAt, m.renewal.retry = now, backoff{}
	if m.takeCheck(check, now) {
		m.renewal.startOver()
		m.announceRenewal(false, now)
		return
	}
	m.renewal.giveUp(way)
	m.tryAttempt(now)
}
