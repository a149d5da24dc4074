package machine

import (
	"slices"
	"time"

	"github.com/signedin/signedin/internal/site"
)

// atOnce is a deadline that has always passed. The zero time means never.
var atOnce = time.Unix(1, 0)

// Earlier returns the first of two deadlines.
func Earlier(a, b time.Time) time.Time {
	if a.IsZero() {
		return b
	}
	if !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// notBefore puts a deadline off until floor. Never stays never.
func notBefore(at, floor time.Time) time.Time {
	if at.IsZero() {
		return at
	}
	return later(at, floor)
}

func isDue(at, now time.Time) bool { return !at.IsZero() && !now.Before(at) }

// limit allows count events in any window.
type limit struct {
	count  int
	window time.Duration
}

// allowsAt returns the first time at which one more event may follow times.
func (l limit) allowsAt(times []time.Time) time.Time {
	if oldest := len(times) - l.count; oldest >= 0 {
		return times[oldest].Add(l.window)
	}
	return atOnce
}

// recent returns the times that still count.
func (l limit) recent(times []time.Time, now time.Time) []time.Time {
	for len(times) > 0 && !now.Before(times[0].Add(l.window)) {
		times = times[1:]
	}
	return times
}

// add returns a new slice, since snapshots share the old one.
func (l limit) add(times []time.Time, now time.Time) []time.Time {
	return slices.Concat(l.recent(times, now), []time.Time{now})
}

// pace is how a run of failures spreads out.
type pace struct {
	first, longest time.Duration
	factor         time.Duration
}

// backoff is a run of passing failures.
type backoff struct {
	failure *site.Failure
	count   int
	at      time.Time // of the last failure
	wait    time.Duration
	eager   bool // trying again is cheap enough to do for a waiting caller
}

func (b backoff) failed(f *site.Failure, p pace, now time.Time) backoff {
	return backoff{failure: f, count: b.count + 1, at: now, wait: min(max(p.first, b.wait*p.factor), p.longest)}
}

// eagerRetry is the longest backoff while a caller waits.
const eagerRetry = 5 * time.Second

func (b backoff) until(callerWaits bool) time.Time {
	switch {
	case b.failure == nil:
		return atOnce
	case callerWaits && b.eager:
		return b.at.Add(min(b.wait, eagerRetry))
	}
	return b.at.Add(b.wait)
}

// Tick is the passing of time. Calm puts off the checks that nobody asked for.
type Tick struct{ Calm time.Duration }

func (ev Tick) apply(m *Machine, now time.Time) {
	if ev.Calm > 0 {
		m.demand.calmUntil = now.Add(ev.Calm)
	}
	// A clock that was set back must not put off the checks or hold the budget.
	isFuture := func(t time.Time) bool { return t.After(now.Add(time.Minute)) }
	if isFuture(m.Record.Live.CheckedAt) || isFuture(m.checks.endedAt) {
		m.Record.Live.CheckedAt, m.Record.NotBefore = now, time.Time{}
		m.checks = checks{lastID: m.checks.lastID, endedAt: now}
		m.renewal.retry, m.renewal.requests, m.renewal.visits = backoff{}, nil, nil
		m.demand.alarm, m.demand.calmUntil = true, time.Time{}
	}
	if slices.ContainsFunc(m.Account.Charges, isFuture) {
		charges := slices.Clone(m.Account.Charges)
		for i, t := range charges {
			charges[i] = Earlier(t, now)
		}
		m.Account.Charges, m.AccountChanged = charges, true
	}
}
