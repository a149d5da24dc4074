package auth

import (
	"crypto/rand"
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
	t          *testing.T
	takesPosts string // the one path that may get more than GETs

	mu       sync.Mutex
	routes   map[string][2]http.HandlerFunc
	isMember func(*http.Request) bool
	asked    []string
}

func hasCookies(lines ...string) func(*http.Request) bool {
	return func(r *http.Request) bool {
		sent := strings.Split(r.Header.Get("Cookie"), "; ")
		return !slices.ContainsFunc(
			lines,
			func(line string) bool { return !slices.Contains(sent, strings.Split(line, ";")[0]) },
		)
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
	if r.Method != http.MethodGet && r.URL.Path != app.takesPosts {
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

func mockOrigin(t *testing.T, h http.Handler) *url.URL {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return &url.URL{Scheme: "http", Host: server.Listener.Addr().String()}
}
