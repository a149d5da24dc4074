package auth

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/signedin/signedin/auth/internal/sight"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

func TestLearnsEachKindOfStrangersAnswer(t *testing.T) {
	const me = `{"id":7,"username":"ada","csrf":"TOKEN"}`
	const unnamed = `<title>Notes</title><ul id=notes class=list><li id=TOKEN>milk</ul>`
	for name, tt := range map[string]struct {
		member   string
		stranger http.HandlerFunc
		login    string
	}{
		"401":      {me, noisy(401, ""), ""},
		"403":      {me, noisy(403, `{"detail":"no","trace":"TOKEN"}`), ""},
		"404":      {membersPage, noisy(404, "<h1>Not found</h1>"), ""},
		"400":      {`[]`, noisy(400, "bad"), ""},
		"redirect": {unnamed, sendsTo("/users/sign_in?next=/&state=TOKEN"), "/users/sign_in"},
		"named by its query": {
			membersPage, sendsTo("/?title=Special:UserLogin&returnto=Main"), "/?title=Special%3AUserLogin",
		},
		"any name":         {membersPage, sendsTo("/eingang?weiter=/"), "/eingang?weiter=%2F"},
		"a public page":    {membersPage, sendsTo("/about"), ""},
		"a changing page":  {membersPage, sendsTo("/flow/TOKEN"), ""},
		"form in place":    {unnamed, shows(formPage + `<input type=hidden value=TOKEN>`), ""},
		"guest's page":     {membersPage, shows(guestsPage), ""},
		"another language": {`<p>Hallo <a href=/x>Abmelden</a>`, shows(`<p>Hello <a href=/x>Sign in</a>`), ""},
		"meta refresh":     {unnamed, shows(`<meta http-equiv=refresh content="0; url=/login">`), ""},
		"null":             {`{"items":[]}`, shows("null"), ""},
		"empty object":     {me, shows("{}"), ""},
		"null user":        {`{"data":{"me":{"id":"7"}}}`, shows(`{"data":{"me":null}}`), ""},
		"error in JSON":    {`{"result":[1],"error":null}`, shows(`{"result":null,"error":{"code":1}}`), ""},
		"code in JSON":     {`{"code":0,"data":[]}`, shows(`{"code":401,"data":[]}`), ""},
		"flag":             {`{"authenticated":true}`, shows(`{"authenticated":false}`), ""},
		"bare flag":        {`true`, shows(`false`), ""},
		"guest's account":  {`{"id":7,"role":"editor"}`, shows(`{"id":9,"role":"guest"}`), ""},
		"id of zero": {
			`{"query":{"userinfo":{"id":1}}}`, shows(`{"query":{"userinfo":{"id":0,"anon":""}}}`), "",
		},
		"shorter list": {`[{"name":"public"},{"name":"mine"}]`, shows(`[{"name":"public"}]`), ""},
		"empty list":   {`[{"name":"mine"}]`, shows(`[]`), ""},
		"fewer keys":   {`{"title":"x","quota":5}`, shows(`{"title":"x"}`), ""},
		"text":         {"ada", shows("anonymous"), ""},
	} {
		t.Run(name, func(t *testing.T) {
			app := startMock(t)
			app.route("/", shows(tt.member), tt.stranger)
			app.route("/eingang", shows(formPage), shows(formPage))
			app.route("/about", shows(guestsPage), shows(guestsPage))
			jar := app.jar(liveID, "theme=dark")
			checkAlive(t, app.checker, jar)
			if asked := app.requests(); len(asked) > checkRequests {
				t.Errorf("learning asked for %q", asked)
			}
			if login := strings.TrimPrefix(app.recipe.LoginURL, session.Origin(app.URL)); login != tt.login ||
				app.carriers() != "sid" {
				t.Errorf("the login page is %q and the carriers are %q", login, app.carriers())
			}

			app.says(jar, "alive")
			if asked := app.requests(); len(asked) != 1 {
				t.Errorf("a check asked for %q", asked)
			}
			app.says(session.Jar{}, "signed out")
			app.revoke()
			app.says(jar, "signed out")
			for _, outage := range []http.HandlerFunc{
				shows(closedPage), shows("<p>Un attimo"), noisy(503, ""), sendsTo("/maintenance"),
			} {
				app.route("/", outage, outage)
				for _, held := range []session.Jar{jar, {}} {
					checkSays(t, app.checker, held, "site_down")
				}
			}

			app.route("/", shows(tt.member), tt.stranger)
			app.recipe = &site.Recipe{}
			checkSays(t, app.checker, jar, "signed out")
		})
	}
}

