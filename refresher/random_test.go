package refresher

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func upTo(r *rand.Rand, d time.Duration) time.Duration { return time.Duration(r.Int64N(int64(d))) }

// use does what a tool does: it takes the token, and after a 401 says so.
func (w *world) use() error {
	s, err := w.ask(Ask{})
	if err == nil && read(w, func() bool { return w.toldDead[s.Token.Reveal()] && !w.diskFull }) {
		w.t.Errorf("served %s, which the site had called dead", s.Token.Reveal())
	}
	if err == nil && !w.works(s.Token.Reveal()) {
		if s, err = w.ask(Ask{Check: true, Revision: s.Revision}); err == nil && !w.works(s.Token.Reveal()) {
			return errors.New("401")
		}
	}
	return err
}

func TestNinetyDays(t *testing.T) {
	inWorld(t, nil, func(w *world) {
		r, reasons := rand.New(rand.NewPCG(90, 0)), 1
		for end := w.now().Add(90 * day); w.now().Before(end); w.pass(time.Hour + upTo(r, 4*time.Hour)) {
			if err := w.use(); err != nil {
				t.Fatalf("on %v: %v", w.now(), err)
			}
			switch w.pass(10 * time.Minute); r.IntN(16) {
			case 0:
				w.revoke()
				reasons++
			case 1, 2, 3:
				w.set(func() { w.slept += upTo(r, 16*time.Hour) })
			case 4:
				sent := w.sent()
				w.set(func() { w.down = offline })
				w.pass(upTo(r, 12*time.Hour))
				w.token(Ask{Check: true})
				equal(w, "passwords during an outage", w.sent(), sent)
				w.set(func() { w.down = nil })
			case 5:
				w.crash()
			case 6:
				if r.IntN(8) == 0 {
					w.set(func() { w.slept += 8 * day })
					reasons++
				}
			}
		}
		equal(w, "the last use", w.use(), nil)
		equal(w, "passwords, one for each lost session", w.sent(), reasons)
		equal(w, "calls for a person", w.told(session.EventNeedsLogin)+w.told(session.EventExpiring), 0)
	})
}

// The world itself checks the rules. Whatever came before, a site that is left
// in peace must end up signed in.
func TestRandomHistoriesKeepTheRules(t *testing.T) {
	for seed := range uint64(300) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 1))
			inWorld(t, func(w *world) {
				w.lifetime, w.fixed = pick(r, 20*time.Minute, time.Hour, 7*day), r.IntN(2) == 0
				w.site.SignInsPerHour, w.site.Schedule = pick(r, 1, 4, 10), pick(r, every(time.Minute), every(day))
			}, func(w *world) {
				for range 60 {
					disturb(w, r)
					w.pass(upTo(r, pick(r, 100*time.Millisecond, time.Second, 2*time.Minute)))
				}
				w.set(func() { w.conditions = conditions{lifetime: 7 * day, password: rightPassword, slept: w.slept} })
				w.pass(time.Minute)
				w.set(func() { w.slept += 2 * time.Hour })
				w.token(Ask{Check: true, Resume: true})
			})
		})
	}
}

func disturb(w *world, r *rand.Rand) {
	ctx := context.Background()
	pick(r,
		w.revoke,
		func() { _ = w.use() },
		func() { _ = w.use() },
		func() { _, _ = w.ask(Ask{Check: true, Resume: r.IntN(3) == 0}) },
		func() { _, _ = w.ask(Ask{MinValid: upTo(r, w.lifetime)}) },
		func() { _ = w.keeper().Adopt(ctx, w.byHand()) },
		func() { _, _ = w.keeper().Logout(ctx, r.IntN(2) == 0) },
		func() { w.reload(func(s *site.Site) { s.Selectors.User = pick(r, "a", "b") }) },
		func() {
			if w.status().SaveError != "" { // what could not be saved cannot be remembered
				w.set(func() { clear(w.toldDead) })
			}
			w.crash()
		},
		func() { w.set(func() { w.slept += upTo(r, 2*w.lifetime) }) },
		func() { w.set(func() { w.down = pick(r, nil, nil, offline) }) },
		func() { w.set(func() { w.before = pick(r, nil, nil, nil, crashed, humanCheck) }) },
		func() { w.set(func() { w.after = pick(r, nil, nil, nil, crashed, offline) }) },
		func() { w.set(func() { w.password = pick(r, rightPassword, rightPassword, "wrong") }) },
		func() { w.set(func() { w.worthless, w.diskFull = r.IntN(8) == 0, r.IntN(4) == 0 }) },
	)()
}

