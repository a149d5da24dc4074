// Package rig runs the real signedin binary in a home of its own, for the
// end-to-end tests, the soak test and the benchmarks.
package rig

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/signedin/signedin/internal/testing/testsite"
)

// Binary is the path of the program, while Main runs.
var Binary string

// Root is the root of the source tree.
func Root() string { return filepath.Join(testsite.Dir(), "..", "..", "..") }

// Main builds the program as a release is built, runs the tests, and returns
// their exit status. With race set it has the race detector instead.
func Main(m *testing.M, race bool) int {
	flag.Parse()
	dir, err := os.MkdirTemp("", "signedin-bin-")
	if err == nil {
		defer os.RemoveAll(dir)
		err = os.Chmod(dir, 0o755) // some tests run it as another user
	}
	if err == nil {
		Binary = filepath.Join(dir, "signedin")
		err = Build(Binary, race)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return m.Run()
}

// Build builds the program at path.
func Build(path string, race bool) error {
	var cmd *exec.Cmd
	switch {
	case race:
		cmd = exec.Command("go", "build", "-race", "-o", path, "./cmd/signedin")
	case testing.Short(): // other flags would compile every package a second time
		cmd = exec.Command("go", "build", "-ldflags=-s -w", "-o", path, "./cmd/signedin")
	default:
		cmd = exec.Command("go", "build", "-trimpath", "-ldflags=-s -w", "-o", path, "./cmd/signedin")
		cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	}
	cmd.Dir = Root()
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, out)
	}
	return nil
}

// Home is one user's folders and environment. Nothing outside Dir is touched.
type Home struct {
	T      testing.TB
	Binary string
	Dir    string
	Env    []string

	SitesDir, StateDir, Socket string
}

// NewHome makes an empty home that lasts until the test ends.
func NewHome(t testing.TB) *Home {
	t.Helper()
	dir, err := os.MkdirTemp("", "si") // t.TempDir is too long for a socket's path
	Must(t, err)
	t.Cleanup(func() { Must(t, os.RemoveAll(dir)) })
	run := filepath.Join(dir, "run")
	Must(t, os.Mkdir(run, 0o700))
	h := &Home{
		T: t, Binary: Binary, Dir: dir, Socket: filepath.Join(run, "signedin", "signedin.sock"),
		SitesDir: filepath.Join(dir, ".config", "signedin", "sites"), StateDir: filepath.Join(dir, ".local", "state", "signedin"),
		Env: []string{
			"HOME=" + dir, "XDG_RUNTIME_DIR=" + run, "GORACE=atexit_sleep_ms=0",
			"PATH=" + strings.Join([]string{filepath.Join(dir, "bin"), filepath.Dir(Binary), os.Getenv("PATH")}, ":"),
		},
	}
	if browser := os.Getenv("SIGNEDIN_BROWSER"); browser != "" {
		h.Env = append(h.Env, "SIGNEDIN_BROWSER="+browser)
	}
	return h
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Write puts a 0600 file at path, which may be relative to the site files.
func (h *Home) Write(path, text string) string {
	h.T.Helper()
	if !filepath.IsAbs(path) {
		path = filepath.Join(h.SitesDir, path)
	}
	Must(h.T, os.MkdirAll(filepath.Dir(path), 0o700))
	Must(h.T, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// AddSite writes the files with which the daemon signs in to site by itself.
// extra is more lines for the site file.
func (h *Home) AddSite(name string, site *testsite.Site, extra ...string) {
	h.T.Helper()
	h.Write(name+".pw", site.Password+"\n")
	h.Write(name+".toml", fmt.Sprintf("url = %q\nuser = %q\npassword_file = %q\n%s\n", site.URL, site.User, name+".pw", strings.Join(extra, "\n")))
}

// Import adds site with no password and, with no Chrome, hands a running daemon a session for it.
func (h *Home) Import(name string, site *testsite.Site, extra ...string) {
	h.T.Helper()
	h.Write(name+".toml", fmt.Sprintf("url = %q\n%s\n", site.URL, strings.Join(extra, "\n")))
	h.OK("reload")
	h.Pipe(site.SignIn(h.T).Header(site.Config().URL, time.Now()), "import", name).OK()
}

// Command returns a program to run in this home. "signedin" is the binary under test.
func (h *Home) Command(program string, args ...string) *exec.Cmd {
	if program == "signedin" {
		program = h.Binary
	}
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Minute)
	h.T.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env, cmd.Dir, cmd.WaitDelay = h.Env, h.Dir, 5*time.Second
	return cmd
}

// Result is how a command ended.
type Result struct {
	t              testing.TB
	args           []string
	Stdout, Stderr string
	Status         int
}

// Start starts cmd, and gives its result when it ends. It may be called from any goroutine.
func (h *Home) Start(cmd *exec.Cmd) <-chan Result {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	result, err := make(chan Result, 1), cmd.Start()
	go func() {
		if err == nil {
			err = cmd.Wait()
		}
		if err != nil && !errors.As(err, new(*exec.ExitError)) {
			stderr.WriteString(err.Error())
		}
		result <- Result{h.T, cmd.Args[1:], stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
	}()
	return result
}

// Finish runs cmd to its end.
func (h *Home) Finish(cmd *exec.Cmd) Result { return <-h.Start(cmd) }

// Run runs signedin.
func (h *Home) Run(args ...string) Result {
	h.T.Helper()
	return h.Finish(h.Command("signedin", args...))
}

// Pipe runs signedin with some standard input.
func (h *Home) Pipe(stdin string, args ...string) Result {
	h.T.Helper()
	cmd := h.Command("signedin", args...)
	cmd.Stdin = strings.NewReader(stdin)
	return h.Finish(cmd)
}

// OK runs signedin, which must succeed, and returns its output less the last line end.
func (h *Home) OK(args ...string) string {
	h.T.Helper()
	return h.Run(args...).OK()
}

// OK ends the test unless the command succeeded. It returns the output less the last line end.
func (r Result) OK() string {
	r.t.Helper()
	if r.Status != 0 {
		r.t.Fatalf("%q: exit status %d\n%s%s", r.args, r.Status, r.Stdout, r.Stderr)
	}
	return strings.TrimSuffix(r.Stdout, "\n")
}

// Fails ends the test unless the command had that status, and said all those things on standard error.
func (r Result) Fails(status int, said ...string) {
	r.t.Helper()
	if r.Status != status {
		r.t.Fatalf("%q: exit status %d, want %d\n%s%s", r.args, r.Status, status, r.Stdout, r.Stderr)
	}
	Contains(r.t, r.Stderr, said...)
}

// Contains ends the test unless text holds every part.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is not in:\n%s", part, text)
		}
	}
}

// Equal ends the test unless got is want.
func Equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

// Eventually waits for a condition, for a minute at most.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Buffer is output that can be read while a process writes it.
type Buffer struct {
	mu   sync.Mutex
	data bytes.Buffer
}

func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.data.Write(p)
}

func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.data.String()
}
