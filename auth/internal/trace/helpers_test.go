package trace

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/signedin/signedin/auth/internal/sight"
	"github.com/signedin/signedin/auth/internal/visit"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// Every secret in these tests has "c4nary" in it.
const (
	secret = "c4nary1secret9"
	other  = "c4nary2other77"
)

// scene is a site and what a browser saw of it.
type scene struct {
	site *site.Site
	seen sight.Sighting
	gets atomic.Int32
}

// newScene serves each of files at its address.
func newScene(t *testing.T, files map[string]string) *scene {
	return serveScene(t, func(w http.ResponseWriter, r *http.Request) {
		if text, found := files[r.RequestURI]; found {
			w.Header().Set("Content-Type", "text/html")
			fmt.Fprint(w, text)
			return
		}
		http.NotFound(w, r)
	})
}

func serveScene(t *testing.T, handle http.HandlerFunc) *scene {
	s := &scene{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.gets.Add(1) > mostRequests || r.Method != http.MethodGet || strings.Contains(r.RequestURI, "logout") {
			t.Errorf("learning made request %d, %s %s", s.gets.Load(), r.Method, r.RequestURI)
		}
		handle(w, r)
	}))
	t.Cleanup(server.Close)
	u, _ := url.Parse(server.URL + "/")
	s.site = &site.Site{URL: u}
	return s
}

func (s *scene) cookie(lines ...string) {
	now, c := time.Now(), &s.seen.Credential
	c.Jar = c.Jar.Merge(session.ParseSetCookies(lines, s.site.URL, now), now)
}

func (s *scene) store(area session.Area, key, value string) {
	item := session.Item{Origin: session.Origin(s.site.URL), Area: area, Key: key, Value: value}
	s.seen.Credential.Storage = s.seen.Credential.Storage.Merge(session.NewStorage(item))
}

// call adds an exchange, as in call("GET /me", `{}`, "Authorization", "Bearer x").
// The result may be changed until the next one is added.
func (s *scene) call(request, answer string, headers ...string) *sight.Exchange {
	parts := append(strings.SplitN(request, " ", 3), "")
	u, _ := s.site.URL.Parse(parts[1])
	x := sight.Exchange{
		Method: parts[0], URL: u, SentBody: []byte(parts[2]), Sent: http.Header{},
		Status: http.StatusOK, Header: http.Header{}, Body: []byte(answer),
	}
	if strings.HasPrefix(answer, "<") {
		x.Document = true
		x.Header.Set("Content-Type", "text/html")
	}
	for ; len(headers) > 0; headers = headers[2:] {
		x.Sent.Set(headers[0], headers[1])
	}
	s.seen.Exchanges = append(s.seen.Exchanges, x)
	return &s.seen.Exchanges[len(s.seen.Exchanges)-1]
}

// signIn adds the request that carries the password.
func (s *scene) signIn(request, answer string) {
	for i := range s.seen.Exchanges {
		s.seen.Exchanges[i].BeforeSecret = true
	}
	s.call(request, answer).HoldsSecret = true
}

// learn makes a recipe as package auth does. The first header's source carries the session, or else a cookie.
func (s *scene) learn(t *testing.T) *site.Recipe {
	t.Helper()
	r := &site.Recipe{Kind: site.KindProbe, Carriers: []session.Place{{Area: session.AreaCookie, Name: "sid"}}}
	headers, memory := Headers(s.site, s.seen)
	r.Headers = headers
	if len(headers) > 0 {
		r.Carriers = []session.Place{headers[0].From}
	}
	v := visit.New(site.Subject{Site: s.site, Recipe: r, Credential: s.seen.Credential})
	v.Apply(site.Changes{Storage: memory})
	Complete(t.Context(), v, s.seen, r)
	if stored, _ := json.Marshal(r); strings.Contains(string(stored), "c4nary") {
		t.Errorf("the recipe holds a secret: %s", stored)
	}
	return r
}

// describe gives each header in one short line.
func (s *scene) describe(headers []session.Header) string {
	var lines []string
	for _, h := range headers {
		line := h.Name + ": " + h.Prefix + s.place(h.From)
		if h.WritesOnly {
			line += " on writes"
		}
		if h.Under != nil {
			line += fmt.Sprint(" under ", h.Under)
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "; ")
}

func (s *scene) place(p session.Place) string {
	at := cmp.Or(strings.TrimPrefix(p.URL, session.Origin(s.site.URL)), p.Path)
	return fmt.Sprintf("%s(%s)%s", p.Area, p.Name+p.Field, at)
}

func equal(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
