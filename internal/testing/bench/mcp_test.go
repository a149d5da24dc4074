package bench

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/signedin/signedin/internal/testing/rig"
)

// mcpServer is a running signedin-mcp.
type mcpServer struct {
	b   *testing.B
	cmd *exec.Cmd
	in  io.WriteCloser
	out *bufio.Reader
}

// startMCP returns once the server has answered "initialize".
func startMCP(b *testing.B, d *rig.Daemon, program string) *mcpServer {
	cmd := d.Command(program, "--site", "notes")
	in, err := cmd.StdinPipe()
	rig.Must(b, err)
	out, err := cmd.StdoutPipe()
	rig.Must(b, err)
	rig.Must(b, cmd.Start())
	s := &mcpServer{b, cmd, in, bufio.NewReader(out)}
	s.call("initialize", `{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"a","version":"1"}}`)
	fmt.Fprintln(in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	return s
}

func (s *mcpServer) call(method, params string) string {
	fmt.Fprintf(s.in, `{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`+"\n", method, params)
	answer, err := s.out.ReadString('\n')
	rig.Must(s.b, err)
	rig.Contains(s.b, answer, `"result"`)
	return answer
}

func (s *mcpServer) stop() {
	rig.Must(s.b, s.in.Close())
	rig.Must(s.b, s.cmd.Wait())
}

func BenchmarkMCP(b *testing.B) {
	const words = "Minutes of the meeting"
	repeatTo := func(size int, text string) string { return strings.Repeat(text, size/len(text)) }
	type page struct{ contentType, body string }
	pages := map[string]page{checkPath: {"text/plain", "a member's page"}}
	for name, size := range map[string]int{"small": 1 << 10, "large": 4 << 20} {
		pages["/HTML/"+name] = page{"text/html", repeatTo(size, `<li><a href="/notes/1">`+words+"</a></li>\n")}
		pages["/JSON/"+name] = page{"application/json", "[" + repeatTo(size, `{"title":"`+words+`"},`) + "{}]"}
	}
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(r.Header.Get("Cookie"), credential) {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		w.Header().Set("Content-Type", pages[r.URL.Path].contentType)
		fmt.Fprint(w, pages[r.URL.Path].body)
	}))
	b.Cleanup(site.Close)
	d := startDaemon(b, site.Listener.Addr().String(), 1, 2)

	program := filepath.Join(d.Dir, "signedin-mcp")
	build := exec.Command("go", "build", "-trimpath", "-ldflags=-s -w", "-o", program, "./cmd/signedin-mcp")
	build.Dir, build.Env, build.Stderr = rig.Root(), append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	rig.Must(b, build.Run())

	fmt.Println("signedin-mcp, and its fetch of 1 KiB and of 4 MiB")
	start := alternate(15, timed(func() { startMCP(b, d, program).stop() }))[0]
	row("starting, the handshake and stopping", "%.2f ms", start.median())
	server := startMCP(b, d, program)
	defer server.stop()
	fetch := func(path string) func() float64 {
		params := fmt.Sprintf(`{"name":"fetch","arguments":{"site":"notes","path":%q}}`, path)
		return timed(func() { rig.Contains(b, server.call("tools/call", params), words) })
	}
	for _, kind := range []string{"HTML", "JSON"} {
		smallAndLarge("fetch, of "+kind, alternate(5, fetch("/"+kind+"/small"), fetch("/"+kind+"/large")))
	}
}
