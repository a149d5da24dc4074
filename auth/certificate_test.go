package auth_test

import (
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

func TestChromeTrustsSSLCertFile(t *testing.T) {
	app := startHandApp(t)
	front := serveOrigin(t, http.RedirectHandler(app.subject.Site.URL.String(), http.StatusFound))
	config := &site.Site{URL: front, User: "ada", LoginOrigins: []*url.URL{app.subject.Site.URL}}

	f := newTrialAt(t, config).fail(t, session.CauseSetup)
	if !strings.Contains(f.Reason, config.LoginOrigins[0].Host) || !strings.Contains(f.Reason, "ca_file = ") {
		t.Errorf("got %q", f.Reason)
	}

	file := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(file, []byte(app.subject.Site.Roots), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("SSL_CERT_FILE", file)
	_, later := newTrialAt(t, config).run(t.Context(), t)
	if !slices.Contains(app.paths(), "/enter") {
		t.Errorf("the form was not sent: %q, %v", app.paths(), later)
	}
}
