package signout

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// app is a site with one session, which one request ends.
type app struct {
	page, confirmation string
	ends               string // as in "POST /logout a=1"; a body is compared only if one is given
	signIn, script     string
	logoutURL          string
	stateless, rotates bool
	takesNoJSON        bool
	hangsUp            bool // on a route that it does not have
	status             int  // of every route that is named like a sign-out, and does not end the session

	mu      sync.Mutex
	sid     string
	arrived []string
}

func (a *app) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	body, _ := io.ReadAll(r.Body)
	route := r.Method + " " + r.RequestURI
	a.arrived = append(a.arrived, route)
	if a.rotates {
		a.sid += "x"
		w.Header().Set("Set-Cookie", "sid="+a.sid+"; Path=/; HttpOnly")
	}
	w.Header().Set("Content-Type", "text/html")
	switch {
	case a.takesNoJSON && r.Header.Get("Content-Type") == "application/json":
		w.WriteHeader(http.StatusBadRequest)
	case route == a.ends || route+" "+string(body) == a.ends:
		w.Header().Set("Set-Cookie", "sid=; Path=/; Max-Age=0")
		if !a.stateless {
			a.sid = "ended"
		}
	case route == "GET /":
		fmt.Fprint(w, a.page)
	case a.status != 0 && IsNamed(r.URL):
		w.WriteHeader(a.status)
	case a.confirmation != "" && r.Method == http.MethodGet && IsNamed(r.URL):
		fmt.Fprint(w, a.confirmation)
	case a.hangsUp:
		panic(http.ErrAbortHandler)
	default:
		http.NotFound(w, r)
	}
}

// end learns from a copy of the page that has older tokens, and then signs out.
func (a *app) end(t *testing.T) string {
	a.sid = "1"
	server := httptest.NewServer(a)
	defer server.Close()
	u, _ := url.Parse(server.URL + "/")
	s := &site.Site{URL: u}
	if a.logoutURL != "" {
		s.LogoutURL, _ = u.Parse(a.logoutURL)
	}
	r := &site.Recipe{Carriers: []session.Place{{Area: session.AreaCookie, Name: "sid"}}}
	if a.signIn != "" {
		r.SignInURL = server.URL + a.signIn
	}
	shown, _ := Shown(s, u, []byte(strings.ReplaceAll(a.page, "fresh", "c4nary123")))
	requests := Guess(shown, Clues{Site: s, Recipe: r, Scripts: []string{a.script}})
	r.SignOut, r.OtherSignOuts = &requests[0], requests[1:]
	if slices.Contains(r.SignOutURLs(), u.String()) {
		t.Error("the front page would be closed to grants")
	}
	if strings.Contains(fmt.Sprint(requests), "c4nary") {
		t.Errorf("a token would be stored: %v", requests)
	}

	jar := session.NewJar(session.ParseSetCookies([]string{"sid=1; Path=/; HttpOnly"}, u, time.Now())...)
	subject := site.Subject{Site: s, Recipe: r, Credential: site.Credential{Jar: jar}}
	ended, err := End(t.Context(), subject, func(_ context.Context, c site.Credential) site.Check {
		a.mu.Lock()
		defer a.mu.Unlock()
		return site.Check{Alive: r.Carriers[0].Find(c.Jar, c.Storage) == a.sid}
	}, func(_ context.Context, c site.Credential) (site.Credential, bool) { return c, false })
	return fmt.Sprint(ended, " ", err)
}

