package auth_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/signedin/signedin/auth"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/internal/testing/testsite"
	"github.com/signedin/signedin/session"
)

// midway returns a trial that calls f as the site receives the password, and
// then never answers.
func midway(t *testing.T, f func(*trial)) *trial {
	tr := newTrial(t, testsite.Start(t, testsite.Options{}))
	tr.site.Handle("/api/auth/sign-in/email", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f(tr)
		hang(w, r)
	}))
	return tr
}

func TestSignInEndsCleanly(t *testing.T) {
	together(t, map[string]func(*testing.T){
		"page hangs": func(t *testing.T) {
			site := testsite.Start(t, testsite.Options{})
			site.Handle("/login", html("<script>for (;;);</script>"))
			if f := newTrial(t, site).fail(t, session.CauseBrowser); f.Reason != "the page hung" {
				t.Errorf("got %q", f.Reason)
			}
		},
		"cancelled": func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			_, f := midway(t, func(*trial) { cancel() }).run(ctx, t)
			expectCause(t, f, session.CauseBrowser)
		},
		"browser killed": func(t *testing.T) {
			f := midway(t, func(tr *trial) {
				for _, pid := range processesUnder(t, tr.browser.WorkDir) {
					_ = syscall.Kill(pid, syscall.SIGKILL) // some go with the first
				}
			}).fail(t, session.CauseBrowser)
			if strings.Contains(f.Reason, "in time") {
				t.Errorf("it waited for its deadline: %s", f.Reason)
			}
		},
	}, func(t *testing.T, test func(*testing.T)) { test(t) })
}

func TestSweepSparesALiveProfile(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var before, after []string
	swept := make(chan error, 1)
	tr := midway(t, func(tr *trial) {
		defer cancel()
		dir := tr.browser.WorkDir
		before, _ = filepath.Glob(dir + "/*")
		unrelated := filepath.Join(dir, "unrelated")
		err := errors.Join(
			os.MkdirAll(filepath.Join(dir, "signedin-chrome-1", "profile"), 0o700),
			os.Mkdir(unrelated, 0o700),
			(&auth.Browser{WorkDir: dir}).Sweep(),
			os.Remove(unrelated),
		)
		after, _ = filepath.Glob(dir + "/*")
		swept <- err
	})
	if _, f := tr.run(ctx, t); ctx.Err() == nil {
		t.Fatalf("the password never came: %v", f)
	}
	if err := <-swept; err != nil || len(before) != 1 || !slices.Equal(before, after) {
		t.Errorf("the sweep turned %v into %v: %v", before, after, err)
	}
	if err := (&auth.Browser{WorkDir: filepath.Join(t.TempDir(), "none")}).Sweep(); err != nil {
		t.Errorf("with no folder: %v", err)
	}
}

func TestChromeIsToldNothing(t *testing.T) {
	t.Setenv("NOTES_PASSWORD", "canary")
	told := filepath.Join(t.TempDir(), "told")
	var log bytes.Buffer
	tr := newTrial(t, testsite.Start(t, testsite.Options{Password: "canary"}))
	tr.browser.Log = slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	tr.browser.Path = testsite.Script(t, "spy", `{ env; echo "$@"; } > '`+told+`'; exec '`+testsite.Chrome(t)+`' "$@"`)
	tr.succeed(t)

	all := readFile(t, told) + log.String()
	if strings.Contains(all, "canary") || !strings.Contains(all, "--remote-debugging-pipe") {
		t.Errorf("Chrome and the log were told:\n%s", all)
	}
	root := os.Geteuid() == 0
	if strings.Contains(all, "--no-sandbox") != root || strings.Contains(all, "sandbox is off") != root {
		t.Errorf("as root: %t, but Chrome and the log were told:\n%s", root, all)
	}
}

func TestDiagnose(t *testing.T) {
	t.Run("a good browser", func(t *testing.T) {
		findings := (&auth.Browser{WorkDir: t.TempDir()}).Diagnose(t.Context())
		if len(findings) != 3 || !findings[0].OK || !findings[1].OK || findings[2].OK != (os.Geteuid() != 0) {
			t.Errorf("got %+v", findings)
		}
	})
	failing := func(message string) string { return testsite.Script(t, "chrome", "echo '"+message+"' >&2; exit 1") }
	for want, c := range map[string]struct {
		path  string
		cause session.Cause
	}{
		"no Chrome":     {filepath.Join(t.TempDir(), "chrome"), session.CauseSetup},
		"snap":          {failing("/snap/bin/chromium: not a snap cgroup"), session.CauseSetup},
		"AppArmor":      {failing("No usable sandbox! Your distro has disabled user namespaces with AppArmor"), session.CauseSetup},
		"its sandbox":   {failing("Failed to move to new namespace"), session.CauseSetup},
		"libnss3.so":    {failing("error while loading shared libraries: libnss3.so"), session.CauseSetup},
		"out of memory": {failing("out of memory"), session.CauseBrowser},
	} {
		t.Run(want, func(t *testing.T) {
			tr := newTrialAt(t, &site.Site{URL: &url.URL{Scheme: "http", Host: "localhost"}})
			tr.browser.Path = c.path
			findings := tr.browser.Diagnose(t.Context())
			if last := findings[len(findings)-1]; last.OK || !strings.Contains(last.Text, want) || last.Fix == "" {
				t.Errorf("got %+v", last)
			}
			if f := tr.fail(t, c.cause); !strings.Contains(f.Reason, want) {
				t.Errorf("the sign-in says %q", f.Reason)
			}
		})
	}
}
