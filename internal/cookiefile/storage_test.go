package cookiefile

import (
	"io"
	"testing"

	"github.com/signedin/signedin/internal/api"
	"github.com/signedin/signedin/session"
)

func sentByLogin(s *session.Session) string {
	s.URL = siteAt(notes).URL
	return string(must(io.ReadAll(api.JSON(api.Reveal(s)))))
}

func TestWhatLoginSends(t *testing.T) {
	own := session.Item{Origin: notes, Area: session.AreaSession, Key: "token", Value: "1"}
	foreign := session.Item{Origin: "https://other.example", Area: session.AreaLocal, Key: "token", Value: "2"}
	cookie := session.Cookie{Name: "a", Value: "1", Domain: "notes.example.com", HostOnly: true, Path: "/", Port: 443}
	agents := map[string]string{"signedin/0.2.0 (x)": "signedin/0.2.0 (x)", "Mozilla/5.0 signedin/1": "", "signedin/\n": ""}
	for _, jar := range []session.Jar{{}, session.NewJar(cookie)} {
		for agent, want := range agents {
			storage := session.NewStorage(own, foreign)
			got, err := parse(sentByLogin(&session.Session{Jar: jar, Storage: storage, UserAgent: agent}))
			if err != nil || got.Format != "json" || got.UserAgent != want {
				t.Errorf("%q: got %q as %s, %v", agent, got.UserAgent, got.Format, err)
			}
			if !got.Jar.Equal(jar) || !got.Storage.Equal(session.NewStorage(own)) {
				t.Errorf("got %+v and %+v", got.Jar.Reveal(), got.Storage.Reveal())
			}
		}
	}
}
