//go:build apps

package apps_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

const (
	siteName = "app"
	patience = 90 * time.Second // for what should succeed; a failure is seen much sooner
	pollGap  = 200 * time.Millisecond
)

// A user has a home, a daemon and one site, and knows signedin only by its commands.
type user struct {
	t      *testing.T
	dir    string
	listen string
	daemon *exec.Cmd
}

func newUser(t *testing.T) *user {
	dir, err := os.MkdirTemp("", "si") // t.TempDir is too long for a socket's path
	must(t, err)
	u := &user{t: t, dir: dir}
	t.Cleanup(func() {
		u.stop()
		must(t, os.RemoveAll(dir))
	})
	must(t, os.MkdirAll(u.sitePath(""), 0o700))
	must(t, os.Mkdir(filepath.Join(dir, "run"), 0o700))
	return u
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (u *user) sitePath(file string) string {
	return filepath.Join(u.dir, ".config", "signedin", "sites", file)
}

func (u *user) write(file string, lines ...string) {
	must(u.t, os.WriteFile(u.sitePath(file), []byte(strings.Join(lines, "\n")+"\n"), 0o600))
}

func (u *user) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, os.Getenv("SIGNEDIN_BIN"), args...)
	cmd.Env = []string{
		"HOME=" + u.dir, "XDG_RUNTIME_DIR=" + filepath.Join(u.dir, "run"), "PATH=" + os.Getenv("PATH"),
		"SIGNEDIN_SOCKET=" + filepath.Join(u.dir, "run", "signedin.sock"),
		"SIGNEDIN_BROWSER=" + os.Getenv("SIGNEDIN_BROWSER"),
	}
	return cmd
}

// run runs signedin and returns its output, also when it fails.
func (u *user) run(ctx context.Context, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var stderr bytes.Buffer
	cmd := u.command(ctx, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w: %s", args[0], err, strings.TrimSpace(stderr.String()))
	}
	return string(out), err
}

// serve starts the daemon and waits until it answers.
func (u *user) serve() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(u.t, err)
	u.listen = listener.Addr().String()
	must(u.t, listener.Close())
	log, err := os.OpenFile(filepath.Join(u.dir, "log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	must(u.t, err)
	defer log.Close()
	u.daemon = u.command(context.Background(), "serve", "--listen", u.listen)
	u.daemon.Stdout, u.daemon.Stderr = log, log
	must(u.t, u.daemon.Start())
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		_, err := u.status()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			u.t.Fatalf("the daemon does not answer: %v\n%s", err, u.report())
		}
	}
}

func (u *user) stop() {
	if u.daemon == nil {
		return
	}
	_ = u.daemon.Process.Signal(syscall.SIGTERM) // Wait tells if it has ended already
	if err := u.daemon.Wait(); err != nil {
		u.t.Errorf("the daemon ended with %v\n%s", err, u.report())
	}
	u.daemon = nil
}

// report returns what someone who looks into a failure would ask for.
func (u *user) report() string {
	site, _ := os.ReadFile(u.sitePath(siteName + ".toml"))
	log, _ := os.ReadFile(filepath.Join(u.dir, "log"))
	explanation, err := u.run(context.Background(), "explain", siteName)
	if err != nil {
		explanation = err.Error()
	}
	return fmt.Sprintf("--- the site file\n%s--- the daemon's log\n%s--- signedin explain\n%s", site, log, explanation)
}

// status is the part of "signedin status --json" that the suite reads.
type status struct {
	State       string `json:"state"`
	Activity    string `json:"activity"`
	Cause       string `json:"cause"`
	Reason      string `json:"reason"`
	ConfigError string `json:"config_error"`
}

func (u *user) status() (status, error) {
	out, runErr := u.run(context.Background(), "status", "--json") // it fails if a site is not fine
	var sites []status
	if json.Unmarshal([]byte(out), &sites) != nil || len(sites) != 1 {
		return status{}, errors.Join(runErr, fmt.Errorf("status printed %q", out))
	}
	return sites[0], nil
}

// hasFailed reports whether the daemon has stopped for a person, or rests after an attempt that failed.
func (s status) hasFailed() bool {
	if s.State == "signed_out" {
		return s.Cause != "" && s.Activity == ""
	}
	return s.State == "needs_login" || s.State == "invalid"
}

func (s status) Error() string {
	return strings.Join(strings.Fields(fmt.Sprintf("%s (%s) %s %s", s.State, s.Cause, s.Reason, s.ConfigError)), " ")
}

// watch returns a context that ends as soon as the daemon has failed, so that nothing waits out its retries. The
// cause is then the status.
func (u *user) watch() (ctx context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(pollGap):
			}
			s, err := u.status()
			if err == nil && s.hasFailed() {
				cancel(s)
			}
		}
	}()
	return ctx, func() {
		cancel(nil)
		<-done
	}
}

// settle waits until the site is active or has failed, and returns its status.
func (u *user) settle() (status, error) {
	for deadline := time.Now().Add(patience); ; time.Sleep(pollGap) {
		s, err := u.status()
		if err != nil || s.State == "active" || s.hasFailed() {
			return s, err
		}
		if time.Now().After(deadline) {
			return s, fmt.Errorf("after %v it is still %w", patience, s)
		}
	}
}
