package refresher

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/url"
	"testing"
	"time"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/internal/testing/seed"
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
		if s, err = w.ask(Ask{Check: CheckIfPossible, Revision: s.Revision}); err == nil && !w.works(s.Token.Reveal()) {
			return errors.New("401")
		}
	}
	return err
}

func TestNinetyDays(t *testing.T) {
	inEachWorld(t, nil, func(w *world) {
		r, reasons := rand.New(rand.NewPCG(90, seed.Value())), 1
		for end := w.now().Add(90 * day); w.now().Before(end); w.pass(time.Hour + upTo(r, 4*time.Hour)) {
			if err := w.use(); err != nil {
				w.t.Fatalf("on %v: %v", w.now(), err)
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
				w.token(afterA401)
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
		if w.kind == provided {
			reasons = 1
		}
		equal(w, "passwords, at most one for each lost session", w.sent() <= reasons, true)
		equal(w, "calls for a person", w.told(session.EventNeedsLogin)+w.told(session.EventExpiring), 0)
	})
}

// The world itself checks the rules. Whatever came before, a site that is left
// in peace must end up signed in.
func TestRandomHistoriesKeepTheRules(t *testing.T) {
	for history := range uint64(500) {
		k := kinds[history%uint64(len(kinds))]
		t.Run(fmt.Sprint(k, history), func(t *testing.T) {
			r := rand.New(rand.NewPCG(history, seed.Value()))
			inWorldOf(t, k, func(w *world) {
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
				w.token(Ask{Check: CheckIfPossible, Resume: true})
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
		func() { _, _ = w.ask(Ask{Check: CheckIfPossible, Resume: r.IntN(3) == 0}) },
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
		func() { w.set(func() { w.down = pick(r, nil, nil, nil, offline, tooMany(upTo(r, 2*time.Minute))) }) },
		func() { w.set(func() { w.stray, w.remembers = r.IntN(6) == 0, r.IntN(2) == 0 }) },
		func() { _, _ = w.ask(Ask{Check: CheckIfCheap}) },
		func() {
			right := w.site.URL
			w.reload(func(s *site.Site) { s.URL = &url.URL{Scheme: "https", Host: "typo.test"} })
			w.reload(func(s *site.Site) { s.URL = right })
		},
		func() { w.set(func() { w.before = pick(r, nil, nil, nil, crashed, humanCheck) }) },
		func() { w.set(func() { w.after = pick(r, nil, nil, nil, crashed, offline) }) },
		func() { w.set(func() { w.password = pick(r, rightPassword, rightPassword, "wrong") }) },
		func() { w.set(func() { w.worthless, w.diskFull = r.IntN(8) == 0, r.IntN(4) == 0 }) },
	)()
}
