package e2e

import (
	"compress/gzip"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/signedin/signedin/internal/testing/rig"
	"github.com/signedin/signedin/internal/testing/testsite"
)

// holder makes requests to the site "notes" with a proxy grant of its own.
type holder struct {
	d   *rig.Daemon
	key string
}

func hold(d *rig.Daemon, name string, flags ...string) holder {
	d.T.Helper()
	return holder{d,
		d.OK(append([]string{"grant", "create", name, "--site", "notes", "--scope", "proxy"}, flags...)...)}
}

func (h holder) send(method, path string, headers ...string) rig.Answer {
	return h.d.Send(method, h.d.TCP+viaProxy+path, nil, append(headers, "Authorization", "Bearer "+h.key)...)
}

func (h holder) expect(statuses map[string]int) {
	h.d.T.Helper()
	for line, want := range statuses {
		method, path, _ := strings.Cut(line, " ")
		got := h.send(method, path)
		rig.Equal(h.d.T, line+" "+got.Body, got.Status, want)
	}
}

func TestLimitsHoldOnEveryOrigin(t *testing.T) {
	t.Parallel()
	second := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer second.Close()
	site, d := imported(t, testsite.Options{}, fmt.Sprintf("origins = [%q]", second.URL), `logout_url = "/?do=logout"`)
	narrow := hold(d, "narrow", "--read-only", "--path", "/api/me/", "--path", second.URL+"/v1")
	d.Stop()
	d = d.Serve("--listen", "127.0.0.1:0")
	narrow.d = d
	narrow.expect(map[string]int{
		"GET /api/me": 200, "GET /" + site.URL + "/api/me": 200, "HEAD /" + second.URL + "/v1/x": 200,
		"POST /api/me": 403, "GET /api/me?_method=PUT": 403, "GET /api/me/../x": 403, "GET /v1/x": 403,
		"GET /" + second.URL + "/api/me": 403, "GET /" + second.URL + "/v1/%2e%2e/x": 403,
		"PUT /" + second.URL + "/v1": 403,
	})
	rig.Equal(t, "an origin in a header", narrow.send("GET", "/api/me", "Signedin-Client", second.URL).Status, 403)
	rig.Equal(t, "limits of its own", narrow.send("GET", "/", "Signedin-Scope", "path=/").Status, 403)
	rig.Contains(t, d.OK("grant", "list"), "read-only /api/me "+second.URL+"/v1")

	hold(d, "wide").expect(map[string]int{
		"GET /": 200, "GET /?a=1&do=logout": 403, "GET /" + second.URL + "/x": 200,
		"GET /" + second.URL + "/api/auth/x": 403,
	})
	create := []string{"grant", "create", "x", "--site", "notes", "--scope"}
	d.Run(append(create, "token", "--read-only")...).Fails(2, "only a proxy grant")
	d.Run(append(create, "proxy", "--path", "")...).Fails(2, "does not begin with a slash")
	d.Run(append(create, "proxy", "--path", "https://other.test/x")...).Fails(2, "not one of the site's origins")
}

func TestLimitedExecHasNoCookieFile(t *testing.T) {
	t.Parallel()
	testsite.Need(t, "curl")
	_, d := imported(t, testsite.Options{})
	d.Env = append(d.Env, "SIGNEDIN_COOKIE_FILE=/of/an/outer/exec")
	const script = `try() { curl -s -o /dev/null -w '%{http_code} ' "$@"; }
		try "$SIGNEDIN_URL/api/me"; try -d x "$SIGNEDIN_URL/api/me"; try -H 'Signedin-Scope: path=/' "$SIGNEDIN_URL/"
		try -H 'Connection: Signedin-Scope' "$SIGNEDIN_URL/"; echo "${SIGNEDIN_COOKIE_FILE-none}"`
	got := d.OK("exec", "notes", "--read-only", "--path", "/api/me", "--", "sh", "-c", script)
	rig.Equal(t, "answers", got, "200 403 403 403 none")
	rig.Contains(t, d.OK("audit"), "(exec sh)")
	d.OK("logout", "notes", "--local")
	d.Run("exec", "notes", "--read-only", "--", "true").Fails(3)
}

