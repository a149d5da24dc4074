package auth

import (
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

const (
	signedToken = checkToken + "=0123456789abcdefghijklmnopqrstuv.c2lnbmF0dXJl%3D; HttpOnly"
	adasSession = `{"session":{"expiresAt":"2999-01-01T00:00:00Z"},"user":{"email":"ada@example.com"}}`
)

func TestBetterAuthIsRecognised(t *testing.T) {
	t.Run("on another origin", func(t *testing.T) {
		app, api := startMock(t), startMock(t)
		app.Origins = []*url.URL{api.URL}
		api.admit(hasCookies(signedToken))
		api.route("/api/auth/get-session", shows(adasSession), shows("null"))
		_, jar := checkAlive(t, app.checker, api.jar(signedToken, "dev=abc!trust-device-x.c2ln%3D"))
		r := app.recipe
		isPolite := r.TrustFor == 15*time.Second && r.CheckEvery == time.Hour
		if r.AuthURL != api.at("/api/auth").String() || !isPolite || !r.AnyAgent {
			t.Errorf("the recipe is %+v", r)
		}
		if asked := api.requests(); len(asked) != 1 {
			t.Errorf("learning asked for %q", asked)
		}
		if lent := app.subject(jar).Lent().Jar; lent.Len() != 1 {
			t.Errorf("%d cookies are lent, and one of two skips the second factor", lent.Len())
		}
	})

	t.Run("where the page called it", func(t *testing.T) {
		app := startMock(t)
		app.admit(hasCookies(signedToken))
		app.route("/v2/id/get-session", shows(adasSession), shows("null"))
		expectOutcome(t, app.judge(app.sighting(app.jar(signedToken), shellPage, "/v2/id/get-session")), "alive")
		if app.recipe.AuthURL != app.at("/v2/id").String() {
			t.Errorf("the recipe is %+v", app.recipe)
		}
		const guest = `{"session":{"expiresAt":"2999-01-01T00:00:00Z"},"user":{"isAnonymous":true}}`
		app.route("/v2/id/get-session", shows(guest), shows("null"))
		app.says(app.jar(signedToken), "signed out")
	})

	for name, answer := range map[string]http.HandlerFunc{
		"not in another library at its path": noisy(400, `"Bad request."`),
		"nor in null for every route":        shows("null"),
	} {
		t.Run(name, func(t *testing.T) {
			app := startMock(t)
			app.route("/api/auth/get-session", answer, answer)
			app.route("/api/auth/ok", answer, answer)
			app.route("/", shows(membersPage), shows(guestsPage))
			checkAlive(t, app.checker, app.jar(liveID))
			if app.recipe.Kind != site.KindProbe {
				t.Errorf("the recipe is %+v", app.recipe)
			}
			app.says(session.Jar{}, "signed out")
		})
	}
}
