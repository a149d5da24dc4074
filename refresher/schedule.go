package refresher

import (
	"time"

	"github.com/signedin/signedin/session"
)

const (
	budgetWindow = time.Hour
	remindEvery  = 24 * time.Hour
	// lasting is the age at which a session shows that its sign-in was good.
	lasting = 5 * time.Minute
	// eagerRetry is the longest backoff while a caller waits.
	eagerRetry = 5 * time.Second

	// better-auth counts 100 requests, and starts over only after 10 s with
	// none. Hints get this many checks for nothing, and then wait out that gap.
	freeAlarms  = 30
	quietWindow = 11 * time.Second
)

// atOnce is a deadline that has always passed. The zero time means never.
var atOnce = time.Unix(1, 0)

// earlier returns the first of two deadlines.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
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

// backoff is a run of passing failures.
type backoff struct {
	failure *session.Failure
	count   int
	at      time.Time // of the last failure
	wait    time.Duration
	eager   bool // trying again is cheap enough to do for a waiting caller
}

func (b backoff) failed(f *session.Failure, now time.Time, first, factor, limit time.Duration) backoff {
	return backoff{failure: f, count: b.count + 1, at: now, wait: min(max(first, b.wait*factor), limit)}
}

func (b backoff) until(wanted bool) time.Time {
	switch {
	case b.failure == nil:
		return atOnce
	case wanted && b.eager:
		return b.at.Add(min(b.wait, eagerRetry))
	}
	return b.at.Add(b.wait)
}

// nextCheck is when the next check is due, or zero.
func (m *machine) nextCheck() time.Time {
	at := m.checkRetry.until(m.wanted)
	switch {
	case m.rec.LoggedOut:
		return time.Time{}
	case m.rec.Candidate.Len() > 0:
	case m.rec.Revision == "":
		signIn := m.nextSignIn()
		if signIn.IsZero() {
			return time.Time{}
		}
		at = later(at, signIn)
	case m.checkRetry.failure != nil:
		if m.lastCheck.Before(m.rec.ExpiresAt) {
			at = earlier(at, m.beforeExpiry(m.lastCheck))
		}
	default:
		at = earlier(m.site.Schedule.Next(m.rec.CheckedAt), m.beforeExpiry(m.rec.CheckedAt))
		if m.nearEnd {
			at = earlier(at, m.nextSignIn())
		}
	}
	if m.hinted && m.rec.Revision != "" {
		at = earlier(at, m.nextHintedCheck())
	}
	if at.IsZero() {
		return at
	}
	return later(at, m.rec.NotBefore)
}

func (m *machine) nextHintedCheck() time.Time {
	if m.falseAlarms < freeAlarms {
		return atOnce
	}
	return m.lastCheck.Add(quietWindow)
}

// beforeExpiry is the check after one at last that the expiry calls for:
// halfway there, on entering the lead, and at the expiry itself.
func (m *machine) beforeExpiry(last time.Time) time.Time {
	expires := m.rec.ExpiresAt
	if expires.IsZero() {
		return expires
	}
	floor := min(max(m.rec.Lifetime/20, 250*time.Millisecond), time.Minute)
	at := last.Add(max(expires.Sub(last)/2, floor))
	for _, mark := range []time.Time{expires.Add(-m.lead()), expires} {
		if mark.After(last) {
			at = earlier(at, mark)
		}
	}
	return at
}

// lead is how long before its end a session that cannot be extended is replaced.
func (m *machine) lead() time.Duration { return min(m.rec.Lifetime/3, 24*time.Hour) }

func (m *machine) isNearEnd(now time.Time) bool {
	return m.rec.Revision != "" && !m.rec.ExpiresAt.IsZero() && !now.Before(m.rec.ExpiresAt.Add(-m.lead()))
}

// freshUntil is when callers begin to wait for a renewal that is under way, so
// that none gets a session that ends before it can be used. Zero means never.
func (m *machine) freshUntil() time.Time {
	if m.rec.ExpiresAt.IsZero() {
		return time.Time{}
	}
	return m.rec.ExpiresAt.Add(-min(m.rec.Lifetime/6, 5*time.Second))
}

// nextSignIn is the first time at which a sign-in may begin, or zero.
func (m *machine) nextSignIn() time.Time {
	if !m.hasUsablePassword() || m.holds > 0 {
		return time.Time{}
	}
	return later(m.signInRetry.until(m.wanted), m.budgetAt())
}

// budgetAt is the first time at which the budget allows a password.
func (m *machine) budgetAt() time.Time {
	if oldest := len(m.rec.Charges) - m.site.SignInsPerHour; oldest >= 0 {
		return m.rec.Charges[oldest].Add(budgetWindow)
	}
	return atOnce
}

func (m *machine) recentCharges(now time.Time) []time.Time {
	charges := m.rec.Charges
	for len(charges) > 0 && !now.Before(charges[0].Add(budgetWindow)) {
		charges = charges[1:]
	}
	return charges
}

// wakeAt is when a tick would next change something, or zero.
func (m *machine) wakeAt() time.Time {
	var at time.Time
	if m.job.kind == idle {
		at = m.nextCheck()
	}
	if m.personNeeded() != "" && m.job.kind != fingerprinting {
		at = earlier(at, m.rec.ToldAt.Add(remindEvery))
	}
	return at
}
