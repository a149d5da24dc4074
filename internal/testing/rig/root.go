package rig

import (
	"os"
	"testing"
)

// NeedRoot skips the test for any other user. scripts/test expects that.
func NeedRoot(t testing.TB) {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Skip("needs root")
	}
}
