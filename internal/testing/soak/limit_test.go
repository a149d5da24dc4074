//go:build soak

package soak

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/signedin/signedin/internal/server"
	"github.com/signedin/signedin/internal/testing/rig"
)

func TestLimitsUnderAMemoryCap(t *testing.T) {
	site, home := rig.StartCookieSite(t, false), rig.NewHome(t)
	d := home.Launch(home.Command("sh", "-c", "ulimit -d 393216; exec signedin serve"))
	d.Await()
	site.AddTo(d, "notes", `protocol = "conol"`)
	site.Mux.HandleFunc("POST /api/sessions", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"sessionId":"1"}`) })
	site.Mux.HandleFunc("/api/sessions/1/messages", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.Copy(w, io.MultiReader(strings.NewReader("data: "), endless('x')))
	})

	var cookies strings.Builder
	for i := range 100_000 {
		fmt.Fprintf(&cookies, "c%d=1; ", i)
	}
	const question = `{"model":"cog-fast","messages":[{"role":"user","content":"hi"}]`
	deep := question + `,"tools":[{"type":"function","function":{"name":"f","parameters":` + strings.Repeat(`{"not":`, 100_000)
	curl := func(method, route string, body io.Reader, args ...string) func() string {
		return func() string {
			// curl reads an early answer, where net/http may report only its failed write.
			cmd := d.Command("curl", append([]string{"-si", "--unix-socket", d.Socket, "-X", method, "-T", "-", "http://x/v1/sites/notes" + route}, args...)...)
			cmd.Stdin = body
			return d.Finish(cmd).Stdout
		}
	}
	for _, c := range []struct {
		limit, said string
		exceed      func() string
	}{
		{"management body", "over 64 KiB", curl("POST", "/refresh", endless(' '))},
		{"import", "over 8 MiB", curl("PUT", "/session", endless('x'))},
		{"cookies per site", "1000", curl("PUT", "/session", strings.NewReader(cookies.String()))},
		{"request headers", "431", curl("POST", "/refresh", strings.NewReader(""), "-H", "@"+d.Write("headers", strings.Repeat("X: "+strings.Repeat("x", 50_000)+"\n", 6)))},
		{"chat request", "32 MiB", curl("POST", "/chat/completions", endless(' '))},
		{"schema depth", "64", curl("POST", "/chat/completions", strings.NewReader(deep))},
		{"event size", "32 MiB", curl("POST", "/chat/completions", strings.NewReader(question+"}"))},
		{"connections", "limit of 2048 connections", func() string {
			for range server.MaxConnections {
				conn, err := net.Dial("unix", d.Socket)
				rig.Must(t, err)
				defer conn.Close()
			}
			return d.Run("status").Stderr
		}},
	} {
		began := time.Now()
		rig.Contains(t, c.exceed(), c.said)
		t.Logf("%s: refused in %v", c.limit, time.Since(began).Round(time.Millisecond))
		rig.Eventually(t, "the daemon serves again", func() bool { return d.Get(viaProxy+"/me").Body == "ada" })
	}
	t.Logf("peak RSS: %d MiB", rig.ProcValue(d.Cmd.Process.Pid, "VmHWM")>>10)
}
