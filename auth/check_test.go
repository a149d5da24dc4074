package auth

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/signedin/signedin/auth/internal/sight"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/internal/testing/testsite"
	"github.com/signedin/signedin/session"
)

const checkToken = "better-auth.session_token"

// checker checks one site with no browser, and keeps its recipe as the daemon would.
type checker struct {
	*site.Site
	recipe *site.Recipe
	look   sight.Look
}

func newChecker(config *site.Site) *checker {
	return &checker{Site: config, recipe: &site.Recipe{}, look: noBrowser}
}

func noBrowser(context.Context, site.Subject) (sight.Sighting, *site.Failure) {
	return sight.Sighting{}, site.Failf(session.CauseSetup, "no browser is installed")
}

// knownAsBetterAuth skips the learning.
func (c *checker) knownAsBetterAuth() *checker {
	c.recipe = &site.Recipe{Kind: site.KindBetterAuth, Basis: c.Basis()}
	return c
}

func (c *checker) subject(jar session.Jar) site.Subject {
	return site.Subject{Site: c.Site, Recipe: c.recipe, Credential: site.Credential{Jar: jar}}
}

func (c *checker) keep(got site.Check) site.Check {
	c.recipe = cmp.Or(got.Recipe, c.recipe)
	return got
}

func (c *checker) check(ctx context.Context, jar session.Jar) site.Check {
	return c.keep(verify(ctx, c.subject(jar), true, c.look))
}

func (c *checker) signOut(ctx context.Context, jar session.Jar) (bool, error) {
	return new(Browser).SignOut(ctx, c.subject(jar))
}

func (c *checker) carriers() string {
	var names []string
	for _, place := range c.subject(session.Jar{}).Carriers() {
		names = append(names, place.Name)
	}
	return strings.Join(names, " ")
}

// checkAlive asserts that jar is signed in, and returns it with the site's changes.
func checkAlive(t *testing.T, c *checker, jar session.Jar) (site.Check, session.Jar) {
	t.Helper()
	got := c.check(t.Context(), jar)
	if !got.Alive || got.Failure != nil {
		t.Fatalf("got %q, want alive", checkOutcome(got))
	}
	return got, jar.Merge(got.Changes.Cookies.Cookies(), time.Now())
}

// checkOutcome is "alive", "signed out", or the reason why neither is known.
func checkOutcome(got site.Check) string {
	switch {
	case got.Failure != nil:
		return fmt.Sprintf("%s: %s", got.Failure.Cause, got.Failure.Reason)
	case got.Alive:
		return "alive"
	}
	return "signed out"
}

func checkSays(t *testing.T, c *checker, jar session.Jar, want string) site.Check {
	t.Helper()
	got := c.check(t.Context(), jar)
	if outcome := checkOutcome(got); !strings.Contains(outcome, want) || strings.Contains(outcome, "canary") {
		t.Errorf("got %q, want %q", outcome, want)
	}
	if isSignedOut(got) && !got.Changes.IsEmpty() {
		t.Error("the cookies of an answer that said signed out were passed on")
	}
	return got
}

// checkUntil polls, as the site moves an expiry only after its updateAge.
func checkUntil(t *testing.T, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the session was never extended")
		}
	}
}

