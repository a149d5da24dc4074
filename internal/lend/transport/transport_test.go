package transport

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/signedin/signedin/internal/turn"
	"github.com/signedin/signedin/session"
)

// fixture is a site with one cookie, and a source whose checks are always right.
type fixture struct {
	*Transport
	url *url.URL

	mu      sync.Mutex
	valid   string
	current *session.Session
	checks  int
	arrived []string
}

// newFixture starts the site. Its handler is told whether the request's cookie is good.
func newFixture(t *testing.T, handle func(f *fixture, w http.ResponseWriter, member bool)) *fixture {
	f := &fixture{valid: "1"}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.arrived = append(f.arrived, strings.TrimPrefix(r.Header.Get("Cookie"), "sid="))
		handle(f, w, r.Header.Get("Cookie") == "sid="+f.valid)
	}))
	t.Cleanup(server.Close)
	f.url, _ = url.Parse(server.URL)
	f.Transport = New(f, http.DefaultTransport)
	f.set("1", session.NewRevision())
	return f
}

func (f *fixture) set(value string, rev session.Revision, ended ...session.Revision) {
	c := session.Cookie{Name: "sid", Value: value, Domain: f.url.Hostname(), HostOnly: true, Path: "/"}
	f.current = &session.Session{
		URL: f.url, LoginURL: f.url.ResolveReference(&url.URL{Path: "/login"}), Jar: session.NewJar(c), Token: session.NewSecret(value),
		Carriers: []session.Place{{Area: session.AreaCookie, Name: "sid"}}, Revision: rev, Ended: ended,
	}
}

func (f *fixture) Latest(context.Context) *session.Session {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.current
}

func (f *fixture) Session(ctx context.Context) (*session.Session, error) { return f.Latest(ctx), nil }

func (f *fixture) Refused(context.Context, session.Revision) (*session.Session, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.checks++
	if f.current.Token.Reveal() != f.valid {
		f.set(f.valid, session.NewRevision(), f.current.Revision)
	}
	return f.current, nil
}

func (f *fixture) Doubted(ctx context.Context, rev session.Revision) (*session.Session, error) {
	return f.Refused(ctx, rev)
}

func (f *fixture) SetCookies(_ context.Context, rev session.Revision, u *url.URL, lines []string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if c := session.ParseSetCookies(lines, u, time.Now())[0]; c.Value != "" {
		f.set(c.Value, rev.Rotated(session.NewRevision()))
	}
	return nil
}

func (f *fixture) Turn(context.Context) (func(), error) { return func() {}, nil }
func (f *fixture) Begin() turn.Flight                   { return new(turn.Flights).Begin() }
func (f *fixture) Collided(context.Context)             {}

// do returns the status or the error's code, and the cookies that reached the site.
func (f *fixture) do(method, path string) string {
	f.arrived = nil
	req, _ := http.NewRequest(method, path, strings.NewReader("body"))
	resp, err := f.RoundTrip(req)
	if e, ok := errors.AsType[*session.Error](err); ok {
		return fmt.Sprint(e.Code, " after ", f.arrived)
	} else if err != nil {
		return err.Error()
	}
	defer resp.Body.Close()
	return fmt.Sprint(resp.StatusCode, " after ", f.arrived)
}

func redirect(w http.ResponseWriter, to string) {
	w.Header().Set("Location", to)
	w.WriteHeader(http.StatusSeeOther)
}

