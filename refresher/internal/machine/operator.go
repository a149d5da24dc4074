package machine

import (
	"time"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// The events in this file are the operator's doing.

// Configured is a site file, read at the start or on a reload. Calm is as in Tick.
type Configured struct {
	Site *site.Site
	Calm time.Duration
}

func (ev Configured) apply(m *Machine, now time.Time) {
	switch {
	case m.Site == nil && !m.Record.ToldAt.IsZero():
		// All was tried before the person was told, so a restart starts no browser.
		m.renewal.confirmed = true
		m.renewal.giveUp(site.ByRequest, site.ByVisit)
	case m.Site != nil && m.Site.Settings() != ev.Site.Settings():
		m.Job, m.demand.alarm = Job{}, true
		m.checks.retry, m.checks.studies, m.checks.provedAt = backoff{}, backoff{}, time.Time{}
		m.renewal.tried = nil
	}
	m.Site, m.demand.reconsider = ev.Site, true
	if m.renewal.retry.needsMending() {
		m.renewal.retry = backoff{}
	}
	m.followEdit(now)
	if ev.Calm > 0 {
		m.demand.calmUntil = now.Add(ev.Calm)
	}
}

// needsMending reports a failure that waiting will not cure.
func (b backoff) needsMending() bool {
	return b.failure != nil && b.failure.Cause == session.CauseSetup
}

// Adopted is a session from "login" or "import" that a check found alive.
type Adopted struct {
	Credential site.Credential
	Check      site.Check
	Fresh      session.Revision
}

func (ev Adopted) apply(m *Machine, now time.Time) {
	m.Job = Job{}
	// A refused password is still wrong; any other obstacle may be gone.
	if m.ownStop().Cause != session.CausePasswordRefused {
		m.resume()
	}
	m.Record.NotBefore = time.Time{}
	m.learn(ev.Check, now)
	m.install(site.Held{Credential: ev.Credential, Revision: ev.Fresh, By: site.ByHand, SignedInAt: now}, ev.Check, now)
}

// ToSignOut returns every credential that may be a session of the site, the lent one last.
func (m *Machine) ToSignOut() []site.Subject {
	var all []site.Subject
	add := func(held site.Held) {
		s := m.subject(held.Credential)
		if s.IsEmpty() {
			return
		}
		if held.By == site.ByHand {
			// Its remember-me cookie was lent, so it has ended only if that has.
			recipe := *s.Recipe
			recipe.Spares = nil
			s.Recipe = &recipe
		}
		s.Jar = s.Jar.WithExpiry(s.Carries, time.Time{})
		all = append(all, s)
	}
	if i := m.ownAside(); i >= 0 {
		add(m.Record.Aside[i].Held)
	}
	add(site.Held{Credential: m.Record.Candidate})
	add(m.Record.Live)
	return all
}

// LoggedOut drops every session, and keeps only the cookie that skips the second factor.
type LoggedOut struct{}

func (LoggedOut) apply(m *Machine, now time.Time) {
	r := &m.Record
	if r.LoggedOut {
		return
	}
	unlent := m.Stored().Unlent().Jar
	r.Seed = site.Credential{Jar: unlent.Filter(func(c session.Cookie) bool {
		return m.Site.Owns(c) || site.RoleOf(c) == site.RoleTrustDevice
	})}
	m.dropLive()
	r.LoggedOut, r.Candidate, r.Aside, r.Strikes = true, site.Credential{}, nil, site.Strikes{}
	m.Job, m.checks.retry, m.renewal.retry = Job{}, backoff{}, backoff{}
	m.renewal.giveUp(site.ByVisit)
	m.announce(session.EventLoggedOut, "", now)
}

// Resumed lifts a stop, a logout and a site's long Retry-After, but never the budget.
type Resumed struct{}

func (Resumed) apply(m *Machine, now time.Time) {
	m.resume()
	if m.Record.NotBefore.Sub(now) > shortPause {
		m.Record.NotBefore = time.Time{}
	}
	if !m.Record.LoggedOut {
		m.renewal.tried = nil
	}
	m.Record.LoggedOut, m.checks.retry, m.checks.studies = false, backoff{}, backoff{}
}

// Held begins (+1) or ends (-1) a pause in unattended sign-ins.
type Held int

func (ev Held) apply(m *Machine, _ time.Time) { m.demand.holds += int(ev) }
