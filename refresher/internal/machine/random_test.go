package machine

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/internal/testing/seed"
	"github.com/signedin/signedin/session"
)

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func upTo(r *rand.Rand, d time.Duration) time.Duration { return time.Duration(r.Int64N(int64(d))) }

// shared prints what a snapshot of m shares with the machines that follow it.
func shared(m Machine) string {
	parts := []string{fmt.Sprint(m.Record.Live.Jar.Reveal(), m.Account, m.Record.Last, m.renewal.tried, m.history.ended)}
	for _, a := range m.Record.Aside {
		parts = append(parts, fmt.Sprint(a.Revision, a.Jar.Reveal()))
	}
	return strings.Join(parts, " ")
}

// Events arrive in any order, for jobs that are running or long gone.
func TestStepKeepsItsInvariants(t *testing.T) {
	for history := range uint64(300) {
		r := rand.New(rand.NewPCG(history, seed.Value()))
		d := newDriver(testSite())
		for i := range 200 {
			d.now = d.now.Add(upTo(r, pick(r, time.Second, 20*time.Minute)))
			ev, before := randomEvent(r, d), d.Machine
			shown := shared(before)
			d.step(ev)
			if shared(before) != shown {
				t.Fatalf("history %d, step %d: %T changed a snapshot", history, i, ev)
			}
			for rule, holds := range rules(&before, ev, d) {
				if !holds {
					t.Fatalf("history %d, step %d, %T: broken: %s", history, i, ev, rule)
				}
			}
		}
	}
}

func rules(before *Machine, ev Event, d *driver) map[string]bool {
	check, checked := ev.(CheckEnded)
	_, attempted := ev.(AttemptEnded)
	_, byHand := ev.(Adopted)
	_, logout := ev.(LoggedOut)
	_, edited := ev.(Configured)
	answered := checked && check.Check.Failure == nil
	was, is := before.Record.Live, d.Record.Live

	began := d.Job.Kind == Attempting && d.Job.ID != before.Job.ID
	ended := was.Exists() && !is.Exists()
	isAside := slices.ContainsFunc(d.Record.Aside, func(a site.Aside) bool { return a.Revision.SameSignIn(was.Revision) })
	sameSignIn := is.Revision.SameSignIn(was.Revision)
	verified := answered && check.Check.Alive
	sameToken := d.Live().Token() == before.Live().Token()
	return map[string]bool{
		"only the site's answer leads to an attempt":     !began || answered || attempted,
		"only a logout throws a session away":            !ended || logout || isAside,
		"only a verified credential becomes the session": !is.Exists() || sameSignIn || byHand || verified || edited,
		"a new token has a new revision":                 !sameSignIn || sameToken || is.Revision != was.Revision,
		"a session has a token":                          !is.Exists() || d.Live().Token() != "",
		"the budget holds":                               len(d.budget().recent(d.Account.Charges, d.now)) <= d.Site.SignInsPerHour,
		"a stopped site types nothing":                   !d.Job.Charged || before.Job.Charged || !before.isStopped(),
		"a logout is quiet":                              !d.Record.LoggedOut || d.Job.Kind == Idle || d.Job.Kind == Fingerprinting,
		"nothing that is due is left undone":             d.WakeAt().IsZero() || d.WakeAt().After(d.now),
	}
}

func randomEvent(r *rand.Rand, d *driver) Event {
	id := func(kind JobKind) uint64 {
		if d.Job.Kind == kind && r.IntN(8) > 0 {
			return d.Job.ID
		}
		return d.jobs + 1
	}
	got, fresh := credential(fmt.Sprint(r.IntN(1000))), session.NewRevision()
	alive := d.aliveFor(upTo(r, time.Hour) - time.Minute)
	recipe := *learned
	recipe.Renewal = pick(r, nil, &site.Request{})
	alive.Recipe = &recipe
	prints := Fingerprints{pick(r, "a", "b"), pick(r, "a", "b")}
	_, of := d.ToCheck()
	checked := CheckEnded{id(Checking), of, pick(r, alive, alive, site.Check{}, site.Check{Failure: offline}), fresh}
	edited := testSite()
	edited.URL.Host = pick(r, "notes.test", "notes.test", "notes.test:8443")
	return pick[Event](r,
		Tick{}, NobodyWaits{}, Resumed{}, ProofWanted{}, Configured{Site: edited}, checked, checked, checked,
		Charging{id(Attempting)}, Noted{id(Attempting), "a step"}, SecretsRead{id(Attempting), prints},
		AttemptEnded{id(Attempting), site.Outcome{Credential: got, Failure: pick(r, nil, nil, offline, crashed, refusal)}, prints, fresh},
		Fingerprinted{id(Fingerprinting), prints},
		d.NewWaiter(Ask{Check: Need(r.IntN(4)), MinValid: upTo(r, time.Hour)}, time.Time{}, d.now),
		ChangesMade{pick(r, of, fresh), site.Changes{Cookies: credential(pick(r, "", "x", "y")).Jar}, session.NewRevision()},
		pick[Event](r, Tick{}, Collided{}, LoggedOut{}, Adopted{got, alive, fresh}),
	)
}
