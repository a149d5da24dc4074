package refresher

import (
	"testing"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

const spareName = "remember_me"

func hasSpare(jar session.Jar) bool {
	_, found := jar.Get(spareName)
	return found
}

func TestASpareCookieIsKeptAndNotLent(t *testing.T) {
	inWorldOf(t, probed, nil, func(w *world) {
		first, _ := w.ask(Ask{})
		w.setCookies(first.Revision, spareName+"=again; Path=/; Max-Age=9999999")
		s, _ := w.ask(Ask{})
		equal(w, "it is lent", hasSpare(s.Jar), false)
		equal(w, "the sign-out has it", hasSpare(w.keeper().snap.Load().m.ToSignOut()[0].Jar), true)
		window, release := w.keeper().Hold()
		release()
		equal(w, "a window for login has it", hasSpare(window.Jar), false)

		w.revoke()
		w.token(afterA401)
		seed := read(w, func() site.Credential { return w.seed })
		equal(w, "the next browser has it", hasSpare(seed.Jar), true)
	})
}

func TestLogoutForgetsASpareCookie(t *testing.T) {
	inWorldOf(t, probed, nil, func(w *world) {
		first, _ := w.ask(Ask{})
		w.setCookies(first.Revision, spareName+"=again; Path=/; Max-Age=9999999")
		_, err := w.keeper().Logout(w.t.Context(), false)
		equal(w, "the error", err, nil)
		equal(w, "it is kept", hasSpare(w.keeper().snap.Load().m.Stored().Jar), false)
	})
}

func TestASessionThatWasHandedInLendsItsSpareCookie(t *testing.T) {
	inWorldOf(t, probed, noPassword, func(w *world) {
		c := site.Credential{Jar: session.NewJar(cookie(spareName, "imported"))}.Over(w.byHand())
		equal(w, "the error", w.keeper().Adopt(w.t.Context(), c), nil)
		s, _ := w.ask(Ask{})
		equal(w, "it is lent", hasSpare(s.Jar), true)
		judged := w.keeper().snap.Load().m.ToSignOut()[0].WithoutSpares()
		equal(w, "a sign-out is judged with it", hasSpare(judged.Jar), true)
	})
}
