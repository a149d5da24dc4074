// Package machine decides what is done for one site. It does no I/O and reads
// no clock: Step takes an event and the time, and the caller does the job that
// the result names.
package machine

import (
	"time"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// Machine is all that is known of one site. It is a value: Step never writes
// through one of its pointers or slices, so a copy is a snapshot.
type Machine struct {
	Site    *site.Site
	Record  site.Record
	Account site.Account
	// Unsaved says how soon Record must reach the store, and AccountChanged that
	// Account must at once. The caller resets them.
	Unsaved        Urgency
	AccountChanged bool

	Job  Job    // what should be running
	jobs uint64 // how many were begun

	demand  demand
	checks  checks
	renewal renewal
	history history

	counts session.Counts
	events []session.Event // of this step
}

// demand is what callers and people are asking for.
type demand struct {
	waiting    bool          // a caller is waiting
	holds      int           // people who are signing in by hand
	proof      bool          // a caller found the proof too old
	alarm      bool          // an answer suggests that the session has ended
	validFor   time.Duration // how long a caller needs the session to last
	reconsider bool          // the stop's fingerprint must be taken again
	// calmUntil puts off the checks that nobody asked for, so that many sites
	// which fall due together are spread out.
	calmUntil time.Time
}

// Urgency says how soon a record must be saved.
type Urgency int

// The urgencies, in rising order.
const (
	Saved Urgency = iota
	SaveLater
	SaveNow
)

// JobKind is a kind of work that takes time.
type JobKind int

// The kinds of job.
const (
	Idle JobKind = iota
	Checking
	Attempting
	Fingerprinting
)

// Job is the work that a site's goroutine should have running.
type Job struct {
	Kind  JobKind
	ID    uint64
	began time.Time

	// These are a check's.
	MayLearn bool
	target   target
	asked    demand   // what it answers
	follows  *attempt // the attempt whose credential it is the first to judge

	// These are an attempt's.
	Way     site.Way
	Charged bool // it has been allowed to type the password
}

// Event is something that happened to a site.
type Event interface {
	apply(m *Machine, now time.Time)
}

// Step returns the machine after ev, and the events to announce. The caller
// compares Job with what is running, and saves what is unsaved.
func Step(m Machine, ev Event, now time.Time) (Machine, []session.Event) {
	m.events = nil
	ev.apply(&m, now)
	m.advance(now)
	m.remind(now)
	events := m.events
	for i := range events {
		events[i].State = m.State()
	}
	m.events = nil
	return m, events
}

// advance begins the job that is due. An attempt begins only from the result of
// a check, so no password goes to a site that is down.
func (m *Machine) advance(now time.Time) {
	if m.Job.Kind != Idle {
		return
	}
	if m.demand.reconsider {
		m.demand.reconsider = false
		if m.isStopped() && m.Site.Password.IsSet() {
			m.begin(Job{Kind: Fingerprinting}, now)
			return
		}
	}
	if isDue(m.nextCheck(), now) {
		m.beginCheck(nil, now)
	}
}

func (m *Machine) begin(j Job, now time.Time) {
	m.jobs++
	j.ID, j.began = m.jobs, now
	m.Job = j
}

func (m *Machine) isRunning(id uint64) bool { return m.Job.Kind != Idle && m.Job.ID == id }

// finish ends the running job and returns it.
func (m *Machine) finish() Job {
	j := m.Job
	m.Job = Job{}
	return j
}

// State is where the site stands. It is not stored, and follows from the rest.
func (m *Machine) State() session.State {
	switch {
	case m.Record.LoggedOut:
		return session.StateLoggedOut
	case m.Record.Live.Exists():
		return session.StateActive
	case m.canHelpItself():
		return session.StateSignedOut
	}
	return session.StateNeedsLogin
}

// canHelpItself reports whether anything is left to try before a person is needed.
func (m *Machine) canHelpItself() bool {
	if !m.Record.Candidate.IsEmpty() || m.hasUsablePassword() {
		return true
	}
	return m.awaitsSecondOpinion() || m.offers(site.ByRequest) || m.offers(site.ByVisit)
}

var nothingLearned = &site.Recipe{}

func (m *Machine) subject(c site.Credential) site.Subject {
	s := site.Subject{Site: m.Site, Recipe: m.Record.Recipe, Credential: c}
	if s.Recipe == nil {
		s.Recipe = nothingLearned
	}
	return s
}

// Live returns the session that is lent, which may be none.
func (m *Machine) Live() site.Subject { return m.subject(m.Record.Live.Credential) }

// asLent returns held as tools get it, which is also how it is checked. A session
// that a person handed in keeps all that it came with.
func (m *Machine) asLent(held site.Held) site.Subject {
	s := m.subject(held.Credential)
	if held.By == site.ByHand {
		return s
	}
	return s.WithoutSpares()
}

// Session returns what tools borrow, or nil.
func (m *Machine) Session() *session.Session {
	if m.State() != session.StateActive {
		return nil
	}
	s := m.asLent(m.Record.Live).Session()
	s.Revision, s.ExpiresAt = m.Record.Live.Revision, m.Record.Live.ExpiresAt
	s.TakeTurns, s.Ended = m.history.takeTurns, m.history.ended
	return s
}

// LendsTheSame reports whether Session gives the same for both machines.
func (m *Machine) LendsTheSame(other *Machine) bool {
	if m.Site != other.Site || m.Record.Recipe != other.Record.Recipe || m.State() != other.State() {
		return false
	}
	a, b := m.Record.Live, other.Record.Live
	sameSession := a.Revision == b.Revision && a.ExpiresAt.Equal(b.ExpiresAt) && a.Equal(b.Credential)
	return sameSession && m.history.takeTurns == other.history.takeTurns
}

func (m *Machine) save(u Urgency) { m.Unsaved = max(m.Unsaved, u) }

func (m *Machine) announce(t session.EventType, reason string, now time.Time) {
	m.events = append(m.events, session.Event{
		Time: now, Site: m.Site.Name, Type: t, Reason: reason, ExpiresAt: m.Record.Live.ExpiresAt,
	})
}

// remind tells the person that they are needed, and again each day.
func (m *Machine) remind(now time.Time) {
	if m.Job.Kind == Fingerprinting {
		return
	}
	need, r := m.personNeeded(), &m.Record
	if need != "" && !now.Before(r.ToldAt.Add(remindEvery)) {
		r.ToldAt = now
		m.save(SaveNow)
		p := m.problem(now)
		m.announce(need, p.reason, now)
		m.events[len(m.events)-1].Hint = p.hint
	}
	if r.Live.Exists() && !m.isNearEnd(now) && !r.ToldAt.IsZero() {
		r.ToldAt = time.Time{}
		m.save(SaveNow)
	}
}

func (m *Machine) personNeeded() session.EventType {
	switch state := m.State(); {
	case state == session.StateNeedsLogin:
		return session.EventNeedsLogin
	case state == session.StateActive && m.renewal.nearEnd && m.cannotRenew():
		return session.EventExpiring
	}
	return ""
}

func (m *Machine) cannotRenew() bool { return !m.canHelpItself() || m.renewal.retry.count > 1 }
