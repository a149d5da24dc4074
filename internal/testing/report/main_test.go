package main

import (
	"bytes"
	"os/exec"
	"strings"
	"testing"
)

func TestReport(t *testing.T) {
	for _, c := range []struct {
		test, expected string
		passes         bool
		prints         string
	}{
		{"TestPasses", "needs root", true, "ok  "},
		{"TestSkips", "needs root", true, "skipped 1: needs root"},
		{"TestSkips", "needs nothing", false, "sample.TestSkips/inner"},
		{"TestFails", "needs root", false, "wrong answer"},
		{"TestCrashes", "needs root", false, "last words"},
	} {
		events, _ := exec.Command("go", "test", "-json", "-vet=off", "-run", c.test, "./testdata/sample").Output()
		var out strings.Builder
		passes := report(bytes.NewReader(events), &out, []string{c.expected})
		if passes != c.passes || !strings.Contains(out.String(), c.prints) || strings.Contains(out.String(), "quiet") {
			t.Errorf("%s, expecting %q: passes is %v, and it printed:\n%s", c.test, c.expected, passes, &out)
		}
	}
}
