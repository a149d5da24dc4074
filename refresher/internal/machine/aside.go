package machine

import (
	"slices"
	"time"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// A session that may be all that a person left is never thrown away on one
// answer or one edit. It is set aside, where it is not lent and is checked again.
const (
	maxAside = 4
	// secondOpinion is how soon a refusal is put to the site again, before a person is called.
	secondOpinion = 250 * time.Millisecond
	// The gap between later checks doubles up to asideGap, until asideLife is over.
	asideGap  = time.Hour
	asideLife = 7 * 24 * time.Hour
)

// setAside moves the live session there. refused says that a check is the cause.
func (m *Machine) setAside(refused bool, now time.Time) {
	r := &m.Record
	aside := site.Aside{Held: r.Live, Origin: r.Origin, Recipe: r.Recipe, Since: now, Refused: refused}
	aside.Credential = m.stored()
	r.Aside = slices.Concat([]site.Aside{aside}, r.Aside[:min(len(r.Aside), maxAside-1)])
	m.dropLive()
}

// fits reports whether a is a session of the site and user that the file names now.
func (m *Machine) fits(a site.Aside) bool {
	return a.Origin == session.Origin(m.Site.URL) && a.Owner.MayBe(m.Site.User)
}

// ownAside is the index of the newest session aside that fits, or -1.
func (m *Machine) ownAside() int { return slices.IndexFunc(m.Record.Aside, m.fits) }

func (m *Machine) dropOwnAside() {
	m.Record.Aside = slices.DeleteFunc(slices.Clone(m.Record.Aside), m.fits)
	m.save(SaveNow)
}

// stored returns all that a browser could start from: the last session, and the seed.
func (m *Machine) stored() site.Credential {
	last := m.Record.Live.Credential
	if i := m.ownAside(); i >= 0 && !m.Record.Live.Exists() {
		last = m.Record.Aside[i].Credential
	}
	all := m.Record.Seed.Over(last)
	all.UserAgent = last.UserAgent
	return all
}

// Stored is the subject of an attempt that begins now.
func (m *Machine) Stored() site.Subject { return m.subject(m.stored()) }

func (m *Machine) awaitsSecondOpinion() bool {
	return !m.Record.Live.Exists() && m.ownAside() >= 0 && !m.renewal.confirmed
}

// nextAsideCheck is when the session that is aside is put to the site again, or zero.
func (m *Machine) nextAsideCheck() time.Time {
	i := m.ownAside()
	switch {
	case i < 0:
		return time.Time{}
	case m.checks.endedAt.IsZero():
		return atOnce
	case !m.renewal.confirmed:
		return m.checks.endedAt.Add(secondOpinion)
	}
	age := m.checks.endedAt.Sub(m.Record.Aside[i].Since)
	return m.checks.endedAt.Add(min(max(age, time.Second), asideGap))
}

func (m *Machine) judgeAside(ev CheckEnded, now time.Time) {
	i := m.ownAside()
	if i < 0 {
		return
	}
	aside := m.Record.Aside[i]
	owner := site.Owner{Identity: ev.Check.Identity, Typed: aside.Owner.Typed}
	isOwn := owner.Identity == aside.Owner.Identity || owner.Identity.MayBe(m.Site.User)
	switch {
	case ev.Check.Alive && isOwn:
		// It counts as a new sign-in, so that the requests which it failed are made again.
		held := aside.Held
		held.Revision, held.Credential = ev.Fresh, m.stored()
		m.install(held, ev.Check, now)
		return
	case ev.Check.Alive, now.Sub(aside.Since) > asideLife:
		m.dropOwnAside()
	}
	m.renewal.confirmed = true
	m.tryAttempt(now)
}

// changeAside takes the cookies of an answer that came after a check had called
// its session dead. On a site with single-use cookies, they are the session.
func (m *Machine) changeAside(ev ChangesMade, now time.Time) {
	i := m.ownAside()
	if i < 0 || !ev.Revision.SameSignIn(m.Record.Aside[i].Revision) || m.endsSession(ev.Changes, now) {
		return
	}
	m.Record.Aside = slices.Clone(m.Record.Aside)
	aside := &m.Record.Aside[i]
	aside.Credential = m.withRoom(m.subject(aside.Credential), ev.Changes, now)
	m.save(SaveNow)
	if m.checks.retry.failure == nil {
		m.demand.alarm = true
	}
}

// followEdit sets a session aside that the site file no longer names, and
// brings one back that it names again.
func (m *Machine) followEdit(now time.Time) {
	r, origin := &m.Record, session.Origin(m.Site.URL)
	if r.Origin == "" {
		r.Origin = origin // a new site has nothing to save yet
		return
	}
	if r.Origin != origin || !r.Live.Owner.MayBe(m.Site.User) {
		m.leaveSite(origin, now)
	}
	i := m.ownAside()
	if i < 0 || r.Live.Exists() {
		return
	}
	aside := r.Aside[i]
	if r.Recipe == nil {
		r.Recipe = aside.Recipe
	}
	if !aside.Refused && !r.LoggedOut {
		m.dropOwnAside()
		m.dropLive()
		s := m.subject(aside.Credential)
		r.Live, r.Seed, r.Candidate = aside.Held, s.Unlent(), site.Credential{}
		r.Live.Credential = s.Lent()
		m.Job, m.demand.alarm = Job{}, true
		m.announce(session.EventSignedIn, "the site file names the session's site and user again", now)
	}
}

func (m *Machine) leaveSite(origin string, now time.Time) {
	r := &m.Record
	if r.Live.Exists() {
		m.setAside(false, now)
		m.announce(session.EventSignedOut, "the site file now names another site or user, so the session is set aside", now)
	}
	next := site.Record{Origin: origin, Aside: r.Aside, LoggedOut: r.LoggedOut}
	if r.Origin == origin {
		next.Recipe = r.Recipe
	}
	*r = next
	m.dropLive()
	m.Job, m.checks, m.renewal, m.history = Job{}, checks{}, renewal{}, history{}
}
