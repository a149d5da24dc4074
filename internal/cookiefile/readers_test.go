package cookiefile

import (
	"bytes"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/internal/testing/testsite"
	"github.com/signedin/signedin/session"
)

// reader is a real program. Its command loads file, prints the page at address
// and writes its own jar to saved.
type reader struct {
	format  string
	command func(t *testing.T, file, address, saved string) *exec.Cmd
}

var readers = map[string]reader{
	"curl": {"netscape", func(t *testing.T, file, address, saved string) *exec.Cmd {
		testsite.Need(t, "curl")
		return exec.Command("curl", "-q", "-sS", "--noproxy", "*", "-b", file, "-c", saved, address)
	}},
	"wget": {"netscape", func(t *testing.T, file, address, saved string) *exec.Cmd {
		testsite.Need(t, "wget")
		return exec.Command("wget", "--no-config", "--no-proxy", "--no-hsts", "-nv", "-O-", "--load-cookies", file, "--save-cookies", saved, address)
	}},
	"python": {"netscape", func(t *testing.T, file, address, saved string) *exec.Cmd {
		testsite.Need(t, "python3")
		return exec.Command("python3", "testdata/readers/visit.py", file, address, saved)
	}},
	"playwright": {"playwright", func(t *testing.T, file, address, saved string) *exec.Cmd {
		cmd := testsite.Node(t, "testdata/readers", "visit.mjs", testsite.NeedBrowser(t), file, address, saved)
		cmd.Env = append(cmd.Env, "PATH="+os.Getenv("PATH"), "HOME="+t.TempDir())
		return cmd
	}},
}

func TestRealPrograms(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		_, _ = io.WriteString(w, r.Header.Get("Cookie"))
	}))
	defer server.Close()
	for _, host := range []string{"127.0.0.1", "localhost"} {
		for name, r := range readers {
			t.Run(name+" at "+host, func(t *testing.T) { r.test(t, siteAt(strings.Replace(server.URL, "127.0.0.1", host, 1))) })
		}
	}
}

func (r reader) test(t *testing.T, site *site.Site) {
	now := time.Now()
	// true marks the cookies that must arrive.
	lines := map[string]bool{
		"__Secure-app.session_token=Zm9v.YmFy+/x%3D; Max-Age=3600; Secure; HttpOnly; SameSite=Lax": true,
		"__Host-csrf=1; Secure; Path=/":          true,
		"until_closed=1; HttpOnly":               true,
		"secure=1; Secure; SameSite=None":        true,
		"insecure_none=1; SameSite=None":         true,
		"partitioned=1; Secure; Partitioned":     true,
		`json={"k":"a b,c\\d"}; SameSite=Strict`: true,
		`quoted="x y"`:                           true,
		"empty=":                                 true,
		"here=1; Path=/api":                      true,
		"elsewhere=1; Path=/admin":               false,
	}
	if r.format == "playwright" { // each would make it refuse the file
		lines["huge="+strings.Repeat("x", 4200)], lines["__Host-bad=1; Secure; Path=/api"] = false, false
	}
	var want []string
	for line, arrives := range lines {
		if pair, _, _ := strings.Cut(line, ";"); arrives {
			want = append(want, pair)
		}
	}
	slices.Sort(want)
	s := &session.Session{URL: site.URL, Jar: session.NewJar(session.ParseSetCookies(slices.Sorted(maps.Keys(lines)), site.URL, now)...)}
	file, saved, page := filepath.Join(t.TempDir(), "export"), filepath.Join(t.TempDir(), "saved"), must(site.URL.Parse("/api/me"))
	if err := os.WriteFile(file, must(Export(r.format, s, now)), 0o600); err != nil {
		t.Fatal(err)
	}

	var stderr bytes.Buffer
	cmd := r.command(t, file, page.String(), saved)
	cmd.Stderr = &stderr
	sent, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v\n%s", err, &stderr)
	}
	pairs := func(header string) []string { return slices.Sorted(strings.SplitSeq(header, "; ")) }
	if got := pairs(string(sent)); !slices.Equal(got, want) {
		t.Errorf("sent %q\nwant %q", got, want)
	}

	for _, path := range []string{file, saved} {
		back, err := Parse(bytes.NewReader(must(os.ReadFile(path))), site, now)
		if got := pairs(back.Jar.Header(page, now)); err != nil || !slices.Equal(got, want) || back.Warnings != nil {
			t.Errorf("%s came back as %q, %q, %v", filepath.Base(path), got, back.Warnings, err)
		}
		if c, _ := back.Jar.Get("until_closed"); !c.Expires.IsZero() {
			t.Errorf("%s gave a session cookie the expiry %v", filepath.Base(path), c.Expires)
		}
	}
}
