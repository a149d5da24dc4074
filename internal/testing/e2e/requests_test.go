package e2e

import (
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/signedin/signedin/internal/testing/rig"
	"github.com/signedin/signedin/internal/testing/testsite"
)

func TestABearerTokenIsLentRenewedAndEnded(t *testing.T) {
	t.Parallel()
	for name, options := range map[string]tokenOptions{
		"in memory": {}, "in storage": {stored: true}, "with the API apart": {apart: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			app, d := startTokenApp(t, options)
			// The app would end its session if the caller's User-Agent reached it.
			write := func() {
				d.OK("fetch", "notes", app.api+"/api/notes", "--fail", "-d", "a=1", "-H", "User-Agent: tool")
			}
			write()
			rig.Equal(t, "the token", d.OK("token", "notes"), app.now().access)

			// A page that renews only when it has a token shows how on the first visit.
			app.expire(false)
			write()
			pages := app.now().pages
			for range 3 {
				app.expire(false)
				write()
			}
			rig.Equal(t, "pages that a browser opened", app.now().pages, pages)
			rig.Equal(t, "renewals", app.now().renewals, 4)
			rig.Equal(t, "passwords", app.now().passwords, 1)

			app.expire(true)
			write()
			rig.Equal(t, "passwords after a revocation", app.now().passwords, 2)
			rig.Equal(t, "writes", app.now().notes, 6)
			keepsCanariesHidden(t, d)

			d.OK("logout", "notes")
			rig.Equal(t, "the tokens after the logout", app.now().access+app.now().refresh, "")
		})
	}
}

func TestAFailedRenewalKeepsTheTokenThatItWasGiven(t *testing.T) {
	t.Parallel()
	app, d := startTokenApp(t, tokenOptions{})
	app.mu.Lock()
	app.state.access, app.state.stumbles = "", true
	app.mu.Unlock()
	rig.Eventually(t, "a read works", func() bool { return d.Run("fetch", "notes", "/api/me", "--fail").Status == 0 })
	rig.Equal(t, "renewals", app.now().renewals, 2)
	rig.Equal(t, "passwords", app.now().passwords, 1)
}

func keepsCanariesHidden(t *testing.T, d *rig.Daemon) {
	t.Helper()
	shown := map[string]string{
		"the log": d.Log.String(), "status": d.OK("status", "--json"),
		"explain":  d.OK("explain", "notes") + d.OK("explain", "notes", "--json"),
		"an error": d.Run("fetch", "notes", "/missing", "--fail").Stderr,
	}
	rig.Contains(t, shown["explain"], "Authorization", "/auth/refresh")
	rig.Must(t, filepath.WalkDir(d.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			shown[path] = readFile(path)
		}
		return nil // a browser's profile may be deleted meanwhile
	}))
	for where, text := range shown {
		if strings.Contains(text, "canary") {
			t.Errorf("%s holds a value from the page's storage", where)
		}
	}
}

func TestEachOriginGetsItsOwnCookiesAndHeaders(t *testing.T) {
	t.Parallel()
	app, d := startTokenApp(t, tokenOptions{apart: true})
	app.expire(false)
	d.OK("fetch", "notes", app.api+"/api/me", "--fail")

	rig.Equal(t, "the app's origin", d.OK("fetch", "notes", "/echo"), "authorization= cookie=theme=dark origin=")
	rest := " cookie=refresh=" + app.now().refresh + " origin=" + app.url
	rig.Equal(t, "the API's origin", d.OK("fetch", "notes", app.api+"/echo"),
		"authorization=Bearer "+app.now().access+rest)
	rig.Equal(t, "a caller's own header", d.OK("fetch", "notes", app.api+"/echo", "-H", "Authorization: Own"),
		"authorization=Own"+rest)
	rig.Contains(t, d.OK("export", "notes", "--format", "playwright"), `"http://localhost"`)
}

func TestAnAPIIsAskedForJSONUnlessTheCallerAsksForSomethingElse(t *testing.T) {
	t.Parallel()
	testsite.Need(t, "curl")
	_, d := startTokenApp(t, tokenOptions{stored: true})
	rig.Equal(t, "a cookie file for a token", d.OK("exec", "notes", "--", "sh", "-c", `echo "$SIGNEDIN_COOKIE_FILE"`), "")
	for _, c := range []struct{ path, own, want string }{
		{"/api/accepted", "*/*", "application/json, */*;q=0.8"},
		{"/api/accepted", "text/csv", "text/csv"},
		{"/accepted", "*/*", "*/*"},
	} {
		rig.Equal(t, "by fetch", d.OK("fetch", "notes", c.path, "-H", "Accept: "+c.own), c.want)
		curl := `curl -s -H "Accept: ` + c.own + `" "$SIGNEDIN_URL` + c.path + `"`
		rig.Equal(t, "by a limited caller", d.OK("exec", "notes", "--", "sh", "-c", curl), c.want)
	}
}

func TestAnUnlistedOriginIsNamedAndNotAdded(t *testing.T) {
	t.Parallel()
	app, home := serveTokenApp(t, tokenOptions{apart: true, stored: true}), rig.NewHome(t)
	app.addTo(home, "")
	d := home.Serve()
	rig.Eventually(t, "the status names the line to add", func() bool {
		return strings.Contains(d.Run("explain", "notes").Stdout, `origins = ["`+app.api+`"]`)
	})
	rig.Equal(t, "passwords", app.now().passwords, 1)
}
