// Command report reads the output of "go test -json", and prints what "go test" would, and then the skipped tests. It
// fails if a test was skipped for a reason that begins with none of its arguments.
package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
)

func main() {
	if !report(os.Stdin, os.Stdout, os.Args[1:]) {
		os.Exit(1)
	}
}

type test struct{ Package, Test string }

type event struct {
	test
	Action string
	Output string
}

// logLine matches what a test logs. The last one of a skipped test is its reason.
var logLine = regexp.MustCompile(`(?m)^ +\w+\.go:\d+: (.*)$`)

type reporter struct {
	out     io.Writer
	running map[test]*strings.Builder // the output of each test that has not ended
	skipped map[string][]string       // the names of tests, by reason
	failed  bool
}

// report reports whether every test passed or was skipped as expected.
func report(in io.Reader, out io.Writer, expected []string) bool {
	r := reporter{out: out, running: map[test]*strings.Builder{}, skipped: map[string][]string{}}
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, 64<<20)
	for lines.Scan() {
		var e event
		if json.Unmarshal(lines.Bytes(), &e) != nil {
			fmt.Fprintln(out, lines.Text())
			continue
		}
		r.take(e)
	}
	if lines.Err() != nil {
		fmt.Fprintln(out, lines.Err())
		return false
	}
	r.listSkips(expected)
	return !r.failed
}

func (r *reporter) take(e event) {
	if e.Action == "fail" {
		r.failed = true
	}
	if e.Test == "" {
		r.takeForPackage(e)
		return
	}
	output := r.running[e.test]
	if output == nil {
		output = new(strings.Builder)
		r.running[e.test] = output
	}
	if !strings.HasPrefix(e.Output, "=== ") {
		output.WriteString(e.Output)
	}
	switch e.Action {
	case "fail":
		fmt.Fprint(r.out, output)
	case "skip":
		reason := reasonIn(output.String())
		r.skipped[reason] = append(r.skipped[reason], path.Base(e.Package)+"."+e.Test)
	case "pass":
	default:
		return
	}
	delete(r.running, e.test)
}

func (r *reporter) takeForPackage(e event) {
	if e.Output != "PASS\n" && !strings.HasPrefix(e.Output, "?") {
		fmt.Fprint(r.out, e.Output)
	}
	if e.Action != "fail" {
		return
	}
	// A crash or a timeout ends a package with its tests still running.
	for t, output := range r.running {
		if t.Package == e.Package {
			fmt.Fprint(r.out, output)
		}
	}
}

func reasonIn(output string) string {
	logged := logLine.FindAllStringSubmatch(output, -1)
	if len(logged) == 0 {
		return "no reason is given"
	}
	return logged[len(logged)-1][1]
}

func (r *reporter) listSkips(expected []string) {
	for _, reason := range slices.Sorted(maps.Keys(r.skipped)) {
		names := r.skipped[reason]
		if slices.ContainsFunc(expected, func(start string) bool { return strings.HasPrefix(reason, start) }) {
			fmt.Fprintf(r.out, "skipped %d: %s\n", len(names), reason)
			continue
		}
		r.failed = true
		fmt.Fprintf(r.out, "FAIL: unexpected skip: %s\n\t%s\n", reason, strings.Join(names, "\n\t"))
	}
}
