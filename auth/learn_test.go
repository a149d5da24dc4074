package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/signedin/signedin/auth/internal/sight"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

const (
	liveID      = "sid=4f9a1c77e2b3d8a05f6c; HttpOnly"
	formPage    = `<title>Notes</title><form method=post><input name=u><input name=p type=password></form>`
	membersPage = `<title>Notes</title><nav id=top><b>ada</b><a href="/logout">Leave</a></nav>`
	guestsPage  = `<title>Notes</title><nav id=top><a href="/login">Enter</a></nav>`
	shellPage   = `<title>Notes</title><div id=app></div><script src="/app.js"></script>`
	closedPage  = `<h1>We are down for maintenance</h1>`
)

// mockApp gives each route's member and stranger the answers that a test chooses, and notes every request.
type mockApp struct {
	*checker
	t *testing.T

	mu       sync.Mutex
	routes   map[string][2]http.HandlerFunc
	isMember func(*http.Request) bool
	asked    []string
}

func hasCookies(lines ...string) func(*http.Request) bool {
	return func(r *http.Request) bool {
		sent := strings.Split(r.Header.Get("Cookie"), "; ")
		return !slices.ContainsFunc(lines, func(line string) bool { return !slices.Contains(sent, strings.Split(line, ";")[0]) })
	}
}

func startMock(t *testing.T) *mockApp {
	app := &mockApp{t: t, routes: map[string][2]http.HandlerFunc{}, isMember: hasCookies(liveID)}
	app.checker = newChecker(&site.Site{URL: mockOrigin(t, app), AuthPath: "/api/auth", User: "ada"})
	return app
}

func (app *mockApp) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	app.mu.Lock()
	defer app.mu.Unlock()
	app.asked = append(app.asked, r.URL.RequestURI())
	if r.Method != http.MethodGet {
		app.t.Errorf("learning sent %s %s", r.Method, r.URL)
	}
	route, ok := app.routes[r.URL.Path]
	switch {
	case !ok:
		http.NotFound(w, r)
	case app.isMember(r):
		route[0](w, r)
	default:
		route[1](w, r)
	}
}

func (app *mockApp) route(path string, member, stranger http.HandlerFunc) {
	app.mu.Lock()
	defer app.mu.Unlock()
	app.routes[path] = [2]http.HandlerFunc{member, stranger}
}

func (app *mockApp) admit(isMember func(*http.Request) bool) {
	app.mu.Lock()
	defer app.mu.Unlock()
	app.isMember = isMember
}

func (app *mockApp) revoke() { app.admit(func(*http.Request) bool { return false }) }

// requests returns what has been asked for since the last call.
func (app *mockApp) requests() []string {
	app.mu.Lock()
	defer app.mu.Unlock()
	asked := app.asked
	app.asked = nil
	return asked
}

func (app *mockApp) at(ref string) *url.URL {
	u, err := app.URL.Parse(ref)
	if err != nil {
		app.t.Fatal(err)
	}
	return u
}

func (app *mockApp) jar(lines ...string) session.Jar {
	return session.NewJar(session.ParseSetCookies(lines, app.at("/"), time.Now())...)
}

// sighting is a browser that has typed a password, shows page and has made the calls.
func (app *mockApp) sighting(jar session.Jar, page string, calls ...string) sight.Sighting {
	seen := sight.Sighting{Credential: site.Credential{Jar: jar}, Settled: true, URL: app.at("/"), HTML: []byte(page)}
	seen.Exchanges = []sight.Exchange{{Method: http.MethodPost, URL: app.at("/login"), HoldsSecret: true, Status: 200}}
	for _, call := range calls {
		seen.Exchanges = append(seen.Exchanges, sight.Exchange{Method: http.MethodGet, URL: app.at(call), Status: 200})
	}
	return seen
}

func (app *mockApp) judge(seen sight.Sighting) site.Check {
	return app.keep(new(Browser).judge(app.subject(session.Jar{}))(app.t.Context(), seen))
}

// says checks with no learning.
func (app *mockApp) says(jar session.Jar, want string) site.Check {
	app.t.Helper()
	got := verify(app.t.Context(), app.subject(jar), false, nil)
	expectOutcome(app.t, got, want)
	return got
}

func expectOutcome(t *testing.T, got site.Check, want string) {
	t.Helper()
	outcome := checkOutcome(got)
	if got.Failure != nil {
		outcome += "; " + got.Failure.Hint
	}
	if !strings.Contains(outcome, want) || (want == "alive" && !got.Alive) || strings.Contains(outcome, "canary") {
		t.Errorf("got %q, want %q", outcome, want)
	}
}

