package refresher

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"testing"
	"time"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

func TestRefusedPasswordStopsUntilItChanges(t *testing.T) {
	inWorld(t, func(w *world) { w.password = "wrong" }, func(w *world) {
		for range 3 {
			w.refused(afterA401, session.ErrNeedsLogin, "refused the password")
			w.reload(func(s *site.Site) { s.Selectors.User += "x" })
			w.pass(5 * time.Hour)
			w.crash()
		}
		w.adopt()
		w.revoke()
		w.refused(afterA401, session.ErrNeedsLogin, "refused the password")
		w.set(func() { w.noPassword = errors.New("locked") })
		w.reload(nil)
		w.refused(Ask{}, session.ErrNeedsLogin, "refused the password")
		equal(w, "passwords", w.sent(), 1)

		w.set(func() { w.noPassword = nil })
		w.refused(Ask{Resume: true}, session.ErrNeedsLogin, "refused the password")
		equal(w, "passwords after a resume", w.sent(), 2)
		w.set(func() { w.password = rightPassword })
		w.crash()
		w.token(Ask{})
	})
}

func TestPasswordCorrectedDuringItsAttemptIsTried(t *testing.T) {
	inWorld(t, func(w *world) { w.password = "wrong" }, func(w *world) {
		w.pass(200 * time.Millisecond)
		w.set(func() { w.password = rightPassword })
		w.reload(nil)
		w.token(Ask{})
		equal(w, "passwords", w.sent(), 2)
	})
}

func TestOtherStopsLiftWhenASettingChanges(t *testing.T) {
	inWorld(t, func(w *world) { w.before = humanCheck }, func(w *world) {
		w.refused(Ask{}, session.ErrNeedsLogin, "wants a person")
		w.set(func() { w.before = nil })
		w.reload(func(s *site.Site) { s.Schedule = every(time.Minute) })
		w.refused(Ask{}, session.ErrNeedsLogin, "wants a person")
		w.reload(func(s *site.Site) { s.LoginURL = s.URL.JoinPath("other") })
		w.token(Ask{})
	})
}

func TestCookiesThatAreNoSessionStopAtOnce(t *testing.T) {
	inWorld(t, func(w *world) { w.worthless = true }, func(w *world) {
		w.refused(Ask{}, session.ErrNeedsLogin, "its cookies are no session")
		w.pass(day)
		equal(w, "passwords", w.sent(), 1)
	})
}

func TestUnverifiedCookiesAreKeptAndCheckedAgain(t *testing.T) {
	inWorld(t, nil, func(w *world) {
		w.pass(200 * time.Millisecond)
		w.set(func() { w.down = offline })
		w.pass(time.Hour)
		equal(w, "state", w.status().State, session.StateSignedOut)
		w.crash()
		w.set(func() { w.down = nil })
		w.token(Ask{})
		equal(w, "passwords", w.sent(), 1)
	})
}

func TestBudgetIsWaitedFor(t *testing.T) {
	inWorld(t, nil, func(w *world) {
		began := w.now()
		for range 4 {
			w.token(afterA401)
			w.pass(6 * time.Minute)
			w.revoke()
		}
		w.crash()
		e := w.refused(Ask{Check: CheckIfPossible, Resume: true}, session.ErrBudgetSpent, "4 sign-ins an hour is spent until")
		equal(w, "until", e.RetryAt.Sub(began).Round(time.Minute), time.Hour)

		equal(w, "forgetting", w.r.Forget("notes"), nil)
		w.reload(nil)
		w.refused(Ask{}, session.ErrBudgetSpent, "spent")
		w.pass(37 * time.Minute)
		equal(w, "state", w.status().State, session.StateActive)
	})
}

func TestNothingLasts(t *testing.T) {
	for name, spoil := range map[string]func(*world){
		"revoked at once": func(w *world) { w.pass(time.Minute); w.revoke(); _, _ = w.ask(afterA401) },
		"crash after the password": func(w *world) {
			for sent, end := w.sent(), time.Now().Add(time.Minute); w.sent() == sent && time.Now().Before(end); {
				w.pass(50 * time.Millisecond)
			}
			w.crash()
		},
		"no clear answer": func(w *world) { w.set(func() { w.after = crashed }); w.pass(time.Hour) },
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, nil, func(w *world) {
				for range 8 {
					spoil(w)
				}
				w.pass(day)
				w.crash()
				w.refused(Ask{}, session.ErrNeedsLogin, "4 sign-ins in a row gave no session that lasted")
				equal(w, "passwords", w.sent(), 4)
				w.set(func() { w.after = nil })
				w.token(Ask{Resume: true})
			})
		})
	}
}

