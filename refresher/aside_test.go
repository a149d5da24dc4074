package refresher

import (
	"context"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

func TestMistypedFileLosesNoSession(t *testing.T) {
	for name, typo := range map[string]func(*site.Site){
		"url":  func(s *site.Site) { s.URL = &url.URL{Scheme: "https", Host: "ntoes.test"} },
		"user": func(s *site.Site) { s.User = "aad@example.com" },
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, noPassword, func(w *world) {
				w.adopt()
				right, token := *w.site, w.token(Ask{})
				notes := w.reload(typo)
				equal(w, "reload tells of it", len(notes) == 1 && strings.Contains(notes[0], ada+" at "+origin+" is set aside"), true)
				w.refused(Ask{}, session.ErrNeedsLogin, "not signed in yet")
				w.reload(func(s *site.Site) { s.URL = &url.URL{Scheme: "https", Host: "worse.test"} })
				w.pass(time.Hour)
				w.crash()
				equal(w, "notes once it is right", len(w.reload(func(s *site.Site) { *s = right })), 0)
				equal(w, "token", w.token(Ask{}), token)
			})
		})
	}
}

func TestStrayRefusalLosesNoSessionAndCallsNobody(t *testing.T) {
	inEachWorld(t, noPassword, func(w *world) {
		w.pass(time.Second)
		w.adopt()
		told := w.told(session.EventNeedsLogin)
		w.set(func() { w.stray, w.remembers = true, false })
		time.AfterFunc(checkTime/2, func() { w.set(func() { w.stray = false }) })
		w.token(afterA401)
		equal(w, "calls for a person", w.told(session.EventNeedsLogin), told)
	})
}

func TestSessionComesBackAfterALongRefusal(t *testing.T) {
	for name, wake := range map[string]func(*world){
		"by itself":    func(w *world) { w.pass(61 * time.Minute); equal(w, "state", w.status().State, session.StateActive) },
		"for a caller": func(w *world) { w.pass(time.Minute) },
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, noPassword, func(w *world) {
				w.adopt()
				token := w.token(Ask{})
				w.set(func() { w.stray = true })
				w.refused(afterA401, session.ErrNeedsLogin, "the session has ended")
				w.crash()
				checks := w.checked()
				w.pass(day)
				equal(w, "a day's checks are few", w.checked()-checks < 45, true)
				equal(w, "browsers", read(w, func() int { return w.visits }), 1)
				w.set(func() { w.stray = false })
				wake(w)
				equal(w, "token", w.token(Ask{}), token)
			})
		})
	}
}

func TestDeadSessionIsLetGoAfterAWeek(t *testing.T) {
	inWorld(t, noPassword, func(w *world) {
		w.adopt()
		w.revoke()
		w.pass(8 * day)
		checks := w.checked()
		w.pass(day)
		equal(w, "checks", w.checked(), checks)
		equal(w, "stored", read(w, func() int { return len(w.disk["notes"].Aside) }), 0)
	})
}

func TestLogoutEndsEverySession(t *testing.T) {
	inWorld(t, func(w *world) { w.fixed, w.lifetime = true, time.Hour }, func(w *world) {
		w.token(Ask{})
		// The sign-in that is made ahead of the expiry ends while the site cannot judge it.
		for w.sent() < 2 {
			w.pass(100 * time.Millisecond)
		}
		w.set(func() { w.down = offline })
		w.pass(500 * time.Millisecond)
		w.set(func() { w.down = nil })
		equal(w, "a candidate waits", read(w, func() bool { return w.disk["notes"].Candidate.IsEmpty() }), false)

		ended, err := w.keeper().Logout(context.Background(), false)
		equal(w, "ended", ended && err == nil, true)
		equal(w, "sessions left at the site", read(w, func() int { return len(w.sessions) }), 0)
	})
}
