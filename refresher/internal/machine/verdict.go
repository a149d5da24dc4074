package machine

import (
	"time"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// The methods in this file apply what a check said of the live session.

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
