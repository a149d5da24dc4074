// Package bench measures the built program beside its peers. scripts/bench runs
// it. Each benchmark runs its contenders in alternating rounds and prints
// medians; a ratio is the median of the rounds' ratios.
package bench

import (
	"fmt"
	"log"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/signedin/signedin/internal/testing/rig"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 4 && os.Args[1] == bareProxyCommand {
		log.Fatal(serveBareProxy(os.Args[2], os.Args[3]))
	}
	if given := os.Getenv("SIGNEDIN_BIN"); given != "" {
		rig.Binary = given
		os.Exit(m.Run())
	}
	os.Exit(rig.Main(m, false))
}

// series is one contender's result in each round.
type series []float64

func (s series) median() float64 { return slices.Sorted(slices.Values(s))[len(s)/2] }

func (s series) over(other series) float64 {
	ratios := make(series, len(s))
	for i := range s {
		ratios[i] = s[i] / other[i]
	}
	return ratios.median()
}

func (s series) geometricMean() float64 {
	var logs float64
	for _, v := range s {
		logs += math.Log(v)
	}
	return math.Exp(logs / float64(len(s)))
}

// alternate runs each contender once a round, beginning with another each time, after one round to warm up.
func alternate(rounds int, contenders ...func() float64) []series {
	results := make([]series, len(contenders))
	for round := range rounds + 1 {
		for i := range contenders {
			i = (i + round) % len(contenders)
			result := contenders[i]()
			if round > 0 {
				results[i] = append(results[i], result)
			}
		}
	}
	return results
}

func row(what, format string, args ...any) {
	fmt.Printf("  %-52s "+format+"\n", append([]any{what}, args...)...)
}

func verdict(met bool) string {
	if met {
		return "met"
	}
	return "MISSED"
}

// atLeast spells out a ratio, and whether it has reached its goal.
func atLeast(ratio, goal float64) string {
	return fmt.Sprintf("%.2fx (%gx or more: %s)", ratio, goal, verdict(ratio >= goal))
}

// atMost is atLeast for a ratio that should be small.
func atMost(ratio, goal float64) string {
	return fmt.Sprintf("%.2fx (%gx or less: %s)", ratio, goal, verdict(ratio <= goal))
}

func mib(kib int) float64 { return float64(kib) / 1024 }

func ms(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// timed makes a contender of some work. Its result is in milliseconds.
func timed(work func()) func() float64 {
	return func() float64 {
		began := time.Now()
		work()
		return ms(time.Since(began))
	}
}

// process times a whole process, whose output is thrown away.
func process(b *testing.B, env []string, args ...string) func() float64 {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	rig.Must(b, err)
	b.Cleanup(func() { _ = null.Close() })
	path, err := exec.LookPath(args[0])
	rig.Must(b, err)
	return timed(func() {
		p, err := os.StartProcess(path, args, &os.ProcAttr{Env: env, Files: []*os.File{null, null, os.Stderr}})
		rig.Must(b, err)
		state, err := p.Wait()
		if err != nil || !state.Success() {
			b.Fatalf("%q: %v %v", args, state, err)
		}
	})
}

// family returns a process and its children.
func family(pid int) []int {
	pids := []int{pid}
	children, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", pid))
	for child := range strings.FieldsSeq(string(children)) {
		id, _ := strconv.Atoi(child)
		pids = append(pids, id)
	}
	return pids
}

// memory adds up a figure, such as VmRSS, of a process and its children, in MiB.
func memory(pid int, key string) (total float64) {
	for _, member := range family(pid) {
		total += mib(rig.ProcValue(member, key))
	}
	return total
}

// cpuTime is how long a process and its children have run.
func cpuTime(pid int) (total time.Duration) {
	for _, member := range family(pid) {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", member))
		for _, path := range threads {
			stat, _ := os.ReadFile(path)
			first, _, _ := strings.Cut(string(stat), " ")
			ns, _ := strconv.ParseInt(first, 10, 64)
			total += time.Duration(ns)
		}
	}
	return total
}
