// Package bench measures the built program beside its peers. scripts/bench runs
// it. Each benchmark runs its contenders in alternating rounds and prints
// medians; a ratio is the median of the rounds' ratios.
package bench

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/signedin/signedin/internal/testing/rig"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 4 && os.Args[1] == bareProxyCommand {
		log.Fatal(serveBareProxy(os.Args[2], os.Args[3]))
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

// alternate runs each contender once a round, beginning with another each time, after one round to warm up.
func alternate(rounds int, contenders ...func() float64) []series {
	results := make([]series, len(contenders))
	for round := range rounds + 1 {
		for i := range contenders {
			i = (i + round) % len(contenders)
			if v := contenders[i](); round > 0 {
				results[i] = append(results[i], v)
			}
		}
	}
	return results
}

func row(what, format string, args ...any) {
	fmt.Printf("  %-52s "+format+"\n", append([]any{what}, args...)...)
}

func goal(met bool) string {
	if met {
		return "met"
	}
	return "MISSED"
}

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
		if state, err := p.Wait(); err != nil || !state.Success() {
			b.Fatalf("%q: %v %v", args, state, err)
		}
	})
}

// target is a server on a Unix socket, and what to ask it.
type target struct {
	socket  string
	request string
	// read takes one answer and reports whether it is right.
	read   func(*bufio.Reader) bool
	redial bool // a new connection for each request
}

func httpTarget(socket, path string) target {
	return target{socket: socket, request: "GET " + path + " HTTP/1.1\r\nHost: localhost\r\n\r\n", read: readOK}
}

// readOK is a small HTTP client, so that the load takes little of the two
// cores that it shares with what it measures.
func readOK(r *bufio.Reader) bool {
	line, err := r.ReadSlice('\n')
	ok, length := bytes.HasPrefix(line, []byte("HTTP/1.1 200")), 0
	for err == nil && len(line) > 2 {
		line, err = r.ReadSlice('\n')
		if value, found := bytes.CutPrefix(line, []byte("Content-Length: ")); found {
			length, _ = strconv.Atoi(string(bytes.TrimSpace(value)))
		}
	}
	if err == nil {
		_, err = r.Discard(length)
	}
	return ok && length > 0 && err == nil
}

type loadResult struct {
	rate   float64 // right answers a second
	p99    float64 // milliseconds
	errors int
}

// load has 16 clients ask as fast as they are answered, until stop is closed.
func (t target) load(stop <-chan time.Time) loadResult {
	var (
		mu     sync.Mutex
		wg     sync.WaitGroup
		took   []time.Duration
		errors int
	)
	began, done := time.Now(), make(chan struct{})
	for range 16 {
		wg.Go(func() {
			times, failed := t.client(done)
			mu.Lock()
			defer mu.Unlock()
			took, errors = append(took, times...), errors+failed
		})
	}
	<-stop
	close(done)
	wg.Wait()
	elapsed := time.Since(began)
	slices.Sort(took)
	return loadResult{float64(len(took)) / elapsed.Seconds(), ms(took[len(took)*99/100]), errors}
}

func (t target) client(done <-chan struct{}) (took []time.Duration, failed int) {
	var conn net.Conn
	r := bufio.NewReaderSize(nil, 16<<10)
	for {
		select {
		case <-done:
			if conn != nil {
				_ = conn.Close()
			}
			return took, failed
		default:
		}
		began := time.Now()
		if conn == nil {
			var err error
			if conn, err = net.Dial("unix", t.socket); err != nil {
				failed++
				time.Sleep(time.Millisecond) // its queue is full; spinning would only slow it more
				continue
			}
			r.Reset(conn)
		}
		_, err := io.WriteString(conn, t.request)
		ok := err == nil && t.read(r)
		if ok {
			took = append(took, time.Since(began))
		} else {
			failed++
		}
		if !ok || t.redial {
			_ = conn.Close()
			conn = nil
		}
	}
}

// rate makes a contender of t, and adds up its errors.
func (t target) rate(errors *int) func() float64 {
	return func() float64 {
		result := t.load(time.After(time.Second))
		*errors += result.errors
		return result.rate
	}
}
