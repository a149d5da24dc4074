package transport

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/signedin/signedin/session"
)

// guarded is a site whose page at /form has a new token each time, and whose other routes want the latest.
type guarded struct {
	*fixture
	pages int
}

func newGuarded(t *testing.T, headers ...session.Header) *guarded {
	g := &guarded{fixture: &fixture{valid: "1"}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.arrived = append(g.arrived, r.Method+r.URL.Path+":"+r.Header.Get("A")+r.Header.Get("B"))
		switch {
		case r.URL.Path == "/form":
			g.pages++
			fmt.Fprintf(w, `<input name=token value=t%d>`, g.pages)
		case r.URL.Path == "/refuses":
			g.pages++
			w.Header().Set("A", fmt.Sprint("t", g.pages))
			w.WriteHeader(http.StatusConflict)
		case r.Header.Get("A") != fmt.Sprint("t", g.pages):
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	t.Cleanup(server.Close)
	g.url, _ = url.Parse(server.URL)
	g.Transport = New(g, http.DefaultTransport)
	g.set("1", session.NewRevision())
	for _, h := range headers {
		h.Origin, h.From = server.URL, session.Place{Area: session.AreaInput, Name: "token", URL: server.URL + "/form"}
		g.current.Headers = append(g.current.Headers, h)
	}
	return g
}

func (g *guarded) expect(t *testing.T, method, path, want string) {
	t.Helper()
	if got := g.do(method, path); got != want {
		t.Errorf("%s %s: got %s, want %s", method, path, got, want)
	}
}

func TestEachWriteFetchesOneTokenForAllItsNames(t *testing.T) {
	g := newGuarded(t, session.Header{Name: "A", WritesOnly: true}, session.Header{Name: "B", WritesOnly: true})
	g.expect(t, "POST", "/x", "200 after [GET/form: POST/x:t1t1]")
	g.expect(t, "PUT", "/x", "200 after [GET/form: PUT/x:t2t2]")
	g.expect(t, "GET", "/x", "403 after [GET/x:]")
}

func TestAHeadersValueIsTakenFromARefusal(t *testing.T) {
	g := newGuarded(t, session.Header{Name: "A", WritesOnly: true})
	g.current.Headers[0].From = session.Place{Area: session.AreaHeader, Name: "A", URL: g.url.String() + "/refuses"}
	g.expect(t, "POST", "/x", "200 after [GET/refuses: POST/x:t1]")
	g.expect(t, "POST", "/x", "200 after [GET/refuses: POST/x:t2]")
}

func TestAReadReusesATokenUntilItIsRefused(t *testing.T) {
	g := newGuarded(t, session.Header{Name: "A", Under: []string{"/api/"}})
	g.expect(t, "GET", "/api/x", "200 after [GET/form: GET/api/x:t1]")
	g.expect(t, "GET", "/api/x", "200 after [GET/api/x:t1]")
	g.pages++
	g.expect(t, "GET", "/api/x", "200 after [GET/api/x:t1 GET/form: GET/api/x:t3]")
	g.expect(t, "GET", "/page", "403 after [GET/page:]")
}

func TestACallersOwnTokenIsNotVoided(t *testing.T) {
	g := newGuarded(t, session.Header{Name: "A"})
	inHeader, _ := http.NewRequest(http.MethodPost, "/x", nil)
	inHeader.Header.Set("A", "own")
	inForm, _ := http.NewRequest(http.MethodPost, "/x", strings.NewReader("a=1&token=own"))
	for req, want := range map[*http.Request]string{inHeader: "own", inForm: ""} {
		out, _, err := g.signer.Sign(req, g.current)
		if err != nil || out.Header.Get("A") != want || g.pages != 0 {
			t.Errorf("the header is %q after %d pages, with %v", out.Header.Get("A"), g.pages, err)
		}
	}
}

func TestAHeaderTakesTheCookieThatGoesWithTheRequest(t *testing.T) {
	app, _ := url.Parse("https://app.test/")
	api, _ := url.Parse("https://api.test/")
	lines := []string{"x=top%3D; Path=/", "x=hub; Path=/hub/", "y=ui; Path=/ui"}
	s := &session.Session{
		URL: app, Origins: []*url.URL{api}, Jar: session.NewJar(session.ParseSetCookies(lines, app, time.Now())...),
		Headers: []session.Header{
			{Name: "X", Origin: "https://app.test", From: session.Place{Area: session.AreaCookie, Name: "x", Unescape: true}},
			{Name: "Y", Origin: "https://app.test", From: session.Place{Area: session.AreaCookie, Name: "y", Path: "/ui"}},
		},
	}
	for target, want := range map[string]string{
		"/a":                 "top= ui  https://app.test/",
		"/hub/a":             "hub ui  https://app.test/",
		"https://api.test/a": "  https://app.test https://app.test/",
	} {
		req, _ := http.NewRequest(http.MethodGet, target, nil)
		out, _, _ := new(Signer).Sign(req, s)
		h := out.Header
		if got := strings.Join([]string{h.Get("X"), h.Get("Y"), h.Get("Origin"), h.Get("Referer")}, " "); got != want {
			t.Errorf("%s: got %q, want %q", target, got, want)
		}
	}
}
