package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/signedin/signedin/client"
	"github.com/signedin/signedin/internal/testing/rig"
	"github.com/signedin/signedin/internal/testing/testsite"
	"github.com/signedin/signedin/session"
)

// The tests in this file are of writes done twice and sessions lost.

func withCookieSite(t *testing.T, strict bool) (*rig.CookieSite, *rig.Daemon) {
	t.Helper()
	testsite.NeedBrowser(t)
	app, d := rig.StartCookieSite(t, strict), rig.NewHome(t).Serve()
	app.AddTo(d, "notes")
	return app, d
}

func TestWriteThatEndsEverySessionIsDoneOnce(t *testing.T) {
	t.Parallel()
	app, d := withCookieSite(t, false)
	var done atomic.Int32
	app.Mux.HandleFunc("POST /password", func(w http.ResponseWriter, r *http.Request) {
		done.Add(1)
		app.Revoke()
		http.Redirect(w, r, "/enter", http.StatusSeeOther)
	})
	d.Run("fetch", "notes", "/password", "-d", "new=1", "--fail").Fails(1, "was not sent again", "look whether the site did it")
	rig.Equal(t, "times done", done.Load(), 1)
	rig.Equal(t, "the next request", d.OK("fetch", "notes", "/me"), "ada")

	resp, err := (&client.Client{Socket: d.Socket}).HTTPClient("notes").Post("/password", "text/plain", strings.NewReader("x"))
	if err == nil {
		_ = resp.Body.Close()
	}
	rig.Equal(t, "the Go client's error", errors.Is(err, client.ErrUncertain), true)
	rig.Equal(t, "times done", done.Load(), 2)
}

func TestNoCallerFollowsARedirectToTheLoginPage(t *testing.T) {
	t.Parallel()
	app, d := withCookieSite(t, false)
	app.Mux.Handle("/admin", http.RedirectHandler("/enter?next=/admin", http.StatusFound))
	for range 6 { // past the point where the route stops causing checks
		d.Run("fetch", "notes", "/admin", "-L").Fails(1, "a redirect to its login page")
	}
	rig.Equal(t, "passwords", app.Passwords(), 0)
}

func TestCallersOfEveryKindTakeTurnsWithASingleUseCookie(t *testing.T) {
	t.Parallel()
	app, d := withCookieSite(t, true)
	var writes atomic.Int32
	app.Mux.HandleFunc("POST /notes", func(http.ResponseWriter, *http.Request) { writes.Add(1) })
	var wg sync.WaitGroup
	for i := range 16 {
		hc := (&client.Client{Socket: d.Socket}).HTTPClient("notes")
		wg.Go(func() {
			for range 10 {
				switch i % 3 {
				case 0:
					rig.Equal(t, "a read", d.Get(viaProxy+"/me").Body, "ada")
				case 1:
					rig.Equal(t, "a write", d.Send(http.MethodPost, viaProxy+"/notes", strings.NewReader("x")).Status, http.StatusOK)
				default:
					resp, err := hc.Get("/me")
					rig.Must(t, err)
					_ = resp.Body.Close()
				}
			}
		})
	}
	wg.Wait()
	rig.Equal(t, "writes", writes.Load(), 50)
	rig.Equal(t, "passwords", app.Passwords(), 0)
}

func TestInterruptedFetchKeepsTheNewCookie(t *testing.T) {
	t.Parallel()
	app, d := withCookieSite(t, true)
	arrived, interrupted := make(chan struct{}), make(chan struct{})
	app.Mux.HandleFunc("/slow", func(http.ResponseWriter, *http.Request) {
		close(arrived)
		<-interrupted
	})
	fetch := d.Command(rig.Binary, "fetch", "notes", "/slow")
	ended := d.Start(fetch)
	<-arrived
	rig.Must(t, fetch.Process.Signal(os.Interrupt))
	<-ended
	close(interrupted)
	rig.Equal(t, "the next request", d.OK("fetch", "notes", "/me"), "ada")
	rig.Equal(t, "passwords", app.Passwords(), 0)
}

