package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/signedin/signedin/internal/testing/rig"
	"github.com/signedin/signedin/internal/testing/testsite"
)

func TestEachKeyOpensOnlyItsRoutes(t *testing.T) {
	t.Parallel()
	site, d := imported(t, testsite.Options{}, `protocol = "conol"`)
	d.Import("other", site)
	keys := map[string]string{"": "", "wrong": "signedin_key_" + "wrong", "metrics": d.OK("grant", "create", "m", "--scope", "metrics")}
	for _, scope := range []string{"proxy", "token", "chat"} {
		keys[scope] = d.Grant("notes", scope)
	}
	for route, opensTo := range map[string]string{
		"GET /v1/sites/notes/token": "token", "POST /v1/sites/notes/refresh": "token", "GET /v1/sites/notes/proxy/api/me": "proxy",
		"POST /v1/sites/notes/chat/completions": "chat", "GET /metrics": "metrics", "GET /healthz": "all",
		"GET /v1/sites/other/token": "", "GET /v1/sites/other/proxy/api/me": "", "GET /v1/sites/nosuch/token": "",
		"GET /v1/sites": "", "GET /v1/sites/notes": "", "DELETE /v1/sites/notes": "", "POST /v1/sites/notes/hold": "",
		"GET /v1/sites/notes/session": "", "PUT /v1/sites/notes/session": "", "PATCH /v1/sites/notes/session": "", "DELETE /v1/sites/notes/session": "",
		"GET /v1/grants": "", "POST /v1/grants": "", "DELETE /v1/grants/m": "", "POST /v1/reload": "", "GET /v1/events": "",
	} {
		method, path, _ := strings.Cut(route, " ")
		for scope, key := range keys {
			got, want := d.Send(method, d.TCP+path, nil, "Authorization", "Bearer "+key).Status, http.StatusForbidden
			switch {
			case scope == "" || scope == "wrong":
				want = http.StatusUnauthorized
			case scope == "chat" && opensTo == "chat":
				want = http.StatusBadRequest // for the empty body
			case scope == opensTo || opensTo == "all":
				want = http.StatusOK
			}
			rig.Equal(t, route+" with the key "+scope, got, want)
		}
	}

	token := "Bearer " + keys["token"]
	rig.Equal(t, "resume", d.Send("POST", d.TCP+"/v1/sites/notes/refresh", strings.NewReader(`{"resume":true}`), "Authorization", token).Status, http.StatusForbidden)
	for _, header := range [][]string{{"Host", "rebound.test"}, {"Origin", "http://127.0.0.1"}, {"Origin", "null"}, {"Sec-Fetch-Site", "cross-site"}} {
		rig.Equal(t, header[0], d.Get(d.TCP+"/v1/sites/notes/token", "Authorization", token, header[0], header[1]).Status, http.StatusForbidden)
	}
}

func TestProxyKeyNeverReachesTheAuthRoutes(t *testing.T) {
	t.Parallel()
	site, d := imported(t, testsite.Options{Bearer: true})
	key := d.Grant("notes", "proxy")
	var last atomic.Pointer[http.Request]
	site.Intercept(func(_ http.ResponseWriter, r *http.Request) bool { last.Store(r); return false })

	for _, path := range []string{"/api/auth/get-session", "/API/%61uth/get-session", "/x/../api/auth/get-session", "//api//auth/get-session", "/api%2fauth/get-session"} {
		rig.Equal(t, path, d.Get(d.TCP+viaProxy+path, "Authorization", "Bearer "+key).Status, http.StatusForbidden)
	}
	rig.Equal(t, "TRACE", d.Send("TRACE", d.TCP+viaProxy+"/", nil, "Authorization", "Bearer "+key).Status, http.StatusForbidden)
	rig.Equal(t, "what arrived", last.Load(), nil)

	rig.Contains(t, d.Get(d.TCP+viaProxy+"/api/me", "Authorization", "bearer "+key, "X-Api-Key", key).Body, site.User)
	rig.Equal(t, "the key upstream", last.Load().Header.Get("Authorization")+last.Load().Header.Get("X-Api-Key"), "")
	rig.Contains(t, d.Get(viaProxy+"/api/auth/get-session").Body, `"session"`) // the socket's caller may
}

func TestGrantsLastUntilRevoked(t *testing.T) {
	t.Parallel()
	site, d := imported(t, testsite.Options{})
	handleStreams(site)
	key := d.Grant("notes", "proxy")
	status := func(key string) int { return d.Get(d.TCP+"/healthz", "Authorization", "Bearer "+key).Status }
	rig.Equal(t, "unused", strings.Count(d.OK("grant", "list"), "never"), 2)
	rig.Equal(t, "status", status(key), http.StatusOK)
	d.Run("grant", "create", "notes-proxy", "--site", "notes", "--scope", "token").Fails(2, "already exists")
	d.Run("grant", "create", "x", "--site", "notes", "--scope", "admin").Fails(2, "scope must be")
	d.Run("grant", "create", "x", "--site", "nosuch", "--scope", "token").Fails(2, "no site is named")
	d.Run("grant", "create", "x", "--site", "notes", "--scope", "token", "--ttl", "-1h").Fails(2, "above zero")

	d.Stop()
	stored, err := os.ReadFile(filepath.Join(d.StateDir, "sessions.db"))
	rig.Must(t, err)
	rig.Equal(t, "the key is stored", strings.Contains(string(stored), key), false)
	d = d.Serve("--listen", "127.0.0.1:0")
	rig.Equal(t, "used", strings.Count(d.OK("grant", "list"), "never"), 1)

	awaitEnd := openStreams(t, http.DefaultTransport, d.TCP+viaProxy, http.Header{"Authorization": {"Bearer " + key}})
	d.OK("grant", "revoke", "notes-proxy")
	rig.Equal(t, "after revoking", status(key), http.StatusUnauthorized)
	awaitEnd()
	d.Run("grant", "revoke", "notes-proxy").Fails(1, "no grant is named")

	brief := d.OK("grant", "create", "brief", "--site", "notes", "--scope", "token", "--ttl", "100ms")
	rig.Eventually(t, "the grant expires", func() bool { return status(brief) == http.StatusUnauthorized })

	key = d.Grant("notes", "token")
	d.OK("remove", "notes")
	d.Import("notes", site)
	rig.Equal(t, "a key of a removed site", status(key), http.StatusUnauthorized)
}
