package refresher

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

func TestRenewsAheadOfExpiryWhateverTheSchedule(t *testing.T) {
	inWorld(t, func(w *world) { w.site.Schedule, w.lifetime = every(365*day), time.Hour }, func(w *world) {
		first, _ := w.ask(Ask{})
		w.pass(2 * day)
		last, _ := w.ask(Ask{})
		equal(w, "revision", last.Revision, first.Revision)
		equal(w, "works", w.works(last.Token.Reveal()), true)
		equal(w, "checks, about two a lifetime", w.checked() < 110, true)
	})
}

func TestSignsInAheadAndServesTheOldSessionIfThatFails(t *testing.T) {
	inWorld(t, func(w *world) { w.fixed = true }, func(w *world) {
		first := w.token(Ask{})
		w.pass(6*day + time.Hour)
		second := w.token(Ask{})
		equal(w, "replaced while the first still works", second != first && w.works(first), true)

		w.set(func() { w.before = humanCheck })
		w.pass(6*day + 12*time.Hour)
		equal(w, "token", w.token(Ask{}), second)
		equal(w, "expiring", w.status().Expiring, true)
		equal(w, "warnings", w.told(session.EventExpiring), 1)
		w.pass(12 * time.Hour)
		w.refused(Ask{}, session.ErrNeedsLogin, "wants a person")
		equal(w, "attempts", read(w, func() int { return w.attempts }), 3)
	})
}

func TestWarnsAheadWithNoPasswordAndRemindsDaily(t *testing.T) {
	inWorld(t, func(w *world) { noPassword(w); w.fixed = true }, func(w *world) {
		w.refused(Ask{}, session.ErrNeedsLogin, "not signed in yet")
		w.adopt()
		w.pass(6*day - time.Minute)
		equal(w, "warnings before the last day", w.told(session.EventExpiring), 0)
		w.pass(time.Hour)
		w.crash()
		w.pass(22 * time.Hour)
		equal(w, "warnings", w.told(session.EventExpiring), 1)
		w.pass(2*day + 2*time.Hour)
		w.crash()
		w.pass(time.Hour)
		equal(w, "once when new, and on three days since the end", w.told(session.EventNeedsLogin), 4)
	})
}

func TestSuspendIsCaughtUp(t *testing.T) {
	inWorld(t, nil, func(w *world) {
		first := w.token(Ask{})
		w.set(func() { w.slept += 5 * day })
		w.pass(wallTick + time.Second)
		equal(w, "renewed unasked", w.told(session.EventRenewed), 1)

		// Something else kept the session alive while this machine slept past its expiry.
		w.set(func() { w.slept += 8 * day; w.sessions[first] = w.clock().Add(time.Hour) })
		equal(w, "cached", w.keeper().Cached(), nil)
		equal(w, "token", w.token(Ask{}), first)

		w.set(func() { w.slept += 8 * day; w.down = offline })
		if _, err := w.ask(Ask{}); !errors.Is(err, session.ErrTimeout) && !errors.Is(err, session.ErrUnavailable) {
			t.Fatalf("offline and expired: %v", err)
		}
		equal(w, "passwords while offline", w.sent(), 1)
		w.set(func() { w.down = nil })
		equal(w, "a new token", w.token(Ask{}) != first, true)
	})
}

func TestClockSetBackDoesNotStopRenewal(t *testing.T) {
	inWorld(t, nil, func(w *world) {
		w.token(Ask{})
		w.set(func() { w.slept -= 365 * day; w.passwords = nil })
		w.revoke()
		w.pass(time.Minute)
		w.token(Ask{})
		equal(w, "budget", w.status().BudgetLeft, 2)
	})
}

func tooMany(wait time.Duration) *site.Failure {
	return &site.Failure{Cause: session.CauseSiteDown, Reason: "429", RetryAfter: wait}
}

func TestShortRetryAfterIsKeptToTheLetter(t *testing.T) {
	inWorld(t, nil, func(w *world) {
		token := w.token(Ask{})
		w.set(func() { w.down = tooMany(50 * time.Second) })
		equal(w, "token", w.token(afterA401), token)
		checks := w.checked()
		w.set(func() { w.down = nil })
		w.refused(Ask{Check: CheckOrFail}, session.ErrUnavailable, "429")
		for range 3 {
			equal(w, "token", w.token(afterA401), token)
			w.pass(10 * time.Second)
		}
		equal(w, "checks", w.checked(), checks)
		w.pass(21 * time.Second)
		equal(w, "checks", w.checked(), checks+1)
	})
}

func TestLongRetryAfterHoldsBackOnlyWhatNoCallerNeeds(t *testing.T) {
	for name, ask := range map[string]Ask{"a read": {}, "a refresh": {Check: CheckOrFail}} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, nil, func(w *world) {
				w.token(Ask{})
				w.set(func() { w.down = tooMany(day) })
				w.token(afterA401)
				w.set(func() { w.down = nil })
				checks := w.checked()
				w.crash()
				w.pass(50 * time.Minute)
				equal(w, "checks with no caller", w.checked(), checks)
				w.revoke()
				w.token(ask)
			})
		})
	}
}