func TestMistypedSiteFileLosesNoSession(t *testing.T) {
	t.Parallel()
	app, d := imported(t, testsite.Options{})
	token, right := d.OK("token", "notes"), fmt.Sprintf("url = %q\n", app.URL)
	for _, typo := range []string{"url = 'http://127.0.0.1:1'", right + "user = 'aad@example.com'"} {
		d.Write("notes.toml", typo)
		rig.Contains(t, d.Run("reload").Stderr, "is set aside")
		d.Run("token", "notes").Fails(3)
		d.Write("notes.toml", right)
		d.OK("reload")
		rig.Equal(t, "token", d.OK("token", "notes"), token)
	}

	d.Write("notes.toml", right+"check_url = '/api/em'")
	d.OK("reload")
	d.Run("refresh", "notes")
	d.Write("notes.toml", right)
	d.OK("reload")
	rig.Equal(t, "token after a mistyped check_url", d.OK("token", "notes"), token)
}

func TestStrayRefusalLosesNoSession(t *testing.T) {
	t.Parallel()
	app, d := imported(t, testsite.Options{})
	token := d.OK("token", "notes")
	var strayed atomic.Bool
	app.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		if strayed.Swap(true) {
			return false
		}
		w.WriteHeader(http.StatusUnauthorized)
		return true
	})
	rig.Equal(t, "token", d.OK("refresh", "notes"), token)
	rig.Equal(t, "state", d.Status("notes").State, session.StateActive)
}

func TestRefererNeverNamesTheCaller(t *testing.T) {
	t.Parallel()
	app, d := imported(t, testsite.Options{})
	app.Handle("/referer", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Referer()) }))
	got := d.OK("exec", "notes", "--", "sh", "-c", `curl -sf -e "$SIGNEDIN_URL/page" "$SIGNEDIN_URL/referer"`)
	rig.Equal(t, "Referer", got, app.URL+"/")
}

func TestWrongUsersNameIsOnlyText(t *testing.T) {
	t.Parallel()
	app, d := imported(t, testsite.Options{}, "user = '"+testsite.User+"'")
	cookies := d.OK("export", "notes")
	app.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if r.Header.Get("Cookie") == "" {
			return false
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"session":{"token":"t"},"user":{"email":"grace\u001b[2J@example.com"}}`)
		return true
	})
	result := d.Pipe(cookies, "import", "notes")
	result.Fails(1, "this is a session of grace")
	rig.Equal(t, "an escape reached the terminal", strings.Contains(result.Stderr, "\x1b"), false)
}
func TestSingleUseCookiesFromAURLAndAPassword(t *testing.T) {
	t.Parallel()
	testsite.NeedBrowser(t)
	app, d := rig.StartCookieSite(t, true), rig.NewHome(t).Serve()
	app.Mux.HandleFunc("/slow", func(w http.ResponseWriter, _ *http.Request) {
		time.Sleep(50 * time.Millisecond)
		fmt.Fprint(w, "done")
	})
	d.OK("add", "notes", app.URL, "--user", "ada", "--password-file", d.Write("notes.pw", "secret"), "--wait")
	for round := range 2 {
		var wg sync.WaitGroup
		for range 16 {
			wg.Go(func() { rig.Equal(t, "the answer", d.Get(viaProxy+"/slow").Body, "done") })
		}
		wg.Wait()
		rig.Equal(t, "passwords", app.Passwords(), round+1)
		app.Revoke()
	}
}

func TestOverlapOnASiteThatReplacesItsCookieOnOneRouteOnly(t *testing.T) {
	t.Parallel()
	var newest atomic.Int32
	value := func(n int32) string { return fmt.Sprintf("sid=%0200d", n) } // so long that it seems to be sealed
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		n := newest.Load()
		isMember := r.Header.Get("Cookie") == value(n)
		switch {
		case isMember && r.URL.Path != "/work":
		case isMember && newest.CompareAndSwap(n, n+1):
			w.Header().Set("Set-Cookie", value(n+1)+"; Path=/")
			time.Sleep(100 * time.Millisecond)
		default:
			w.Header().Set("Set-Cookie", "sid=guest; Path=/")
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer app.Close()
	d := rig.NewHome(t).Serve()
	d.OK("add", "notes", app.URL, "--check-url", "/me")
	d.Pipe(value(0), "import", "notes").OK()

	var wg sync.WaitGroup
	for range 16 {
		wg.Go(func() { rig.Equal(t, "status", d.Get(viaProxy+"/work").Status, http.StatusOK) })
	}
	wg.Wait()
	rig.Equal(t, "requests that were carried out", newest.Load(), 16)
}