// noisy answers with a new token in place of each TOKEN.
func noisy(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var fresh []string
		for _, h := range headers {
			fresh = append(fresh, strings.ReplaceAll(h, "TOKEN", rand.Text()))
		}
		checkAnswer(status, strings.ReplaceAll(body, "TOKEN", rand.Text()), fresh...)(w, r)
	}
}

func shows(body string) http.HandlerFunc { return noisy(http.StatusOK, body) }

func sendsTo(address string, headers ...string) http.HandlerFunc {
	return noisy(http.StatusFound, "", append(headers, "Location: "+address)...)
}

func TestLearnsEachKindOfStrangersAnswer(t *testing.T) {
	const me = `{"id":7,"username":"ada","csrf":"TOKEN"}`
	const unnamed = `<title>Notes</title><ul id=notes class=list><li id=TOKEN>milk</ul>`
	for name, tt := range map[string]struct {
		member   string
		stranger http.HandlerFunc
		login    string
	}{
		"401":                {me, noisy(401, ""), ""},
		"403":                {me, noisy(403, `{"detail":"no","trace":"TOKEN"}`), ""},
		"404":                {membersPage, noisy(404, "<h1>Not found</h1>"), ""},
		"400":                {`[]`, noisy(400, "bad"), ""},
		"redirect":           {unnamed, sendsTo("/users/sign_in?next=/&state=TOKEN"), "/users/sign_in"},
		"named by its query": {membersPage, sendsTo("/?title=Special:UserLogin&returnto=Main"), "/?title=Special%3AUserLogin"},
		"any name":           {membersPage, sendsTo("/eingang?weiter=/"), "/eingang?weiter=%2F"},
		"a public page":      {membersPage, sendsTo("/about"), ""},
		"a changing page":    {membersPage, sendsTo("/flow/TOKEN"), ""},
		"form in place":      {unnamed, shows(formPage + `<input type=hidden value=TOKEN>`), ""},
		"guest's page":       {membersPage, shows(guestsPage), ""},
		"another language":   {`<p>Hallo <a href=/x>Abmelden</a>`, shows(`<p>Hello <a href=/x>Sign in</a>`), ""},
		"meta refresh":       {unnamed, shows(`<meta http-equiv=refresh content="0; url=/login">`), ""},
		"null":               {`{"items":[]}`, shows("null"), ""},
		"empty object":       {me, shows("{}"), ""},
		"null user":          {`{"data":{"me":{"id":"7"}}}`, shows(`{"data":{"me":null}}`), ""},
		"error in JSON":      {`{"result":[1],"error":null}`, shows(`{"result":null,"error":{"code":1}}`), ""},
		"code in JSON":       {`{"code":0,"data":[]}`, shows(`{"code":401,"data":[]}`), ""},
		"flag":               {`{"authenticated":true}`, shows(`{"authenticated":false}`), ""},
		"bare flag":          {`true`, shows(`false`), ""},
		"guest's account":    {`{"id":7,"role":"editor"}`, shows(`{"id":9,"role":"guest"}`), ""},
		"id of zero":         {`{"query":{"userinfo":{"id":1}}}`, shows(`{"query":{"userinfo":{"id":0,"anon":""}}}`), ""},
		"shorter list":       {`[{"name":"public"},{"name":"mine"}]`, shows(`[{"name":"public"}]`), ""},
		"empty list":         {`[{"name":"mine"}]`, shows(`[]`), ""},
		"fewer keys":         {`{"title":"x","quota":5}`, shows(`{"title":"x"}`), ""},
		"text":               {"ada", shows("anonymous"), ""},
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
			if login := strings.TrimPrefix(app.recipe.LoginURL, session.Origin(app.URL)); login != tt.login || app.carriers() != "sid" {
				t.Errorf("the login page is %q and the carriers are %q", login, app.carriers())
			}

			app.says(jar, "alive")
			if asked := app.requests(); len(asked) != 1 {
				t.Errorf("a check asked for %q", asked)
			}
			app.says(session.Jar{}, "signed out")
			app.revoke()
			app.says(jar, "signed out")
			for _, outage := range []http.HandlerFunc{shows(closedPage), shows("<p>Un momento"), noisy(503, ""), sendsTo("/maintenance")} {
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
	for name, handOut := range map[string][]string{"to a guest": {"Set-Cookie: sid=TOKEN; HttpOnly"}, "unchecked": nil} {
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

func TestLearnsFromThePagesCalls(t *testing.T) {
	app := startMock(t)
	app.route("/", shows(shellPage), shows(shellPage))
	harmful := []string{
		"/api/logout", "/api/user?action=signOut", "/api/user/delete", "/auth/callback?code=abc", "/api/me?token=canary",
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
	if want := (site.Identity{Email: "ada@example.com", Username: "ada"}); got.Identity != want || app.recipe.Probe.URL != app.at("/api/me").String() {
		t.Errorf("got %+v, and %+v", got, app.recipe)
	}
	for _, asked := range app.requests() {
		if slices.Contains(harmful, asked) {
			t.Errorf("learning asked for %s", asked)
		}
	}
	if stored, _ := json.Marshal(app.recipe); strings.Contains(string(stored), "ada") || strings.Contains(string(stored), liveID[4:20]) {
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
	if asked := strings.Join(app.requests(), " "); strings.Contains(asked, "delete") || strings.Contains(asked, "other") {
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
	api := mockOrigin(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("an unlisted origin was asked") }))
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
		"just the name": {`<nav><b>WHO</b><a href=/logout>x</a></nav>`, "ada", false, "another user"},
	} {
		t.Run(name, func(t *testing.T) {
			app := startMock(t)
			app.User = tt.user
			jar := app.jar(liveID)
			signIn := func(who string) site.Check {
				app.route("/", shows(strings.ReplaceAll(tt.answer, "WHO", who)), noisy(401, ""))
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
	if r := app.recipe; !got.Studied || r.Probe.URL != app.at("/").String() || r.FormURL != before.FormURL || r.SignOut == nil {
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
	other := mockOrigin(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect left the site") }))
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
		"among others":       {[]string{"_ga=GA1.2.1234567890.1234567890", "csrftoken=" + rand.Text(), balancer, liveID}, hasCookies(liveID), "sid"},
		"after a balancer's": {[]string{balancer, opaque}, hasCookies(opaque), "gitlike"},
		"before one":         {[]string{opaque, balancer}, hasCookies(opaque), "gitlike"},
		"two together":       {[]string{seal, liveID}, hasCookies(liveID, seal), "sid seal"},
		"remember me":        {[]string{remember, liveID}, either(liveID, remember), "sid remember_me"},
		"either, unnamed":    {[]string{lasting, opaque}, either(opaque, lasting), "gitlike incredible"},
		"on another path":    {[]string{seal + "; Path=/admin", liveID}, hasCookies(liveID), "sid seal"},
		"in pieces":          {[]string{"token.0" + seal[4:], "token.1" + balancer[4:]}, hasCookies("token.0"+seal[4:], "token.1"+balancer[4:]), "token.0 token.1"},
		"nothing to go by":   {[]string{"a=1", "b=2", "c=3", "d=4", "e=5", "f=6"}, hasCookies("e=5"), "e"},
		"a decoy":            {[]string{liveID, "u=ada.9f8e7d6c"}, hasCookies("u=ada.9f8e7d6c"), "u"},
	} {
		t.Run(name, func(t *testing.T) {
			app := startMock(t)
			app.admit(tt.isMember)
			app.route("/", shows(membersPage), sendsTo("/login", "Set-Cookie: node=TOKEN; HttpOnly"))
			got, _ := checkAlive(t, app.checker, app.jar(tt.cookies...))
			if app.carriers() != tt.want || !got.Changes.IsEmpty() {
				t.Errorf("the carriers are %q, want %q; %d cookies changed", app.carriers(), tt.want, got.Changes.Cookies.Len())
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
			item := session.Item{Origin: session.Origin(app.URL), Area: session.AreaPassword, Key: "Authorization", Value: basic}
			seen.Credential.Storage = session.NewStorage(item)
			expectOutcome(t, app.judge(seen), "alive")
			sendsIt := slices.ContainsFunc(app.recipe.Headers, func(h session.Header) bool { return h.Name == "Authorization" })
			if app.carriers() != name || sendsIt == cookieWorks {
				t.Errorf("the recipe is %+v", app.recipe)
			}
		})
	}
}

func mockOrigin(t *testing.T, h http.Handler) *url.URL {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return &url.URL{Scheme: "http", Host: server.Listener.Addr().String()}
}

func TestANoticeToMembersIsNoRedesign(t *testing.T) {
	for _, page := range []string{membersPage, `{"a":1}`, `<h1 id=notes>Notes</h1>`} {
		app := startMock(t)
		app.route("/", shows(page), sendsTo("/login"))
		_, jar := checkAlive(t, app.checker, app.jar(liveID))
		app.route("/", shows("<h1>Un momento</h1>"), sendsTo("/login"))
		checkSays(t, app.checker, jar, "site_down")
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