func TestNoiseIsNoSession(t *testing.T) {
	for name, answers := range map[string][2]http.HandlerFunc{
		"tokens":             {shows(`<p id=TOKEN>TOKEN`), shows(`<p id=TOKEN>TOKEN`)},
		"language":           {shows(`<h1 class=de>Willkommen</h1>`), shows(`<h1 class=en>Welcome</h1>`)},
		"cookie banner":      {shows(guestsPage), shows(guestsPage + `<div id=banner>Cookies?</div>`)},
		"cached or not":      {shows(`{"cached":true,"age":2}`), shows(`{"cached":false,"took":2}`)},
		"name in the form":   {shows(formPage + `<input value=ada>`), shows(formPage)},
		"remembered name":    {shows(guestsPage + `<p>Welcome back, ada`), shows(guestsPage)},
		"cookie test":        {shows(guestsPage), sendsTo("/?cookies", "Set-Cookie: sid=TOKEN")},
		"guest's session":    {shows(`{"user":{"id":3,"isAnonymous":true}}`), noisy(401, "")},
		"guest by name":      {shows(`<p>Signed in as guest-1234</p><a href=/logout>Sign out</a>`), sendsTo("/login")},
		"expired":            {shows(`<p>Your session has expired.`), sendsTo("/login")},
		"expired, in JSON":   {shows(`{"ok":false}`), noisy(401, "")},
		"owes a code":        {shows(membersPage + `<input autocomplete=one-time-code>`), sendsTo("/login")},
		"sent for that code": {sendsTo("/2fa"), sendsTo("/login")},
	} {
		t.Run(name, func(t *testing.T) {
			app := startMock(t)
			app.route("/", answers[0], answers[1])
			app.route("/2fa", shows(membersPage), sendsTo("/login"))
			checkSays(t, app.checker, app.jar(liveID), "signed out")
		})
	}
}

func TestAnyCookieOpensThePage(t *testing.T) {
	for name, handOut := range map[string][]string{
		"to a guest": {"Set-Cookie: sid=TOKEN; HttpOnly"}, "unchecked": nil,
	} {
		t.Run(name, func(t *testing.T) {
			app := startMock(t)
			app.admit(func(r *http.Request) bool { return strings.Contains(r.Header.Get("Cookie"), "sid=") })
			app.route("/", shows("<h1>Notes</h1>"), sendsTo("/login", handOut...))
			checkSays(t, app.checker, app.jar(liveID), "signed out")
		})
	}
}

func TestAnEndedSessionGetsItsOwnAnswer(t *testing.T) {
	app := startMock(t)
	app.route("/", shows(membersPage), func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Cookie") == "" {
			sendsTo("/login")(w, r)
			return
		}
		noisy(410, "<h1>Too late</h1>")(w, r)
	})
	_, jar := checkAlive(t, app.checker, app.jar(liveID))
	app.revoke()
	app.says(jar, "signed out")
}

func TestAnEndedSessionGetsAnAnswerThatCouldNotBeLearned(t *testing.T) {
	for _, ended := range []http.HandlerFunc{
		noisy(403, "no"), noisy(419, ""), shows(`{"ok":false}`), shows(membersPage + "<p>Your session has expired."),
	} {
		app := startMock(t)
		app.route("/", shows(membersPage), sendsTo("/login"))
		_, jar := checkAlive(t, app.checker, app.jar(liveID))
		app.route("/", ended, sendsTo("/login"))
		checkSays(t, app.checker, jar, "signed out")

		// A firewall refuses strangers in that way too.
		app.route("/", noisy(403, "no"), noisy(403, "no"))
		checkSays(t, app.checker, jar, "site_down")
	}
}

func TestAFormThatAnnouncesMaintenanceIsUp(t *testing.T) {
	app := startMock(t)
	app.route("/", shows(membersPage), shows(formPage))
	_, jar := checkAlive(t, app.checker, app.jar(liveID))
	const notice = "<p>There is scheduled maintenance on Sunday."
	app.route("/", shows(membersPage+notice), shows(formPage+notice))
	app.says(jar, "alive")
	app.revoke()
	app.says(jar, "signed out")
}

