package machine

import (
	"cmp"
	"slices"
	"time"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// history is what is remembered of the live session's past, and not stored.
type history struct {
	// previous is the credential before a change that no check has confirmed.
	previous        site.Credential
	rotatedAt       time.Time
	takeTurns       bool
	announcedExpiry time.Time
	ended           []session.Revision
}

const (
	maxEnded = 8
	// A value this long holds the session itself, sealed, and the site keeps no
	// list on which it could be struck off. A shorter one may be good only once.
	sealedLength = 128
	// turnsLast is how long requests take turns after the site last replaced a value.
	turnsLast = time.Minute
)

// install makes c, which check found alive, the session of a new sign-in.
func (m *Machine) install(held site.Held, check site.Check, now time.Time) {
	m.dropLive()
	m.dropOwnAside()
	r := &m.Record
	all := m.subject(held.With(check.Changes, now))
	r.Seed = all.Unlent().Over(m.subject(r.Seed).Unlent())
	r.Live, r.Candidate, r.LoggedOut = held, site.Credential{}, false
	r.Live.Credential = all.Lent()
	m.noteRotation(m.subject(held.Credential).CarrierValues(), now)
	if all.Recipe.Rotates() {
		m.noteRotation(nil, now)
	}
	m.takeCheck(check, now)

	m.checks.retry, m.checks.provedAt, m.renewal.retry = backoff{}, now, backoff{}
	m.history.announcedExpiry = r.Live.ExpiresAt
	m.announce(session.EventSignedIn, "", now)
}

// dropLive forgets the session. Whose it was stays known, since the seed may
// sign that person in again.
func (m *Machine) dropLive() {
	live := m.Record.Live
	m.Record.Live = site.Held{Owner: live.Owner, By: live.By, SignedInAt: live.SignedInAt}
	m.Record.ToldAt = time.Time{}
	m.save(SaveNow)

	m.demand.proof, m.demand.alarm, m.demand.validFor = false, false, 0
	m.checks.provedAt, m.checks.falseAlarms = time.Time{}, 0
	m.renewal.startOver()
	m.history.previous = site.Credential{}
}

// noteEnded remembers that a check found the live session dead.
func (m *Machine) noteEnded() {
	older := m.history.ended[:min(len(m.history.ended), maxEnded-1)]
	m.history.ended = slices.Concat([]session.Revision{m.Record.Live.Revision}, older)
}

// takeCheck applies what an "alive" said, and reports whether the expiry moved on.
func (m *Machine) takeCheck(check site.Check, now time.Time) bool {
	live := &m.Record.Live
	live.CheckedAt = now
	live.Owner.Identity = cmp.Or(check.Identity, live.Owner.Identity)
	live.Stated = !check.ExpiresAt.IsZero()
	m.save(SaveLater)

	expires := cmp.Or(check.ExpiresAt, m.cookieExpiry())
	if now.Sub(expires) > 10*time.Second {
		expires = time.Time{} // the site honours it past its time, by more than clocks differ
	}
	extended := m.setExpiry(expires, now)
	s := m.Live()
	live.Jar = live.Jar.Filter(func(c session.Cookie) bool { return !c.Expired(now) || s.Carries(c) })
	return extended
}

// cookieExpiry is when the first cookie that carries the session runs out, or zero.
func (m *Machine) cookieExpiry() time.Time {
	var first time.Time
	s := m.Live()
	for _, c := range s.Jar.Cookies() {
		if s.Carries(c) {
			first = Earlier(first, c.Expires)
		}
	}
	return first
}

// setExpiry moves the session's expiry, and keeps its cookies for at least as
// long. It reports whether the session gained time, by more than rounding.
func (m *Machine) setExpiry(expires, now time.Time) bool {
	live := &m.Record.Live
	known := !live.ExpiresAt.IsZero()
	extended := known && expires.Sub(live.ExpiresAt) > min(2*time.Second, live.Lifetime/4)
	if extended || !known {
		live.Lifetime = max(expires.Sub(now), 0)
	}
	live.ExpiresAt = expires

	s := m.Live()
	endsTooSoon := func(c session.Cookie) bool {
		if c.Expires.IsZero() || !s.Carries(c) {
			return false
		}
		return expires.IsZero() || c.Expires.Before(expires)
	}
	if slices.ContainsFunc(live.Jar.Cookies(), endsTooSoon) {
		live.Jar = live.Jar.WithExpiry(endsTooSoon, expires)
	}
	return extended
}

// merge applies changes to the live session, and reports whether a value that carries it changed.
func (m *Machine) merge(changes site.Changes, fresh session.Revision, now time.Time) bool {
	if changes.IsEmpty() {
		return false
	}
	return m.replace(m.withRoom(m.Live(), changes, now), fresh, now)
}

// replace is merge for a whole credential of the same sign-in.
func (m *Machine) replace(c site.Credential, fresh session.Revision, now time.Time) bool {
	live, before := &m.Record.Live, m.Live()
	live.Credential = c
	sameValue := func(a, b session.Cookie) bool { return a.Name == b.Name && a.Value == b.Value }
	if !slices.EqualFunc(before.Jar.Cookies(), c.Jar.Cookies(), sameValue) || !before.Storage.Equal(c.Storage) {
		m.save(SaveNow)
	} else if !before.Equal(c) {
		m.save(SaveLater)
	}
	rotated := m.noteRotation(before.CarrierValues(), now)
	if rotated {
		live.Revision = live.Revision.Rotated(fresh)
	}
	return rotated
}

// noteRotation reports whether the live session's values differ from before.
func (m *Machine) noteRotation(before []string, now time.Time) bool {
	values := m.Live().CarrierValues()
	if slices.Equal(before, values) {
		return false
	}
	m.history.rotatedAt = now
	mayBeSingleUse := func(value string) bool { return len(value) < sealedLength && !slices.Contains(before, value) }
	if slices.ContainsFunc(values, mayBeSingleUse) {
		m.history.takeTurns = true
	}
	return true
}

func (m *Machine) stopTakingTurns(now time.Time) {
	if now.Sub(m.history.rotatedAt) >= turnsLast {
		m.history.takeTurns = false
	}
}

// Collided says that the site refused a value which another request had just used up.
type Collided struct{}

func (Collided) apply(m *Machine, now time.Time) {
	m.history.takeTurns, m.history.rotatedAt = true, now
}

// ChangesMade is what an answer set that says nothing about the session, such as one to a tool.
type ChangesMade struct {
	Revision session.Revision // that the request was made with
	Changes  site.Changes
	Fresh    session.Revision
}

func (ev ChangesMade) apply(m *Machine, now time.Time) {
	live := &m.Record.Live
	switch {
	case ev.Changes.IsEmpty():
		return
	case !ev.Revision.SameSignIn(live.Revision):
		m.changeAside(ev, now)
		return
	case m.endsSession(ev.Changes, now):
		m.demand.alarm = true // only a check can say signed out
		return
	}
	before := live.Credential
	if m.merge(ev.Changes, ev.Fresh, now) {
		m.history.previous = before
	}
	// A site that states the expiry can reissue the cookie without extending the session.
	expires := live.ExpiresAt
	if !live.Stated {
		expires = m.cookieExpiry()
	}
	if m.setExpiry(expires, now) {
		m.renewal.nearEnd = false
	}
}

// endsSession reports whether changes delete a cookie that carries the session, and set none.
func (m *Machine) endsSession(changes site.Changes, now time.Time) bool {
	s, deletes := m.Live(), false
	for _, c := range changes.Cookies.Cookies() {
		switch {
		case !s.Carries(c):
		case c.Expired(now), c.Value == "":
			deletes = true
		default:
			return false
		}
	}
	return deletes
}

// TakesTurns reports whether requests with the session must not overlap.
func (m *Machine) TakesTurns() bool { return m.history.takeTurns }