// checkAnswer is a handler. Headers are given as "Name: value".
func checkAnswer(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for _, h := range headers {
			name, value, _ := strings.Cut(h, ": ")
			w.Header().Add(name, value)
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func checkAgainst(t *testing.T, h http.Handler, cookies ...string) (*checker, session.Jar) {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	u := &url.URL{Scheme: "http", Host: server.Listener.Addr().String()}
	c := newChecker(&site.Site{URL: u, AuthPath: "/api/auth"}).knownAsBetterAuth()
	return c, session.NewJar(session.ParseSetCookies(cookies, u, time.Now())...)
}

func TestCheckUnderEachSetting(t *testing.T) {
	for name, tt := range map[string]struct {
		options testsite.Options
		cookie  string
	}{
		"defaults":         {testsite.Options{}, checkToken},
		"cookie cache":     {testsite.Options{CookieCache: true}, checkToken},
		"deferred refresh": {testsite.Options{DeferRefresh: true, CookieCache: true}, checkToken},
		"stateless":        {testsite.Options{Stateless: true}, checkToken},
		"chunked":          {testsite.Options{ChunkedCookies: true}, checkToken},
		"custom body":      {testsite.Options{CustomSession: true}, checkToken},
		"custom names": {
			testsite.Options{CookiePrefix: "app", BasePath: "/v2/id", SecureCookies: true, Passkey: true},
			"__Secure-app.session_token",
		},
		"token name":       {testsite.Options{TokenCookieName: "sid", Passkey: true}, "sid"},
		"nothing to go by": {testsite.Options{TokenCookieName: "sid", Passkey: true, CustomSession: true}, "sid"},
	} {
		t.Run(name, func(t *testing.T) {
			tt.options.ExpiresIn, tt.options.UpdateAge = time.Hour, time.Second
			app := testsite.Start(t, tt.options)
			config, jar := newChecker(app.Config()), app.SignIn(t)
			// The site refuses a POST with any cookie, even one of a CDN, unless Origin is sent.
			jar = jar.Merge(session.ParseSetCookies([]string{"__cf_bm=a.b%3D"}, config.URL, time.Now()), time.Now())
			issued, _ := jar.Get(tt.cookie)

			first, jar := checkAlive(t, config, jar)
			who := site.Identity{Email: testsite.User, Username: "ada"}
			if known := !tt.options.CustomSession; config.carriers() != tt.cookie || (first.Identity == who) != known ||
				first.ExpiresAt.IsZero() == known {
				t.Errorf("got %+v", first)
			}

			checkUntil(t, func() bool {
				var got site.Check
				got, jar = checkAlive(t, config, jar)
				_, reissued := got.Changes.Cookies.Get(tt.cookie)
				return reissued && (tt.options.CustomSession || got.ExpiresAt.After(first.ExpiresAt))
			})
			if c, _ := jar.Get(tt.cookie); c.Value != issued.Value || !strings.HasSuffix(c.Value, "%3D") ||
				!c.Expires.After(issued.Expires) {
				t.Error("the renewed cookie is not the same bytes with a later expiry")
			}

			other := app.SignIn(t)
			if ended, err := config.signOut(t.Context(), jar); err != nil || ended == tt.options.Stateless {
				t.Errorf("SignOut = %v, %v", ended, err)
			} else if ended {
				checkSays(t, config, jar, "signed out")
			}
			checkAlive(t, config, other)
			app.Revoke(t)
			checkSays(t, config, other, "signed out") // whatever its cookie cache says
		})
	}
}

func TestCheckWithRefreshDisabled(t *testing.T) {
	app := testsite.Start(t, testsite.Options{DisableRefresh: true, ExpiresIn: time.Hour, UpdateAge: time.Second})
	config := newChecker(app.Config())
	first, jar := checkAlive(t, config, app.SignIn(t))
	due := time.Now().Add(time.Second)
	checkUntil(t, func() bool { return time.Now().After(due) })
	if got, _ := checkAlive(t, config, jar); !got.ExpiresAt.Equal(first.ExpiresAt) || got.Changes.Cookies.Len() > 0 {
		t.Errorf("the expiry went from %v to %v", first.ExpiresAt, got.ExpiresAt)
	}
}

func TestCheckAfterTheAppUsedUpTheRenewal(t *testing.T) {
	app := testsite.Start(t, testsite.Options{ExpiresIn: time.Hour, UpdateAge: time.Second})
	config, jar := newChecker(app.Config()), app.SignIn(t)
	// Only the app's own route renews, and it drops the Set-Cookie.
	app.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		own := r.Clone(r.Context())
		own.URL = &url.URL{Path: "/api/me", RawQuery: "renew"}
		app.Forward(httptest.NewRecorder(), own)
		r.URL.RawQuery += "&disableRefresh=true"
		return false
	})
	first, _ := checkAlive(t, config, jar)
	checkUntil(t, func() bool {
		got, _ := checkAlive(t, config, jar)
		return got.Changes.Cookies.Len() == 0 && got.ExpiresAt.After(first.ExpiresAt)
	})
}

