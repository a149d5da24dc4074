package e2e

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/signedin/signedin/client"
	"github.com/signedin/signedin/internal/testing/rig"
	"github.com/signedin/signedin/internal/testing/testsite"
)

func TestFetch(t *testing.T) {
	t.Parallel()
	site, d := signedIn(t, testsite.Options{})
	site.Handle("/echo/", protected(site, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%s %s %s %s %q", r.Method, r.RequestURI, r.Header.Get("Content-Type"), r.Header.Get("X-Note"), body)
	}))
	site.Handle("/moved", http.RedirectHandler("/api/me", http.StatusFound))
	file := d.Write(filepath.Join(d.Dir, "data"), "a=1\r\n&b=2\n")
	site.Revoke(t)

	const form = "application/x-www-form-urlencoded"
	for want, args := range map[string][]string{
		`GET /echo/a%20b|%C3%A9?q=1%202   ""`:     {"echo/a b|é?q=1 2#top"},
		`DELETE /echo/?x  a: b ""`:                {site.URL + "/echo/?x", "-X", "DELETE", "-H", "x-note: a: b"},
		`POST /echo/ ` + form + `  "a=1&b=2&c=3"`: {"/echo/", "-d", "@" + file, "-d", "c=3"},
		`PUT /echo/ text/plain  "a=1\r\n&b=2\n"`:  {"/echo/", "-XPUT", "--data-binary", "@" + file, "-H", "Content-Type: text/plain"},
		`POST /echo/ application/json  "{}"`:      {"/echo/", "--json", "{}"},
	} {
		rig.Equal(t, "echo", d.OK(append([]string{"fetch", "notes"}, args...)...), want)
	}
	rig.Contains(t, d.OK("fetch", "notes", "/moved", "-i"), "HTTP/1.1 302 Found\r\n", "Location: /api/me\r\n")
	rig.Equal(t, "standard output with -o", d.OK("fetch", "notes", "/moved", "-L", "-o", file), "")
	d.Run("fetch", "notes", "/nosuch", "--fail", "-o", file).Fails(1, "the site answered 404")
	rig.Contains(t, readFile(file), site.User)
	d.OK("fetch", "notes", "/nosuch")
	d.Run("fetch", "notes", "http://127.0.0.1:1/").Fails(2, "the only origin")
	d.Run("fetch", "notes", "/", "-H", "a: b\r\nc: d").Fails(2, "header 1")
	d.OK("logout", "notes")
	d.Run("fetch", "notes", "/api/me").Fails(3, "logged out", "--resume")
}

func readFile(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

func TestExec(t *testing.T) {
	t.Parallel()
	site, d := signedIn(t, testsite.Options{})
	site.Handle("/moved", http.RedirectHandler("/api/me", http.StatusFound))
	sh := func(script string) rig.Result { return d.Run("exec", "notes", "--", "sh", "-c", script, site.URL) }
	rig.Contains(t, sh(`stat -c %a "$SIGNEDIN_COOKIE_FILE"; curl -sf -b "$SIGNEDIN_COOKIE_FILE" "$0/api/me"`).OK(), "600\n", site.User)
	sh("exit 7").Fails(7)
	sh("kill -KILL $$").Fails(137)
	d.Run("exec", "notes", "--", "nosuch").Fails(127, "not found")

	seen := filepath.Join(d.Dir, "seen")
	cmd := d.Command("signedin", "exec", "notes", "--", "sh", "-c",
		`trap 'exit 9' TERM; echo "$SIGNEDIN_URL $SIGNEDIN_COOKIE_FILE" > seen; while :; do sleep 0.05; done`)
	result := d.Start(cmd)
	rig.Eventually(t, "the command runs", func() bool { return strings.HasSuffix(readFile(seen), "\n") })
	base, file, _ := strings.Cut(strings.TrimSpace(readFile(seen)), " ")

	site.Revoke(t)
	rig.Contains(t, d.Finish(d.Command("curl", "-sfL", base+"/moved")).OK(), site.User)
	for _, got := range []rig.Answer{
		d.Get(base + "/api/auth/get-session"), d.Get(base+"/x/../api/auth/get-session", "Connection", "Signedin-Scope"),
		d.Get(base[:strings.LastIndexByte(base, '/')] + "/api/me"), d.Get(base+"/api/me", "Origin", "https://other.test"),
	} {
		rig.Equal(t, got.Body, got.Status, http.StatusForbidden)
	}
	t.Run("another user", func(t *testing.T) {
		rig.NeedRoot(t)
		stranger := d.Command("curl", "-s", base+"/api/me")
		stranger.Dir, stranger.SysProcAttr = "/", &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
		rig.Contains(t, d.Finish(stranger).Stdout, "only the user who started it")
	})

	rig.Must(t, cmd.Process.Signal(syscall.SIGTERM))
	(<-result).Fails(9)
	_, err := os.Stat(file)
	rig.Equal(t, "the cookie file is gone", errors.Is(err, fs.ErrNotExist), true)
	rig.Contains(t, d.Get(base+"/api/me").Body, "connection refused")
}

func TestSocketServesOnlyItsUser(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t)
	d := home.Serve()
	rig.Equal(t, "the user", d.Get("/healthz").Status, http.StatusOK)
	rig.NeedRoot(t)
	for path := home.Socket; path != filepath.Dir(home.Dir); path = filepath.Dir(path) {
		rig.Must(t, os.Chmod(path, 0o777))
	}
	stranger := home.Command("signedin", "status")
	stranger.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	home.Finish(stranger).Fails(1, "only the user who started it")
}