func TestLearnsFromThePagesCalls(t *testing.T) {
	app := startMock(t)
	app.route("/", shows(shellPage), shows(shellPage))
	harmful := []string{
		"/api/logout", "/api/user?action=signOut", "/api/user/delete",
		"/auth/callback?code=abc", "/api/me?token=canary",
		"/api/user/" + rand.Text(), "/socket.io/?transport=polling", "/api/session/refresh",
	}
	public := []string{"/config", "/locales/en.json", "/api/a", "/api/b"}
	for _, path := range public {
		app.route(path, shows(`{"a":1}`), shows(`{"a":1}`))
	}
	app.route("/api/me", shows(`{"data":{"email":"ada@example.com","username":"ada"}}`), noisy(401, ""))
	jar := app.jar(liveID)
	seen := app.sighting(jar, shellPage, slices.Concat(harmful, public, []string{"/api/me?_=1700000000000"})...)
	seen.FormURL = app.at("/form")

	seen.Settled = false
	expectOutcome(t, app.judge(seen), "signed out")
	seen.Settled = true
	got := app.judge(seen)
	if want := (site.Identity{Email: "ada@example.com", Username: "ada"}); got.Identity != want ||
		app.recipe.Probe.URL != app.at("/api/me").String() {
		t.Errorf("got %+v, and %+v", got, app.recipe)
	}
	for _, asked := range app.requests() {
		if slices.Contains(harmful, asked) {
			t.Errorf("learning asked for %s", asked)
		}
	}
	if stored, _ := json.Marshal(app.recipe); strings.Contains(string(stored), "ada") ||
		strings.Contains(string(stored), liveID[4:20]) {
		t.Errorf("the recipe holds too much: %s", stored)
	}

	// An import gets there through a browser, whose cookies it keeps.
	app.recipe = &site.Recipe{}
	checkSays(t, app.checker, jar, "setup: no browser")
	app.look = func(context.Context, site.Subject) (sight.Sighting, *site.Failure) {
		return app.sighting(app.jar(liveID, "later=1"), shellPage, "/api/me"), nil
	}
	if _, kept := checkAlive(t, app.checker, jar); kept.Len() != 2 {
		t.Errorf("%d cookies are left", kept.Len())
	}
}

func TestLearnsFromALinkToTheAccount(t *testing.T) {
	app := startMock(t)
	const page = `<a href="/account/delete">Account</a><a href="/konto">My account</a><a href="/other">Other</a>`
	app.route("/", shows(page), shows(page))
	app.route("/konto", sendsTo("/konto/"), noisy(404, ""))
	app.route("/konto/", shows(`<input name=login value=ada><input type=password>`+membersPage), noisy(404, ""))
	checkAlive(t, app.checker, app.jar(liveID))
	if asked := strings.Join(app.requests(), " "); strings.Contains(asked, "delete") ||
		strings.Contains(asked, "other") {
		t.Errorf("learning asked for %s", asked)
	}
}

func TestLearningKeepsToItsBudget(t *testing.T) {
	app := startMock(t)
	app.route("/", shows(shellPage), shows(shellPage))
	var calls []string
	for i := range 50 {
		calls = append(calls, fmt.Sprint("/api/", i))
		app.route(calls[i], shows("[]"), shows("[]"))
	}
	expectOutcome(t, app.judge(app.sighting(app.jar(liveID), shellPage, calls...)), "setup: nothing that")
	if asked := app.requests(); len(asked) > checkRequests {
		t.Errorf("learning asked for %q", asked)
	}
}

func TestAnUnlistedOriginIsNamed(t *testing.T) {
	app := startMock(t)
	api := mockOrigin(
		t,
		http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("an unlisted origin was asked") }),
	)
	app.route("/", shows(shellPage), shows(shellPage))
	seen := app.sighting(app.jar(liveID), shellPage, api.String()+"/me")
	seen.Exchanges[1].Sent = http.Header{"Authorization": {"Bearer canary"}}
	line := fmt.Sprintf("origins = [%q]", session.Origin(api))
	expectOutcome(t, app.judge(seen), line)

	app.route("/", shows(membersPage), noisy(401, ""))
	expectOutcome(t, app.judge(seen), "alive")
	if notes := strings.Join(app.recipe.Notes, "\n"); strings.Count(notes, line) != 1 {
		t.Errorf("the notes are %q", notes)
	}
}

