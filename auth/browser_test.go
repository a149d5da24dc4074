package auth_test

import (
	"cmp"
	"context"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pquerna/otp/totp"

	"github.com/signedin/signedin/auth"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/internal/testing/testsite"
	"github.com/signedin/signedin/session"
)

// testPatience bounds waits that should take a second or two.
const testPatience = time.Minute

// trial is one unattended sign-in, which a test adjusts before it calls run.
type trial struct {
	site.Attempt
	site    *testsite.Site
	browser *auth.Browser
	charges atomic.Int32
	visits  bool         // the attempt is a visit
	outcome site.Outcome // of the last attempt
	steps   []string     // that it noted
}

func newTrialAt(t testing.TB, config *site.Site) *trial {
	testsite.NeedBrowser(t)
	tr := &trial{browser: &auth.Browser{WorkDir: t.TempDir(), Screenshots: filepath.Join(t.TempDir(), "screenshots")}}
	tr.Attempt = site.Attempt{
		Subject: site.Subject{Site: config, Recipe: &site.Recipe{}}, Password: session.NewSecret(testsite.DefaultPassword),
		Note:   func(step string) { tr.steps = append(tr.steps, step) },
		Charge: func(context.Context) error { tr.charges.Add(1); return nil },
	}
	return tr
}

func subjectOf(config *site.Site, jar session.Jar) site.Subject {
	return site.Subject{Site: config, Recipe: &site.Recipe{}, Credential: site.Credential{Jar: jar}}
}

func fixedCode(code string, err error) func(context.Context) (session.Secret, error) {
	return func(context.Context) (session.Secret, error) { return session.NewSecret(code), err }
}

func newTrial(t testing.TB, site *testsite.Site) *trial {
	tr := newTrialAt(t, site.Config())
	tr.site, tr.Password = site, session.NewSecret(site.Password)
	if site.TOTPSecret != "" {
		tr.Code = func(context.Context) (session.Secret, error) {
			code, err := totp.GenerateCode(site.TOTPSecret, time.Now())
			return session.NewSecret(code), err
		}
	}
	return tr
}

func (tr *trial) at(path string) *url.URL { return tr.Site.URL.ResolveReference(&url.URL{Path: path}) }

// run makes an attempt, and keeps the recipe for the next as the daemon would.
// It holds every attempt to leaving nothing behind.
func (tr *trial) run(ctx context.Context, t testing.TB) (session.Jar, *site.Failure) {
	t.Helper()
	method := tr.browser.SignIn
	if tr.visits {
		method = tr.browser.Visit
	}
	tr.steps = nil
	tr.outcome = method(ctx, tr.Attempt)
	t.Logf("steps: %q", tr.steps)
	tr.Recipe = cmp.Or(tr.outcome.Recipe, tr.Recipe)
	expectNothingLeft(t, tr.browser.WorkDir)
	return tr.outcome.Credential.Jar, tr.outcome.Failure
}

func (tr *trial) succeed(t testing.TB) session.Jar {
	t.Helper()
	jar, f := tr.run(t.Context(), t)
	if f != nil {
		t.Fatalf("sign-in failed: %s: %s", f.Cause, f.Reason)
	}
	if check := tr.browser.Check(t.Context(), tr.Holding(tr.outcome.Credential), true); !check.Alive {
		t.Fatalf("the cookies are no session: %v", check.Failure)
	}
	return jar
}

func (tr *trial) fail(t testing.TB, want session.Cause) site.Failure {
	t.Helper()
	_, f := tr.run(t.Context(), t)
	expectCause(t, f, want)
	return *f
}

func expectCause(t testing.TB, f *site.Failure, want session.Cause) {
	t.Helper()
	if f == nil {
		t.Fatalf("signed in, want %s", want)
	} else if f.Cause != want {
		t.Fatalf("got %s (%s), want %s", f.Cause, f.Reason, want)
	}
}

func (tr *trial) expectPasswords(t testing.TB, want int) {
	t.Helper()
	if sent, charged := tr.site.Passwords(), int(tr.charges.Load()); sent != want || charged != want {
		t.Errorf("%d passwords were sent and %d charged, want %d", sent, charged, want)
	}
}

func expectNothingLeft(t testing.TB, workDir string) {
	t.Helper()
	if left, _ := os.ReadDir(workDir); len(left) > 0 {
		t.Errorf("%s is left in the work folder", left[0].Name())
	}
	eventually(t, "Chrome's processes to end", func() bool { return len(processesUnder(t, workDir)) == 0 })
}

// processesUnder returns the ids of the processes whose arguments name dir.
func processesUnder(t testing.TB, dir string) []int {
	t.Helper()
	out, err := exec.Command("ps", "-axww", "-o", "pid=,args=").Output()
	if err != nil {
		t.Fatal(err)
	}
	var pids []int
	for line := range strings.Lines(string(out)) {
		if pid, err := strconv.Atoi(strings.Fields(line)[0]); err == nil && strings.Contains(line, dir+"/") {
			pids = append(pids, pid)
		}
	}
	return pids
}

func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(testPatience); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// together runs subtests six at a time. They mostly wait, and t.Parallel would
// allow only one a core.
func together[Case any](t *testing.T, cases map[string]Case, test func(*testing.T, Case)) {
	var all sync.WaitGroup
	slots := make(chan struct{}, 6)
	for name, c := range cases {
		slots <- struct{}{}
		all.Go(func() {
			defer func() { <-slots }()
			t.Run(name, func(t *testing.T) { test(t, c) })
		})
	}
	all.Wait()
}

func serveOrigin(t *testing.T, h http.Handler) *url.URL {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return &url.URL{Scheme: "http", Host: server.Listener.Addr().String()}
}

func html(page string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = w.Write([]byte(page))
	}
}
