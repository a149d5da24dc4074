package e2e

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/signedin/signedin/internal/testing/rig"
	"github.com/signedin/signedin/internal/testing/testsite"
)

// mcpBinary builds signedin-mcp beside signedin, the first time that it is needed.
var mcpBinary = sync.OnceValues(func() (string, error) {
	path := rig.Binary + "-mcp"
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", path, "./cmd/signedin-mcp")
	build.Dir = rig.Root()
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build: %w\n%s", err, out)
	}
	return path, nil
})

// mcpHost is the official TypeScript SDK's client, connected to signedin-mcp.
type mcpHost struct {
	t       testing.TB
	calls   io.Writer
	results *bufio.Reader
	tools   string          // as JSON
	said    strings.Builder // every result so far
}

func startMCP(t testing.TB, home *rig.Home, args ...string) *mcpHost {
	t.Helper()
	dir := filepath.Join(rig.Root(), "internal", "testing", "e2e", "mcp")
	node := testsite.Node(t, dir, "host.mjs")
	binary, err := mcpBinary()
	rig.Must(t, err)
	node.Args, node.Env, node.Stderr = append(append(node.Args, binary), args...), home.Env, os.Stderr
	calls, err := node.StdinPipe()
	rig.Must(t, err)
	results, err := node.StdoutPipe()
	rig.Must(t, err)
	rig.Must(t, node.Start())
	t.Cleanup(func() { rig.Must(t, errors.Join(calls.Close(), node.Wait())) })
	h := &mcpHost{t: t, calls: calls, results: bufio.NewReader(results)}
	h.tools, err = h.results.ReadString('\n')
	rig.Must(t, err)
	return h
}

// call returns a tool's text, after "ERROR: " if it failed. arguments is the inside of a JSON object.
func (h *mcpHost) call(tool, arguments string, values ...any) string {
	h.t.Helper()
	fmt.Fprintf(h.calls, `{"name":%q,"arguments":{%s}}`+"\n", tool, fmt.Sprintf(arguments, values...))
	line, err := h.results.ReadBytes('\n')
	rig.Must(h.t, err)
	h.said.Write(line)
	var result struct {
		IsError bool
		Content []struct{ Text string }
	}
	rig.Must(h.t, json.Unmarshal(line, &result))
	if result.IsError {
		return "ERROR: " + result.Content[0].Text
	}
	return result.Content[0].Text
}

func (h *mcpHost) get(site, path string) string {
	h.t.Helper()
	return h.call("fetch", `"site":%q,"path":%q`, site, path)
}

func TestMCPReadsAcrossARevocationAndNoMore(t *testing.T) {
	t.Parallel()
	site, d := signedIn(t, testsite.Options{})
	site.Handle("/docs/echo", protected(site, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `<html><h1>Debug</h1><p>%s</p><a href="next">Next</a>`, r.Header.Get("Cookie"))
	}))
	site.Handle("/docs/away", http.RedirectHandler("/private", http.StatusFound))
	d.Import("other", site)
	host := startMCP(t, d.Home, "--site", "notes", "--path", "/api/me", "--path", "/docs")
	rig.Equal(t, "read-only tools", strings.Count(host.tools, `"readOnlyHint":true`), 2)
	sites := host.call("sites", "")
	rig.Contains(t, sites, `"name":"notes"`, `"state":"active"`, `"read_only":true`)
	rig.Equal(t, "another site is listed", strings.Contains(sites, "other"), false)

	var tokens []string
	for range 2 {
		rig.Contains(t, host.get("notes", "/api/me"), "Status: 200", site.User)
		rig.Contains(t, host.get("notes", site.URL+"/docs/echo?q=a b"), "# Debug", tokenCookie+"=****",
			"[Next](/docs/next)")
		token, _, _ := strings.Cut(d.OK("token", "notes"), ".")
		tokens = append(tokens, token)
		site.Revoke(t)
	}
	rig.Equal(t, "passwords", site.Passwords(), 2)

	rig.Contains(t, host.call("fetch", `"site":"notes","path":"/api/me","method":"post","body":"{}"`), "ERROR: ",
		"read-only")
	for _, path := range []string{"/private", "/docs/../private", "/docs/%2e%2e/private"} {
		rig.Contains(t, host.get("notes", path), "ERROR: ", "limited to the paths")
	}
	rig.Contains(t, host.get("notes", "/docs/away"), "Status: 302", "not followed", "limited to the paths")
	rig.Contains(t, host.get("other", "/api/me"), "ERROR: ", "not served")
	for _, token := range tokens {
		rig.Equal(t, "an answer holds the token", strings.Contains(host.said.String(), token), false)
	}
	rig.Contains(t, d.OK("audit", "--site", "notes"), "(mcp)", "GET /docs/echo\n", "403 forbidden", "POST /api/me")

	d.OK("logout", "notes", "--local")
	rig.Contains(t, host.get("notes", "/api/me"), "ERROR: ", "A person is needed", `"signedin login notes"`)
	d.Stop()
	rig.Contains(t, host.get("notes", "/api/me"), "ERROR: ", `"signedin serve"`)
	rig.Contains(t, host.call("sites", ""), "no_daemon")
}