// Events arrive in any order, for jobs that are running or long gone.
func TestStepKeepsItsInvariants(t *testing.T) {
	for seed := range uint64(500) {
		r, now := rand.New(rand.NewPCG(seed, 2)), time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
		m, _ := step(machine{}, configured{testSite()}, now)
		for i := range 200 {
			now = now.Add(upTo(r, pick(r, time.Second, 20*time.Minute)))
			ev := randomEvent(r, m, now)
			before, shown := m, fmt.Sprint(m.rec.Jar.Reveal(), m.rec.Charges)
			m, _ = step(m, ev, now)
			check, checked := ev.(checkEnded)
			_, byHand := ev.(adopted)
			_, logout := ev.(loggedOut)
			for rule, holds := range map[string]bool{
				"step changes nothing that a snapshot shares": shown == fmt.Sprint(before.rec.Jar.Reveal(), before.rec.Charges),
				"only a check leads to a sign-in":             m.job.kind != signingIn || m.job.id == before.job.id || checked && check.check.Failure == nil,
				"only a check or a logout ends a session":     before.rec.Revision == "" || m.rec.Revision != "" || logout || checked && !check.check.Alive,
				"only verified cookies become the session":    m.rec.Revision == "" || m.rec.Revision.SameSignIn(before.rec.Revision) || byHand || checked && check.check.Alive,
				"the revision follows the credential":         !m.rec.Revision.SameSignIn(before.rec.Revision) || (m.rec.Revision == before.rec.Revision) == (m.token() == before.token()),
				"a session has a token":                       m.rec.Revision == "" || m.token() != "",
				"the budget holds":                            len(m.recentCharges(now)) <= m.site.SignInsPerHour,
				"a logout is quiet":                           !m.rec.LoggedOut || m.job.kind != checking && m.job.kind != signingIn,
				"nothing that is due is left undone":          m.wakeAt().IsZero() || m.wakeAt().After(now),
			} {
				if !holds {
					t.Fatalf("seed %d, step %d, %T: broken: %s", seed, i, ev, rule)
				}
			}
		}
	}
}

func randomEvent(r *rand.Rand, m machine, now time.Time) event {
	id := func(kind jobKind) uint64 {
		if m.job.kind == kind && r.IntN(8) > 0 {
			return m.job.id
		}
		return m.jobs + 1
	}
	jar := session.NewJar(cookie("session_token", fmt.Sprint(r.IntN(1000))))
	alive := site.Check{Alive: true, TokenCookie: "session_token", ExpiresAt: now.Add(upTo(r, time.Hour) - time.Minute)}
	prints, fresh := fingerprints{pick(r, "a", "b"), pick(r, "a", "b")}, session.NewRevision()
	checked := checkEnded{id(checking), pick(r, alive, alive, site.Check{}, site.Check{Failure: offline}), fresh}
	return pick[event](r,
		tick{}, unwanted{}, resumed{}, configured{testSite()}, checked, checked, checked, charging{id(signingIn)},
		signInEnded{id(signingIn), jar, pick(r, nil, nil, offline, crashed, humanCheck), prints},
		fingerprinted{id(fingerprinting), prints},
		m.newWaiter(Ask{Check: true, MinValid: upTo(r, time.Hour)}, time.Time{}, now),
		cookiesSet{pick(r, m.rec.Revision, fresh), []session.Cookie{cookie("session_token", pick(r, "", "x", "y"))}, session.NewRevision()},
		pick[event](r, tick{}, tick{}, loggedOut{}, adopted{jar, alive, fresh}),
	)
}
