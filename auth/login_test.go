package auth_test

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/signedin/signedin/auth"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/internal/testing/testsite"
	"github.com/signedin/signedin/internal/version"
	"github.com/signedin/signedin/session"
)

// byHand is one sign-in in a window. Its fields may be read once wait has returned.
type byHand struct {
	offers    []site.Credential
	providers []string
	wait      func() error
	interrupt func()
}

type loginMethod = func(*auth.Browser, context.Context, site.Subject, auth.Accept) ([]string, error)

func openWindow(t *testing.T, method loginMethod, seed site.Subject, accept auth.Accept) *byHand {
	browser := &auth.Browser{Path: testsite.Chrome(t), WorkDir: t.TempDir()}
	ctx, cancel := context.WithTimeout(t.Context(), testPatience)
	done := make(chan struct{})
	var err error
	h := &byHand{interrupt: cancel, wait: func() error {
		<-done
		return err
	}}
	go func() {
		defer close(done)
		h.providers, err = method(browser, ctx, seed, func(ctx context.Context, c site.Credential) (auth.Verdict, error) {
			h.offers = append(h.offers, c)
			return accept(ctx, c)
		})
	}()
	t.Cleanup(func() {
		cancel()
		<-done
		expectNothingLeft(t, browser.WorkDir)
	})
	return h
}

func (h *byHand) expect(t *testing.T, want error, offers int) {
	t.Helper()
	if err := h.wait(); !errors.Is(err, want) || len(h.offers) != offers {
		t.Fatalf("got %v after %d offers, want %v after %d", err, len(h.offers), want, offers)
	}
}

func acceptAnything(context.Context, site.Credential) (auth.Verdict, error) {
	return auth.Accepted, nil
}

func TestLogin(t *testing.T) {
	if !testsite.Offline(t) {
		return
	}
	desktop := testsite.StartDesktop(t)
	t.Setenv("DISPLAY", desktop.Display)
	driven := (*auth.Browser).Login
	notes := testsite.Start(t, testsite.Options{Passkey: true, SecureCookies: true})
	stranger := subjectOf(notes.Config(), session.Jar{})

	t.Run("a person signs in", func(t *testing.T) {
		seed := session.NewJar(session.Cookie{Name: "theme", Value: "dark", Domain: "127.0.0.1", HostOnly: true, Path: "/"})
		h := openWindow(t, driven, subjectOf(notes.Config(), seed), acceptAnything)
		desktop.SignIn(t, notes.User, notes.Password)
		// The passkey cookie comes first, while the form is in view.
		h.expect(t, nil, 1)
		if !new(auth.Browser).Check(t.Context(), stranger.Holding(h.offers[0]), true).Alive {
			t.Error("the offer is no session")
		}
		if _, ok := h.offers[0].Jar.Get("theme"); !ok {
			t.Error("the seed is missing from the jar")
		}
	})
	t.Run("the window is closed", func(t *testing.T) {
		h := openWindow(t, driven, stranger, acceptAnything)
		desktop.CloseWindow(t)
		h.expect(t, auth.ErrWindowClosed, 0)
	})
	t.Run("accept fails", func(t *testing.T) {
		refusal := errors.New("no daemon")
		h := openWindow(t, driven, stranger, func(context.Context, site.Credential) (auth.Verdict, error) {
			return auth.NotYet, refusal
		})
		desktop.SignIn(t, notes.User, notes.Password)
		h.expect(t, refusal, 1)
	})
	t.Run("a guest's session", func(t *testing.T) {
		// The title changes well after the page has come to rest.
		app := serveOrigin(t, html(`<script>
			document.cookie = "guest=1"
			setTimeout(() => document.title = "Still here", 3000)
		</script>`))
		h := openWindow(t, driven, subjectOf(&site.Site{URL: app}, session.Jar{}), acceptAnything)
		desktop.Focus(t, "^Still here")
		h.interrupt()
		h.expect(t, context.Canceled, 0)
	})
	for name, keys := range map[string]string{"a magic link": "Return", "a magic link in a new tab": "alt+Return"} {
		t.Run(name, func(t *testing.T) {
			app := startHandApp(t)
			h := openWindow(t, driven, app.subject, acceptAnything)
			desktop.Focus(t, "^Log in to Notes: ready")
			desktop.Key(t, "ctrl+l")
			desktop.Type(t, app.subject.Site.URL.String()+"/back")
			desktop.Key(t, keys)
			h.expect(t, nil, 1)
			if _, ok := h.offers[0].Jar.Get("sid"); !ok {
				t.Error("the offer has no session")
			}
			if agents := app.agents(); len(agents) != 1 || agents[0] != h.offers[0].UserAgent {
				t.Errorf("the site saw %q", agents)
			}
		})
	}
	for name, method := range map[string]loginMethod{"driven": driven, "plain": (*auth.Browser).LoginPlain} {
		t.Run(name+", interrupted", func(t *testing.T) {
			h := openWindow(t, method, startHandApp(t).subject, acceptAnything)
			desktop.Focus(t, "^Log in to Notes")
			h.interrupt()
			h.expect(t, context.Canceled, 0)
		})
		for _, display := range []string{"", "nonsense"} {
			t.Run(name+", with DISPLAY="+display, func(t *testing.T) {
				t.Setenv("DISPLAY", display)
				t.Setenv("WAYLAND_DISPLAY", "")
				openWindow(t, method, stranger, acceptAnything).expect(t, auth.ErrNoDisplay, 0)
			})
		}
	}
}

