package e2e

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"
	"testing"

	"github.com/signedin/signedin/internal/testing/rig"
	"github.com/signedin/signedin/internal/testing/testsite"
)

// tokenOptions say where the page of a tokenApp keeps its tokens and finds its API.
type tokenOptions struct {
	// stored keeps both tokens in localStorage. Otherwise the refresh token is a cookie, and the other is in memory.
	stored bool
	// apart puts the API on another site, whose cookie is then partitioned.
	apart bool
}

// tokenApp is a single-page app with a bearer token, and a refresh token that is good once. It
// ends its session when the User-Agent changes, or when it is sent a refresh token that was used.
type tokenApp struct {
	tokenOptions
	url, api string

	mu    sync.Mutex
	state tokenState
}

type tokenState struct {
	access, refresh, agent            string
	pages, passwords, renewals, notes int
	// stumbles makes the next answer that replaces the refresh cookie a 503.
	stumbles bool
}

// startTokenApp starts the app, and a daemon that has signed in to it as "notes".
func startTokenApp(t *testing.T, options tokenOptions) (*tokenApp, *rig.Daemon) {
	t.Helper()
	app, home := serveTokenApp(t, options), rig.NewHome(t)
	var origins string
	if options.apart {
		origins = fmt.Sprintf("origins = [%q]", app.api)
	}
	app.addTo(home, origins)
	d := home.Serve("--listen", "127.0.0.1:0")
	d.OK("token", "notes")
	return app, d
}

func serveTokenApp(t *testing.T, options tokenOptions) *tokenApp {
	t.Helper()
	testsite.NeedBrowser(t)
	app := &tokenApp{tokenOptions: options}
	app.mu.Lock()
	defer app.mu.Unlock()
	front, back := httptest.NewServer(app), httptest.NewServer(app)
	t.Cleanup(front.Close)
	t.Cleanup(back.Close)
	app.url, app.api = front.URL, front.URL
	if options.apart {
		app.url, app.api = strings.Replace(front.URL, "127.0.0.1", "localhost", 1), back.URL
	}
	return app
}

func (app *tokenApp) addTo(home *rig.Home, extra string) {
	home.Write("notes.pw", "correct horse\n")
	home.Write("notes.toml", fmt.Sprintf("url = %q\nuser = \"ada@example.test\"\npassword_file = \"notes.pw\"\n%s\n",
		app.url, extra))
}

func (app *tokenApp) now() tokenState {
	app.mu.Lock()
	defer app.mu.Unlock()
	return app.state
}

// expire ends the bearer token, and with revoke the refresh token too.
func (app *tokenApp) expire(revoke bool) {
	app.mu.Lock()
	defer app.mu.Unlock()
	app.state.access = ""
	if revoke {
		app.state.refresh = ""
	}
}

func (app *tokenApp) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	app.mu.Lock()
	defer app.mu.Unlock()
	isAPI := "http://"+r.Host == app.api
	if isAPI {
		w.Header().Set("Access-Control-Allow-Origin", app.url)
		w.Header().Set("Access-Control-Allow-Credentials", "true")
		w.Header().Set("Access-Control-Allow-Headers", "Authorization, Content-Type")
	}
	switch {
	case r.Method == http.MethodOptions:
	case r.URL.Path == "/":
		if strings.HasPrefix(r.Header.Get("Sec-Fetch-Dest"), "document") {
			app.state.pages++
		}
		w.Header().Set("Set-Cookie", "theme=dark; Path=/")
		settings := fmt.Sprintf(`{"api":%q,"stored":%t}`, app.api, app.stored)
		fmt.Fprint(w, strings.Replace(readFile("testdata/tokenapp.html"), "SETTINGS", settings, 1))
	case r.URL.Path == "/echo":
		fmt.Fprintf(w, "authorization=%s cookie=%s origin=%s",
			r.Header.Get("Authorization"), r.Header.Get("Cookie"), r.Header.Get("Origin"))
	case path.Base(r.URL.Path) == "accepted":
		fmt.Fprint(w, r.Header.Get("Accept"))
	case isAPI && strings.HasPrefix(r.URL.Path, "/auth/") && r.Method == http.MethodPost:
		app.serveAuth(w, r)
	case isAPI && strings.HasPrefix(r.URL.Path, "/api/"):
		app.serveAPI(w, r)
	default:
		http.NotFound(w, r)
	}
}

func (app *tokenApp) serveAPI(w http.ResponseWriter, r *http.Request) {
	isMember := app.state.access != "" && r.Header.Get("Authorization") == "Bearer "+app.state.access
	if isMember && r.UserAgent() != app.state.agent {
		app.state.access, app.state.refresh, isMember = "", "", false
	}
	if !isMember {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	if r.Method == http.MethodPost {
		app.state.notes++
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprint(w, `{"email":"ada@example.test"}`)
}

func (app *tokenApp) serveAuth(w http.ResponseWriter, r *http.Request) {
	var body struct {
		Password string `json:"password"`
		Refresh  string `json:"refresh_token"`
	}
	text, _ := io.ReadAll(r.Body)
	_ = json.Unmarshal(text, &body) // a body that is no JSON has no token
	if cookies := r.CookiesNamed("refresh"); len(cookies) == 1 {
		body.Refresh = cookies[0].Value
	}
	mayRenew := body.Refresh != "" && body.Refresh == app.state.refresh && r.UserAgent() == app.state.agent
	switch {
	case r.URL.Path == "/auth/login" && body.Password == "correct horse":
		app.state.passwords++
		app.issue(w, r)
	case r.URL.Path == "/auth/refresh" && mayRenew:
		app.state.renewals++
		app.issue(w, r)
	case r.URL.Path == "/auth/logout" && mayRenew, r.URL.Path == "/auth/refresh" && body.Refresh != "":
		app.state.access, app.state.refresh = "", ""
		fallthrough
	default:
		w.WriteHeader(http.StatusUnauthorized)
	}
}

func (app *tokenApp) issue(w http.ResponseWriter, r *http.Request) {
	s := &app.state
	s.access, s.refresh, s.agent = "canary-"+rand.Text(), "canary-"+rand.Text(), r.UserAgent()
	w.Header().Set("Content-Type", "application/json")
	if app.stored {
		fmt.Fprintf(w, `{"data":{"access_token":%q,"refresh_token":%q}}`, s.access, s.refresh)
		return
	}
	cookie := "refresh=" + s.refresh + "; Path=/; HttpOnly"
	if app.apart {
		cookie += "; Secure; SameSite=None; Partitioned"
	}
	w.Header().Set("Set-Cookie", cookie)
	if s.stumbles {
		s.stumbles = false
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintf(w, `{"data":{"access_token":%q}}`, s.access)
}
