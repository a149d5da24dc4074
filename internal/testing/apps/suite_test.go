//go:build apps

package apps_test

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"text/tabwriter"

	"github.com/signedin/signedin/internal/testing/apps"
)

var update = flag.Bool("update", false, "record which cells pass")

// passingFile has a line for each app: its name, and the columns that it passes.
const passingFile = "passing.txt"

var errNotTried = errors.New("not tried, since it cannot read")

// A row is one app's results. A cell that does not apply is absent, and one that passed is nil.
type row struct {
	cells map[string]error
	keys  string
}

func columns() []string {
	names := []string{"url-alone", "sign-in", "read"}
	for _, c := range checks {
		names = append(names, c.column)
	}
	return names
}

func (r row) passed() []string {
	return slices.DeleteFunc(columns(), func(column string) bool {
		err, applies := r.cells[column]
		return !applies || err != nil
	})
}

// TestApps tries $SIGNEDIN_BIN on the apps that the arguments name.
func TestApps(t *testing.T) {
	if os.Getenv("SIGNEDIN_BIN") == "" || flag.NArg() == 0 {
		t.Skip("scripts/apps runs this")
	}
	var mu sync.Mutex
	rows := map[string]row{}
	t.Cleanup(func() {
		printTable(rows)
		compare(t, rows)
	})
	for _, name := range flag.Args() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			app, err := apps.Launch(name)
			must(t, err)
			t.Cleanup(app.Close)
			r := (&trial{t: t, app: app}).try()
			mu.Lock()
			defer mu.Unlock()
			rows[name] = r
		})
	}
}

func printTable(rows map[string]row) {
	var failures strings.Builder
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "app\t%s\textra keys\n", strings.Join(columns(), "\t"))
	var passed, failed int
	for _, name := range slices.Sorted(maps.Keys(rows)) {
		fmt.Fprintf(table, "%s\t", name)
		told := map[error]bool{errNotTried: true}
		for _, column := range columns() {
			err, applies := rows[name].cells[column]
			switch {
			case !applies:
				fmt.Fprint(table, "-\t")
			case err == nil:
				passed++
				fmt.Fprint(table, "ok\t")
			default:
				failed++
				fmt.Fprint(table, "FAIL\t")
				if !told[err] {
					indented := strings.ReplaceAll(err.Error(), "\n", "\n    ")
					fmt.Fprintf(&failures, "%s, %s: %s\n", name, column, indented)
				}
				told[err] = true
			}
		}
		fmt.Fprintln(table, rows[name].keys)
	}
	fmt.Println(&failures)
	table.Flush()
	fmt.Printf("\n%d of %d cells pass\n", passed, passed+failed)
}

// compare fails the test if a cell has stopped passing, or with -update records the rows.
func compare(t *testing.T, rows map[string]row) {
	recorded := readPassing(t)
	for _, name := range slices.Sorted(maps.Keys(rows)) {
		passed := rows[name].passed()
		if *update {
			recorded[name] = passed
		}
		if lost := without(recorded[name], passed); len(lost) > 0 {
			t.Errorf("%s no longer passes: %s", name, strings.Join(lost, ", "))
		}
		if gained := without(passed, recorded[name]); len(gained) > 0 {
			fmt.Printf("%s now passes, which --update records: %s\n", name, strings.Join(gained, ", "))
		}
	}
	if *update {
		writePassing(t, recorded)
	}
}

func without(all, some []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(s string) bool { return slices.Contains(some, s) })
}

func readPassing(t *testing.T) map[string][]string {
	text, err := os.ReadFile(passingFile)
	must(t, err)
	recorded := map[string][]string{}
	for line := range strings.Lines(string(text)) {
		if words := strings.Fields(line); len(words) > 0 {
			recorded[words[0]] = words[1:]
		}
	}
	return recorded
}

func writePassing(t *testing.T, recorded map[string][]string) {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(recorded)) {
		fmt.Fprintln(&text, strings.Join(append([]string{name}, recorded[name]...), " "))
	}
	must(t, os.WriteFile(passingFile, []byte(text.String()), 0o644))
}
