package auth_test

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/internal/testing/testsite"
	"github.com/signedin/signedin/session"
)

// flow is one file of the gallery's flows, whose README explains the fields.
type flow struct {
	Provider, Unlisted   bool
	Button, Home, Client string
	Site                 json.RawMessage
	Stop                 session.Cause
	Says                 string
	Passwords            *int

	pages []flowPage
}

type flowPage struct {
	want map[string]string // nil where nothing may be sent
	html string
}

func readFlow(t *testing.T, name string) flow {
	t.Helper()
	text := readFile(t, galleryPath("flows", name+".html"))
	text = strings.NewReplacer("{{user}}", testsite.User, "{{password}}", testsite.DefaultPassword).Replace(text)
	var f flow
	for i, part := range strings.Split(strings.TrimPrefix(text, "<!--"), "<!-- page") {
		head, body, _ := strings.Cut(part, "-->")
		page := flowPage{html: body}
		var err error
		if i == 0 {
			err = json.Unmarshal([]byte(head), &f)
		} else {
			err = json.Unmarshal([]byte(head), &page.want)
			f.pages = append(f.pages, page)
		}
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
	}
	return f
}

// flowSite plays an app that is not built on better-auth, and its provider. The
// flow's pages are the provider's if there is one, and else the app's.
type flowSite struct {
	flow
	t             *testing.T
	app, provider *url.URL

	mu        sync.Mutex
	at        map[string]int // the page that each visitor has come to
	sessions  map[string]bool
	passwords int
	ungated   bool // the pages after the password are left out
}

func serveFlow(t *testing.T, f flow) (*flowSite, *trial) {
	s := &flowSite{flow: f, t: t, at: map[string]int{}, sessions: map[string]bool{}}
	s.app, s.provider = serveOrigin(t, s.locked(s.serveApp)), serveOrigin(t, s.locked(s.serveProvider))
	config := &site.Site{Name: "flow", URL: s.app, AuthPath: "/api/auth", User: testsite.User}
	if f.Provider && !f.Unlisted {
		config.LoginOrigins = []*url.URL{s.provider}
	}
	if f.Site != nil {
		if err := json.Unmarshal(f.Site, config); err != nil {
			t.Fatal(err)
		}
	}
	tr := newTrialAt(t, config)
	tr.Code = fixedCode("123456", nil)
	return s, tr
}

func (s *flowSite) locked(h http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/trap" && r.Header.Get("Sec-Fetch-Mode") != "" {
			s.t.Errorf("the browser fell into the trap from %s", r.Referer())
		}
		s.change(func() { h(w, r) })
	}
}

