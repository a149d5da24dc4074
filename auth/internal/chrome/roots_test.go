package chrome_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/signedin/signedin/auth/internal/chrome"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/internal/testing/testsite"
	"github.com/signedin/signedin/internal/upstream"
	"github.com/signedin/signedin/session"
)

// issue makes a certificate for a name. With no issuer it signs itself.
func issue(t *testing.T, name string, issuer *tls.Certificate, adjust ...func(*x509.Certificate)) *tls.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: rand.Text()}, DNSNames: []string{name}, BasicConstraintsValid: true,
		NotBefore: time.Now().Add(-48 * time.Hour), NotAfter: time.Now().Add(48 * time.Hour),
	}
	for _, f := range adjust {
		f(template)
	}
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	must(t, err)
	leaf, err := x509.ParseCertificate(der)
	must(t, err)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}
}

func serveTLS(t *testing.T, certificate *tls.Certificate) *url.URL {
	server := httptest.NewUnstartedServer(page("in"))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{*certificate}}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return &url.URL{Scheme: "https", Host: strings.Replace(server.Listener.Addr().String(), "127.0.0.1", "localhost", 1)}
}

// Both browsers and the daemon must agree on each certificate.
func TestRoots(t *testing.T) {
	const name = "localhost"
	authority := func(c *x509.Certificate) { c.IsCA = true }
	expired := func(c *x509.Certificate) { c.NotAfter = time.Now().Add(-24 * time.Hour) }
	ca := issue(t, "ca", nil, authority)
	leaf, leafAndCA := issue(t, name, nil), issue(t, name, nil, authority)
	oldLeaf, otherLeaf := issue(t, name, nil, expired), issue(t, "other", nil)
	appended := issue(t, name, nil)
	appended.Certificate = append(appended.Certificate, ca.Leaf.Raw, leaf.Leaf.Raw)

	// A bundle of the usual size fills several pages of the database.
	trusted := []*tls.Certificate{ca, oldLeaf, otherLeaf}
	for range 300 {
		trusted = append(trusted, issue(t, "filler", nil, authority))
	}
	var roots []byte
	for _, c := range append(trusted, leaf, leafAndCA) {
		roots = append(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Leaf.Raw})...)
	}

	cases := []struct {
		name        string
		certificate *tls.Certificate
		want        string
	}{
		{"private CA", issue(t, name, ca), ""},
		{"self-signed", leaf, ""},
		{"self-signed as a CA", leafAndCA, ""},
		{"wrong name", issue(t, "other", ca), "not for that name"},
		{"self-signed with the wrong name", otherLeaf, "not for that name"},
		{"expired", issue(t, name, ca, expired), "has expired"},
		{"self-signed and expired", oldLeaf, "has expired"},
		{"unrelated", issue(t, name, issue(t, "ca", nil, authority)), "ca_file = "},
		{"unrelated, with the roots in its chain", appended, "ca_file = "},
		{"issued by what is no CA", issue(t, name, leaf), "ca_file = "},
	}
	expect := func(t *testing.T, who string, f *site.Failure, want string) {
		switch {
		case f == nil && want == "":
		case f == nil, want == "", f.Cause != session.CauseSetup, !strings.Contains(f.Reason, want):
			t.Errorf("%s: got %v, want %q", who, f, want)
		}
	}
	browsers := map[string]*chrome.Chrome{}
	for who, path := range map[string]string{"the usual browser": "", "a whole Chrome": testsite.Chrome(t)} {
		browsers[who] = start(t, chrome.Options{Path: path, Site: &site.Site{}, Roots: upstream.ParseRoots(string(roots))})
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			u := serveTLS(t, c.certificate)
			for who, browser := range browsers {
				must(t, browser.Navigate(t.Context(), u.String()+"/"))
				eventually(t, "an outcome", func() bool { return browser.Status().Page.URL == u.String()+"/" })
				got := browser.Status().Page
				expect(t, who, browser.SetupFailure(got), c.want)
				if (got.Status == http.StatusOK) != (c.want == "") {
					t.Errorf("%s: got %+v", who, got)
				}
			}
			resp, err := (&http.Client{Transport: upstream.Trusting(string(roots))}).Get(u.String())
			if err == nil {
				resp.Body.Close()
			}
			if (err == nil) != (c.want == "") {
				t.Errorf("the daemon: got %v", err)
			}
		})
	}
}
