package machine

import (
	"time"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// checks is what the latest checks have left behind.
type checks struct {
	lastID   uint64        // of the last check that ended
	endedAt  time.Time     // when it did, whatever it said
	took     time.Duration // how long the last good one took
	provedAt time.Time     // when the last check that found the session alive began
	retry    backoff

	falseAlarms  int // checks in a row that an alarm caused in vain
	falseAlarmAt time.Time
	repeats      int // checks in a row that were made again with another value

	studies backoff // learning that came to nothing
}

const maxRepeats = 3

var studyPace = pace{first: 5 * time.Second, factor: 3, longest: time.Hour}

// target is the credential that a check judges.
type target int

const (
	targetNothing target = iota // it only shows that the site is up
	targetCandidate
	targetLive
	targetAside
)

func (m *Machine) checkTarget() target {
	switch {
	case !m.Record.Candidate.IsEmpty():
		return targetCandidate
	case m.Record.Live.Exists():
		return targetLive
	case m.ownAside() >= 0:
		return targetAside
	}
	return targetNothing
}

// ToCheck returns what a check that begins now should send, and its revision if it has one.
func (m *Machine) ToCheck() (site.Subject, session.Revision) {
	held := m.Record.Live
	switch m.checkTarget() {
	case targetCandidate:
		return m.subject(m.Record.Candidate), ""
	case targetAside:
		held = m.Record.Aside[m.ownAside()].Held
	}
	// The site may have moved the expiry without our hearing of it.
	s := m.asLent(held)
	s.Jar = s.Jar.WithExpiry(s.Carries, time.Time{})
	return s, held.Revision
}

func (m *Machine) beginCheck(follows *attempt, now time.Time) {
	if now.Sub(m.checks.falseAlarmAt) >= quietWindow {
		m.checks.falseAlarms = 0
	}
	mayLearn := follows != nil || isDue(m.checks.studies.until(false), now)
	m.begin(Job{Kind: Checking, MayLearn: mayLearn, target: m.checkTarget(), asked: m.demand, follows: follows}, now)
	m.demand.proof, m.demand.alarm, m.demand.validFor = false, false, 0
}

// CheckEnded is the result of a check.
type CheckEnded struct {
	Job   uint64
	Of    session.Revision // as ToCheck gave it
	Check site.Check
	Fresh session.Revision // for use if the credential changed
}

func (ev CheckEnded) apply(m *Machine, now time.Time) {
	check := ev.Check
	if !m.isRunning(ev.Job) {
		// The check was called off, but the site has set its cookies all the same.
		ChangesMade{Revision: ev.Of, Changes: check.Changes, Fresh: ev.Fresh}.apply(m, now)
		return
	}
	j := m.finish()
	m.checks.endedAt = now
	m.learn(check, now)
	if check.Failure != nil {
		m.noteAnswer(j, now)
		m.checkFailed(j, ev, now)
		return
	}
	if j.target == targetLive && m.tryAnotherValue(ev, j) {
		return
	}

	m.noteAnswer(j, now)
	m.siteAnswers(check.Alive, now)
	switch j.target {
	case targetCandidate:
		m.judgeCandidate(check, j.follows, ev.Fresh, now)
	case targetLive:
		m.judgeLive(j, ev, now)
	case targetAside:
		m.judgeAside(ev, now)
	case targetNothing:
		m.tryAttempt(now)
	}
	if check.Alive && m.Record.Live.Exists() {
		m.proved(j.began, now)
	}
}

func (m *Machine) learn(check site.Check, now time.Time) {
	if check.Recipe != nil {
		m.Record.Recipe = check.Recipe
		m.save(SaveNow)
	}
	switch {
	case check.Failure == nil:
		m.checks.studies = backoff{}
	case check.Studied:
		m.checks.studies = m.checks.studies.failed(check.Failure, studyPace, now)
	}
}

// noteAnswer lets the callers go who waited for j. It counts an alarm as false
// until the session is found to have ended.
func (m *Machine) noteAnswer(j Job, now time.Time) {
	m.checks.lastID, m.checks.repeats = j.ID, 0
	if j.asked.alarm {
		m.checks.falseAlarms++
		m.checks.falseAlarmAt = now
	}
}

func (m *Machine) siteAnswers(alive bool, now time.Time) {
	if m.checks.retry.failure != nil {
		m.announce(session.EventRecovered, "the site answers again", now)
	}
	m.checks.retry = backoff{}
	if !m.Record.NotBefore.IsZero() {
		m.Record.NotBefore = time.Time{}
		m.save(SaveLater)
	}
	if alive {
		m.counts.ChecksAlive++
	} else {
		m.counts.ChecksSignedOut++
	}
}

// proved notes a check that found the session alive. One that is slower than
// trust_for still counts for a while, or every caller would wait for its own.
func (m *Machine) proved(began, now time.Time) {
	trust := m.Live().TrustFor()
	m.checks.provedAt, m.checks.took = later(began, now.Add(-trust/2)), now.Sub(began)
	if trust > 0 {
		m.demand.proof = false
	} else {
		m.checks.provedAt = began
	}
}

func (m *Machine) checkFailed(j Job, ev CheckEnded, now time.Time) {
	f := ev.Check.Failure
	if j.target == targetCandidate {
		m.Record.Candidate = m.Record.Candidate.With(ev.Check.Changes, now)
		m.save(SaveNow)
	} else {
		ChangesMade{Revision: ev.Of, Changes: ev.Check.Changes, Fresh: ev.Fresh}.apply(m, now)
		m.demand.alarm = m.demand.alarm && m.demand.waiting // its own deletions must not cause the next check
	}

	m.counts.ChecksUnknown++
	if old := m.checks.retry.failure; old == nil || old.Cause != f.Cause {
		m.announce(session.EventFailing, f.Reason, now)
	}
	m.checks.retry = m.checks.retry.failed(f, checkPace, now)
	m.checks.retry.eager = true
	m.leaveAlone(f.RetryAfter, now)
	if f.Blind && j.target == targetLive {
		m.setAside(true, now)
		m.announce(session.EventSignedOut, "the session cannot be checked, so it is set aside", now)
	}
}

// tryAnotherValue reports whether a check that went against the live session
// must be made again, because another value of it may still be good.
func (m *Machine) tryAnotherValue(ev CheckEnded, j Job) bool {
	wentWell := ev.Check.Alive && m.isOwner(ev.Check.Identity)
	// A site that hands every signed-out visitor a new value would keep this up for ever.
	if wentWell || m.checks.repeats >= maxRepeats {
		return false
	}
	switch live := &m.Record.Live; {
	case ev.Of != live.Revision:
		// A tool has used that value up, and reported the next.
		Collided{}.apply(m, m.checks.endedAt)
	case !m.history.previous.IsEmpty():
		// The latest value may have been a guest's, set by an answer that came late.
		live.Credential, live.Revision = m.history.previous, live.Revision.Rotated(ev.Fresh)
		m.history.previous = site.Credential{}
		m.save(SaveNow)
	default:
		return false
	}
	m.checks.repeats++
	m.demand.proof = true
	m.demand.alarm = m.demand.alarm || j.asked.alarm
	m.demand.validFor = max(m.demand.validFor, j.asked.validFor)
	return true
}

func (m *Machine) judgeLive(j Job, ev CheckEnded, now time.Time) {
	switch who := ev.Check.Identity; {
	case !ev.Check.Alive:
		m.forgiveIfLasting(now)
		m.noteEnded()
		m.setAside(true, now)
		m.announce(session.EventSignedOut, "the site ended the session", now)
		m.tryAttempt(now)
	case !m.isOwner(who):
		m.dropLive()
		m.announce(session.EventSignedOut, "the session has become that of "+site.Printable(who.String()), now)
		m.tryAttempt(now)
	default:
		m.stillAlive(j, ev, now)
	}
}

// isOwner reports whether who may be the person whose session is lent.
func (m *Machine) isOwner(who site.Identity) bool {
	user, owner := m.Site.User, m.Record.Live.Owner
	if user == "" || who == (site.Identity{}) || who.Is(user) {
		return true
	}
	if owner.Identity == (site.Identity{}) {
		return site.Owner{Identity: who, Typed: owner.Typed}.MayBe(user)
	}
	return owner.Is(who.Email) || owner.Is(who.Username)
}

func (m *Machine) stillAlive(j Job, ev CheckEnded, now time.Time) {
	live := &m.Record.Live
	if ev.Of == live.Revision {
		m.history.previous = site.Credential{}
	}
	m.merge(ev.Check.Changes, ev.Fresh, now)
	m.stopTakingTurns(now)
	extended := m.takeCheck(ev.Check, now)
	if extended {
		m.announceRenewal(j.asked.proof, now)
	}
	m.forgiveIfLasting(now)
	m.renewal.nearEnd = !extended && m.isNearEnd(now)

	// The lifetime of a session that was handed in may be only its remainder.
	wanted := j.asked.validFor
	couldGain := wanted < live.Lifetime || live.Owner.Typed == ""
	tooShort := m.endsWithin(wanted, now) && couldGain
	if tooShort {
		m.forgive()
	}
	if m.renewal.nearEnd || tooShort {
		m.tryAttempt(now)
	}
}

// announceRenewal keeps quiet about the small steps by which frequent proofs
// move a sliding expiry, since each announcement runs a hook.
func (m *Machine) announceRenewal(forProof bool, now time.Time) {
	live := m.Record.Live
	if forProof && live.ExpiresAt.Sub(m.history.announcedExpiry) < live.Lifetime/10 {
		return
	}
	m.history.announcedExpiry = live.ExpiresAt
	m.save(SaveNow)
	m.announce(session.EventRenewed, "", now)
}
