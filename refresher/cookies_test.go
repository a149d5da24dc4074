package refresher

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

func TestProvidersCookieOfTheSameNameIsKeptApart(t *testing.T) {
	inWorldOf(t, provided, func(w *world) { w.fixed, w.lifetime = true, time.Hour }, func(w *world) {
		s, _ := w.ask(Ask{})
		equal(w, "the session's life", s.ExpiresAt.Sub(w.now()).Round(time.Minute), time.Hour)
		seed := read(w, func() session.Jar { return w.disk["notes"].Seed.Jar }).Filter(isProviders).Cookies()
		equal(w, "the provider's", seed[0].Expires.Sub(w.now()).Round(time.Minute), providerFor)
	})
}

func TestRevisionFollowsTheSessionBesideABalancersCookie(t *testing.T) {
	inWorldOf(t, probed, nil, func(w *world) {
		first, _ := w.ask(Ask{})
		equal(w, "after the balancer's", w.setCookies(first.Revision, "balancer=node-2; Path=/; HttpOnly").Revision, first.Revision)
		equal(w, "after the session's", w.setCookies(first.Revision, tokenName+"=next; Path=/").Revision != first.Revision, true)
	})
}

func TestBadValueFromAToolGivesWayToTheOneBefore(t *testing.T) {
	for _, value := range []string{"a-guests", "graces"} {
		t.Run(value, func(t *testing.T) {
			inWorld(t, nil, func(w *world) {
				first, _ := w.ask(Ask{})
				w.set(func() { w.sessions["graces"], w.owners["graces"] = first.ExpiresAt, "grace@example.com" })
				w.setCookies(first.Revision, tokenName+"="+value+"; Path=/")
				w.pass(w.trustFor())
				equal(w, "token", w.token(Ask{}), first.Token.Reveal())
				equal(w, "passwords", w.sent(), 1)
			})
		})
	}
}

func TestSessionThatBecomesAnothersIsNotLent(t *testing.T) {
	inWorld(t, noPassword, func(w *world) {
		w.adopt()
		token := w.token(Ask{})
		w.set(func() { w.owners[token] = "grace\x1b[2J@example.com" })
		w.refused(afterA401, session.ErrNeedsLogin, "has ended")
		for _, ev := range read(w, func() []session.Event { return w.events }) {
			equal(w, "an escape in an event", strings.Contains(ev.Reason, "\x1b"), false)
		}
	})
}

// spend is a tool's request to a site with single-use cookies. It takes its turn as the transport does.
func (w *world) spend() bool {
	ctx, k := context.Background(), w.keeper()
	s, err := k.Session(ctx)
	if err != nil || !s.TakeTurns {
		return false
	}
	release, _ := k.Turn(ctx)
	defer release()
	s = k.Latest(ctx)
	check := w.Check(ctx, site.Subject{Site: k.Site(), Recipe: k.Recipe(), Credential: site.Credential{Jar: s.Jar}}, false)
	for _, c := range check.Changes.Cookies.Cookies() {
		_ = k.SetCookies(ctx, s.Revision, k.Site().URL, []string{c.Name + "=" + c.Value + "; Path=/"})
	}
	return check.Alive
}

func TestCallersAndChecksTakeTurnsWithASingleUseCookie(t *testing.T) {
	inWorldOf(t, singleUse, nil, func(w *world) {
		for range 2 {
			var wg sync.WaitGroup
			for range 16 {
				wg.Go(func() {
					for range 5 {
						if !w.spend() {
							w.t.Error("a request failed")
						}
					}
				})
			}
			wg.Wait()
			w.pass(time.Second)
			w.crash()
		}
		equal(w, "passwords", w.sent(), 1)
	})
}

func TestStopDuringACheckKeepsItsCookie(t *testing.T) {
	inWorldOf(t, singleUse, noPassword, func(w *world) {
		w.adopt()
		w.set(func() { w.latency = 5 * time.Second })
		w.pass(time.Hour + time.Second)
		equal(w, "activity", w.status().Activity, session.ActivityChecking)
		w.r.Close()
		w.set(func() { w.latency = 0 })
		w.start()
		w.token(Ask{})
	})
}

// unclearChecker sets a cookie in an answer that says nothing else.
type unclearChecker struct{ *world }

func (u unclearChecker) Check(ctx context.Context, s site.Subject, mayLearn bool) site.Check {
	check := u.world.Check(ctx, s, mayLearn)
	return site.Check{Failure: tooMany(0), Changes: check.Changes}
}

func TestCookieOfAnUnclearCheckIsKept(t *testing.T) {
	inWorldOf(t, singleUse, noPassword, func(w *world) {
		w.adopt()
		w.r.Verifier = unclearChecker{w}
		for range 3 {
			w.token(afterA401)
		}
	})
}

func TestCookieOfASlowAnswerRevivesItsSession(t *testing.T) {
	inWorldOf(t, singleUse, noPassword, func(w *world) {
		w.adopt()
		s, _ := w.ask(Ask{})
		w.set(func() { w.sessions = map[string]time.Time{"successor": s.ExpiresAt} })
		w.refused(afterA401, session.ErrNeedsLogin, "has ended")
		w.setCookies(s.Revision, tokenName+"=successor; Path=/")
		w.token(Ask{})
	})
}

func TestSiteThatAddsACookieToEachAnswerNeverFillsTheHeader(t *testing.T) {
	for _, size := range []int{1, 300} {
		inWorldOf(t, probed, nil, func(w *world) {
			s, _ := w.ask(Ask{})
			for i := range 1200 {
				s = w.setCookies(s.Revision, fmt.Sprintf("c%d=%s; Path=/", i, strings.Repeat("x", size)))
			}
			header := s.Jar.Header(w.site.URL, w.now())
			equal(w, "it is small", len(header) < 8000 && s.Jar.Len() <= 180, true)
			for _, kept := range []string{tokenName + "=token-1", "balancer=", "c1199="} {
				equal(w, "it holds "+kept, strings.Contains(header, kept), true)
			}
		})
	}
}
