package auth

import (
	"cmp"
	"crypto/rand"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

func TestCarriers(t *testing.T) {
	const (
		balancer = "node=9c1e5b7a3d2f4e6a8b0c; HttpOnly"
		seal     = "seal=77aa01bb92cc83dd74ee; HttpOnly"
		remember = "remember_me=1b2c3d4e5f6a7b8c9d0e; HttpOnly; Max-Age=999999"
		opaque   = "gitlike=5e6f7a8b9c0d1e2f; HttpOnly"
		lasting  = "incredible=0a1b2c3d4e5f6a7b8c; HttpOnly; Max-Age=999999"
	)
	either := func(a, b string) func(*http.Request) bool {
		return func(r *http.Request) bool { return hasCookies(a)(r) || hasCookies(b)(r) }
	}
	for name, tt := range map[string]struct {
		cookies  []string
		isMember func(*http.Request) bool
		want     string
	}{
		"among others": {
			[]string{"_ga=GA1.2.1234567890.1234567890", "csrftoken=" + rand.Text(), balancer, liveID},
			hasCookies(liveID), "sid",
		},
		"after a balancer's": {[]string{balancer, opaque}, hasCookies(opaque), "gitlike"},
		"before one":         {[]string{opaque, balancer}, hasCookies(opaque), "gitlike"},
		"two together":       {[]string{seal, liveID}, hasCookies(liveID, seal), "sid seal"},
		"remember me":        {[]string{remember, liveID}, either(liveID, remember), "sid remember_me"},
		"either, unnamed":    {[]string{lasting, opaque}, either(opaque, lasting), "gitlike incredible"},
		"either, neither hidden": {
			[]string{"links=5e6f7a8b9c0d1e2f", "links_stay=0a1b2c3d4e5f6a7b8c; Max-Age=999999"},
			either("links=5e6f7a8b9c0d1e2f", "links_stay=0a1b2c3d4e5f6a7b8c"), "links links_stay",
		},
		"on another path": {[]string{seal + "; Path=/admin", liveID}, hasCookies(liveID), "sid seal"},
		"in pieces": {
			[]string{"token.0" + seal[4:], "token.1" + balancer[4:]},
			hasCookies("token.0"+seal[4:], "token.1"+balancer[4:]), "token.0 token.1",
		},
		"nothing to go by": {[]string{"a=1", "b=2", "c=3", "d=4", "e=5", "f=6"}, hasCookies("e=5"), "e"},
		"a decoy":          {[]string{liveID, "u=ada.9f8e7d6c"}, hasCookies("u=ada.9f8e7d6c"), "u"},
	} {
		t.Run(name, func(t *testing.T) {
			app := startMock(t)
			app.admit(tt.isMember)
			app.route("/", shows(membersPage), sendsTo("/login", "Set-Cookie: node=TOKEN; HttpOnly"))
			got, _ := checkAlive(t, app.checker, app.jar(tt.cookies...))
			if app.carriers() != tt.want || !got.Changes.IsEmpty() {
				t.Errorf(
					"the carriers are %q, want %q; %d cookies changed",
					app.carriers(),
					tt.want,
					got.Changes.Cookies.Len(),
				)
			}
		})
	}

	t.Run("a new name at each sign-in", func(t *testing.T) {
		app := startMock(t)
		app.route("/", shows(membersPage), noisy(401, ""))
		for _, name := range []string{"sess_one", "sess_two"} {
			app.admit(hasCookies(name + seal[4:]))
			checkAlive(t, app.checker, app.jar(name+seal[4:]))
			if app.carriers() != name {
				t.Errorf("the carriers are %q, want %q", app.carriers(), name)
			}
		}
	})

	t.Run("an id without its seal ends the session", func(t *testing.T) {
		app := startMock(t)
		ended := false
		app.admit(func(r *http.Request) bool {
			if hasCookies(opaque)(r) && !hasCookies("auth"+seal[4:])(r) {
				ended = true
			}
			return !ended && hasCookies(opaque)(r)
		})
		app.route("/", shows(membersPage), noisy(200, formPage, "Set-Cookie: gitlike=TOKEN; HttpOnly"))
		_, jar := checkAlive(t, app.checker, app.jar("auth"+seal[4:], opaque, "lang=en"))
		app.says(jar, "alive")
	})

	t.Run("a value that is sent twice ends the session", func(t *testing.T) {
		app := startMock(t)
		current, used := strings.Split(liveID, ";")[0], []string{}
		app.admit(func(r *http.Request) bool {
			if slices.ContainsFunc(used, func(old string) bool { return hasCookies(old)(r) }) {
				current = "ended"
			}
			return hasCookies(current)(r)
		})
		rotating := func(next http.HandlerFunc) http.HandlerFunc {
			return func(w http.ResponseWriter, r *http.Request) {
				used, current = append(used, current), "sid="+rand.Text()
				w.Header().Add("Set-Cookie", current+"; HttpOnly; Path=/")
				next(w, r)
			}
		}
		app.route("/", rotating(sendsTo("/home")), sendsTo("/login"))
		app.route("/home", rotating(shows(membersPage)), sendsTo("/login"))
		_, jar := checkAlive(t, app.checker, app.jar("session_hint="+rand.Text()+"; HttpOnly", liveID))
		app.says(jar, "alive")
	})
}

func TestHTTPBasic(t *testing.T) {
	const basic = "Basic YWRhOmNhbmFyeS1wYXNzd29yZA=="
	for name, cookieWorks := range map[string]bool{"Authorization": false, "sid": true} {
		t.Run(name, func(t *testing.T) {
			app := startMock(t)
			app.admit(func(r *http.Request) bool {
				sent := r.Header.Get("Authorization")
				if cmp.Or(sent, basic) != basic {
					t.Error("a wrong password was sent")
				}
				return sent == basic || (cookieWorks && hasCookies(liveID)(r))
			})
			app.route("/", shows(shellPage), noisy(401, "", `WWW-Authenticate: Basic realm="x"`))
			seen := app.sighting(app.jar(liveID), shellPage)
			item := session.Item{
				Origin: session.Origin(app.URL),
				Area:   session.AreaPassword,
				Key:    "Authorization",
				Value:  basic,
			}
			seen.Credential.Storage = session.NewStorage(item)
			expectOutcome(t, app.judge(seen), "alive")
			sendsIt := slices.ContainsFunc(
				app.recipe.Headers,
				func(h session.Header) bool { return h.Name == "Authorization" },
			)
			if app.carriers() != name || sendsIt == cookieWorks {
				t.Errorf("the recipe is %+v", app.recipe)
			}
		})
	}
}

func TestASiteThatEndsASessionOnAnyPartIsTestedOnce(t *testing.T) {
	app := startMock(t)
	const seal = "seal=77aa01bb92cc83dd74ee; HttpOnly"
	var ended bool
	signIn := func() site.Check {
		app.admit(func(r *http.Request) bool {
			ended = ended || hasCookies(liveID)(r) != hasCookies(seal)(r)
			return !ended && hasCookies(liveID)(r)
		})
		return app.judge(app.sighting(app.jar(liveID, seal), membersPage))
	}
	app.route("/", shows(membersPage), sendsTo("/login"))
	expectOutcome(t, signIn(), "only some of its cookies")
	ended = false
	expectOutcome(t, signIn(), "alive")
}
