package auth

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

const lastingValue = "=1b2c3d4e5f6a7b8c9d0e; HttpOnly; Max-Age=999999"

func eitherCookie(a, b string) func(*http.Request) bool {
	return func(r *http.Request) bool { return hasCookies(a)(r) || hasCookies(b)(r) }
}

func TestARememberMeCookieIsSpareOnlyIfTheSessionWorksWithoutIt(t *testing.T) {
	both := func(a, b string) func(*http.Request) bool { return hasCookies(a, b) }
	for name, tt := range map[string]struct {
		id, other string
		admits    func(a, b string) func(*http.Request) bool
		want      string
	}{
		"named":                {liveID, "remember_me", eitherCookie, "sid [remember_me]"},
		"unnamed":              {liveID, "appToken", eitherCookie, "sid [appToken]"},
		"a seal":               {liveID, "appToken", both, "sid appToken []"},
		"a refresh token":      {liveID, "refresh", eitherCookie, "sid refresh []"},
		"beside a short token": {liveID + "; Max-Age=900", "remember_me", eitherCookie, "sid remember_me []"},
	} {
		t.Run(name, func(t *testing.T) {
			app := startMock(t)
			app.admit(tt.admits(tt.id, tt.other+lastingValue))
			app.route("/", shows(membersPage), sendsTo("/login"))
			expectOutcome(t, app.judge(app.sighting(app.jar(tt.id, tt.other+lastingValue), membersPage)), "alive")
			if got := fmt.Sprint(app.carriers(), " ", app.recipe.Spares); got != tt.want {
				t.Errorf("the carriers and spares are %q, want %q", got, tt.want)
			}
		})
	}
}

func TestASignOutCarriesTheSpareAndIsJudgedWithoutIt(t *testing.T) {
	const spare = "appToken" + lastingValue
	app := startMock(t)
	app.admit(eitherCookie(liveID, spare))
	app.route("/", shows(membersPage), sendsTo("/login"))
	var sent string
	app.route("/logout", func(_ http.ResponseWriter, r *http.Request) {
		sent, app.isMember = r.Header.Get("Cookie"), hasCookies(spare)
	}, sendsTo("/login"))
	jar := app.jar(liveID, spare)
	expectOutcome(t, app.judge(app.sighting(jar, membersPage)), "alive")

	ended, err := new(Browser).SignOut(t.Context(), app.subject(jar))
	if !ended || err != nil || !strings.Contains(sent, "appToken=") {
		t.Errorf("ended is %v, with %v, after a sign-out with %q", ended, err, sent)
	}
}
