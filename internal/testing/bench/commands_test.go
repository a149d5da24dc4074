package bench

import (
	"fmt"
	"io"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/signedin/signedin/client"
	"github.com/signedin/signedin/internal/testing/rig"
)

func BenchmarkCommands(b *testing.B) {
	site := startSite(b)
	small, large := startDaemon(b, site, 1, 5), startDaemon(b, site, 1, 150)
	both := func(what string, rounds int, contender func(*rig.Daemon) func() float64) {
		r := alternate(rounds, contender(small), contender(large))
		row(what, "%.3f ms, %.3f ms", r[0].median(), r[1].median())
	}
	fmt.Println("Each command and call, with 5 and with 150 cookies")
	for _, d := range []*rig.Daemon{small, large} {
		jar := d.OK("export", "notes", "--format", "netscape") + "\n"
		d.Write(filepath.Join(d.Dir, "own"), jar)
		var others strings.Builder
		for i := 0; others.Len() < 7<<20; i++ {
			others.WriteString(".site" + strconv.Itoa(i) + ".test\tTRUE\t/\tTRUE\t0\tname\t" + credential[:100] + "\n")
		}
		d.Write(filepath.Join(d.Dir, "7MiB"), jar+others.String())
	}
	for _, command := range []string{
		"token notes", "token notes --json", "status", "export notes --format netscape", "export notes --format playwright", "refresh notes --revision old",
		"fetch notes /x", "exec notes -- true", "import notes ~/own", "import notes ~/7MiB", "grant list",
	} {
		both("signedin "+command, 31, func(d *rig.Daemon) func() float64 {
			return process(b, d.Env, strings.Fields(d.Binary+" "+strings.Replace(command, "~", d.Dir, 1))...)
		})
	}
	for _, route := range []string{tokenRoute, "/v1/sites/notes/session", "/v1/sites/notes/proxy/x", "/v1/sites", "/metrics"} {
		both("GET "+route, 501, func(d *rig.Daemon) func() float64 {
			return timed(func() { rig.Equal(b, "status", d.Get(route).Status, 200) })
		})
	}
	both("Go client: Token", 501, func(d *rig.Daemon) func() float64 {
		c := &client.Client{Socket: d.Socket}
		return timed(func() {
			_, err := c.Token(b.Context(), "notes")
			rig.Must(b, err)
		})
	})
	both("Go client: HTTPClient's Get", 501, func(d *rig.Daemon) func() float64 {
		hc := (&client.Client{Socket: d.Socket}).HTTPClient("notes")
		return timed(func() {
			resp, err := hc.Get("/x")
			rig.Must(b, err)
			defer resp.Body.Close()
			n, _ := io.Copy(io.Discard, resp.Body)
			rig.Equal(b, "bytes", n, 1024)
		})
	})
}
