package testsite

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

const offlineMark = "SIGNEDIN_TEST_OFFLINE"

// Offline reports whether the test runs in a network namespace that has only
// loopback. If not, it runs the test again in one, and the caller must return.
func Offline(t *testing.T) bool {
	t.Helper()
	if os.Getenv(offlineMark) != "" {
		return true
	}
	Need(t, "unshare", "ip")
	flags := "-rn"
	if os.Geteuid() == 0 {
		flags = "-n"
	}
	if exec.Command("unshare", flags, "true").Run() != nil {
		t.Skip("needs namespaces")
	}
	cmd := exec.Command("unshare", flags, "sh", "-c", `ip link set lo up && exec "$@"`, "sh",
		os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), offlineMark+"=1")
	printed, err := cmd.CombinedOutput()
	switch {
	case err != nil:
		t.Errorf("with only loopback: %v\n%s", err, printed)
	case !strings.Contains(string(printed), "--- PASS: "+t.Name()):
		t.Skipf("with only loopback:\n%s", printed)
	}
	return false
}
