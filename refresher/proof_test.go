package refresher

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

func (w *world) trustFor() time.Duration {
	subject, _ := w.keeper().Explain()
	return subject.TrustFor()
}

func timed(f func()) time.Duration {
	began := time.Now()
	f()
	return time.Since(began)
}

func TestNoDeadSessionIsLentPastTrustFor(t *testing.T) {
	inEachWorld(t, nil, func(w *world) {
		w.token(Ask{})
		for range 3 {
			w.pass(6 * time.Minute)
			w.token(Ask{})
			w.revoke()
			w.pass(w.trustFor())
			w.token(Ask{})
		}
	})
}

func TestSteadyTrafficCostsOneCheckAPeriodAndNobodyWaits(t *testing.T) {
	inEachWorld(t, nil, func(w *world) {
		w.token(Ask{})
		const periods = 40
		checks, saves, trust := w.checked(), read(w, func() int { return w.saves }), w.trustFor()
		for range periods * 50 {
			w.pass(trust / 50)
			if w.keeper().Cached() == nil {
				w.t.Fatal("a caller would have to wait")
			}
		}
		if made := w.checked() - checks; made < periods || made > periods*5/4 {
			w.t.Errorf("%d checks in %d periods", made, periods)
		}
		if made := read(w, func() int { return w.saves }) - saves; w.kind != singleUse && made > periods*2/3 {
			w.t.Errorf("%d saves for checks that changed nothing", made)
		}
		checks = w.checked()
		w.pass(30 * time.Minute)
		equal(w, "checks once the traffic has stopped", w.checked()-checks <= 1, true)
	})
}

func TestTrustForZeroChecksForEachCaller(t *testing.T) {
	inWorld(t, func(w *world) { w.site.TrustFor = new(time.Duration) }, func(w *world) {
		w.token(Ask{})
		w.revoke()
		w.token(Ask{})
		checks := w.checked()
		w.token(Ask{})
		w.pass(time.Minute)
		equal(w, "checks", w.checked(), checks+1)
	})
}

func TestSiteThatCannotSayIsServedWithinTwoSeconds(t *testing.T) {
	inWorldOf(t, probed, nil, func(w *world) {
		token := w.token(Ask{})
		w.set(func() { w.latency = 8 * time.Second })
		w.pass(time.Minute)
		equal(w, "the first wait", timed(func() { equal(w, "token", w.token(Ask{}), token) }), 2*time.Second)
		equal(w, "the next wait", timed(func() { w.token(Ask{}) }), 0)

		w.pass(time.Minute)
		w.set(func() { w.latency, w.down = 0, offline })
		checks := w.checked()
		for range 600 {
			w.token(Ask{})
			w.pass(100 * time.Millisecond)
		}
		equal(w, "checks of a site that is down, in a minute of traffic", w.checked()-checks <= 16, true)
	})
}

func TestDoubtsAreRateLimitedAndNeverWaitForTheLimit(t *testing.T) {
	inWorld(t, nil, func(w *world) {
		token := w.token(Ask{})
		checks := w.checked()
		took := timed(func() {
			for range 200 {
				equal(w, "token", w.token(Ask{Check: CheckIfCheap}), token)
			}
		})
		equal(w, "checks", w.checked()-checks, 10)
		equal(w, "time", took, 10*checkTime)
		w.pass(11 * time.Second)
		w.revoke()
		w.token(Ask{Check: CheckIfCheap})
	})
}

func TestIdleSiteIsCheckedEveryTenMinutesByDefault(t *testing.T) {
	inWorldOf(t, probed, func(w *world) { w.site.Schedule = nil }, func(w *world) {
		w.token(Ask{})
		checks := w.checked()
		w.pass(time.Hour + time.Minute)
		equal(w, "checks", w.checked()-checks, 6)
	})
}

func TestSitesThatFallDueTogetherAreSpreadOut(t *testing.T) {
	inWorld(t, noPassword, func(w *world) {
		w.adopt()
		w.r.Close()
		sites := make([]*site.Site, 1000)
		for i := range sites {
			copied := *w.site
			copied.Name = fmt.Sprint("site", i)
			sites[i], w.disk[copied.Name] = &copied, w.disk["notes"]
		}
		for _, cause := range []string{"a restart", "a suspend"} {
			w.set(func() { w.slept += 2 * time.Hour })
			if cause == "a restart" {
				w.start()
				w.r.Configure(sites, nil)
				last, _ := w.r.Keeper("site999")
				waited := timed(func() { _, _ = last.Session(context.Background()) })
				equal(w, "the wait of the last site's caller", waited, checkTime)
			}
			total := 0
			for range 30 {
				checks := w.checked()
				w.pass(time.Second)
				total += w.checked() - checks
				equal(w, "at most 60 checks a second after "+cause, w.checked()-checks <= 60, true)
			}
			equal(w, "all were checked after "+cause, total >= 990, true)
		}
	})
}

func TestBlindCheckLendsNothingAndLosesNothing(t *testing.T) {
	inWorldOf(t, probed, nil, func(w *world) {
		token := w.token(Ask{})
		w.set(func() { w.down = &site.Failure{Cause: session.CauseSetup, Reason: "check_url is public", Blind: true} })
		w.pass(2 * time.Second)
		w.refused(Ask{}, session.ErrUnavailable, "check_url is public")
		w.pass(time.Hour)
		w.set(func() { w.down = nil })
		w.reload(func(s *site.Site) { s.CheckURL = s.URL.JoinPath("private") })
		equal(w, "token", w.token(Ask{}), token)
		equal(w, "passwords", w.sent(), 1)
	})
}
