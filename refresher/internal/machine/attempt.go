package machine

import (
	"slices"
	"time"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// renewal is how far the search for a fresh credential has come.
type renewal struct {
	nearEnd   bool       // a check close to the expiry did not move it
	confirmed bool       // a second check has called the session that is aside dead
	tried     []site.Way // came to nothing for this session
	retry     backoff
	// These are when the attempts were made that typed nothing.
	requests, visits []time.Time
}

func (r *renewal) startOver() { r.nearEnd, r.confirmed, r.tried = false, false, nil }

func (r *renewal) giveUp(ways ...site.Way) { r.tried = slices.Concat(r.tried, ways) }

// The ways that type nothing have limits of their own, and never spend the budget.
var (
	requestLimit = limit{count: 30, window: time.Minute}
	visitLimit   = limit{count: 20, window: 5 * time.Minute}

	attemptPace = pace{first: time.Second, factor: 4, longest: 15 * time.Minute}
	// Retries that cost budget spread out more quickly.
	passwordPace = pace{first: 5 * time.Second, factor: 6, longest: 15 * time.Minute}
)

const maxSteps = 100

// attempt is what the check that follows an attempt needs to know of it.
type attempt struct {
	way    site.Way
	typed  bool
	prints Fingerprints
}

// offers reports whether a way that types nothing is still worth trying.
func (m *Machine) offers(way site.Way) bool {
	if slices.Contains(m.renewal.tried, way) {
		return false
	}
	hasSession := m.Record.Live.Exists() || m.ownAside() >= 0
	if way == site.ByRequest {
		return hasSession && m.Live().Recipe.Renewal != nil
	}
	return hasSession || !m.Record.Seed.IsEmpty()
}

// allowedAt is the first time at which an attempt may go that way, or zero.
func (m *Machine) allowedAt(way site.Way) time.Time {
	retry := m.renewal.retry.until(m.demand.waiting)
	// An attempt by password may end without one, so it must not escape the limit on visits.
	browser := later(retry, visitLimit.allowsAt(m.renewal.visits))
	switch {
	case m.demand.holds > 0:
	case way == site.ByPassword && m.hasUsablePassword():
		return later(browser, m.budgetAt())
	case way == site.ByVisit && m.offers(way):
		return browser
	case way == site.ByRequest && m.offers(way):
		return later(retry, requestLimit.allowsAt(m.renewal.requests))
	}
	return time.Time{}
}

// nextAttempt is the first time at which any attempt may begin, or zero.
func (m *Machine) nextAttempt() time.Time {
	return Earlier(m.allowedAt(site.ByRequest), Earlier(m.allowedAt(site.ByVisit), m.allowedAt(site.ByPassword)))
}

// cheapestWay returns the way that may be tried now, or "".
func (m *Machine) cheapestWay(now time.Time) site.Way {
	ways := []site.Way{site.ByRequest, site.ByVisit, site.ByPassword}
	// An attempt by password begins as a visit does. So where the password was
	// needed last time and the session has ended, one browser does for both.
	if m.Record.Live.By == site.ByPassword && !m.Record.Live.Exists() && m.renewal.retry.failure == nil {
		ways = []site.Way{site.ByRequest, site.ByPassword, site.ByVisit}
	}
	for _, way := range ways {
		if isDue(m.allowedAt(way), now) {
			return way
		}
	}
	return ""
}

// tryAttempt begins an attempt if one is allowed now.
func (m *Machine) tryAttempt(now time.Time) {
	if m.hasUsablePassword() && m.demand.holds == 0 && m.Record.Strikes.Total >= m.Site.SignInsPerHour {
		const reason = "%d sign-ins in a row gave no session that lasted"
		m.stop(site.Failf(session.CauseNothingLasts, reason, m.Record.Strikes.Total), Fingerprints{})
		m.demand.reconsider = true // to learn the fingerprint
	}
	way := m.cheapestWay(now)
	switch way {
	case "":
		return
	case site.ByRequest:
		m.renewal.requests = requestLimit.add(m.renewal.requests, now)
	case site.ByVisit:
		m.renewal.visits = visitLimit.add(m.renewal.visits, now)
	}
	m.begin(Job{Kind: Attempting, Way: way}, now)
	if way == site.ByPassword && m.renewal.retry.failure == nil {
		m.announce(session.EventSigningIn, "", now)
	}
}

// Noted is one step of the running attempt.
type Noted struct {
	Job  uint64
	Text string
}

func (ev Noted) apply(m *Machine, now time.Time) {
	if m.isRunning(ev.Job) {
		m.note(m.Job, ev.Text, now)
	}
}

// note adds a step to j's trail. The trail of the attempt before stays until then.
func (m *Machine) note(j Job, text string, now time.Time) {
	trail := &m.Record.Last
	if !trail.Began.Equal(j.began) || trail.Way != j.Way {
		*trail = site.Trail{Way: j.Way, Began: j.began}
	}
	step := site.Step{After: now.Sub(j.began), Text: site.Printable(text)}
	trail.Steps = slices.Concat(trail.Steps[:min(len(trail.Steps), maxSteps-1)], []site.Step{step})
	m.save(SaveLater)
}
