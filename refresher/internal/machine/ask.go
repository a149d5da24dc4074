package machine

import (
	"time"

	"github.com/signedin/signedin/session"
)

// Ask is what a caller wants of a session. The zero value takes one whose proof
// is no older than trust_for, or that the site cannot be asked about just now.
type Ask struct {
	// Check asks for a check begun after this call, unless Revision is set and
	// comes from an earlier sign-in.
	Check    Need
	Revision session.Revision
	// MinValid is how long the session must yet last, if its expiry is known.
	MinValid time.Duration
	// Resume first lifts a logout, or a stop in sending passwords.
	Resume bool
}

// Need is how much a caller wants a check.
type Need int

// The needs, in rising order.
const (
	NoCheck Need = iota
	// CheckIfCheap follows an answer that seldom means signed out, such as a
	// 404. The caller does not wait for the rate limit.
	CheckIfCheap
	// CheckIfPossible follows a 401. If the site cannot be asked, the caller gets the stored session.
	CheckIfPossible
	// CheckOrFail is CheckIfPossible, with an error if the site cannot be asked.
	CheckOrFail
)

const (
	// proofWait is the longest that a caller waits for a proof before it gets the stored session.
	proofWait = 2 * time.Second
	// alarmWait is the longest that a 401 waits for its check to begin.
	alarmWait = 15 * time.Second
)

// Waiter is an Ask that a snapshot could not answer. As an Event, it arrives.
type Waiter struct {
	Ask
	arrived  time.Time
	deadline time.Time        // zero for none
	signIn   session.Revision // the session that must be checked, if any
	after    uint64           // a check begun after the call has a greater id
}

// NewWaiter returns the waiter for a caller that arrives now.
func (m *Machine) NewWaiter(a Ask, deadline, now time.Time) Waiter {
	w, live := Waiter{Ask: a, arrived: now, deadline: deadline, after: m.jobs}, m.Record.Live.Revision
	if a.Check == CheckIfCheap && !isDue(m.alarmAllowedAt(freeDoubts), now) {
		w.Check = NoCheck
	}
	if w.Suspects(live) || m.endsWithin(a.MinValid, now) {
		w.signIn = live
	}
	return w
}

// Suspects reports whether a asks for a check of the session with that revision.
func (a Ask) Suspects(live session.Revision) bool {
	if a.Check == NoCheck {
		return false
	}
	return a.Revision == "" || a.Revision.SameSignIn(live)
}

func (w Waiter) apply(m *Machine, now time.Time) {
	d := &m.demand
	d.waiting = true
	switch {
	case w.signIn != "":
		d.alarm, d.validFor = true, max(d.validFor, w.MinValid)
	case m.Record.Live.Exists():
		d.proof = d.proof || !m.provedFor(w) || m.hasExpired(now)
	case m.State() == session.StateNeedsLogin:
		// The session that is aside may work again.
		d.alarm = d.alarm || w.Check >= CheckIfPossible
		d.proof = d.proof || now.Sub(m.checks.endedAt) > m.Live().TrustFor()
	}
}

// ProofWanted says that the session is in use, and its proof will soon be too old.
type ProofWanted struct{}

func (ProofWanted) apply(m *Machine, now time.Time) {
	if m.Record.Live.Exists() && m.Job.Kind != Checking && isDue(m.Window().RenewAt, now) {
		m.demand.proof = true
	}
}

// NobodyWaits says that the last caller has stopped waiting.
type NobodyWaits struct{}

func (NobodyWaits) apply(m *Machine, _ time.Time) { m.demand.waiting = false }

// HasWaiters reports whether the machine believes that a caller waits.
func (m *Machine) HasWaiters() bool { return m.demand.waiting }

func (m *Machine) hasExpired(now time.Time) bool { return isDue(m.Record.Live.ExpiresAt, now) }

func (m *Machine) provedFor(w Waiter) bool {
	return m.checks.lastID > w.after || m.checks.provedAt.Add(m.Live().TrustFor()).After(w.arrived)
}

// PatienceEnds is when w stops waiting for a proof.
func (m *Machine) PatienceEnds(w Waiter) time.Time {
	if m.Job.Kind == Idle {
		return w.arrived.Add(proofWait)
	}
	return Earlier(w.arrived, m.Job.began).Add(proofWait)
}

// Answer reports whether w's wait is over. With no error, it gets the session.
func (m *Machine) Answer(w Waiter, now time.Time) (done bool, err error) {
	if m.State() == session.StateActive && !m.hasExpired(now) {
		return m.answerWithSession(w, now)
	}
	switch state := m.State(); {
	case state == session.StateLoggedOut:
		return true, m.Err(session.ErrNeedsLogin, now)
	case m.Job.Kind == Checking && state == session.StateNeedsLogin && isDue(m.PatienceEnds(w), now):
		return true, m.Err(session.ErrNeedsLogin, now)
	case m.Job.Kind != Idle:
		return false, nil
	case state == session.StateNeedsLogin:
		return true, m.Err(session.ErrNeedsLogin, now)
	case m.checks.retry.needsMending(), m.renewal.retry.needsMending():
		return true, m.Err(session.ErrUnavailable, now)
	case m.awaitsSecondOpinion() && m.checks.retry.failure == nil:
		return false, nil
	}
	next := m.nextCheck()
	if m.Record.Candidate.IsEmpty() && !m.Record.Live.Exists() && !m.nextAttempt().IsZero() {
		next = later(next, m.nextAttempt())
	}
	switch {
	case w.canWaitUntil(next):
		return false, nil
	case m.budgetSpent(now):
		return true, m.Err(session.ErrBudgetSpent, now)
	}
	return true, m.Err(session.ErrUnavailable, now)
}

func (w Waiter) canWaitUntil(t time.Time) bool { return w.deadline.IsZero() || !t.After(w.deadline) }

func (m *Machine) answerWithSession(w Waiter, now time.Time) (done bool, err error) {
	busy := m.Job.Kind != Idle
	patient := busy && now.Before(m.PatienceEnds(w))
	if w.signIn.SameSignIn(m.Record.Live.Revision) {
		unchecked := m.checks.lastID <= w.after
		switch {
		case w.Check == CheckIfCheap:
			if unchecked && patient {
				return false, nil
			}
		case m.isRenewing(), unchecked && m.checkIsComing(w, now):
			return false, nil
		case unchecked && w.Check == CheckOrFail:
			return true, m.Err(session.ErrUnavailable, now)
		}
	}
	switch {
	case patient && !m.provedFor(w):
		return false, nil
	case busy && isDue(m.usableUntil(), now) && m.checks.retry.failure == nil:
		return false, nil
	case m.endsWithin(w.MinValid, now):
		return true, m.tooShort(w.MinValid, now)
	}
	return true, nil
}

func (m *Machine) isRenewing() bool { return m.Job.Kind == Attempting || m.Job.follows != nil }

func (m *Machine) checkIsComing(w Waiter, now time.Time) bool {
	if m.Job.Kind != Idle {
		return true
	}
	next := m.nextCheck()
	return !next.IsZero() && w.canWaitUntil(next) && next.Sub(now) <= alarmWait
}