func TestSinks(t *testing.T) {
	t.Parallel()
	site, d := signedIn(t, testsite.Options{}, "[[sink]]", `path = "~/out/cookies.txt"`, `format = "netscape"`, "[[sink]]", `path = "header"`, `format = "header"`)
	jar, header := filepath.Join(d.Dir, "out", "cookies.txt"), filepath.Join(d.SitesDir, "header")
	site.Revoke(t)
	d.OK("refresh", "notes")
	rig.Contains(t, d.Finish(d.Command("curl", "-sf", "-b", jar, site.URL+"/api/me")).OK(), site.User)
	rig.Equal(t, "the header opens the site", opens(site, d, strings.TrimSpace(readFile(header))), true)
	info, err := os.Stat(jar)
	rig.Must(t, err)
	rig.Equal(t, "mode", info.Mode(), 0o600)

	d.AddSite("notes", site, "[[sink]]", `path = "header"`, `format = "header"`, "[[sink]]", `path = "notes.pw/x"`, `format = "json"`)
	d.OK("reload")
	rig.Equal(t, "a sink that was taken out", readFile(jar), "")
	rig.Contains(t, d.OK("status"), "active", "a sink is not written")
	d.OK("logout", "notes")
	rig.Equal(t, "after a logout", readFile(header), "")
}

func TestSinkLeavesAFileAloneUntilThereIsASession(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t)
	file := home.Write("cookies.txt", "yet to be imported")
	home.Write("notes.toml", "url = 'http://127.0.0.1:1'\n[[sink]]\npath = 'cookies.txt'\nformat = 'netscape'")
	d := home.Serve()
	d.OK("logout", "notes")
	d.OK("remove", "notes")
	rig.Equal(t, "the file", readFile(file), "yet to be imported")
}

func TestGoClient(t *testing.T) {
	t.Parallel()
	site, d := signedIn(t, testsite.Options{})
	c := &client.Client{Socket: d.Socket}
	token, err := c.Token(t.Context(), "notes")
	rig.Must(t, err)
	rig.Equal(t, "token", token, d.OK("token", "notes"))

	site.Handle("POST /notes", protected(site, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Add("Set-Cookie", "odd=caf\xe9 \"x\"; Path=/")
		_, _ = io.Copy(w, r.Body)
	}))
	site.Revoke(t)
	hc := c.HTTPClient("notes")
	resp, err := hc.Post("/notes", "text/plain", strings.NewReader("hello"))
	rig.Must(t, err)
	defer resp.Body.Close()
	body, _ := io.ReadAll(resp.Body)
	rig.Equal(t, "body", string(body), "hello")
	rig.Contains(t, d.OK("export", "notes"), "odd=caf\xe9 \"x\"")

	d.OK("logout", "notes")
	_, err = hc.Get(site.URL + "/api/me") //nolint:bodyclose // there is none
	rig.Equal(t, "needs a login", errors.Is(err, client.ErrNeedsLogin), true)
	_, err = c.Token(t.Context(), "nosuch")
	rig.Equal(t, "unknown site", errors.Is(err, client.ErrUnknownSite), true)
	d.Stop()
	_, err = c.Token(t.Context(), "notes")
	rig.Equal(t, "no daemon", errors.Is(err, client.ErrNoDaemon), true)
}
