package cookiefile

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/signedin/signedin/internal/testing/testsite"
	"github.com/signedin/signedin/session"
)

// runPlaywright runs one of the scripts in testdata/readers.
func runPlaywright(t *testing.T, script string, args ...string) {
	t.Helper()
	cmd := testsite.Node(t, "testdata/readers", script, append([]string{testsite.NeedBrowser(t)}, args...)...)
	cmd.Env = append(cmd.Env, "PATH="+os.Getenv("PATH"), "HOME="+t.TempDir())
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

func servePage(t *testing.T, script string, cookies ...string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/" {
			w.Header()["Set-Cookie"] = cookies
			_, _ = io.WriteString(w, "<!doctype html><script>"+script+"</script>")
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestWhatChromiumCopies(t *testing.T) {
	const script = `localStorage.token = "t"; fetch("/api/me", {headers: {Authorization: "Bearer t"}}).then((r) => r.text())`
	app := siteAt(servePage(t, script, "sid=Zm9v%3D; HttpOnly", `deep={"a":"it's"}; Path=/api; Max-Age=3600`))
	folder := t.TempDir()
	runPlaywright(t, "copy.mjs", app.URL.String(), folder)

	const both, bearer = `deep={"a":"it's"}; sid=Zm9v%3D`, "memory Authorization=Bearer t"
	for name, want := range map[string]struct{ api, front, item, failure string }{
		"curl-bash.txt":     {api: both, front: both, item: bearer},
		"curl-cmd.txt":      {api: both, front: both, item: bearer},
		"fetch-node.txt":    {api: both, front: both, item: bearer},
		"fetch-browser.txt": {item: bearer},
		"chrome.har":        {api: both, front: "sid=Zm9v%3D", item: bearer},
		"playwright.har":    {api: both, front: "sid=Zm9v%3D", item: bearer},
		"state.json":        {api: both, front: "sid=Zm9v%3D", item: "local token=t"},
		"sanitized.har":     {failure: "a sanitized export"},
		"powershell.txt":    {failure: "Copy as PowerShell"},
	} {
		now := time.Now()
		got, err := Parse(bytes.NewReader(must(os.ReadFile(filepath.Join(folder, name)))), app, now)
		if want.failure != "" {
			if err == nil || !strings.Contains(err.Error(), want.failure) {
				t.Errorf("%s: %v", name, err)
			}
			continue
		}
		api, front := got.Jar.Header(must(app.URL.Parse("/api/me")), now), got.Jar.Header(app.URL, now)
		if err != nil || api != want.api || front != want.front || got.Warnings != nil {
			t.Errorf("%s: %q and %q, %q, %v", name, api, front, got.Warnings, err)
		}
		if items := describeItems(got.Storage); items != want.item+" "+app.URL.String() {
			t.Errorf("%s: %s", name, items)
		}
	}
}

func TestPlaywrightLoadsStorage(t *testing.T) {
	app := siteAt(servePage(t, `localStorage.seen = localStorage.token`))
	const token = `{"t":"<é\"世>"}`
	item := session.Item{Origin: app.URL.String(), Area: session.AreaLocal, Key: "token", Value: token}
	s := &session.Session{URL: app.URL, Storage: session.NewStorage(item)}
	file, saved := filepath.Join(t.TempDir(), "export"), filepath.Join(t.TempDir(), "saved")
	if err := os.WriteFile(file, must(Export("playwright", s, now)), 0o600); err != nil {
		t.Fatal(err)
	}
	runPlaywright(t, "visit.mjs", file, app.URL.String(), saved)

	back := must(Parse(bytes.NewReader(must(os.ReadFile(saved))), app, now))
	if seen := (session.Place{Area: session.AreaLocal, Name: "seen"}).Find(back.Jar, back.Storage); seen != token {
		t.Errorf("the page saw %q", seen)
	}
}
