package auth_test

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/internal/testing/testsite"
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

	file  string
	plain bool // it is served by plainSite, and not by better-auth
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
	for i, name := range slices.Sorted(maps.Keys(all)) {
		e := all[name]
		isPortable := e.Stop == "" && !e.TOTP && !e.Provider && !strings.Contains(readFile(t, e.file), "/api/auth")
		if isPortable && i%4 == 0 {
			e.plain = true
			all[name+" on a plain site"] = e
		}
	}
	return all
}

// newPlainSite takes the kit's calls, and has nothing else in common with better-auth.
func newPlainSite() http.Handler {
	sid := rand.Text()
	routes := http.NewServeMux()
	routes.HandleFunc("POST /account/sign-in/", func(w http.ResponseWriter, r *http.Request) {
		var sent struct{ Password string }
		if json.NewDecoder(r.Body).Decode(&sent) != nil || sent.Password != testsite.DefaultPassword {
			http.Error(w, "{}", http.StatusUnauthorized)
			return
		}
		http.SetCookie(w, &http.Cookie{Name: "sid", Value: sid, Path: "/", HttpOnly: true})
		fmt.Fprint(w, "{}")
	})
	routes.Handle("/{$}", html(`<h1>Notes</h1><a href="/login">Log in</a>`))
	routes.HandleFunc("/welcome", func(w http.ResponseWriter, r *http.Request) {
		if cookieValue(r, "sid") != sid {
			http.Redirect(w, r, "/", http.StatusFound)
			return
		}
		html("<h1>Your notes</h1>")(w, r)
	})
	return routes
}

// serve puts e on an origin of its own in front of site, with apps as the folder
// of bundles. It counts the passwords that pass.
func (e exhibit) serve(t *testing.T, site *testsite.Site, apps string, passwords *atomic.Int32) *trial {
	shared, routes := http.NewServeMux(), http.NewServeMux()
	provider := http.NewServeMux()
	other := serveOrigin(t, provider)
	kit := "<!doctype html><script>" + readFile(t, galleryPath("kit.js")) + "</script>"
	page := func(file string) http.HandlerFunc {
		return html(kit + strings.ReplaceAll(readFile(t, file), "{{other}}", other.String()))
	}
	back := http.Handler(http.HandlerFunc(site.Forward))
	signIn := "POST /api/auth/sign-in/"
	if e.plain {
		back, signIn = newPlainSite(), "POST /account/sign-in/"
		kit = strings.ReplaceAll(kit, "/api/auth", "/account")
	}
	shared.Handle("/", back)
	shared.HandleFunc(signIn, func(w http.ResponseWriter, r *http.Request) {
		passwords.Add(1)
		back.ServeHTTP(w, r)
	})
	shared.HandleFunc("/hang", hang)
	shared.Handle("/apps/", delayed(http.StripPrefix("/apps", http.FileServer(http.Dir(apps)))))
	shared.Handle("/parts/{name}", delayed(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page(galleryPath("pages", "parts", r.PathValue("name")))(w, r)
	})))

	routes.Handle("/", shared)
	switch e.At {
	case "":
		routes.Handle("/login", page(e.file))
	case "/":
		routes.Handle("/{$}", page(e.file))
		routes.Handle("/login", http.NotFoundHandler())
	default:
		routes.Handle(e.At, page(e.file))
		routes.Handle("/{$}", html("<h1>A front page with a headline, and no link to anywhere</h1>"))
		routes.Handle("/login", http.NotFoundHandler())
	}

	tr := newTrial(t, site)
	tr.Site.URL, tr.Site.User = serveOrigin(t, routes), cmp.Or(e.User, site.User)
	// A provider's cookies are not the app's, so it hands its session over.
	provider.Handle("/", shared)
	provider.Handle("/welcome", http.RedirectHandler(tr.at("/handover").String(), http.StatusFound))
	routes.HandleFunc("/handover", func(w http.ResponseWriter, r *http.Request) {
		const name = "better-auth.session_token"
		http.SetCookie(w, &http.Cookie{Name: name, Value: cookieValue(r, name), HttpOnly: true})
		http.Redirect(w, r, "/welcome", http.StatusFound)
	})
	if e.LoginURL != "" {
		tr.Site.LoginURL = tr.at(e.LoginURL)
	}
	if e.Provider {
		tr.Site.LoginOrigins = []*url.URL{other}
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
	sites := map[bool]*testsite.Site{false: testsite.Start(t, testsite.Options{}), true: testsite.Start(t, testsite.Options{TOTP: true})}
	together(t, exhibits(t), func(t *testing.T, e exhibit) {
		var passwords atomic.Int32
		tr := e.serve(t, sites[e.TOTP], apps, &passwords)
		var jar session.Jar
		if e.Stop == "" {
			jar, e.Passwords = tr.succeed(t), 1
		} else {
			var f *site.Failure
			jar, f = tr.run(t.Context(), t)
			expectCause(t, f, e.Stop)
			expectScreenshot(t, f.Screenshot)
		}
		if sent, charged := int(passwords.Load()), tr.charges.Load(); sent != e.Passwords || charged > 1 || (charged == 1) != (sent > 0 || e.Charged) {
			t.Errorf("%d passwords were sent and %d charged, want %d sent", sent, charged, e.Passwords)
		}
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
