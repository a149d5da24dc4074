package machine

import (
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// driver steps a machine by hand.
type driver struct {
	Machine
	now time.Time
}

func testSite() *site.Site {
	return &site.Site{
		Name: "notes", URL: &url.URL{Scheme: "https", Host: "notes.test"}, User: "ada",
		Password: site.SecretSource{File: "/notes.pw"}, SignInsPerHour: 2,
	}
}

func credential(value string) site.Credential {
	return site.Credential{Jar: session.NewJar(session.Cookie{Name: "sid", Value: value, Domain: "notes.test", HostOnly: true, Path: "/"})}
}

var (
	learned         = &site.Recipe{Kind: site.KindProbe, Carriers: []session.Place{{Area: session.AreaCookie, Name: "sid"}}}
	offline         = site.Failf(session.CauseSiteDown, "offline")
	crashed         = site.Failf(session.CauseBrowser, "crashed")
	refusal         = site.Failf(session.CausePasswordRefused, "refused")
	asksForPassword = site.Failf(session.CauseNoPassword, "it asks for one")
	prints          = Fingerprints{Password: "password", All: "all"}
)

func newDriver(s *site.Site) *driver {
	d := &driver{now: time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)}
	d.step(Configured{Site: s})
	return d
}

func (d *driver) step(ev Event) { d.Machine, _ = Step(d.Machine, ev, d.now) }

func (d *driver) pass(t time.Duration) {
	d.now = d.now.Add(t)
	d.step(Tick{})
}

func (d *driver) ask(a Ask) { d.step(d.NewWaiter(a, time.Time{}, d.now)) }

func (d *driver) checkEnds(check site.Check) {
	_, of := d.ToCheck()
	d.step(CheckEnded{Job: d.Job.ID, Of: of, Check: check, Fresh: session.NewRevision()})
}

func (d *driver) aliveFor(life time.Duration) site.Check {
	return site.Check{Alive: true, Recipe: learned, ExpiresAt: d.now.Add(life)}
}

func (d *driver) attemptEnds(f *site.Failure) {
	d.step(Charging{Job: d.Job.ID})
	d.step(AttemptEnded{Job: d.Job.ID, Outcome: site.Outcome{Credential: credential("new"), Failure: f}, Prints: prints, Fresh: session.NewRevision()})
}

func (d *driver) adopt() {
	d.step(Adopted{Credential: credential("by-hand"), Check: d.aliveFor(3 * time.Hour), Fresh: session.NewRevision()})
}

func (d *driver) dies() {
	d.ask(Ask{Check: CheckIfPossible})
	d.checkEnds(site.Check{})
}

// The starting points.

func signingIn() *driver {
	d := newDriver(testSite())
	d.checkEnds(site.Check{})
	return d
}

func active() *driver {
	d := signingIn()
	d.attemptEnds(nil)
	d.checkEnds(d.aliveFor(3 * time.Hour))
	return d
}

func activeByHand() *driver {
	s := testSite()
	s.Password = site.SecretSource{}
	d := newDriver(s)
	d.adopt()
	return d
}

func stopped() *driver {
	d := signingIn()
	d.attemptEnds(refusal)
	return d
}

