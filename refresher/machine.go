package refresher

import (
	"cmp"
	"slices"
	"time"

	"github.com/signedin/signedin/session"
)

// machine is all that is known of one site. It is a value: step never writes
// through one of its pointers or slices, so a copy is a snapshot.
type machine struct {
	site *session.Site
	rec  session.Record
	// unsaved says how soon rec must reach the store. The keeper resets it.
	unsaved urgency

	job     job    // what should be running
	jobs    uint64 // how many were begun
	checked uint64 // the id of the last check that ended

	hinted      bool          // a check must begin
	wantValid   time.Duration // how long a caller needs the session to last
	wanted      bool          // a caller is waiting
	holds       int           // people who are signing in by hand
	reconsider  bool          // the stop's fingerprint must be taken again
	nearEnd     bool          // a check close to the expiry did not move it
	falseAlarms int           // checks in a row that a hint caused in vain
	overtaken   int           // "signed out" answers in a row for a credential since rotated
	lastCheck   time.Time     // when a check last ended, whatever it said

	checkRetry  backoff
	signInRetry backoff
	counts      session.Counts
	events      []session.Event // of this step
}

type urgency int

const (
	saved urgency = iota
	saveLater
	saveNow
)

type jobKind int

const (
	idle jobKind = iota
	checking
	signingIn
	fingerprinting
)

type job struct {
	kind jobKind
	id   uint64

	revision session.Revision // when a check began
	hinted   bool             // the check answers a hint
	valid    time.Duration    // and must leave this much time
	charged  bool             // the sign-in typed the password
	follows  *attempt         // the sign-in whose cookies the check is the first to judge
}

// attempt is what the check that follows a sign-in needs to know of it.
type attempt struct {
	typed  bool
	prints fingerprints
}

// event is something that happened to a site.
type event interface {
	apply(m *machine, now time.Time)
}

// step returns the machine after ev. It does no I/O: the caller compares job
// with what is running, saves rec if it is unsaved, and announces the events.
func step(m machine, ev event, now time.Time) (machine, []session.Event) {
	m.events = nil
	ev.apply(&m, now)
	m.advance(now)
	m.remind(now)
	for i := range m.events {
		m.events[i].State = m.state()
	}
	return m, m.events
}

// advance begins the job that is due. A sign-in begins only from the result of
// a check, so no password goes to a site that is down.
func (m *machine) advance(now time.Time) {
	if m.job.kind != idle {
		return
	}
	if m.reconsider {
		m.reconsider = false
		if m.rec.Stop.Cause != "" && m.site.Password.IsSet() {
			m.begin(job{kind: fingerprinting})
			return
		}
	}
	if at := m.nextCheck(); !at.IsZero() && !now.Before(at) {
		m.beginCheck(nil, now)
	}
}

func (m *machine) begin(j job) {
	m.jobs++
	j.id = m.jobs
	m.job = j
}

func (m *machine) beginCheck(follows *attempt, now time.Time) {
	if now.Sub(m.lastCheck) >= quietWindow {
		m.falseAlarms = 0
	}
	m.begin(job{kind: checking, revision: m.rec.Revision, hinted: m.hinted, valid: m.wantValid, follows: follows})
	m.hinted, m.wantValid = false, 0
}

// finish ends job id, and reports false if it was cancelled meanwhile.
func (m *machine) finish(id uint64) (job, bool) {
	j := m.job
	if j.kind == idle || j.id != id {
		return job{}, false
	}
	m.job = job{}
	return j, true
}

func (m *machine) state() session.State {
	switch {
	case m.rec.LoggedOut:
		return session.StateLoggedOut
	case m.rec.Revision != "":
		return session.StateActive
	case m.rec.Candidate.Len() == 0 && !m.hasUsablePassword():
		return session.StateNeedsLogin
	}
	return session.StateSignedOut
}

func (m *machine) hasUsablePassword() bool {
	return m.site.Password.IsSet() && m.rec.Stop.Cause == ""
}

func (m *machine) tokenCookie() string { return cmp.Or(m.site.TokenCookie, m.rec.TokenCookie) }

func (m *machine) token() string {
	name := m.tokenCookie()
	for _, c := range m.rec.Jar.Cookies() {
		if name != "" && c.Name == name && m.site.Lends(c) {
			return c.Value
		}
	}
	return ""
}

// session returns what tools borrow, or nil.
func (m *machine) session() *session.Session {
	if m.state() != session.StateActive {
		return nil
	}
	return &session.Session{
		URL: m.site.URL, LoginURL: m.site.LoginURL, Jar: m.rec.Jar.Filter(m.site.Lends),
		Token: session.NewSecret(m.token()), Revision: m.rec.Revision, ExpiresAt: m.rec.ExpiresAt,
	}
}

// checkJar returns the cookies that the running check judges. With none, the
// check only shows that the site is up.
func (m *machine) checkJar() session.Jar {
	switch {
	case m.rec.Candidate.Len() > 0:
		return m.rec.Candidate
	case m.rec.Revision != "":
		// The site may have moved the expiry without our hearing of it.
		return m.rec.Jar.WithExpiry(m.tokenCookie(), time.Time{})
	}
	return session.Jar{}
}

func (m *machine) seed(now time.Time) session.Jar {
	return m.site.Seed(m.rec.Jar, m.tokenCookie(), now)
}

func (m *machine) announce(t session.EventType, reason string, now time.Time) {
	m.events = append(m.events, session.Event{Time: now, Site: m.site.Name, Type: t, Reason: reason, ExpiresAt: m.rec.ExpiresAt})
}

// remind tells the person that they are needed, and again each day.
func (m *machine) remind(now time.Time) {
	t := m.personNeeded()
	switch {
	case m.job.kind == fingerprinting:
	case t == "" && !m.rec.ToldAt.IsZero() && !m.isNearEnd(now):
		m.rec.ToldAt, m.unsaved = time.Time{}, saveNow
	case t != "" && !now.Before(m.rec.ToldAt.Add(remindEvery)):
		m.rec.ToldAt, m.unsaved = now, saveNow
		p := m.problem(now)
		m.announce(t, p.reason, now)
		m.events[len(m.events)-1].Hint = p.hint
	}
}

func (m *machine) personNeeded() session.EventType {
	switch state := m.state(); {
	case state == session.StateNeedsLogin:
		return session.EventNeedsLogin
	case state == session.StateActive && m.nearEnd && (!m.hasUsablePassword() || m.signInRetry.count > 1):
		return session.EventExpiring
	}
	return ""
}

// tick is the passing of time.
type tick struct{}

func (tick) apply(m *machine, now time.Time) {
	// A clock that was set back must not put off the checks or hold the budget.
	future := func(t time.Time) bool { return t.After(now.Add(time.Minute)) }
	if future(m.rec.CheckedAt) || future(m.lastCheck) {
		m.rec.CheckedAt, m.lastCheck, m.rec.NotBefore, m.hinted = now, now, time.Time{}, true
		m.checkRetry, m.signInRetry = backoff{}, backoff{}
	}
	if slices.ContainsFunc(m.rec.Charges, future) {
		m.rec.Charges = slices.Clone(m.rec.Charges)
		for i, t := range m.rec.Charges {
			m.rec.Charges[i] = earlier(t, now)
		}
		m.unsaved = saveNow
	}
}