func TestLimitedCallerCannotReplaceTheSessionsHeaders(t *testing.T) {
	t.Parallel()
	site, d := imported(t, testsite.Options{}, "[[header]]", `name = "X-Auth-Token"`, `cookie = "`+tokenCookie+`"`)
	var arrived atomic.Pointer[http.Header]
	site.Handle("/look", http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { arrived.Store(&r.Header) }))
	var headers []string
	for _, name := range []string{"X-Auth-Token", "X_Auth_Token", "Cookie", "X-Forwarded-User", "X_Original_URL",
		"X-HTTP-Method"} {
		headers = append(headers, name, "forged")
	}
	rig.Equal(t, "status", hold(d, "g").send("POST", "/look", headers...).Status, http.StatusOK)
	rig.Equal(t, "a forged header arrived", strings.Contains(fmt.Sprint(*arrived.Load()), "forged"), false)
	rig.Contains(t, arrived.Load().Get("X-Auth-Token"), d.OK("token", "notes")[:32])
}

func TestEchoedSecretIsBlanked(t *testing.T) {
	t.Parallel()
	site, d := imported(t, testsite.Options{})
	token, h := d.OK("token", "notes"), hold(d, "g")
	padding := strings.Repeat("-", 200)
	page, blanked := padding+token+padding, padding+strings.Repeat("*", len(token))+padding
	site.Handle("/file", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Debug", page)
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(page))
	}))
	site.Handle("/bytes", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for _, c := range page {
			fmt.Fprintf(w, "%c", c)
			_ = http.NewResponseController(w).Flush()
		}
	}))
	site.Handle("/packed/{as}", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Encoding", r.PathValue("as"))
		packed := gzip.NewWriter(w)
		_, _ = io.WriteString(packed, page)
		_ = packed.Close()
	}))

	for _, path := range []string{"/file", "/bytes", "/packed/gzip"} {
		rig.Equal(t, path, h.send("GET", path, "Accept-Encoding", "gzip, br").Body, blanked)
	}
	rig.Equal(t, "a header", h.send("HEAD", "/file").Header.Get("X-Debug"), blanked)
	rig.Equal(t, "an unknown encoding", h.send("GET", "/packed/br").Status, http.StatusBadGateway)
	rig.Equal(t, "what the operator gets", d.Get(viaProxy+"/file").Body, page)

	// Each range must be answered as it would be from a file that was blanked beforehand.
	rig.Equal(t, "two ranges", h.send("GET", "/file", "Range", "bytes=200-210,211-220").Body, blanked)
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 150 {
		first := random.IntN(len(page) + 150)
		asked := []string{
			fmt.Sprintf("bytes=%d-%d", first, first+random.IntN(20)), fmt.Sprintf("bytes=%d-", first),
			fmt.Sprintf("bytes=-%d", first+1),
		}[i%3]
		want, req := httptest.NewRecorder(), httptest.NewRequest("GET", "/", nil)
		req.Header.Set("Range", asked)
		http.ServeContent(want, req, "", time.Time{}, strings.NewReader(blanked))
		got := h.send("GET", "/file", "Range", asked)
		rig.Equal(t, asked, fmt.Sprint(got.Status, got.Header["Content-Range"]),
			fmt.Sprint(want.Code, want.Header()["Content-Range"]))
		if got.Status == http.StatusPartialContent {
			rig.Equal(t, asked, got.Body, want.Body.String())
		}
	}
}

func TestGrantOpensOnlyTheSiteAndAccountThatItWasMadeFor(t *testing.T) {
	t.Parallel()
	site, d := imported(t, testsite.Options{})
	h, tokenKey := hold(d, "g"), "Bearer "+d.Grant("notes", "token")
	expect := func(when string, want int) {
		t.Helper()
		rig.Equal(t, when, h.send("GET", "/api/me").Status, want)
		rig.Equal(t, when+", the token", d.Get(d.TCP+"/v1/sites/notes/token", "Authorization", tokenKey).Status, want)
	}
	edit := func(url, user string) {
		d.Write("notes.toml", fmt.Sprintf("url = %q\nuser = %q\n", url, user))
		d.OK("reload")
	}
	edit(site.URL, strings.ToUpper(site.User))
	expect("with the same person named", http.StatusOK)
	edit(site.URL+"/other-app", site.User)
	expect("with another path", http.StatusForbidden)
	d.Import("notes", testsite.Start(t, testsite.Options{}))
	expect("with another origin", http.StatusForbidden)
	edit(site.URL+"/", site.User)
	expect("with the url put right", http.StatusOK)
	edit(site.URL, testsite.OtherUser)
	expect("with another user", http.StatusForbidden)

	edit(site.URL, "")
	d.OK("logout", "notes", "--local")
	d.Pipe(site.SignInAs(t, testsite.OtherUser).Header(site.Config().URL, time.Now()), "import", "notes").OK()
	expect("with another person's session", http.StatusForbidden)
	rig.Contains(t, h.send("GET", "/api/me").Body, "was made for "+site.User)
}
