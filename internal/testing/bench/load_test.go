package bench

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"
)

const (
	clients   = 16
	roundTime = 500 * time.Millisecond
)

// target is a server, and what to ask it.
type target struct {
	pid              int
	network, address string
	request          string
	// read takes one answer and reports whether it is right.
	read   func(*bufio.Reader) bool
	redial bool // a new connection for each request

	// Both are set only for HTTP. headers has whole lines.
	path, headers string
}

func httpTarget(pid int, network, address, path string) target {
	return target{pid: pid, network: network, address: address, path: path, read: readOK}.withHeaders("")
}

func (t target) withHeaders(lines string) target {
	t.headers = lines
	t.request = t.head("GET", "")
	return t
}

// head is the start of an HTTP request, with more header lines.
func (t target) head(method, lines string) string {
	return method + " " + t.path + " HTTP/1.1\r\nHost: localhost\r\n" + t.headers + lines + "\r\n"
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
	took    []time.Duration // of each right answer, in order of length
	elapsed time.Duration
	errors  int
}

func (r loadResult) p99() float64 { return ms(r.took[len(r.took)*99/100]) }

// load has its clients ask as fast as they are answered, until stop is closed.
func (t target) load(stop <-chan time.Time) loadResult {
	var (
		mu     sync.Mutex
		wg     sync.WaitGroup
		result loadResult
	)
	began, done := time.Now(), make(chan struct{})
	for range clients {
		wg.Go(func() {
			took, failed := t.client(done)
			mu.Lock()
			defer mu.Unlock()
			result.took = append(result.took, took...)
			result.errors += failed
		})
	}
	<-stop
	close(done)
	wg.Wait()
	result.elapsed = time.Since(began)
	slices.Sort(result.took)
	return result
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
			conn, err = net.Dial(t.network, t.address)
			if err != nil {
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

// throughput is what a target did under load, round by round.
type throughput struct {
	rate   series // right answers a second
	cpu    series // the server's microseconds for each
	errors int
}

// race puts each target under load in alternating rounds.
func race(rounds int, targets ...target) []throughput {
	results := make([]throughput, len(targets))
	var contenders []func() float64
	for i, t := range targets {
		contenders = append(contenders, func() float64 {
			before := cpuTime(t.pid)
			round := t.load(time.After(roundTime))
			answers := float64(len(round.took))
			results[i].cpu = append(results[i].cpu, 1000*ms(cpuTime(t.pid)-before)/answers)
			results[i].errors += round.errors
			return answers / round.elapsed.Seconds()
		})
	}
	for i, rate := range alternate(rounds, contenders...) {
		results[i].rate = rate
	}
	return results
}

func (t throughput) String() string {
	return fmt.Sprintf("%.0f/s, %.1f µs of CPU each, %d errors", t.rate.median(), t.cpu.median(), t.errors)
}

// beside spells t out with its ratio to a peer. No goal is met with errors.
func (t throughput) beside(peer throughput, goal float64) string {
	if t.errors > 0 {
		return fmt.Sprintf("%s (no errors: %s)", t, verdict(false))
	}
	return fmt.Sprintf("%s; %s", t, atLeast(t.rate.over(peer.rate), goal))
}