func TestWhatIsSentAgain(t *testing.T) {
	strangersGet := func(refuse func(http.ResponseWriter)) func(*fixture, http.ResponseWriter, bool) {
		return func(f *fixture, w http.ResponseWriter, member bool) {
			if f.valid = "2"; !member || len(f.arrived) == 1 {
				refuse(w)
			}
		}
	}
	status := func(code int) func(http.ResponseWriter) { return func(w http.ResponseWriter) { w.WriteHeader(code) } }
	for name, tt := range map[string]struct {
		handle      func(f *fixture, w http.ResponseWriter, member bool)
		read, write string
	}{
		"a dead session gets 401": {strangersGet(status(401)), "200 after [1 2]", "200 after [1 2]"},
		"a dead session gets 400": {strangersGet(status(400)), "200 after [1 2]", "uncertain after [1]"},
		"a dead session gets 403": {strangersGet(status(403)), "200 after [1 2]", "uncertain after [1]"},
		"a dead session gets 404": {strangersGet(status(404)), "200 after [1 2]", "uncertain after [1]"},
		"a dead session gets 419": {strangersGet(status(419)), "200 after [1 2]", "uncertain after [1]"},
		"a dead session gets 500": {strangersGet(status(500)), "500 after [1]", "500 after [1]"},
		"the request ends all sessions, and leads to the login page": {
			strangersGet(func(w http.ResponseWriter) { redirect(w, "/login?next=/") }), "200 after [1 2]", "uncertain after [1]",
		},
		"the answer deletes the cookie": {
			strangersGet(func(w http.ResponseWriter) { w.Header().Set("Set-Cookie", "sid=; Path=/; Max-Age=0") }),
			"200 after [1 2]", "200 after [1]",
		},
		"a live session gets 404": {func(_ *fixture, w http.ResponseWriter, _ bool) { w.WriteHeader(404) }, "404 after [1]", "404 after [1]"},
		"a live session is sent to the login page": {
			func(_ *fixture, w http.ResponseWriter, _ bool) { redirect(w, "/login") }, "login_page after [1]", "uncertain after [1]",
		},
		"the second try is sent to the login page": {
			func(f *fixture, w http.ResponseWriter, _ bool) {
				if f.valid = "2"; len(f.arrived) == 1 {
					w.WriteHeader(401)
				} else {
					redirect(w, "/login")
				}
			}, "login_page after [1 2]", "uncertain after [1 2]",
		},
		"a redirect to /settings/auth while the session is replaced ahead": {
			func(f *fixture, w http.ResponseWriter, _ bool) {
				f.valid = "2"
				f.set("2", session.NewRevision())
				redirect(w, "/settings/auth")
			}, "303 after [1 2]", "303 after [1]",
		},
		"a 401 while the session is replaced ahead": {
			func(f *fixture, w http.ResponseWriter, _ bool) {
				f.valid = "2"
				f.set("2", session.NewRevision())
				w.WriteHeader(401)
			}, "401 after [1 2]", "401 after [1]",
		},
		"a late 401 with a guest's cookie, while another call rotates the cookie": {
			func(f *fixture, w http.ResponseWriter, _ bool) {
				if len(f.arrived) == 1 {
					f.valid = "2"
					f.set("2", f.current.Revision.Rotated(session.NewRevision()))
					w.Header().Set("Set-Cookie", "sid=guest; Path=/")
					w.WriteHeader(401)
				}
			}, "200 after [1 2]", "401 after [1]",
		},
		"a 401 that itself rotates the cookie": {
			func(f *fixture, w http.ResponseWriter, _ bool) {
				f.valid = "2"
				w.Header().Set("Set-Cookie", "sid=2; Path=/")
				w.WriteHeader(401)
			}, "401 after [1]", "401 after [1]",
		},
	} {
		for method, want := range map[string]string{http.MethodGet: tt.read, http.MethodPost: tt.write} {
			if got := newFixture(t, tt.handle).do(method, "/notes"); got != want {
				t.Errorf("%s, %s: got %s, want %s", name, method, got, want)
			}
		}
	}
}

func TestALoginFormWithStatus200(t *testing.T) {
	const form = `<form><input name=u><INPUT
name=p TYPE="Password"></form>`
	for _, encoding := range []string{"", "gzip"} {
		f := newFixture(t, func(_ *fixture, w http.ResponseWriter, member bool) {
			w.Header().Set("Content-Type", "text/html")
			var page io.Writer = w
			if encoding != "" {
				w.Header().Set("Content-Encoding", encoding)
				zipped := gzip.NewWriter(w)
				defer zipped.Close()
				page = zipped
			}
			if !member {
				fmt.Fprint(page, form)
			}
		})
		f.Transport = New(f, &http.Transport{DisableCompression: true})
		for i, tt := range [][2]string{{http.MethodGet, "200 after [1 2]"}, {http.MethodPost, "uncertain after [2]"}} {
			f.valid, f.current.FormInPlace = fmt.Sprint(i+2), true
			if got := f.do(tt[0], "/notes"); got != tt[1] {
				t.Errorf("%s, %q: got %s, want %s", tt[0], encoding, got, tt[1])
			}
		}
	}
}

