package testsite

import (
	"os/exec"
	"testing"
)

// Need skips a test that needs these programs if one is missing. It also skips it under -short, which is for the tests
// that need only Go. The full run of scripts/test installs the programs, and fails on such a skip.
func Need(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		firstOf(t, program, program)
	}
}

// SkipIfShort leaves a test out of "scripts/test --quick", and says what it needs that such a run lacks.
func SkipIfShort(t testing.TB, need string) {
	t.Helper()
	if testing.Short() {
		t.Skipf("needs %s, which -short leaves out", need)
	}
}

// firstOf returns the path of the first of these programs that is installed. It skips the test as Need does.
func firstOf(t testing.TB, what string, programs ...string) string {
	t.Helper()
	SkipIfShort(t, what)
	for _, program := range programs {
		if path, err := exec.LookPath(program); err == nil {
			return path
		}
	}
	skipForLackOf(t, what)
	return ""
}

func skipForLackOf(t testing.TB, what string) {
	t.Helper()
	t.Skipf("needs %s, which scripts/test installs", what)
}