func TestCheckOfAStatelessSiteAfterItsRestart(t *testing.T) {
	for _, chunked := range []bool{false, true} {
		app := testsite.Start(t, testsite.Options{Stateless: true, ChunkedCookies: chunked})
		config, jar := newChecker(app.Config()), app.SignIn(t)
		if _, pieces := jar.Get("better-auth.session_data.1"); pieces != chunked {
			t.Errorf("chunked is %v, want %v", pieces, chunked)
		}
		app.ForgetSessions(t)
		for range 2 { // the deletions that come with the first null must not be taken
			var got site.Check
			if got, jar = checkAlive(t, config, jar); got.ExpiresAt.IsZero() || got.Identity.Email != testsite.User {
				t.Errorf("got %+v", got)
			}
		}
		app.Revoke(t)
		checkSays(t, config, jar, "signed out")
	}
}

func TestCheckNeedsTheToken(t *testing.T) {
	app := testsite.Start(t, testsite.Options{Passkey: true, CookieCache: true})
	config, jar := newChecker(app.Config()), app.SignIn(t)
	for _, name := range []string{"better-auth.better-auth-passkey", "better-auth.session_data"} {
		alone := jar.Filter(func(c session.Cookie) bool { return c.Name == name })
		if alone.Len() != 1 {
			t.Fatalf("the site set no %s", name)
		}
		checkSays(t, config, alone, "signed out")
	}
	checkSays(t, config, session.Jar{}, "signed out")
	config.AuthPath = "/elsewhere"
	checkSays(t, config, jar, "setup: /elsewhere/get-session answered 404")
}

func TestCheckMeetsTheRateLimit(t *testing.T) {
	app := testsite.Start(t, testsite.Options{RateLimit: true})
	config, jar := newChecker(app.Config()), app.SignIn(t)
	got := site.Check{Alive: true}
	for i := 0; got.Alive && i < 1000; i++ {
		got = config.check(t.Context(), jar)
	}
	if !strings.Contains(checkOutcome(got), "answered 429") || got.Failure.RetryAfter > 10*time.Second {
		t.Errorf("got %+v", got)
	}
}

func TestCheckWhenSomethingElseAnswers(t *testing.T) {
	app := testsite.Start(t, testsite.Options{})
	config, jar := newChecker(app.Config()), app.SignIn(t)
	checkAlive(t, config, jar)
	const years = 1000 * 24 * time.Hour // the refresher sets its own limit
	const deletion = "Set-Cookie: " + checkToken + "=; Max-Age=0; Path=/"
	raw := func(text string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
				_, _ = io.WriteString(conn, text)
				_ = conn.Close()
			}
		}
	}
	for _, tt := range []struct {
		answer http.HandlerFunc
		want   string
		wait   time.Duration
	}{
		{checkAnswer(401, `{"code":"FAILED_TO_GET_SESSION"}`, deletion), "signed out", 0},
		{checkAnswer(200, "null\n"), "signed out", 0},
		{checkAnswer(500, `{"code":"FAILED_TO_GET_SESSION"}`), "site_down: /api/auth/get-session answered 500", 0},
		{checkAnswer(503, "null", deletion, "Retry-After: 120"), "answered 503", 2 * time.Minute},
		{checkAnswer(429, "canary", "X-Retry-After: 7"), "answered 429", 7 * time.Second},
		{checkAnswer(429, "", "Retry-After: 3", "X-Retry-After: 7"), "answered 429", 7 * time.Second},
		{checkAnswer(429, "", "Retry-After: 99999999999"), "answered 429", years},
		{checkAnswer(429, "", "Retry-After: Fri, 31 Dec 2999 23:59:59 GMT"), "answered 429", years},
		{checkAnswer(429, "", "Retry-After: Fri, 31 Dec 1999 23:59:59 GMT", "X-Retry-After: -5"), "answered 429", 0},
		{checkAnswer(403, "canary"), "answered 403", 0},
		{checkAnswer(302, "", "Location: /login?canary"), "answered 302", 0},
		{checkAnswer(200, "<h1>canary</h1>", deletion), "a page, not a session", 0},
		{checkAnswer(200, ""), "a page, not a session", 0},
		{checkAnswer(200, `"ok"`), "a page, not a session", 0},
		{checkAnswer(200, `false`), "a page, not a session", 0},
		{checkAnswer(200, `{"session":{"token":"canary`), "a page, not a session", 0},
		{checkAnswer(200, `{"pad":"`+strings.Repeat("x", 4<<20)+`"}`), "a page, not a session", 0},
		{checkAnswer(200, `{"session":7,"user":"ada"}`), "alive", 0},
		{raw(""), "cannot be reached", 0},
		{raw("HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\nnull"), "cannot be reached", 0},
		{raw("HTTP/1.1 200 OK\r\nSet-Cookie canary\r\n\r\n"), "not valid HTTP", 0},
	} {
		app.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
			tt.answer(w, r)
			return true
		})
		if got := checkSays(t, config, jar, tt.want); got.Failure != nil &&
			min(got.Failure.RetryAfter, years) != tt.wait {
			t.Errorf("%s: wait %v, want %v", tt.want, got.Failure.RetryAfter, tt.wait)
		}
	}

	app.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		<-r.Context().Done()
		return true
	})
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if got := checkOutcome(config.check(ctx, jar)); got != "site_down: the site did not answer in time" {
		t.Errorf("a hang: %s", got)
	}

	app.Intercept(nil)
	checkAlive(t, config, jar)
}

