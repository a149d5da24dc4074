package client

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/signedin/signedin/session"
)

// fixture is a site with one cookie, and a source that always gets the right one.
type fixture struct {
	*http.Client
	url *url.URL

	mu       sync.Mutex
	valid    string
	current  *session.Session
	refusals int
	arrived  []string
}

func newFixture(t *testing.T, signedIn http.HandlerFunc) *fixture {
	f := &fixture{valid: "1"}
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		f.mu.Lock()
		f.arrived = append(f.arrived, r.Header.Get("Cookie")+":"+string(body))
		ok := r.Header.Get("Cookie") == "sid="+f.valid
		f.mu.Unlock()
		if !ok {
			w.WriteHeader(http.StatusUnauthorized)
		} else if signedIn != nil {
			signedIn(w, r)
		}
	}))
	t.Cleanup(site.Close)
	f.url, _ = url.Parse(site.URL)
	f.Client = &http.Client{Transport: &Transport{Source: f}}
	f.set("1", session.NewRevision())
	return f
}

func (f *fixture) set(value string, rev session.Revision) {
	c := session.Cookie{Name: "sid", Value: value, Domain: f.url.Hostname(), HostOnly: true, Path: "/"}
	f.current = &session.Session{URL: f.url, Jar: session.NewJar(c), Token: session.NewSecret(value), Revision: rev}
}

func (f *fixture) Session(context.Context) (*session.Session, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.current, nil
}

func (f *fixture) Refused(context.Context, session.Revision) (*session.Session, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.refusals++; f.current.Token.Reveal() != f.valid {
		f.set(f.valid, session.NewRevision())
	}
	return f.current, nil
}

func (f *fixture) SetCookies(_ context.Context, rev session.Revision, u *url.URL, lines []string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.valid = session.ParseSetCookies(lines, u, time.Now())[0].Value
	f.set(f.valid, rev.Rotated(session.NewRevision()))
	return nil
}

func (f *fixture) post(t *testing.T, body io.Reader, status int, arrived string) {
	t.Helper()
	f.arrived = nil
	req, _ := http.NewRequest(http.MethodPost, "/notes", body)
	resp, err := f.Transport.RoundTrip(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if got := strings.Join(f.arrived, " "); resp.StatusCode != status || got != arrived {
		t.Errorf("got %d after %q, want %d after %q", resp.StatusCode, got, status, arrived)
	}
	if len(req.Header) > 0 || req.URL.Host != "" {
		t.Errorf("the caller's request was changed: %v %v", req.URL, req.Header)
	}
}

func TestReplaysOnlyABodyThatCanBeSentAgain(t *testing.T) {
	f := newFixture(t, nil)
	f.valid = "2"
	f.post(t, strings.NewReader("a"), http.StatusOK, "sid=1:a sid=2:a")
	f.valid = "3"
	f.post(t, io.MultiReader(strings.NewReader("b")), http.StatusUnauthorized, "sid=2:b")
	f.post(t, nil, http.StatusOK, "sid=3:")
}

func TestCookiesStayOnTheSitesOrigin(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Set-Cookie", "sid=planted")
		w.WriteHeader(http.StatusUnauthorized)
		_, _ = io.WriteString(w, "cookies: "+r.Header.Get("Cookie"))
	}))
	defer other.Close()
	f := newFixture(t, http.RedirectHandler(other.URL, http.StatusFound).ServeHTTP)
	resp, err := f.Get(f.url.String())
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if body, _ := io.ReadAll(resp.Body); string(body) != "cookies: " || f.valid != "1" || f.refusals != 0 {
		t.Errorf("another port got %q; the cookie is %s after %d checks", body, f.valid, f.refusals)
	}
}