func TestAMembersPageWithAPasswordFieldArrivesWhole(t *testing.T) {
	page := `<input type=password>` + strings.Repeat("text ", maxFormOffset)
	f := newFixture(t, func(_ *fixture, w http.ResponseWriter, _ bool) {
		w.Header().Set("Content-Type", "text/html")
		fmt.Fprint(w, page)
	})
	f.current.FormInPlace = true
	req, _ := http.NewRequest(http.MethodGet, "/account", nil)
	resp, err := f.RoundTrip(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if got, _ := io.ReadAll(resp.Body); string(got) != page || f.checks != 1 {
		t.Errorf("got %d of %d bytes, after %d checks", len(got), len(page), f.checks)
	}
}

func TestRouteThatRefusesEveryoneStopsCausingChecks(t *testing.T) {
	f := newFixture(t, func(_ *fixture, w http.ResponseWriter, _ bool) { redirect(w, "/login") })
	for range 20 {
		if got := f.do(http.MethodGet, "/admin"); got != "login_page after [1]" {
			t.Fatal(got)
		}
	}
	if f.checks != alarmsPerRoute {
		t.Errorf("%d checks", f.checks)
	}
	f.checks = 0
	for i := range 50 {
		f.do(http.MethodGet, fmt.Sprint("/list?page=", i))
	}
	if f.checks != queriesPerPath {
		t.Errorf("%d checks for one path", f.checks)
	}
}

func TestWhichRedirectsAskForALogin(t *testing.T) {
	const app = "https://notes.example.com"
	parse := func(address string) *url.URL {
		u, _ := (&url.URL{Scheme: "https", Host: "notes.example.com"}).Parse(address)
		return u
	}
	for _, tt := range []struct {
		learned, to string
		want        sign
	}{
		{"", "/login", toLoginPage}, {"", "/users/sign_in", toLoginPage}, {"", "/Account/LogOn.aspx", toLoginPage},
		{"", "/sessions/new", toLoginPage}, {"", "/oauth2/authorize", doubtful}, {"", "https://other.example/login", doubtful},
		{"", "https://other.example/o?client_id=1", doubtful},
		{"", "/", noSign}, {"", "/login/history", noSign}, {"", "/authors", noSign}, {"", "/x?to=/login", noSign},
		{"/anmelden", "/anmelden/?next=/", toLoginPage}, {"/anmelden", "https://other.example/anmelden", noSign},
		{"/anmelden", "/settings/login", doubtful},
		{"/index.php?title=Login", "/index.php?back=1&title=Login", toLoginPage}, {"/index.php?title=Login", "/index.php?title=Main", noSign},
		{"/", "/", doubtful},
	} {
		s := &session.Session{URL: parse(app)}
		if tt.learned != "" {
			s.LoginURL = parse(tt.learned)
		}
		if got := signOfRedirect(parse(tt.to), s); got != tt.want {
			t.Errorf("to %s with the login page %q: got %d, want %d", tt.to, tt.learned, got, tt.want)
		}
	}
}

func TestAnswerOutlastsItsCaller(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	f := newFixture(t, func(_ *fixture, w http.ResponseWriter, _ bool) {
		cancel()
		w.Header().Set("Set-Cookie", "sid=2; Path=/")
	})
	f.Outlast = true
	req, _ := http.NewRequestWithContext(ctx, http.MethodGet, "/", nil)
	if resp, err := f.RoundTrip(req); err == nil {
		_, _ = io.Copy(io.Discard, resp.Body)
		_ = resp.Body.Close()
	}
	if got := f.Latest(ctx).Token.Reveal(); got != "2" {
		t.Errorf("the cookie is %s", got)
	}
}
