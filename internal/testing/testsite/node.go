package testsite

import (
	"bufio"
	"bytes"
	"encoding/json"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// Dir is the folder of this package's source, and so of server.mjs.
func Dir() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Dir(file)
}

// Node returns a command that runs a script of the npm package in dir. It
// prefers the Node that scripts/test installs to the one on PATH. It skips the
// test as Need does.
func Node(t testing.TB, dir, script string, args ...string) *exec.Cmd {
	t.Helper()
	SkipIfShort(t, "Node")
	node, err := exec.LookPath(filepath.Join(Dir(), "..", "..", "..", ".tools", "conda", "bin", "node"))
	if err != nil {
		node, err = exec.LookPath("node")
	}
	if err != nil {
		skipForLackOf(t, "Node")
	}
	if _, err := os.Stat(filepath.Join(dir, "node_modules")); err != nil {
		skipForLackOf(t, "the npm packages of "+dir)
	}
	cmd := exec.Command(node, append([]string{script}, args...)...)
	cmd.Dir = dir
	// With NODE_ENV=test or TEST set, better-auth skips its origin checks.
	cmd.Env = []string{"NODE_ENV=production"}
	return cmd
}

// startNode runs server.mjs until the test ends, and returns its own address.
func startNode(t testing.TB, baseURL string, options Options) *url.URL {
	t.Helper()
	argument, err := json.Marshal(struct {
		Options
		BaseURL   string `json:"baseURL"`
		ExpiresIn int    `json:"expiresIn"`
		UpdateAge int    `json:"updateAge"`
	}{options, baseURL, int(options.ExpiresIn.Seconds()), int(options.UpdateAge.Seconds())})
	if err != nil {
		t.Fatalf("testsite: %v", err)
	}
	cmd := Node(t, Dir(), "server.mjs", string(argument))
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	// Node exits when this pipe closes, so it cannot outlive a killed test.
	if _, err := cmd.StdinPipe(); err != nil {
		t.Fatalf("testsite: %v", err)
	}
	line := firstLine(t, cmd)
	address, err := url.Parse(line)
	if err != nil || address.Host == "" {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		t.Fatalf("testsite: server.mjs did not start; scripts/test installs what it needs\n%s\n%s", line, &stderr)
	}
	return address
}

// firstLine starts cmd, which is killed when the test ends, and waits for the
// first line that it prints. The line is empty if cmd exits first.
func firstLine(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatalf("testsite: %v; scripts/test installs what the tests need", err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Signal(os.Interrupt)
		_ = cmd.Wait()
	})
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	return strings.TrimSpace(line)
}
