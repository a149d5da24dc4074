package apps

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
)

func TestEveryAppHasItsFacts(t *testing.T) {
	if len(Names()) == 0 {
		t.Fatal("there are no apps")
	}
	for _, name := range Names() {
		facts, err := ReadFacts(name)
		if err != nil || facts.Private == "" || facts.MemberText == "" {
			t.Errorf("%s: %+v, %v", name, facts, err)
		}
	}
}

// behindTap returns an app that is only a handler.
func behindTap(t *testing.T, facts Facts, handler http.HandlerFunc) *App {
	watched := &traffic{facts: facts}
	front, err := openTap(watched)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { front.server.Close() })
	listener, err := net.Listen("tcp", front.backend.Host)
	if err != nil {
		t.Fatal(err)
	}
	backend := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler}}
	backend.Start()
	t.Cleanup(backend.Close)
	return &App{Facts: facts, Origin: front.origin, server: &server{tap: front}, traffic: watched}
}

func send(t *testing.T, address, body string, header http.Header) {
	t.Helper()
	req, err := http.NewRequest(http.MethodPost, address, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	req.Header = header
	resp, err := direct.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	resp.Body.Close()
}

func TestPasswordsAreCountedHoweverTheyAreSent(t *testing.T) {
	app := behindTap(t, Facts{MemberText: "mine"}, http.NotFound)
	basic := &http.Request{Header: http.Header{}}
	basic.SetBasicAuth("ada", Password)
	send(t, app.Origin, "p="+url.QueryEscape(Password), http.Header{})
	send(t, app.Origin, fmt.Sprintf(`{"p":%q}`, WrongPassword), http.Header{})
	send(t, app.Origin+"/?p="+url.QueryEscape(Password), "", http.Header{})
	send(t, app.Origin, "", basic.Header)
	send(t, app.Origin, "u=ada", http.Header{})
	if got := app.Passwords(); got != 4 {
		t.Errorf("counted %d passwords, want 4", got)
	}
}

func TestSessionHasEndedOnlyWhenTheAppEndsIt(t *testing.T) {
	for _, stateless := range []string{"", "sid"} {
		var revoked atomic.Bool
		facts := Facts{Private: "/me", MemberText: "mine", StatelessCookie: stateless}
		app := behindTap(t, facts, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/logout" {
				http.SetCookie(w, &http.Cookie{Name: "sid", MaxAge: -1})
			} else if r.Header.Get("Cookie") == "sid=1" && !revoked.Load() {
				fmt.Fprint(w, "mine")
			}
		})
		member := http.Header{"Cookie": {"sid=1"}}
		send(t, app.Origin+"/me", "", member)
		send(t, app.Origin+"/me", "", http.Header{"Cookie": {"sid=guest"}})
		session := app.LastSession()
		expect := func(when string, want bool) {
			t.Helper()
			if got, err := app.Ended(session); got != want || err != nil {
				t.Errorf("stateless cookie %q, %s: ended is %v, %v", stateless, when, got, err)
			}
		}
		send(t, app.Origin+"/logout", "", http.Header{})
		expect("after a stranger's logout", false)
		send(t, app.Origin+"/logout", "", member)
		expect("after the cookie's deletion", stateless != "")
		revoked.Store(true)
		expect("after a revocation", true)
	}
}
