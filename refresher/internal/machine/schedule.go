package machine

import "time"

const (
	remindEvery = 24 * time.Hour

	// better-auth counts 100 requests, and starts over only after 10 s with
	// none. Alarms get this many checks for nothing, and then wait out that gap.
	freeAlarms  = 30
	freeDoubts  = 10
	quietWindow = 11 * time.Second

	// A Retry-After of up to shortPause is kept to the letter. A longer one
	// holds back only the checks that no caller needs, and for maxPause at most.
	shortPause = time.Minute
	maxPause   = time.Hour
)

var checkPace = pace{first: time.Second, factor: 2, longest: 5 * time.Minute}

// nextCheck is when the next check is due, or zero.
func (m *Machine) nextCheck() time.Time {
	if m.Record.LoggedOut {
		return time.Time{}
	}
	planned := m.plannedCheck()
	if m.demand.waiting && !m.Record.Live.Exists() {
		return notBefore(Earlier(planned, m.askedCheck()), m.pauseForCallers())
	}
	planned = notBefore(planned, later(m.Record.NotBefore, m.demand.calmUntil))
	return Earlier(planned, notBefore(m.askedCheck(), m.pauseForCallers()))
}

// plannedCheck is the check that comes whether or not a caller asks.
func (m *Machine) plannedCheck() time.Time {
	live, retry := m.Record.Live, m.checks.retry.until(m.demand.waiting)
	switch {
	case !m.Record.Candidate.IsEmpty():
		return retry
	case !live.Exists():
		return notBefore(Earlier(m.nextAttempt(), m.nextAsideCheck()), retry)
	case m.checks.retry.failure != nil && m.checks.endedAt.Before(live.ExpiresAt):
		return Earlier(retry, m.beforeExpiry(m.checks.endedAt))
	case m.checks.retry.failure != nil:
		return retry
	}
	at := Earlier(m.Live().NextCheck(live.CheckedAt), m.beforeExpiry(live.CheckedAt))
	if m.renewal.nearEnd {
		at = Earlier(at, m.nextAttempt())
	}
	return at
}

// askedCheck is the check that callers have asked for, or zero.
func (m *Machine) askedCheck() time.Time {
	if m.checkTarget() == targetNothing {
		return time.Time{}
	}
	var at time.Time
	if m.demand.proof {
		at = m.checks.retry.until(true)
	}
	if m.demand.alarm {
		at = Earlier(at, m.alarmAllowedAt(freeAlarms))
	}
	return at
}

// alarmAllowedAt is when an answer may next cause a check, if free in a row may cause one in vain.
func (m *Machine) alarmAllowedAt(free int) time.Time {
	if m.checks.falseAlarms < free {
		return atOnce
	}
	return m.checks.falseAlarmAt.Add(quietWindow)
}

// pauseForCallers is how long the site's Retry-After holds back a check that a caller needs.
func (m *Machine) pauseForCallers() time.Time {
	if m.Record.NotBefore.Sub(m.checks.endedAt) <= shortPause {
		return m.Record.NotBefore
	}
	return m.checks.endedAt.Add(min(m.checks.retry.wait, shortPause))
}

func (m *Machine) leaveAlone(wait time.Duration, now time.Time) {
	if wait > 0 {
		m.Record.NotBefore = now.Add(min(wait, maxPause))
		m.save(SaveNow)
	}
}

// beforeExpiry is the check after one at last that the expiry calls for:
// halfway there, on entering the lead, and at the expiry itself.
func (m *Machine) beforeExpiry(last time.Time) time.Time {
	expires := m.Record.Live.ExpiresAt
	if expires.IsZero() {
		return expires
	}
	floor := min(max(m.Record.Live.Lifetime/20, 250*time.Millisecond), time.Minute)
	at := last.Add(max(expires.Sub(last)/2, floor))
	for _, mark := range []time.Time{expires.Add(-m.lead()), expires} {
		if mark.After(last) {
			at = Earlier(at, mark)
		}
	}
	return at
}

// lead is how long before its end a session that cannot be extended is replaced.
func (m *Machine) lead() time.Duration { return min(m.Record.Live.Lifetime/3, 24*time.Hour) }

func (m *Machine) isNearEnd(now time.Time) bool {
	expires := m.Record.Live.ExpiresAt
	return !expires.IsZero() && !now.Before(expires.Add(-m.lead()))
}

func (m *Machine) endsWithin(d time.Duration, now time.Time) bool {
	expires := m.Record.Live.ExpiresAt
	return d > 0 && !expires.IsZero() && expires.Before(now.Add(d))
}

// usableUntil is when callers begin to wait for a renewal that is under way, so
// that none gets a session that ends before it can be used. Zero means never.
func (m *Machine) usableUntil() time.Time {
	live := m.Record.Live
	if live.ExpiresAt.IsZero() {
		return time.Time{}
	}
	return live.ExpiresAt.Add(-min(live.Lifetime/6, 5*time.Second))
}

// Window says for how long the session may be lent with no word to the machine.
type Window struct {
	// RenewAt is when a caller should send ProofWanted, so that none has to wait at Until.
	RenewAt time.Time
	Until   time.Time
}

// Window is of use only while there is a session.
func (m *Machine) Window() Window {
	trust := m.Live().TrustFor()
	ahead := min(max(trust/10, 2*m.checks.took), trust/2, 3*time.Second)
	until := m.checks.provedAt.Add(trust)
	w := Window{RenewAt: until.Add(-ahead), Until: until}
	if m.Job.Kind == Idle {
		// While no check may begin, there is nothing to wait for.
		allowed := later(m.checks.retry.until(true), m.pauseForCallers())
		w = Window{RenewAt: later(w.RenewAt, allowed), Until: later(w.Until, allowed)}
	}
	w.Until = Earlier(w.Until, m.usableUntil())
	return w
}

// WakeAt is when a Tick would next change something, or zero.
func (m *Machine) WakeAt() time.Time {
	var at time.Time
	if m.Job.Kind == Idle {
		at = m.nextCheck()
	}
	if m.personNeeded() != "" && m.Job.Kind != Fingerprinting {
		at = Earlier(at, m.Record.ToldAt.Add(remindEvery))
	}
	return at
}
