package auth

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
	"time"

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

func TestAnExpiredCertificateIsAMistake(t *testing.T) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{NotAfter: time.Now().Add(-time.Hour), IPAddresses: []net.IP{{127, 0, 0, 1}}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewUnstartedServer(shows(formPage))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}}}
	server.StartTLS()
	defer server.Close()

	config := &site.Site{
		URL:   &url.URL{Scheme: "https", Host: server.Listener.Addr().String()},
		Roots: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})),
	}
	got := newChecker(config).check(t.Context(), session.Jar{})
	expectOutcome(t, got, "setup: ")
	expectOutcome(t, got, "has expired")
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
