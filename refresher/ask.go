package refresher

import (
	"time"

	"github.com/signedin/signedin/session"
)

// Ask is what a caller wants of a session. The zero value takes any that is
// not known to be dead.
type Ask struct {
	// Check asks for a check begun after this call, unless Revision is set and
	// comes from an earlier sign-in.
	Check    bool
	Revision session.Revision
	// MinValid is how long the session must yet last, if its expiry is known.
	MinValid time.Duration
	// Resume first lifts a logout, or a stop in sending passwords.
	Resume bool
}

// maxHintWait is the longest that a 401 waits for its check to begin.
const maxHintWait = 15 * time.Second

// waiter is an Ask that the snapshot could not answer.
type waiter struct {
	Ask
	deadline time.Time        // zero for none
	signIn   session.Revision // the session that must be checked, if any
	after    uint64           // that check's id is greater than this
}

func (m *machine) newWaiter(a Ask, deadline, now time.Time) waiter {
	w := waiter{Ask: a, deadline: deadline, after: m.jobs}
	if a.Check && (a.Revision == "" || a.Revision.SameSignIn(m.rec.Revision)) || m.endsWithin(a.MinValid, now) {
		w.signIn = m.rec.Revision
	}
	return w
}

func (w waiter) apply(m *machine, _ time.Time) {
	m.wanted = true
	if w.signIn != "" {
		m.hinted, m.wantValid = true, max(m.wantValid, w.MinValid)
	}
}

// unwanted says that the last caller has stopped waiting.
type unwanted struct{}

func (unwanted) apply(m *machine, _ time.Time) { m.wanted = false }

// answer reports whether w's wait is over. With no error, it gets the session.
func (m *machine) answer(w waiter, now time.Time) (bool, error) {
	state, busy := m.state(), m.job.kind != idle
	next := m.nextCheck()
	tooLate := !busy && !w.deadline.IsZero() && next.After(w.deadline)

	if state == session.StateActive && (m.rec.ExpiresAt.IsZero() || now.Before(m.rec.ExpiresAt)) {
		renewing := m.job.kind == signingIn || m.job.follows != nil
		if w.signIn.SameSignIn(m.rec.Revision) {
			checkComing := busy || !tooLate && !next.IsZero() && next.Sub(now) <= maxHintWait
			if renewing || m.checked <= w.after && checkComing {
				return false, nil
			}
		}
		if fresh := m.freshUntil(); busy && !fresh.IsZero() && !now.Before(fresh) && m.checkRetry.failure == nil {
			return false, nil
		}
		if m.endsWithin(w.MinValid, now) {
			return true, m.tooShort(w.MinValid, now)
		}
		return true, nil
	}

	switch {
	case state == session.StateLoggedOut:
		return true, m.err(session.ErrNeedsLogin, now)
	case busy:
		return false, nil
	case state == session.StateNeedsLogin:
		return true, m.err(session.ErrNeedsLogin, now)
	case m.checkRetry.needsMending(), m.signInRetry.needsMending():
		return true, m.err(session.ErrUnavailable, now)
	case tooLate && m.budgetSpent(now):
		return true, m.err(session.ErrBudgetSpent, now)
	case tooLate:
		return true, m.err(session.ErrUnavailable, now)
	}
	return false, nil
}

// needsMending reports a failure that waiting will not cure.
func (b backoff) needsMending() bool {
	return b.failure != nil && b.failure.Cause == session.CauseSetup
}

func (m *machine) budgetSpent(now time.Time) bool {
	return m.rec.Candidate.Len() == 0 && m.hasUsablePassword() && now.Before(m.budgetAt())
}
