package auth

import (
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

func TestLearnsAgainAfterARedesign(t *testing.T) {
	app := startMock(t)
	app.route("/", shows(shellPage), shows(shellPage))
	app.route("/api/me", shows(`{"id":1}`), noisy(401, ""))
	jar := app.jar(liveID)
	seen := app.sighting(jar, shellPage, "/api/me")
	seen.FormURL = app.at("/form")
	expectOutcome(t, app.judge(seen), "alive")
	before := *app.recipe
	before.SignOut = &site.Request{Method: http.MethodPost, URL: app.at("/bye").String()}

	app.route("/api/me", http.NotFound, http.NotFound)
	app.route("/", shows(membersPage), sendsTo("/login"))
	app.recipe = &before
	app.says(jar, "site_down")
	app.says(session.Jar{}, "site_down")
	checkSays(t, app.checker, session.Jar{}, "signed out")
	got, _ := checkAlive(t, app.checker, jar)
	if r := app.recipe; !got.Studied || r.Probe.URL != app.at("/").String() || r.FormURL != before.FormURL ||
		r.SignOut == nil {
		t.Errorf("the recipe is %+v", r)
	}

	app.recipe = &before
	app.revoke()
	checkSays(t, app.checker, jar, "signed out")
}

func TestAProbeThatHasBecomePublicIsDropped(t *testing.T) {
	app := startMock(t)
	app.route("/", shows(`{"a":1}`), noisy(401, ""))
	_, jar := checkAlive(t, app.checker, app.jar(liveID))
	app.route("/", shows(`{"a":1}`), shows(`{"a":1}`))
	app.revoke()
	stale := *app.recipe
	stale.Probe.TestedAt = stale.Probe.TestedAt.Add(-2 * retestAfter)
	app.recipe = &stale
	if got := app.check(t.Context(), jar); got.Alive {
		t.Error("a public answer keeps a dead session alive")
	}
	app.recipe = &stale
	checkSays(t, app.checker, session.Jar{}, "signed out")
	if app.recipe.Kind != "" {
		t.Errorf("the recipe is %+v", app.recipe)
	}
}

func TestCheckURL(t *testing.T) {
	other := mockOrigin(
		t,
		http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect left the site") }),
	)
	sso := &url.URL{Scheme: "http", Host: "localhost:" + other.Port()}
	app := startMock(t)
	app.CheckURL, app.LoginURL, app.LoginOrigins = app.at("/me"), app.at("/anmelden"), []*url.URL{sso}
	app.route("/me", noisy(204, ""), noisy(401, ""))
	_, jar := checkAlive(t, app.checker, app.jar("theme=dark", liveID))
	app.route("/me/", noisy(204, ""), noisy(401, ""))
	for _, tt := range []struct {
		answer http.HandlerFunc
		want   string
	}{
		{noisy(401, ""), "signed out"},
		{sendsTo("/users/sign_in?next=canary"), "signed out"},
		{sendsTo("/anmelden"), "signed out"},
		{sendsTo(sso.String() + "/start"), "signed out"},
		{sendsTo("/maintenance?canary"), "under maintenance"},
		{sendsTo(other.String() + "/me/"), "not known as the login page"},
		{sendsTo("/me"), "in a loop"},
		{noisy(403, ""), "answered 403"},
		{noisy(503, ""), "answered 503"},
	} {
		app.route("/me", tt.answer, tt.answer)
		app.says(jar, tt.want)
	}

	app.route("/me", noisy(429, "", "Retry-After: 9", "Set-Cookie: seen=1"), nil)
	if got := app.says(jar, "answered 429"); got.Failure.RetryAfter != 9*time.Second || got.Changes.Cookies.Len() != 1 {
		t.Errorf("got %+v", got)
	}
	app.route("/me", sendsTo("/me/", "Set-Cookie: sid=2; HttpOnly"), sendsTo("/me/", "Set-Cookie: sid=2; HttpOnly"))
	app.admit(hasCookies("sid=2"))
	if _, renewed := checkAlive(t, app.checker, jar); app.subject(renewed).Token() != "2" {
		t.Errorf("the token is %q", app.subject(renewed).Token())
	}
	app.TokenCookie = "theme"
	if token := app.subject(jar).Token(); token != "dark" {
		t.Errorf("token_cookie gave way to %q", token)
	}
}

func TestACheckURLThatProvesNothing(t *testing.T) {
	app := startMock(t)
	app.route("/", shows(membersPage), sendsTo("/login"))
	app.route("/about", shows(guestsPage), shows(guestsPage))
	app.route("/news", shows("<p>For subscribers"), shows("<p>For everyone"))
	_, jar := checkAlive(t, app.checker, app.jar(liveID))
	learned := app.recipe
	for _, path := range []string{"/about", "/missing", "/news"} {
		app.CheckURL, app.recipe = app.at(path), learned
		app.says(jar, "alive")
		if got := checkSays(t, app.checker, jar, "setup: check_url"); got.Failure == nil || !got.Failure.Blind {
			t.Errorf("%s: got %+v", path, got)
		}
		app.says(jar, "setup: check_url")
	}
	app.SignedInText = "For subscribers"
	checkAlive(t, app.checker, jar)
	app.revoke()
	app.says(jar, "signed out")
	app.recipe = &site.Recipe{}
	checkSays(t, app.checker, jar, "signed out")
}

func TestAMigratedRecord(t *testing.T) {
	app := startMock(t)
	app.CheckURL = app.at("/me")
	migrated := &site.Recipe{Carriers: []session.Place{{Area: session.AreaCookie, Name: "sid"}}}
	jar := app.jar(liveID)
	for want, answer := range map[string]http.HandlerFunc{
		"alive": shows("ok"), "signed out": noisy(401, ""), "site_down": noisy(502, ""),
	} {
		app.route("/me", answer, noisy(401, ""))
		app.recipe = migrated
		if got := checkSays(t, app.checker, jar, want); got.Failure != nil && got.Studied {
			t.Error("an outage puts the next study off")
		}
	}
}

func TestANoticeToMembersIsNoRedesign(t *testing.T) {
	for _, page := range []string{membersPage, `{"a":1}`, `<h1 id=notes>Notes</h1>`} {
		app := startMock(t)
		app.route("/", shows(page), sendsTo("/login"))
		_, jar := checkAlive(t, app.checker, app.jar(liveID))
		app.route("/", shows("<h1>Un attimo</h1>"), sendsTo("/login"))
		checkSays(t, app.checker, jar, "site_down")
	}
}