func (s *flowSite) change(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

func (s *flowSite) revoke() { s.change(func() { clear(s.sessions) }) }

func cookieValue(r *http.Request, name string) string {
	if c, err := r.Cookie(name); err == nil {
		return c.Value
	}
	return ""
}

func setCookie(w http.ResponseWriter, name string) string {
	value := rand.Text()
	http.SetCookie(w, &http.Cookie{Name: name, Value: value, Path: "/", HttpOnly: true})
	return value
}

func (s *flowSite) serveApp(w http.ResponseWriter, r *http.Request) {
	member := s.sessions[cookieValue(r, "sid")]
	gated := !s.Provider && s.at[cookieValue(r, "flow")] < len(s.pages)
	switch path := r.URL.Path; {
	case path == "/me" && member: // It answers even while the pages lead only to a gate.
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"email":%q}`, testsite.User)
	case path == "/me":
		w.WriteHeader(http.StatusUnauthorized)
	case path == "/" && member && gated:
		http.Redirect(w, r, "/next", http.StatusFound)
	case path == "/" && member:
		html(`<title>Notes</title><script>fetch("/me")</script>`+cmp.Or(s.Home, "<h1>Your notes</h1>"))(w, r)
	case path == "/":
		http.Redirect(w, r, "/login", http.StatusFound)
	case path == "/login" && s.Provider:
		html(cmp.Or(s.Button, `<h1>Notes</h1><a href="/start">Sign in with Okta</a>`))(w, r)
	case path == "/login", path == "/next":
		s.servePage(w, r, "/", "/")
	case path == "/start":
		query := url.Values{"redirect_uri": {cmp.Or(s.Client, s.app.String()+"/callback")}}
		http.Redirect(w, r, s.provider.String()+"/authorize?"+query.Encode(), http.StatusFound)
	case path == "/callback":
		s.sessions[setCookie(w, "sid")] = true
		http.Redirect(w, r, "/", http.StatusFound)
	default:
		http.NotFound(w, r)
	}
}

func (s *flowSite) serveProvider(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != "/authorize" {
		http.NotFound(w, r)
		return
	}
	s.servePage(w, r, r.URL.String(), s.app.String()+"/callback")
}

// servePage shows the visitor's page, or takes its form and redirects to next. After the last it redirects to end.
func (s *flowSite) servePage(w http.ResponseWriter, r *http.Request, next, end string) {
	visitor := cookieValue(r, "flow")
	isNewcomer := !s.Provider && s.at[visitor] == len(s.pages) && !s.sessions[cookieValue(r, "sid")]
	if visitor == "" || isNewcomer {
		visitor = setCookie(w, "flow")
	}
	if s.at[visitor] == len(s.pages) {
		http.Redirect(w, r, end, http.StatusFound)
		return
	}
	page := s.pages[s.at[visitor]]
	if r.Method != http.MethodPost {
		html(page.html)(w, r)
		return
	}
	if page.want == nil {
		s.t.Error("a page that only a person may answer was answered")
	}
	s.at[visitor]++
	for name, want := range page.want {
		if got := r.PostFormValue(name); got != want {
			s.t.Errorf("the form's %s is %q, want %q", name, got, want)
		}
		if want == testsite.DefaultPassword {
			s.takePassword(w, visitor)
		}
	}
	http.Redirect(w, r, next, http.StatusSeeOther)
}

func (s *flowSite) takePassword(w http.ResponseWriter, visitor string) {
	s.passwords++
	if !s.Provider {
		s.sessions[setCookie(w, "sid")] = true
	}
	if s.ungated {
		s.at[visitor] = len(s.pages)
	}
}

func (s *flowSite) expectPasswords(tr *trial, want int) {
	s.t.Helper()
	s.change(func() {
		if charged := int(tr.charges.Load()); s.passwords != want || charged != want {
			s.t.Errorf("%d passwords were sent and %d charged, want %d", s.passwords, charged, want)
		}
	})
}

func TestGalleryFlows(t *testing.T) {
	files, _ := filepath.Glob(galleryPath("flows", "*.html"))
	flows := map[string]flow{}
	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), ".html")
		flows[name] = readFlow(t, name)
	}
	if len(flows) < 20 {
		t.Fatalf("the gallery has only %d flows", len(flows))
	}
	together(t, flows, func(t *testing.T, f flow) {
		s, tr := serveFlow(t, f)
		if f.Stop == "" {
			tr.succeed(t)
		} else {
			failure := tr.fail(t, f.Stop)
			expectSaid(t, failure, strings.ReplaceAll(f.Says, "{{provider}}", s.provider.String()))
		}
		s.expectPasswords(tr, *cmp.Or(f.Passwords, new(1)))
	})
}

func expectSaid(t *testing.T, f site.Failure, want string) {
	t.Helper()
	if said := f.Reason + "\n" + f.Hint; !strings.Contains(said, want) {
		t.Errorf("it says %q, want %q in that", said, want)
	}
}

// The session's cookie is set, and the probe would call it alive.
func TestAKnownRecipeDoesNotHurryPastADecision(t *testing.T) {
	names := map[string]string{"page": "own-terms", "dialog": "own-terms-in-a-dialog", "password": "own-new-password"}
	together(t, names, func(t *testing.T, name string) {
		s, tr := serveFlow(t, readFlow(t, name))
		tr.Site.CheckURL = tr.at("/me")
		s.change(func() { s.ungated = true })
		tr.succeed(t)
		if tr.Recipe.Arrival == nil {
			t.Fatal("the first sign-in did not learn how one ends")
		}
		s.change(func() { s.ungated = false })
		tr.fail(t, session.CauseDecision)

		tr.Credential, tr.visits = tr.outcome.Credential, true
		tr.fail(t, session.CauseDecision)
	})
}

func TestAVisitGoesThroughTheProvider(t *testing.T) {
	s, tr := serveFlow(t, readFlow(t, "keycloak-like"))
	tr.succeed(t)
	if !slices.Contains(tr.steps, "answered the consent page at "+s.provider.String()) {
		t.Error("the consent is not among the steps")
	}
	tr.Password, tr.Charge, tr.Code, tr.visits = session.Secret{}, nil, nil, true

	renew := func(live bool) (changed bool) {
		t.Helper()
		tr.Credential, tr.Live = tr.outcome.Credential, live
		old, _ := tr.Jar.Get("sid")
		now, _ := tr.succeed(t).Get("sid")
		return now.Value != old.Value
	}
	s.revoke()
	if !renew(false) {
		t.Error("a session that had ended was not replaced")
	}
	if !renew(true) {
		t.Error("a session that still works was not replaced")
	}
	s.change(func() { clear(s.at) })
	if renew(true) {
		t.Error("the session was replaced though the provider has forgotten the person")
	}
	s.revoke()
	tr.fail(t, session.CauseNoPassword)
	s.expectPasswords(tr, 1)
}