// handApp is an app with a self-signed certificate, whose sign-in passes through a
// provider that is not listed, and ends with a cookie, a stored token and a late call.
type handApp struct {
	subject  site.Subject
	provider *url.URL

	mu       sync.Mutex
	requests []*http.Request
}

const (
	handLoginPage = `<title>Log in to Notes</title>
		<form method=post action=/enter><input name=user autofocus><input name=password type=password><button>Log in</button></form>
		<script>setInterval(() => {
			if (document.hasFocus() && document.activeElement.name == "user") document.title = "Log in to Notes: ready"
		}, 20)</script>`
	handHomePage = `<script>(async () => {
		localStorage.token = "stored"
		await fetch("/slow", {method: "POST", headers: {Authorization: "Bearer " + crypto.randomUUID(), "X-Auth-Password": "hunter2hunter2"}})
		await fetch("/report?webdriver=" + navigator.webdriver)
		document.title = "Home"
	})().catch(() => localStorage.clear())</script>`
)

func startHandApp(t *testing.T) *handApp {
	app := &handApp{}
	app.provider = serveOrigin(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, r.FormValue("redirect_uri"), http.StatusFound)
	}))
	mux := http.NewServeMux()
	mux.Handle("/{$}", html(handLoginPage))
	mux.HandleFunc("/enter", func(w http.ResponseWriter, r *http.Request) {
		query := url.Values{"redirect_uri": {"https://" + r.Host + "/back"}}
		http.Redirect(w, r, app.provider.String()+"/authorize?"+query.Encode(), http.StatusSeeOther)
	})
	mux.HandleFunc("/back", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Set-Cookie", "sid=member; HttpOnly")
		http.Redirect(w, r, "/home", http.StatusFound)
	})
	mux.HandleFunc("/home", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "max-age=3600")
		html(handHomePage)(w, r)
	})
	mux.HandleFunc("/slow", func(w http.ResponseWriter, _ *http.Request) {
		time.Sleep(1500 * time.Millisecond) // longer than a page must be quiet for
		w.Header().Set("Set-Cookie", "workspace=chosen")
	})
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		app.mu.Lock()
		app.requests = append(app.requests, r)
		app.mu.Unlock()
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	app.subject = subjectOf(&site.Site{
		URL:   &url.URL{Scheme: "https", Host: server.Listener.Addr().String()},
		Roots: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})),
	}, session.Jar{})
	return app
}

// seen returns what describe makes of each request so far.
func (a *handApp) seen(describe func(*http.Request) string) []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	var all []string
	for _, r := range a.requests {
		all = append(all, describe(r))
	}
	return all
}

func (a *handApp) agents() []string { return slices.Compact(a.seen((*http.Request).UserAgent)) }

func (a *handApp) paths() []string {
	all := a.seen(func(r *http.Request) string { return r.RequestURI })
	return slices.DeleteFunc(all, func(path string) bool { return path == "/favicon.ico" })
}

func namesIn(c site.Credential) string {
	var names []string
	for _, cookie := range c.Jar.Cookies() {
		names = append(names, cookie.Name)
	}
	for _, item := range c.Storage.Items() {
		names = append(names, fmt.Sprintf("%s:%s", item.Area, item.Key))
	}
	return strings.Join(names, " ")
}

func TestDrivenAndPlainWindows(t *testing.T) {
	if !testsite.Offline(t) {
		return
	}
	desktop := testsite.StartDesktop(t)
	t.Setenv("DISPLAY", desktop.Display)
	expect := func(app *handApp, h *byHand, webdriver, held string) {
		t.Helper()
		h.expect(t, nil, 1)
		if got := namesIn(h.offers[0]); got != held {
			t.Errorf("the offer has %q, want %q", got, held)
		}
		// Anything more would have come from the Chrome that read the profile.
		want := []string{"/", "/enter", "/back", "/home", "/slow", "/report?webdriver=" + webdriver}
		if got := app.paths(); !slices.Equal(got, want) {
			t.Errorf("the site was asked for %q, want %q", got, want)
		}
		if !slices.Equal(h.providers, []string{app.provider.String()}) {
			t.Errorf("the providers are %q", h.providers)
		}
	}

	plainApp := startHandApp(t)
	plain := openWindow(t, (*auth.Browser).LoginPlain, plainApp.subject, acceptAnything)
	desktop.SignIn(t, "ada", "secret")
	desktop.Focus(t, "^Home")
	desktop.Key(t, "ctrl+shift+w")
	expect(plainApp, plain, "false", "sid workspace local:token")
	own := plainApp.agents()
	if len(own) != 1 || !strings.HasPrefix(own[0], "Mozilla/") || plain.offers[0].UserAgent != "" {
		t.Fatalf("the plain window sent %q, and offers %q", own, plain.offers[0].UserAgent)
	}

	drivenApp := startHandApp(t)
	driven := openWindow(t, (*auth.Browser).Login, drivenApp.subject, acceptAnything)
	desktop.SignIn(t, "ada", "secret")
	expect(drivenApp, driven, "true", "sid workspace local:token memory:Authorization")
	want := version.UserAgent() + " " + own[0]
	if got := drivenApp.agents(); !slices.Equal(got, []string{want}) || driven.offers[0].UserAgent != want {
		t.Errorf("the driven window sent %q and offers %q, want %q", got, driven.offers[0].UserAgent, want)
	}
}
