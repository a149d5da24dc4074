package rig

import (
	"fmt"
	"os"
	"testing"
)

// NotRun says loudly that this machine cannot run part of a test. scripts/test
// prints these lines last.
func NotRun(t testing.TB, what string) {
	t.Helper()
	line := fmt.Sprintf("NOT RUN: %s: %s", t.Name(), what)
	t.Log(line)
	if path := os.Getenv("SIGNEDIN_TEST_NOTICES"); path != "" {
		f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
		Must(t, err)
		defer f.Close()
		fmt.Fprintln(f, line)
	}
}