func TestRefusalWaitsForACheckBegunAfterIt(t *testing.T) {
	inWorld(t, nil, func(w *world) {
		old := w.token(Ask{})
		var wg sync.WaitGroup
		wg.Go(func() { _, _ = w.keeper().Refused(context.Background(), "") })
		w.pass(10 * time.Millisecond) // that check has been answered "alive", and is on its way back
		w.revoke()
		s, err := w.keeper().Refused(context.Background(), "")
		wg.Wait()
		equal(w, "a new session", err == nil && s.Token.Reveal() != old, true)
	})
}

func TestCallerThatGivesUpDoesNotStopTheSignIn(t *testing.T) {
	inWorld(t, nil, func(w *world) {
		ctx, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
		defer cancel()
		_, err := w.keeper().Get(ctx, Ask{})
		equal(w, "error", err.Error(), "notes: gave up waiting: the sign-in is still under way")
		w.pass(time.Second)
		equal(w, "state", w.status().State, session.StateActive)
	})
}

// better-auth refuses the 101st request of a run that has no gap of 10 seconds.
func TestFalseAlarmsStayUnderTheRateLimit(t *testing.T) {
	inWorld(t, nil, func(w *world) {
		token := w.token(Ask{})
		run, last := 0, time.Now()
		for range 500 {
			equal(w, "token", w.token(afterA401), token)
			if run++; time.Since(last) > 10*time.Second {
				run = 0
			}
			last = time.Now()
			equal(w, "a short run", run <= 50, true)
		}
		w.revoke()
		w.token(afterA401)
		equal(w, "passwords", w.sent(), 2)
	})
}

func TestMinValid(t *testing.T) {
	inWorld(t, func(w *world) { w.fixed = true }, func(w *world) {
		first := w.token(Ask{})
		w.pass(3 * day)
		equal(w, "enough left", w.token(Ask{MinValid: 3 * day}), first)
		equal(w, "replaced", w.token(Ask{MinValid: 5 * day}) != first, true)
		tooLong := w.refused(Ask{MinValid: 8 * day}, session.ErrUnavailable, "not 192h")
		equal(w, "hint", tooLong.Hint, "this site's sessions last about 168h0m0s; ask for less")
		equal(w, "passwords", w.sent(), 2)
	})
}

func (w *world) setCookies(rev session.Revision, lines ...string) *session.Session {
	w.t.Helper()
	if err := w.keeper().SetCookies(context.Background(), rev, w.site.URL, lines); err != nil {
		w.t.Fatal(err)
	}
	return w.keeper().Latest(context.Background())
}

func TestCookiesFromTools(t *testing.T) {
	inWorld(t, nil, func(w *world) {
		first, _ := w.ask(Ask{})
		equal(w, "revision after another cookie", w.setCookies(first.Revision, "theme=dark").Revision, first.Revision)

		w.set(func() { w.sessions["rotated"] = w.sessions[first.Token.Reveal()] })
		rotated := w.setCookies(first.Revision, "session_token=rotated; Path=/")
		equal(w, "a new revision", rotated.Revision != first.Revision, true)
		w.crash()
		equal(w, "after a crash", w.token(Ask{}), "rotated")

		checks := w.checked()
		w.setCookies(rotated.Revision, "session_token=; Max-Age=0; Path=/")
		w.pass(time.Second)
		equal(w, "a deletion is only a hint", w.token(Ask{}), "rotated")
		equal(w, "checks", w.checked(), checks+1)

		w.revoke()
		second := w.token(Ask{Check: CheckIfPossible, Revision: first.Revision})
		equal(w, "a late answer", w.setCookies(rotated.Revision, "session_token=stale; Path=/").Token.Reveal(), second)
	})
}

func TestSignedOutAboutAReplacedValueIsAskedAgain(t *testing.T) {
	inWorld(t, nil, func(w *world) {
		first, _ := w.ask(Ask{})
		w.set(func() { w.sessions = map[string]time.Time{"rotated": first.ExpiresAt} })
		var wg sync.WaitGroup
		wg.Go(func() { _, _ = w.keeper().Refused(context.Background(), first.Revision) })
		w.pass(10 * time.Millisecond)
		w.setCookies(first.Revision, "session_token=rotated; Path=/")
		wg.Wait()
		equal(w, "token", w.token(Ask{}), "rotated")
		equal(w, "passwords", w.sent(), 1)
	})
}

func TestFailedSaveLosesNothing(t *testing.T) {
	inWorld(t, nil, func(w *world) {
		w.token(Ask{})
		w.set(func() { w.diskFull = true })
		w.revoke()
		w.refused(afterA401, session.ErrUnavailable, "no password is sent while the store cannot be written")
		w.adopt()
		token := w.token(Ask{})
		equal(w, "status", w.status().SaveError, "no space left on device")
		w.set(func() { w.diskFull = false })
		w.pass(saveRetry)
		equal(w, "status", w.status().SaveError, "")
		w.crash()
		equal(w, "token", w.token(Ask{}), token)
		equal(w, "passwords", w.sent(), 1)
	})
}

func TestPingFailsWhileASiteIsStuck(t *testing.T) {
	inWorld(t, nil, func(w *world) {
		token := w.token(Ask{})
		equal(w, "ping", w.r.Ping(context.Background()), nil)
		w.keeper().inbox <- call{run: func(*loop) error { time.Sleep(time.Minute); return nil }}
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		equal(w, "ping fails", w.r.Ping(ctx) != nil, true)
		equal(w, "readers do not wait", w.keeper().Cached().Token.Reveal(), token)
	})
}
