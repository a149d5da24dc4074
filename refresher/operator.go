package refresher

import (
	"time"

	"github.com/signedin/signedin/session"
)

// The events in this file are the operator's doing.

// configured is a site file, read at the start or on a reload.
type configured struct{ site *session.Site }

func (ev configured) apply(m *machine, now time.Time) {
	if m.site != nil && settings(m.site) != settings(ev.site) {
		m.job, m.hinted, m.checkRetry = job{}, true, backoff{}
	}
	m.site, m.reconsider = ev.site, true
	if f := m.signInRetry.failure; f != nil && f.Cause == session.CauseSetup {
		m.signInRetry = backoff{}
	}

	r, origin := m.rec, session.Origin(m.site.URL)
	if r.Origin == origin && isUser(m.site.User, r.TypedUser, r.Identity) {
		return
	}
	m.dropSession(session.Jar{})
	m.rec = session.Record{Origin: origin, Charges: r.Charges, Stop: r.Stop, LoggedOut: r.LoggedOut}
	m.job, m.signInRetry = job{}, backoff{}
	if r.Origin == "" {
		m.unsaved = saved // a new site has nothing to lose yet
	}
	if r.Revision != "" {
		m.announce(session.EventSignedOut, "the site file now names another site or user", now)
	}
}

// adopted is a session from "login" or "import" that a check found alive.
type adopted struct {
	jar   session.Jar
	check session.Check
	fresh session.Revision
}

func (ev adopted) apply(m *machine, now time.Time) {
	m.job = job{}
	// A refused password is still wrong; any other obstacle may be gone.
	if m.rec.Stop.Cause != session.CausePasswordRefused {
		m.resume()
	}
	m.rec.NotBefore = time.Time{}
	m.install(ev.jar, ev.check, "", ev.fresh, now)
}

type loggedOut struct{}

func (loggedOut) apply(m *machine, now time.Time) {
	if m.rec.LoggedOut {
		return
	}
	m.dropSession(m.rec.Jar.Filter(func(c session.Cookie) bool { return c.Role() == session.RoleTrustDevice }))
	m.rec.LoggedOut, m.rec.Candidate, m.rec.Strikes = true, session.Jar{}, 0
	m.job, m.checkRetry, m.signInRetry = job{}, backoff{}, backoff{}
	m.announce(session.EventLoggedOut, "", now)
}

// resumed lifts a stop and a logout, but never the budget.
type resumed struct{}

func (resumed) apply(m *machine, _ time.Time) {
	m.resume()
	m.rec.LoggedOut, m.checkRetry = false, backoff{}
}

// held begins (+1) or ends (-1) a pause in unattended sign-ins.
type held int

func (ev held) apply(m *machine, _ time.Time) { m.holds += int(ev) }
