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
