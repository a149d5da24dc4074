package auth

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

func TestANewSiteIsUpOrNot(t *testing.T) {
	app := startMock(t)
	for _, tt := range []struct {
		answer http.HandlerFunc
		want   string
	}{
		{shows(formPage), "signed out"},
		{noisy(404, ""), "signed out"},
		{noisy(401, ""), "signed out"},
		{sendsTo("https://id.example.test/authorize?client_id=1"), "signed out"},
		{sendsTo("http://127.0.0.1:1/portal?rd=x"), "signed out"},
		{noisy(502, ""), "site_down"},
		{shows(closedPage), "site_down"},
		{sendsTo("https://127.0.0.1/"), `url = "https://127.0.0.1`},
		{noisy(301, "", "Location: https://www.example.test/"), `url = "https://www.example.test`},
	} {
		app.route("/", nil, tt.answer)
		expectOutcome(t, app.check(t.Context(), session.Jar{}), tt.want)
		if asked := app.requests(); len(asked) != 1 {
			t.Errorf("it asked for %q", asked)
		}
	}
}

func TestMistakesInTheAddress(t *testing.T) {
	secure := httptest.NewUnstartedServer(shows(formPage))
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	defer secure.Close()
	secureHost, plainHost := secure.Listener.Addr().String(), mockOrigin(t, shows(formPage)).Host
	closed := httptest.NewServer(nil)
	closed.Close()

	for address, want := range map[url.URL]string{
		{Scheme: "https", Host: secureHost}:                     "ca_file",
		{Scheme: "http", Host: secureHost}:                      fmt.Sprintf("url = %q", secure.URL),
		{Scheme: "https", Host: plainHost}:                      fmt.Sprintf("url = %q", "http://"+plainHost),
		{Scheme: "http", Host: closed.Listener.Addr().String()}: "site_down",
	} {
		got := newChecker(&site.Site{URL: &address}).check(t.Context(), session.Jar{})
		expectOutcome(t, got, want)
		if want != "site_down" {
			expectOutcome(t, got, "setup: ")
		}
	}
}
