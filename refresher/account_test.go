package refresher

import (
	"context"
	"testing"
	"time"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

func (w *world) copyOfSite(name string) *site.Site {
	copied := *w.site
	copied.Name = name
	return &copied
}

func TestRefusalFollowsTheAccountAndNotTheFile(t *testing.T) {
	inWorld(t, func(w *world) { w.password = "wrong" }, func(w *world) {
		w.r.Configure([]*site.Site{w.site, w.copyOfSite("copy"), w.copyOfSite("another")}, nil)
		w.pass(time.Minute)
		for _, s := range w.r.Statuses() {
			equal(w, "the cause for "+s.Name, s.Cause, session.CausePasswordRefused)
		}
		w.reload(func(s *site.Site) { s.Name = "renamed" })
		w.refused(Ask{}, session.ErrNeedsLogin, "refused the password")
		equal(w, "forgetting", w.r.Forget("renamed"), nil)
		w.crash()
		w.refused(Ask{}, session.ErrNeedsLogin, "refused the password")
		equal(w, "passwords", w.sent(), 1)

		w.set(func() { w.password = rightPassword })
		w.reload(nil)
		w.token(Ask{})
	})
}

// The world holds every password to the one budget.
func TestBudgetIsSharedByTheAccountsFiles(t *testing.T) {
	inWorld(t, nil, func(w *world) {
		var sites []*site.Site
		for _, name := range []string{"notes", "a", "b", "c", "d", "e"} {
			sites = append(sites, w.copyOfSite(name))
		}
		w.r.Configure(sites, nil)
		w.pass(50 * time.Minute)
		equal(w, "passwords", w.sent(), 4)
		equal(w, "budget", w.status().BudgetLeft, 0)
		w.pass(30 * time.Minute)
		for _, s := range w.r.Statuses() {
			equal(w, "the state of "+s.Name, s.State, session.StateActive)
		}
	})
}

func TestUnclaimedBudgetAndStopGoToTheAccount(t *testing.T) {
	inWorld(t, func(w *world) {
		w.password = "wrong"
		w.accounts[site.Unclaimed("notes")] = site.Account{
			Charges: []time.Time{w.clock()},
			Stops:   []site.Stop{{Site: "notes", Cause: session.CausePasswordRefused, Reason: "refused before the upgrade"}},
		}
	}, func(w *world) {
		w.refused(Ask{}, session.ErrNeedsLogin, "before the upgrade")
		w.reload(func(s *site.Site) { s.Name = "renamed" })
		w.crash()
		w.refused(Ask{}, session.ErrNeedsLogin, "before the upgrade")
		equal(w, "budget", w.status().BudgetLeft, 3)
		equal(w, "accounts", read(w, func() int { return len(w.accounts) }), 1)
	})
}

func TestAnswerThatMayBeARefusalStopsByTheSecond(t *testing.T) {
	serverError := &site.Failure{Cause: session.CauseSiteDown, Reason: "the site answered 500", MaybeRefused: true}
	inWorld(t, func(w *world) { w.after = serverError }, func(w *world) {
		w.pass(2 * time.Second)
		w.crash()
		w.pass(day)
		w.refused(Ask{}, session.ErrNeedsLogin, "twice in a row")
		equal(w, "passwords", w.sent(), 2)
	})
}

func TestTimeOfTheLastCodeOutlastsACrash(t *testing.T) {
	inWorld(t, nil, func(w *world) {
		w.token(Ask{})
		w.crash()
		w.revoke()
		w.token(Ask{})
		w.set(func() {
			equal(w, "at first", w.codes[0].IsZero(), true)
			equal(w, "then", w.codes[1], w.passwords[0])
		})
	})
}

func TestProviderRenewsWithNoPassword(t *testing.T) {
	inWorldOf(t, provided, nil, func(w *world) {
		w.token(Ask{})
		for i := range 10 {
			if i == 5 {
				w.reload(func(s *site.Site) { s.Password = site.SecretSource{} })
			}
			w.revoke()
			w.token(afterA401)
		}
		equal(w, "passwords", w.sent(), 1)
		equal(w, "budget", w.status().BudgetLeft, 3)
		equal(w, "calls for a person", w.told(session.EventNeedsLogin), 0)
	})
}

func TestVisitsHaveALimitOfTheirOwn(t *testing.T) {
	inWorldOf(t, provided, nil, func(w *world) {
		w.token(Ask{})
		for end := w.now().Add(4 * time.Minute); w.now().Before(end); w.pass(time.Second) {
			w.revoke()
			_, _ = w.ask(afterA401)
		}
		equal(w, "browsers", read(w, func() int { return w.visits + w.attempts }) <= 22, true)
		equal(w, "passwords", w.sent(), 1)
		w.pass(2 * time.Minute)
		w.token(Ask{})
	})
}

func TestShortTokensLastOnOnePassword(t *testing.T) {
	inWorldOf(t, bearer, func(w *world) { w.lifetime = 15 * time.Second }, func(w *world) {
		for range 3600 {
			w.token(Ask{})
			w.pass(time.Second)
		}
		equal(w, "passwords", w.sent(), 1)
		equal(w, "browsers", read(w, func() int { return w.visits }), 0)
	})
}

func TestMinValidJustAfterARenewalCostsNoPassword(t *testing.T) {
	inWorldOf(t, bearer, func(w *world) { w.lifetime = time.Minute }, func(w *world) {
		w.token(Ask{})
		w.pass(time.Second)
		w.token(Ask{MinValid: 59500 * time.Millisecond})
		equal(w, "passwords", w.sent(), 1)
	})
}

func TestBrokenRenewalGivesWayToThePassword(t *testing.T) {
	inWorldOf(t, bearer, nil, func(w *world) {
		w.token(Ask{})
		w.r.Methods[site.ByRequest] = func(context.Context, site.Attempt) site.Outcome { return site.Outcome{Failure: offline} }
		w.revoke()
		w.token(afterA401)
		equal(w, "passwords", w.sent(), 2)
	})
}

func TestCrashedVisitIsMadeAgainBeforeAPersonIsCalled(t *testing.T) {
	inWorldOf(t, provided, noPassword, func(w *world) {
		w.adopt()
		var visits int
		w.r.Methods[site.ByVisit] = func(ctx context.Context, a site.Attempt) site.Outcome {
			if visits++; visits == 1 {
				return site.Outcome{Failure: crashed}
			}
			return w.visit(ctx, a)
		}
		w.revoke()
		w.token(afterA401)
	})
}

func TestStepsOfTheLastSignInOutlastARestart(t *testing.T) {
	inWorld(t, func(w *world) { w.before = humanCheck }, func(w *world) {
		w.pass(time.Second)
		w.crash()
		_, last := w.keeper().Explain()
		equal(w, "steps", len(last.Steps), 2)
		equal(w, "the last", last.Steps[1], site.Step{After: 300 * time.Millisecond, Text: "stopped: the site wants a person"})
	})
}
