package bench

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/signedin/signedin/internal/testing/rig"
)

const (
	bulkSize  = 1 << 30
	pieceSize = 1 << 20
	// flatMemory is how many MiB the daemon's peak may grow by while bulkSize passes through it.
	flatMemory = 16
	// nginxBuffers replaces its default of 4 and 8 KiB, with which it is far slower.
	nginxBuffers = "proxy_buffering off; proxy_buffer_size 256k; proxy_buffers 4 256k; client_body_buffer_size 256k;"
)

// piece is text, which the daemon has to search for the session's values when it goes to a grant.
var piece = []byte(strings.Repeat("2027-01-04,invoice 7f3a9c,Ada Lovelace,1815.12,paid in full ...\n", pieceSize/64))

func sendBulk(w io.Writer) error {
	for range bulkSize / pieceSize {
		_, err := w.Write(piece)
		if err != nil {
			return err
		}
	}
	return nil
}

// drain returns how many bytes r had. io.Discard would read it 8 KiB at a time.
func drain(r io.Reader) int64 {
	n, _ := io.CopyBuffer(struct{ io.Writer }{io.Discard}, r, make([]byte, pieceSize)) // the count shows a failure
	return n
}

func serveBulk(w http.ResponseWriter, r *http.Request) {
	switch {
	case !strings.Contains(r.Header.Get("Cookie"), credential):
		w.WriteHeader(http.StatusUnauthorized)
	case r.URL.Path != "/x":
		fmt.Fprint(w, "a member's page")
	case r.Method == http.MethodGet:
		w.Header().Set("Content-Length", strconv.Itoa(bulkSize))
		_ = sendBulk(w) // the caller counts what arrives
	case drain(r.Body) != bulkSize:
		w.WriteHeader(http.StatusBadRequest)
	}
}

// transfer makes a contender of one GET or PUT through t. Its result is in MiB a second.
func transfer(b *testing.B, t target, method string) func() float64 {
	once := timed(func() {
		conn, err := net.Dial(t.network, t.address)
		rig.Must(b, err)
		defer conn.Close()
		want := int64(bulkSize)
		if method == http.MethodPut {
			fmt.Fprint(conn, t.head(method, fmt.Sprintf("Content-Length: %d\r\n", bulkSize)))
			rig.Must(b, sendBulk(conn))
			want = 0
		} else {
			fmt.Fprint(conn, t.request)
		}
		resp, err := http.ReadResponse(bufio.NewReader(conn), nil)
		rig.Must(b, err)
		defer resp.Body.Close()
		rig.Equal(b, "status", resp.StatusCode, http.StatusOK)
		rig.Equal(b, "bytes", drain(resp.Body), want)
	})
	return func() float64 { return bulkSize >> 20 * 1000 / once() }
}

func BenchmarkBulk(b *testing.B) {
	server := httptest.NewServer(http.HandlerFunc(serveBulk))
	b.Cleanup(server.Close)
	site := server.Listener.Addr().String()
	d := startDaemon(b, site, 1, 2)
	nginxOnSocket, nginxOverTCP := startNginxProxy(b, site, nginxBuffers)
	granted := withGrant(d, "proxy", proxyRoute)
	before := memory(d.Cmd.Process.Pid, "VmHWM")

	fmt.Println("1 GiB of text through the proxy, beside nginx")
	compare := func(what, method string, ours, nginx target) {
		const rounds = 3
		oursBefore, nginxBefore := cpuTime(ours.pid), cpuTime(nginx.pid)
		r := alternate(rounds, transfer(b, ours, method), transfer(b, nginx, method))
		row(what, "%.0f and %.0f MiB/s, %.0f and %.0f ms of CPU; %s", r[0].median(), r[1].median(),
			ms(cpuTime(ours.pid)-oursBefore)/(rounds+1), ms(cpuTime(nginx.pid)-nginxBefore)/(rounds+1),
			atLeast(r[0].over(r[1]), 0.8))
	}
	compare("down, on the socket", http.MethodGet, onSocket(d, proxyRoute), nginxOnSocket)
	compare("up, on the socket", http.MethodPut, onSocket(d, proxyRoute), nginxOnSocket)
	compare("down, over TCP with a grant", http.MethodGet, granted, nginxOverTCP)
	compare("up, over TCP with a grant", http.MethodPut, granted, nginxOverTCP)
	growth := memory(d.Cmd.Process.Pid, "VmHWM") - before
	row("growth of the daemon's peak memory", "%.1f MiB (%d or less: %s)", growth, flatMemory,
		verdict(growth <= flatMemory))
}
