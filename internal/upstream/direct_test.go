package upstream

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

const okAnswer = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"

// rawSite answers each request as its script says, byte for byte.
type rawSite struct {
	url                   string
	connections, requests atomic.Int32
}

// startRawSite calls script for each request, with its number from 1.
func startRawSite(t *testing.T, script func(n int32, conn net.Conn)) *rawSite {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = l.Close() })
	s := &rawSite{url: "http://" + l.Addr().String()}
	serve := func(conn net.Conn) {
		defer conn.Close()
		defer context.AfterFunc(t.Context(), func() { _ = conn.Close() })()
		for r := bufio.NewReader(conn); ; {
			if _, err := http.ReadRequest(r); err != nil {
				return
			}
			script(s.requests.Add(1), conn)
		}
	}
	go func() {
		for {
			conn, err := l.Accept()
			if err != nil {
				return
			}
			s.connections.Add(1)
			go serve(conn)
		}
	}()
	return s
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func newDirect() *direct { return &direct{general: newTransport("")} }

func send(ctx context.Context, rt http.RoundTripper, method, address string) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, address, nil)
	if err != nil {
		return nil, err
	}
	return rt.RoundTrip(req)
}

// outcome is what a caller sees of one request.
func outcome(t *testing.T, rt http.RoundTripper, method, address string) string {
	resp, err := send(t.Context(), rt, method, address)
	if err != nil {
		return "no answer"
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	if err != nil {
		return "cut off"
	}
	return strings.TrimSpace(fmt.Sprintf("%d %s %s", resp.StatusCode, text, resp.Trailer.Get("Sum")))
}

func TestAnswersAreReadAsNetHTTPReadsThem(t *testing.T) {
	const chunked = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\nTrailer: Sum\r\n\r\n2\r\nok\r\n"
	const hint = "HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n"
	const twoLengths = "HTTP/1.1 200 OK\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nok"
	longHeader := "HTTP/1.1 200 OK\r\nA: " + strings.Repeat("a", maxHeaderBytes) + "\r\n\r\n"
	longHint := "HTTP/1.1 103 Early Hints\r\nA: " + strings.Repeat("a", 1<<20) + "\r\n\r\n"
	tests := []struct {
		name, method, answer string
		hangUp               bool
		want                 string
		connections          int32 // after one more request
	}{
		{"a length", "GET", okAnswer, false, "200 ok", 1},
		{"chunks and a trailer", "GET", chunked + "0\r\nSum: 7\r\n\r\n", false, "200 ok 7", 1},
		{"no body", "GET", "HTTP/1.1 304 Not Modified\r\nContent-Length: 9\r\n\r\n", false, "304", 1},
		{"HEAD", "HEAD", "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n", false, "200", 1},
		{"early hints", "GET", hint + hint + okAnswer, false, "200 ok", 1},
		{"up to the end", "GET", "HTTP/1.0 200 OK\r\n\r\nok", true, "200 ok", 2},
		{"told to close", "GET", "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 0\r\n\r\n", false, "200", 2},
		{"short of its length", "GET", "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nok", true, "cut off", 2},
		{"short of its last chunk", "GET", chunked, true, "cut off", 2},
		{"silence", "GET", "", true, "no answer", 2},
		{"not HTTP", "GET", "SSH-2.0\r\n", false, "no answer", 2},
		{"two lengths", "GET", twoLengths, false, "no answer", 2},
		{"endless headers", "GET", longHeader, false, "no answer", 2},
		{"endless hints", "GET", strings.Repeat(longHint, 11), false, "no answer", 2},
	}
	for _, test := range tests {
		for name, rt := range map[string]http.RoundTripper{"direct": newDirect(), "general": newTransport("")} {
			t.Run(test.name+"/"+name, func(t *testing.T) {
				s := startRawSite(t, func(n int32, conn net.Conn) {
					if n > 1 {
						fmt.Fprint(conn, okAnswer)
						return
					}
					fmt.Fprint(conn, test.answer)
					if test.hangUp {
						_ = conn.Close()
					}
				})
				equal(t, "the answer", outcome(t, rt, test.method, s.url), test.want)
				equal(t, "the next answer", outcome(t, rt, "GET", s.url), "200 ok")
				equal(t, "connections", s.connections.Load(), test.connections)
				equal(t, "requests", s.requests.Load(), 2)
			})
		}
	}
}

func TestBytesAfterAnAnswerAreNotTheNextAnswer(t *testing.T) {
	const stray = "HTTP/1.1 408 Request Timeout\r\nContent-Length: 0\r\n\r\n"
	for _, isLate := range []bool{false, true} {
		first := make(chan net.Conn, 1)
		s := startRawSite(t, func(n int32, conn net.Conn) {
			switch {
			case n > 1:
				fmt.Fprint(conn, okAnswer)
			case isLate:
				fmt.Fprint(conn, okAnswer)
				first <- conn
			default:
				fmt.Fprint(conn, okAnswer+stray)
			}
		})
		d := newDirect()
		equal(t, "the answer", outcome(t, d, "GET", s.url), "200 ok")
		if isLate {
			fmt.Fprint(<-first, stray)
			// Once one byte has been taken from the socket, the rest is there too.
			_, err := d.idle.idle[0].socket.Read(make([]byte, 1))
			must(t, err)
		}
		equal(t, "the next answer", outcome(t, d, "GET", s.url), "200 ok")
		equal(t, "connections", s.connections.Load(), 2)
		equal(t, "requests", s.requests.Load(), 2)
	}
}

func TestOnlyAnUnansweredReadIsSentAgain(t *testing.T) {
	tests := []struct {
		method, partial, want string
		requests              int32
	}{
		{"GET", "", "200 ok", 3},
		{"GET", "HTTP/1.1 2", "no answer", 2},
		{"POST", "", "no answer", 2},
		{"DELETE", "", "no answer", 2},
	}
	for _, test := range tests {
		s := startRawSite(t, func(n int32, conn net.Conn) {
			if n != 2 {
				fmt.Fprint(conn, okAnswer)
				return
			}
			fmt.Fprint(conn, test.partial)
			_ = conn.Close()
		})
		d := newDirect()
		equal(t, "the first answer", outcome(t, d, test.method, s.url), "200 ok")
		equal(t, "the answer to "+test.method, outcome(t, d, test.method, s.url), test.want)
		equal(t, "requests", s.requests.Load(), test.requests)
	}
}

func TestAWaitEndsWithItsContextOrItsBody(t *testing.T) {
	errLeft := errors.New("the caller has left")
	for _, stage := range []string{"headers", "body", "close"} {
		ctx, cancel := context.WithCancelCause(t.Context())
		defer cancel(nil)
		hungUp := make(chan struct{})
		s := startRawSite(t, func(_ int32, conn net.Conn) {
			defer close(hungUp)
			if stage == "headers" {
				cancel(errLeft)
			} else {
				fmt.Fprint(conn, "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nok")
			}
			_, _ = io.Copy(io.Discard, conn)
		})
		resp, err := send(ctx, newDirect(), "GET", s.url)
		want := errLeft
		if stage != "headers" {
			must(t, err)
			defer resp.Body.Close()
			if stage == "body" {
				go cancel(errLeft)
			} else {
				want = net.ErrClosed
				go resp.Body.Close()
			}
			_, err = io.ReadAll(resp.Body)
		}
		if !errors.Is(err, want) {
			t.Fatalf("%s: got %v, want %v", stage, err, want)
		}
		<-hungUp
	}
}

func TestOtherRequestsAreLeftToNetHTTP(t *testing.T) {
	changes := map[string]func(*http.Request, *direct){
		"a write":      func(r *http.Request, _ *direct) { r.Method = http.MethodPut },
		"a body":       func(r *http.Request, _ *direct) { r.Body = io.NopCloser(strings.NewReader("a")) },
		"TLS":          func(r *http.Request, _ *direct) { r.URL.Scheme = "https" },
		"an upgrade":   func(r *http.Request, _ *direct) { r.Header.Set("Upgrade", "websocket") },
		"a bad name":   func(r *http.Request, _ *direct) { r.Header["A b"] = []string{"c"} },
		"a line break": func(r *http.Request, _ *direct) { r.Header.Set("A", "b\r\nC: d") },
		"a wide name":  func(r *http.Request, _ *direct) { r.URL.Host = "bücher.localhost" },
		"a proxy":      func(_ *http.Request, d *direct) { d.general.Proxy = http.ProxyURL(&url.URL{Host: "localhost"}) },
	}
	for name, change := range changes {
		d := newDirect()
		req, err := http.NewRequest(http.MethodGet, "http://localhost/", nil)
		must(t, err)
		equal(t, "taken before the change", d.takes(req), true)
		change(req, d)
		equal(t, "taken with "+name, d.takes(req), false)
	}
}

func TestEachCallerGetsItsOwnAnswerWhileOthersLeave(t *testing.T) {
	var sites []string
	for range 2 {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, strings.Repeat("http://"+r.Host+r.URL.Path, 300))
		}))
		defer server.Close()
		sites = append(sites, server.URL)
	}
	d := newDirect()
	var wg sync.WaitGroup
	for caller := range 8 {
		wg.Go(func() {
			for i := range 100 {
				address := fmt.Sprintf("%s/%d/%d", sites[i%2], caller, i)
				ctx, cancel := context.WithTimeout(t.Context(), time.Duration(i)*5*time.Microsecond)
				if resp, err := send(ctx, d, "GET", address+"/left"); err == nil {
					_, _ = io.CopyN(io.Discard, resp.Body, int64(i)*200)
					_ = resp.Body.Close()
				}
				cancel()
				if got := outcome(t, d, "GET", address); got != "200 "+strings.Repeat(address, 300) {
					t.Errorf("%s was answered with %.80s", address, got)
				}
			}
		})
	}
	wg.Wait()
}

func TestIdleConnectionsAreLimitedAndExpire(t *testing.T) {
	s, d := startRawSite(t, func(_ int32, conn net.Conn) { fmt.Fprint(conn, okAnswer) }), newDirect()
	var bodies []io.ReadCloser
	for range maxIdle + 1 {
		resp, err := send(t.Context(), d, "GET", s.url)
		must(t, err)
		defer resp.Body.Close()
		bodies = append(bodies, resp.Body)
	}
	for _, b := range bodies {
		_, err := io.ReadAll(b)
		must(t, err)
	}
	equal(t, "idle connections", len(d.idle.idle), maxIdle)
	equal(t, "the oldest is open", bodies[0].(*body).conn.isQuiet(), false)

	next := d.idle.idle[0]
	next.expiry.Reset(0)
	if _, err := next.socket.Read(make([]byte, 1)); !errors.Is(err, net.ErrClosed) {
		t.Fatalf("an expired connection gave %v", err)
	}
}