// TestStateTable has a row for each row of the table in docs/architecture.md.
func TestStateTable(t *testing.T) {
	const (
		isActive, signedOut   = session.StateActive, session.StateSignedOut
		needsLogin, loggedOut = session.StateNeedsLogin, session.StateLoggedOut
	)
	nearEnd := func(d *driver) {
		d.pass(2*time.Hour + time.Minute)
		d.checkEnds(d.aliveFor(59 * time.Minute))
	}
	for _, row := range []struct {
		name  string
		from  func() *driver
		do    func(*driver)
		state session.State
		job   JobKind
		way   site.Way
		also  func(*driver) bool
	}{
		{name: "due", from: active, do: func(d *driver) { d.pass(10 * time.Minute) }, state: isActive, job: Checking},
		{name: "a 401", from: active, do: func(d *driver) { d.ask(Ask{Check: CheckIfPossible}) }, state: isActive, job: Checking},
		{name: "an old proof", from: active, do: func(d *driver) { d.pass(time.Second); d.ask(Ask{}) }, state: isActive, job: Checking},
		{name: "a fresh proof", from: active, do: func(d *driver) { d.ask(Ask{}) }, state: isActive},
		{
			name: "the check is unknown", from: active, state: isActive,
			do:   func(d *driver) { d.pass(time.Hour); d.checkEnds(site.Check{Failure: offline}) },
			also: func(d *driver) bool { return d.WakeAt().Equal(d.now.Add(time.Second)) },
		},
		{name: "near the end", from: active, do: nearEnd, state: isActive, job: Attempting, way: site.ByVisit},
		{
			name: "near the end, and the visit is of no use", from: active, state: isActive, job: Attempting, way: site.ByPassword,
			do: func(d *driver) { nearEnd(d); d.attemptEnds(asksForPassword) },
		},
		{
			name: "near the end with no password", from: activeByHand, state: isActive,
			do:   func(d *driver) { nearEnd(d); d.attemptEnds(asksForPassword) },
			also: func(d *driver) bool { return d.Status(d.now).Expiring },
		},
		{
			name: "the expiry passed unchecked", from: active, do: func(d *driver) { d.pass(4 * time.Hour) }, state: isActive, job: Checking,
			also: func(d *driver) bool { done, _ := d.Answer(d.NewWaiter(Ask{}, time.Time{}, d.now), d.now); return !done },
		},
		{
			name: "the check says signed out", from: active, do: (*driver).dies, state: signedOut, job: Attempting, way: site.ByPassword,
			also: func(d *driver) bool { return len(d.Record.Aside) == 1 },
		},
		{name: "signed out with no password", from: activeByHand, do: (*driver).dies, state: signedOut, job: Attempting, way: site.ByVisit},
		{
			name: "nothing is left to try", from: activeByHand, state: needsLogin,
			do: func(d *driver) {
				d.dies()
				d.attemptEnds(asksForPassword)
				d.pass(time.Second)
				d.checkEnds(site.Check{})
			},
		},
		{
			name: "the session that is aside checks alive", from: activeByHand, state: isActive,
			do: func(d *driver) {
				d.dies()
				d.attemptEnds(asksForPassword)
				d.pass(time.Second)
				d.checkEnds(d.aliveFor(time.Hour))
			},
		},
		{
			name: "the file names another user", from: active, state: signedOut, job: Checking,
			do:   func(d *driver) { s := testSite(); s.User = "grace"; d.step(Configured{Site: s}) },
			also: func(d *driver) bool { return len(d.AsideNotes()) == 1 },
		},
		{
			name: "the site is down", from: func() *driver { return newDriver(testSite()) }, state: signedOut,
			do: func(d *driver) { d.checkEnds(site.Check{Failure: offline}) },
		},
		{name: "a passing failure", from: signingIn, do: func(d *driver) { d.attemptEnds(crashed) }, state: signedOut},
		{
			name: "the new credential's check is unknown", from: signingIn, state: signedOut,
			do:   func(d *driver) { d.attemptEnds(nil); d.checkEnds(site.Check{Failure: offline}) },
			also: func(d *driver) bool { return !d.Record.Candidate.IsEmpty() },
		},
		{
			name: "the budget is spent", from: active, state: signedOut,
			do: func(d *driver) {
				d.Account.Charges = slices.Repeat([]time.Time{d.now}, 2)
				d.dies()
				d.attemptEnds(asksForPassword)
			},
			also: func(d *driver) bool { return d.Err(session.ErrBudgetSpent, d.now).RetryAt.Equal(d.now.Add(time.Hour)) },
		},
		{name: "a lasting failure", from: signingIn, do: func(d *driver) { d.attemptEnds(refusal) }, state: needsLogin},
		{name: "the new credential is no session", from: signingIn, do: func(d *driver) { d.attemptEnds(nil); d.checkEnds(site.Check{}) }, state: needsLogin},
		{
			name: "nothing lasts", from: signingIn, state: needsLogin, job: Fingerprinting,
			do: func(d *driver) {
				for range 2 {
					d.attemptEnds(crashed)
					d.pass(time.Hour)
					d.checkEnds(site.Check{})
				}
			},
		},
		{name: "resumed", from: stopped, do: func(d *driver) { d.step(Resumed{}) }, state: signedOut, job: Checking},
		{
			name: "the password has changed", from: stopped, state: signedOut, job: Checking,
			do: func(d *driver) {
				d.step(Configured{Site: testSite()})
				d.step(Fingerprinted{Job: d.Job.ID, Prints: Fingerprints{Password: "other", All: "other"}})
			},
		},
		{
			name: "only another setting has changed", from: stopped, state: needsLogin,
			do: func(d *driver) {
				d.step(Configured{Site: testSite()})
				d.step(Fingerprinted{Job: d.Job.ID, Prints: Fingerprints{Password: prints.Password, All: "other"}})
			},
		},
		{name: "logout", from: signingIn, do: func(d *driver) { d.step(LoggedOut{}) }, state: loggedOut},
		{name: "login or import", from: signingIn, do: (*driver).adopt, state: isActive},
		{
			name: "a 401 for an earlier sign-in", from: active, state: isActive,
			do: func(d *driver) { d.ask(Ask{Check: CheckIfPossible, Revision: session.NewRevision()}) },
		},
		{
			name: "the result of a job that was called off", from: signingIn, state: isActive,
			do: func(d *driver) {
				job := d.Job.ID
				d.adopt()
				d.step(AttemptEnded{Job: job, Outcome: site.Outcome{Failure: refusal}})
			},
			also: func(d *driver) bool { return !d.isStopped() },
		},
	} {
		t.Run(row.name, func(t *testing.T) {
			d := row.from()
			row.do(d)
			if d.State() != row.state || d.Job.Kind != row.job || d.Job.Way != row.way {
				t.Errorf("got %s with job %d by %q, want %s with job %d by %q", d.State(), d.Job.Kind, d.Job.Way, row.state, row.job, row.way)
			}
			if row.also != nil && !row.also(d) {
				t.Errorf("the rest of the row does not hold: %+v", d.Status(d.now))
			}
		})
	}
}