func TestEachWayToSignOutIsFound(t *testing.T) {
	const token = `<input type=hidden name=token value=fresh>`
	for name, a := range map[string]*app{
		"a link with a token":   {page: `<a href="?do=logout&amp;t=fresh">X</a>`, ends: "GET /?do=logout&t=fresh"},
		"a label alone":         {page: `<a href="/bye"><b>Déconnexion</b></a>`, ends: "GET /bye"},
		"a link for a script":   {page: token + `<a href="?r=/logout">`, ends: "POST /?r=/logout token=fresh"},
		"a method":              {page: `<a href=/me data-method=delete>Sign out</a>`, ends: "DELETE /me"},
		"a data attribute":      {page: `<base href="/u/"><div data-url="logout">`, ends: "POST /u/logout"},
		"a form with no button": {page: `<form method=post action=/logout>` + token, ends: "POST /logout token=fresh"},
		"a form to its own page": {
			page: `<form method=post>` + token + `<input type=submit name=logout value=Go>`,
			ends: "POST / logout=Go&token=fresh",
		},
		"a confirmation": {
			page: `<a href="/logout">`, ends: "POST /logout k=fresh",
			confirmation: `<form method=post><input type=hidden name=k value=fresh><button>Sure</button></form>`,
		},
		"a router's link":        {page: `<a href="/logout">`, signIn: "/v1/login", ends: "POST /v1/logout"},
		"the sign-in's opposite": {signIn: "/users/sign_in/", ends: "GET /users/sign_out/"},
		"a site with no JSON":    {takesNoJSON: true, ends: "POST /logout"},
		"a site that hangs up":   {hangsUp: true, ends: "POST /signout"},
		"a revocation":           {signIn: "/auth/token", ends: "POST /auth/revoke token=1"},
		"a session's deletion":   {signIn: "/api/session", ends: "DELETE /api/session"},
		"a script's route":       {signIn: "/v1/me/in", script: "`${a}/me/x/logout`", ends: "POST /v1/me/x/logout"},
		"a script's route beside the sign-in's folder": {
			signIn: "/v1/auth/login", script: `post("/account/logout")`, ends: "POST /v1/account/logout",
		},
		"the site file's":       {page: `<a href="/logout">`, logoutURL: "/end", ends: "GET /end"},
		"a cookie that rotates": {rotates: true, ends: "GET /signout"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := a.end(t); got != "true <nil>" || a.sid != "ended" {
				t.Errorf("%s after %q", got, a.arrived)
			}
		})
	}
}

func TestASessionThatLivesIsNotCalledEnded(t *testing.T) {
	const link = `<a href="/logout">Log out</a>`
	for a, want := range map[*app]string{
		{page: link, ends: "GET /logout", stateless: true}: "false <nil>",
		{page: link, status: http.StatusOK}:                "false <nil>",
		{page: link, status: http.StatusForbidden}:         "false /logout answered 403 Forbidden",
		{status: http.StatusForbidden}:                     "false <nil>",
		{status: http.StatusTooManyRequests}:               "false /logout answered 429 Too Many Requests",
		{rotates: true, status: http.StatusOK}:             "false <nil>",
		{logoutURL: "/typo"}:                               "false /typo answered 404 Not Found",
	} {
		if got := a.end(t); got != want {
			t.Errorf("%s, not %s, after %q", got, want, a.arrived)
		}
	}
}

func TestNothingElseIsPressed(t *testing.T) {
	a := &app{page: `
		<a href="/danger/logout_all">Log out everywhere</a> <a href="/danger/users/5/logout">Log out</a>
		<a href="/danger?next=/logout">Go</a> <a href="https://elsewhere.test/logout">Log out</a>
		<form method=post action=/danger/logout><input name=reason><button>Log out</button></form>
		<form method=post action=/danger/sessions/7><button>Sign out</button></form>
		<a href="/" onclick="leave()">Log out</a> <form method=post><button>Archive</button></form>
		<a href="/posted-by-a-user?x=logout">Log out</a>`}
	a.end(t)
	for _, route := range a.arrived {
		if strings.Contains(route, "danger") || strings.HasPrefix(route, "POST /posted") || route == "POST /" {
			t.Errorf("it made %s", route)
		}
	}
}

func TestTheUsualPageAtAGuessedAddressIsLeftAlone(t *testing.T) {
	a := &app{confirmation: `<a href="?lang=danger">Français</a>
		<form method=post action="?danger"><input type=hidden name=do value=archive><button>Archive</button></form>`}
	a.end(t)
	if !slices.Contains(a.arrived, "GET /logout") || strings.Contains(fmt.Sprint(a.arrived), "danger") {
		t.Errorf("it made %q", a.arrived)
	}
}

func FuzzWaysStayOnTheSite(f *testing.F) {
	f.Add(`<base href="//b.test"><a href="logout">`, "/a/login?x=login", `"/a/logout" '//b.test/logout'`)
	f.Add(`<form action="?logout=1" method=post><button formaction="/signout">`, "/token", "`${a}/../logout`")
	u := &url.URL{Scheme: "https", Host: "app.test", Path: "/"}
	s := &site.Site{URL: u}
	f.Fuzz(func(t *testing.T, body, signIn, script string) {
		shown, _ := Shown(s, u, []byte(body))
		r := &site.Recipe{SignInURL: "https://app.test/" + signIn}
		for _, request := range Guess(shown, Clues{Site: s, Recipe: r, Scripts: []string{script}}) {
			if !strings.HasPrefix(request.URL, "https://app.test/") {
				t.Fatalf("%s is not on the site", request.URL)
			}
		}
	})
}
