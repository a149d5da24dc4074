package auth_test

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/signedin/signedin/internal/testsite"
	"github.com/signedin/signedin/session"
)

// exhibit is one page of the gallery, whose README explains the fields.
type exhibit struct {
	At, User, LoginURL string
	TOTP, Provider     bool
	Charged            bool
	Notes              []string
	Stop               session.Cause
	Passwords          int

	file string
}

func galleryPath(parts ...string) string {
	return filepath.Join(testsite.Dir(), "gallery", filepath.Join(parts...))
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Error(err)
	}
	return string(data)
}

func exhibits(t *testing.T) map[string]exhibit {
	files, _ := filepath.Glob(galleryPath("pages", "*.html"))
	all := map[string]exhibit{}
	for _, file := range files {
		e := exhibit{file: file}
		head, _, _ := strings.Cut(strings.TrimPrefix(readFile(t, file), "<!--"), "-->")
		if err := json.Unmarshal([]byte(head), &e); err != nil {
			t.Fatalf("%s: %v", file, err)
		}
		all[strings.TrimSuffix(filepath.Base(file), ".html")] = e
	}
	if len(all) < 20 {
		t.Fatalf("the gallery has only %d pages", len(all))
	}
	return all
}

// serve puts e on a new site, with apps as the folder of bundles.
func (e exhibit) serve(t *testing.T, apps string) *trial {
	site := testsite.Start(t, testsite.Options{TOTP: e.TOTP})
	shared := http.NewServeMux()
	other := httptest.NewServer(shared)
	t.Cleanup(other.Close)
	kit := "<!doctype html><script>" + readFile(t, galleryPath("kit.js")) + "</script>"
	page := func(file string) http.HandlerFunc {
		return html(kit + strings.ReplaceAll(readFile(t, file), "{{other}}", other.URL))
	}
	shared.Handle("/", site)
	shared.Handle("/apps/", delayed(http.StripPrefix("/apps", http.FileServer(http.Dir(apps)))))
	shared.Handle("/parts/{name}", delayed(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page(galleryPath("pages", "parts", r.PathValue("name")))(w, r)
	})))
	site.Handle("/apps/", shared)
	site.Handle("/parts/", shared)
	site.Handle("/hang", http.HandlerFunc(hang))

	at := cmp.Or(e.At, "/login")
	if at != "/login" {
		site.Handle("/login", http.NotFoundHandler())
	}
	switch at {
	case "/":
		at = "/{$}"
	case "/login":
	default:
		site.Handle("/{$}", html("<h1>A front page with a headline, and no link to anywhere</h1>"))
	}
	site.Handle(at, page(e.file))

	tr := newTrial(t, site)
	tr.Site.User = cmp.Or(e.User, site.User)
	if e.LoginURL != "" {
		tr.Site.LoginURL = tr.at(e.LoginURL)
	}
	if e.Provider {
		tr.Site.LoginOrigins = []*url.URL{{Scheme: "http", Host: other.Listener.Addr().String()}}
	}
	return tr
}

func hang(_ http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body) // until then the server does not notice a hang-up
	<-r.Context().Done()
}

func delayed(h http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ms, _ := strconv.Atoi(r.URL.Query().Get("delay"))
		select {
		case <-time.After(time.Duration(ms) * time.Millisecond):
			h.ServeHTTP(w, r)
		case <-r.Context().Done():
		}
	})
}

func notes(jar session.Jar) []string {
	var names []string
	for _, c := range jar.Cookies() {
		if name, ok := strings.CutPrefix(c.Name, "note-"); ok {
			names = append(names, name)
		}
	}
	return slices.Sorted(slices.Values(names))
}

func TestGallery(t *testing.T) {
	apps := t.TempDir()
	if out, err := testsite.Node(t, galleryPath(), "build.mjs", apps).CombinedOutput(); err != nil {
		t.Fatalf("bundling the gallery: %v\n%s", err, out)
	}
	together(t, exhibits(t), func(t *testing.T, e exhibit) {
		tr := e.serve(t, apps)
		var jar session.Jar
		if e.Stop == "" {
			jar, e.Passwords = tr.succeed(t), 1
		} else {
			var f *session.Failure
			jar, f = tr.run(t.Context(), t)
			expectCause(t, f, e.Stop)
			expectScreenshot(t, f.Screenshot)
		}
		if e.Charged {
			tr.charges.Add(-1)
		}
		tr.expectPasswords(t, e.Passwords)
		if got := notes(jar); !slices.Equal(got, e.Notes) {
			t.Errorf("the page noted %q, want %q", got, e.Notes)
		}
	})
}

func expectScreenshot(t *testing.T, path string) {
	t.Helper()
	if info, err := os.Stat(path); err != nil || info.Mode() != 0o600 || info.Size() == 0 {
		t.Errorf("want a private screenshot, got %v, %v", info, err)
	}
}