func TestWhoIsSignedIn(t *testing.T) {
	for name, tt := range map[string]struct {
		answer    string
		user      string
		atOnce    bool // it can tell someone else with nothing learned
		wantOther string
	}{
		"JSON":          {`{"user":{"login":"WHO"},"owner":{"login":"ada"}}`, "ada", true, "grace"},
		"email":         {`{"user":{"email":"WHO@example.com"}}`, "ada@example.com", true, "grace@example.com"},
		"signed in as":  {`<p>Signed in as <b>WHO</b><p>ada wrote this`, "ada", true, "grace"},
		"greeting":      {`<h1>Hello WHO@example.com</h1>`, "ada@example.com", true, "grace@example.com"},
		"script":        {`<a href=/logout>x</a><script>config={"userName":"WHO"}</script>`, "ada", true, "grace"},
		"account page":  {`<a href=/logout>x</a><a href=/profile>You</a><!-- WHO -->`, "ada", true, "another user"},
		"just the name": {`<nav><b>WHO</b><a href=/logout>x</a></nav>`, "ada", false, "another user"},
	} {
		t.Run(name, func(t *testing.T) {
			app := startMock(t)
			app.User = tt.user
			jar := app.jar(liveID)
			signIn := func(who string) site.Check {
				app.route("/", shows(strings.ReplaceAll(tt.answer, "WHO", who)), noisy(401, ""))
				app.route("/profile", shows(`<a href=/logout>x</a><input name=username value=`+who+`>`), noisy(401, ""))
				return app.check(t.Context(), jar)
			}
			if got := signIn("grace"); tt.atOnce && got.Identity.MayBe(tt.user) {
				t.Errorf("someone else's session passes: %+v", got)
			}
			app.recipe = &site.Recipe{}
			if got := signIn("ada"); !got.Alive || !got.Identity.Is(tt.user) {
				t.Errorf("got %+v", got)
			}
			got := signIn("grace")
			if passes := got.Alive && got.Identity.MayBe(tt.user); passes || got.Identity.String() != tt.wantOther {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestAGuestsCallIsNoProbe(t *testing.T) {
	app := startMock(t)
	app.route("/", shows(guestsPage), shows(guestsPage))
	app.route("/api/cart", shows(`{"items":[]}`), noisy(401, ""))
	seen := app.sighting(app.jar(liveID), guestsPage, "/api/cart")
	seen.Exchanges = seen.Exchanges[1:] // nothing was typed
	expectOutcome(t, app.judge(seen), "signed out")
}

func TestAFormThatLinksToTheMembersOwnAddress(t *testing.T) {
	app := startMock(t)
	app.route("/", func(w http.ResponseWriter, r *http.Request) {
		if r.URL.RawQuery == "username=ada" {
			shows(membersPage)(w, r)
			return
		}
		shows(formPage+`<a href="?username=ada">main</a>`)(w, r)
	}, shows(formPage))
	_, jar := checkAlive(t, app.checker, app.jar(liveID))
	app.revoke()
	app.says(jar, "signed out")
}

func TestLearningKeepsTheSessionFromALoginPageThatWouldEndIt(t *testing.T) {
	for _, front := range []string{"/", "/login.php"} {
		app := startMock(t)
		app.URL = app.at(front)
		app.route("/", sendsTo("/login.php"), sendsTo("/login.php"))
		app.route("/main.php", shows(`<h1>Mailboxes</h1><a href="/exit">Log out</a>`), sendsTo("/login.php"))
		app.route("/login.php", func(http.ResponseWriter, *http.Request) {
			t.Errorf("with url %s, the session was sent to the login page", front)
		}, shows(formPage))
		seen := app.sighting(app.jar(liveID), "<h1>Mailboxes</h1>", "/main.php")
		seen.URL, seen.Exchanges[1].Document = app.at("/main.php"), true
		expectOutcome(t, app.judge(seen), "alive")
		if got := app.recipe.SignOut.URL; got != app.at("/exit").String() {
			t.Errorf("the sign-out is %s", got)
		}
	}
}

func TestAnIconThatSignsOutMarksAMembersPage(t *testing.T) {
	app := startMock(t)
	const changePassword = `<dialog><input type=password autocomplete=current-password></dialog>`
	app.route("/", shows(`<button title="Log out"></button>`+changePassword), shows(formPage))
	checkAlive(t, app.checker, app.jar(liveID))
}