func TestShortSessionsThatExpireOnTimeCountAsLasting(t *testing.T) {
	inWorld(t, func(w *world) { w.fixed, w.lifetime = true, time.Minute }, func(w *world) {
		w.pass(5*time.Hour + time.Minute)
		equal(w, "passwords", w.sent() > 20, true)
		equal(w, "calls for a person", w.told(session.EventNeedsLogin), 0)
	})
}

func TestSiteThatFailsAtSignInIsNotAStrike(t *testing.T) {
	inWorld(t, func(w *world) { w.after = offline }, func(w *world) {
		w.pass(5 * time.Hour)
		w.set(func() { w.after = nil })
		w.pass(time.Hour)
		w.token(Ask{})
		c, _ := read(w, func() session.Jar { return w.seed.Jar }).Get("trust_device")
		equal(w, "the trust of the attempt before", c.Value, fmt.Sprint("trust-", w.sent()-1))
		equal(w, "lent", w.keeper().Cached().Jar.Len(), 1)
		equal(w, "said once", w.told(session.EventFailing), 1)
	})
}

func TestPasswordCommandThatFailsIsTriedAgainForACaller(t *testing.T) {
	inWorld(t, func(w *world) { w.noPassword = errors.New("the vault is locked") }, func(w *world) {
		w.refused(Ask{}, session.ErrUnavailable, "the vault is locked")
		w.pass(3 * time.Hour)
		w.set(func() { w.noPassword = nil })
		began := time.Now()
		w.token(Ask{})
		equal(w, "promptly", time.Since(began) < time.Second, true)
	})
}

func TestLogout(t *testing.T) {
	inWorld(t, nil, func(w *world) {
		token := w.token(Ask{})
		w.set(func() { w.down = offline })
		_, err := w.keeper().Logout(context.Background(), false)
		equal(w, "fails while offline", errors.Is(err, session.ErrUpstream), true)
		equal(w, "token", w.token(Ask{}), token)

		w.set(func() { w.down = nil })
		ended, err := w.keeper().Logout(context.Background(), false)
		equal(w, "ended at the site", ended && err == nil && !w.works(token), true)
		w.pass(day)
		w.crash()
		w.refused(afterA401, session.ErrNeedsLogin, "logged out")
		equal(w, "calls for a person", w.told(session.EventNeedsLogin), 0)
		w.token(Ask{Resume: true})
	})
}

func TestSignInByHand(t *testing.T) {
	inWorld(t, nil, func(w *world) {
		w.pass(100 * time.Millisecond)
		w.adopt()
		w.pass(time.Minute)
		equal(w, "passwords of the cancelled attempt", w.sent(), 0)

		token := w.token(Ask{})
		err := w.keeper().Adopt(context.Background(), site.Credential{Jar: session.NewJar(cookie(tokenName, "junk"))})
		equal(w, "rejected", errors.Is(err, session.ErrRejected), true)
		equal(w, "token", w.token(Ask{}), token)

		_, release := w.keeper().Hold()
		w.revoke()
		w.pass(3 * time.Hour)
		equal(w, "passwords while held", w.sent(), 0)
		release()
		w.token(Ask{})
	})
}

func TestSessionIsSetAsideWhenTheSiteOrUserChanges(t *testing.T) {
	for name, c := range map[string]struct {
		change  func(*site.Site)
		retired bool
	}{
		"path":        {func(s *site.Site) { s.URL = s.URL.JoinPath("app") }, false},
		"letter case": {func(s *site.Site) { s.User = "Ada@Example.com" }, false},
		"no user":     {func(s *site.Site) { s.User = "" }, false},
		"port":        {func(s *site.Site) { s.URL = &url.URL{Scheme: "https", Host: "notes.test:8443"} }, true},
		"user":        {func(s *site.Site) { s.User = "grace@example.com" }, true},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, noPassword, func(w *world) {
				w.adopt()
				w.reload(c.change)
				equal(w, "retired", w.status().State != session.StateActive, c.retired)
			})
		})
	}
}

func TestMissingOrBrokenFileKeepsTheSession(t *testing.T) {
	inWorld(t, nil, func(w *world) {
		token := w.token(Ask{})
		w.r.Configure(nil, map[string]error{"notes": errors.New("a typo")})
		s, _ := w.r.Status("notes")
		equal(w, "status", string(s.State)+" "+s.ConfigError, "active a typo")
		w.r.Configure(nil, nil)
		_, err := w.r.Keeper("notes")
		equal(w, "unknown", errors.Is(err, session.ErrUnknownSite), true)
		w.reload(nil)
		equal(w, "token", w.token(Ask{}), token)
	})
}
