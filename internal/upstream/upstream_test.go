package upstream_test

import (
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/signedin/signedin/internal/upstream"
)

func TestNamesUnderLocalhostAreLoopback(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, r.Host)
	}))
	defer server.Close()
	host := strings.Replace(server.Listener.Addr().String(), "127.0.0.1", "notes.dev.localhost", 1)
	resp, err := (&http.Client{Transport: upstream.Trusting("")}).Get("http://" + host)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if got, _ := io.ReadAll(resp.Body); string(got) != host {
		t.Errorf("the site was asked for %q", got)
	}
}

func TestMachineRoots(t *testing.T) {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	certificate := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	key := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: []byte("canary")}))
	dir, empty := t.TempDir(), t.TempDir()
	file := filepath.Join(dir, "server.pem")
	if err := os.WriteFile(file, []byte(key+strings.ReplaceAll(certificate, "\n", "\r\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ file, dirs, want string }{
		{file, empty, certificate},
		{"", empty + ":" + dir, certificate},
		{file, dir, certificate},
		{filepath.Join(dir, "missing"), empty, ""},
	} {
		t.Setenv("SSL_CERT_FILE", c.file)
		t.Setenv("SSL_CERT_DIR", c.dirs)
		if got := upstream.MachineRoots(); got != c.want {
			t.Errorf("with %q and %q: got %q", c.file, c.dirs, got)
		}
	}
}
