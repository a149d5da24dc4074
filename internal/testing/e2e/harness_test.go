// Package e2e tests the built program against real Chromium and better-auth.
// Package rig has the tools: homes, daemons, commands and grants.
package e2e

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/signedin/signedin/internal/testing/rig"
	"github.com/signedin/signedin/internal/testing/testsite"
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m, rig.Race)) }

// signedIn starts a site, and a daemon that has signed in to it as "notes".
// It listens on TCP as well.
func signedIn(t *testing.T, options testsite.Options, siteFile ...string) (*testsite.Site, *rig.Daemon) {
	t.Helper()
	site, home := testsite.Start(t, options), rig.NewHome(t)
	home.AddSite("notes", site, siteFile...)
	d := home.Serve("--listen", "127.0.0.1:0")
	d.OK("token", "notes")
	return site, d
}

// protected serves h to signed-in requests, and 401 to the rest.
func protected(site *testsite.Site, h http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !site.SignedIn(r) {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		h(w, r)
	}
}

const tokenCookie = "better-auth.session_token"

// opens reports whether a Cookie header, or a bare token, opens the site's protected route.
func opens(site *testsite.Site, d *rig.Daemon, cookie string) bool {
	if !strings.Contains(cookie, "=") {
		cookie = tokenCookie + "=" + cookie
	}
	return d.Get(site.URL+"/api/me", "Cookie", cookie).Status == http.StatusOK
}