func TestCheckDoubtsJSONThatNoCookieEarned(t *testing.T) {
	app, jar := checkAgainst(t, checkAnswer(200, `{"error":"no such route"}`), "sid=1")
	checkSays(t, app, jar, "a page, not a session")
	app.TokenCookie = "sid"
	checkSays(t, app, jar, "alive")
}

func TestCheckRequest(t *testing.T) {
	var seen atomic.Pointer[http.Request]
	app, jar := checkAgainst(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen.Store(r)
		checkAnswer(200, "null")(w, r)
	}), checkToken+"=a+/b%3D", `prefs={"k":"v, w"}`, "better-auth.trust_device=1", "admin=1; Path=/admin")
	checkSays(t, app, jar, "signed out")
	if h := seen.Load().Header; h.Get("Cookie") != checkToken+`=a+/b%3D; prefs={"k":"v, w"}` ||
		!strings.HasPrefix(h.Get("User-Agent"), "signedin/") {
		t.Errorf("sent %v", h)
	}
}

func TestCheckShiftsAnExpiryToThisClock(t *testing.T) {
	body := `{"session":{"expiresAt":"2001-01-01T01:00:00.000Z"}}`
	app, jar := checkAgainst(t, checkAnswer(200, body, "Date: Mon, 01 Jan 2001 00:00:00 GMT"), checkToken+"=1")
	before := time.Now().Add(-time.Second)
	got, _ := checkAlive(t, app, jar)
	if issued := got.ExpiresAt.Add(-time.Hour); issued.Before(before) || issued.After(time.Now()) {
		t.Errorf("a session with an hour left expires at %v", got.ExpiresAt)
	}
}

func TestCheckSurvivesAFailedDeferredRenewal(t *testing.T) {
	routes := http.NewServeMux()
	routes.Handle("GET /", checkAnswer(200, `{"needsRefresh":true,"user":{"email":"ada@example.com"}}`))
	routes.Handle("POST /", checkAnswer(502, ""))
	app, jar := checkAgainst(t, routes, checkToken+"=1")
	checkSays(t, app, jar, "alive")
}

func TestCheckThatSignOutIsConfirmed(t *testing.T) {
	app := testsite.Start(t, testsite.Options{})
	config, jar := newChecker(app.Config()), app.SignIn(t)
	checkAlive(t, config, jar)
	for want, answer := range map[string]http.HandlerFunc{
		"still alive":  checkAnswer(200, `{"success":true}`, "Set-Cookie: "+checkToken+"=; Max-Age=0; Path=/"),
		"answered 503": checkAnswer(503, ""),
	} {
		app.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
			if r.Method == http.MethodPost {
				answer(w, r)
			}
			return r.Method == http.MethodPost
		})
		if ended, err := config.signOut(t.Context(), jar); ended || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("SignOut = %v, %v; want %q", ended, err, want)
		}
	}
	app.Intercept(nil)
	for range 2 { // a session that is already over counts as ended
		if ended, err := config.signOut(t.Context(), jar); !ended || err != nil {
			t.Errorf("SignOut = %v, %v", ended, err)
		}
	}
}