func TestMCPWritesOnceAndStaysOnTheSite(t *testing.T) {
	t.Parallel()
	site, d := imported(t, testsite.Options{})
	var writes, strays atomic.Int32
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strays.Add(1) }))
	defer other.Close()
	site.Handle("POST /save", protected(site, func(w http.ResponseWriter, r *http.Request) {
		writes.Add(1)
		fmt.Fprint(w, r.Header.Get("Content-Type"), strings.Repeat("\nline", 6000), "\nthe end")
	}))
	site.Handle("/away", http.RedirectHandler(other.URL, http.StatusSeeOther))
	site.Handle("/again", http.RedirectHandler("/save", http.StatusTemporaryRedirect))
	host := startMCP(t, d.Home, "--site", "notes", "--allow-writes")
	rig.Contains(t, host.tools, `"destructiveHint":true`, `"readOnlyHint":false`)

	const write = `"site":"notes","method":"POST","body":"{}","path":%q,"page":%d`
	rig.Contains(t, host.call("fetch", write, "/save", 2), "ERROR: ", "never sent")
	rig.Contains(t, host.call("fetch", write, "/save", 1), "Page 1 of 2", "application/json")
	rig.Contains(t, host.call("fetch", write, "/save", 2), "Page 2 of 2", "the end")
	rig.Contains(t, host.call("fetch", write, "/again", 1), "Status: 307")
	rig.Equal(t, "writes", writes.Load(), 1)

	rig.Contains(t, host.call("fetch", write, "/away", 1), "Status: 303", "not followed")
	rig.Contains(t, host.get("notes", other.URL), "ERROR: ", "not one of the site's origins")
	rig.Contains(t, host.get("notes", "/api/auth/get-session"), "ERROR: ", "closed")
	rig.Equal(t, "requests to another site", strays.Load(), 0)
}

// BenchmarkMCP times the first page of an HTML answer, from the TypeScript client's call to its result.
func BenchmarkMCP(b *testing.B) {
	const row = `<tr class="note"><td><a href="/notes/1234">A note's title</a></td><td><i>today</i></td></tr>`
	site, d := testsite.Start(b, testsite.Options{}), rig.NewHome(b).Serve()
	d.Import("notes", site)
	host := startMCP(b, d.Home, "--site", "notes")
	for _, kib := range []int{2, 100, 5000} {
		page, path := "<!doctype html><table>"+strings.Repeat(row, kib<<10/len(row)), fmt.Sprint("/page", kib)
		site.Handle(path,
			http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, page) }))
		b.Run(fmt.Sprint(kib, "KiB"), func(b *testing.B) {
			for b.Loop() {
				rig.Contains(b, host.get("notes", path), "[A note's title](/notes/1234)")
			}
		})
	}
}
