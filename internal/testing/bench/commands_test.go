package bench

import (
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/signedin/signedin/client"
	"github.com/signedin/signedin/internal/testing/rig"
	"github.com/signedin/signedin/internal/testing/testsite"
)

func smallAndLarge(what string, r []series) {
	row(what, "%.2f ms, %.2f ms; %.2fx", r[0].median(), r[1].median(), r[1].over(r[0]))
}

func BenchmarkCommands(b *testing.B) {
	site := startSite(b)
	small, large := startDaemon(b, site, 1, 5), startDaemon(b, site, 1, 150)
	both := func(what string, rounds int, contender func(*rig.Daemon) func() float64) {
		r := alternate(rounds, contender(small), contender(large))
		smallAndLarge(what, r)
	}
	fmt.Println("Each command and call, with 5 and with 150 cookies")
	for _, d := range []*rig.Daemon{small, large} {
		jar := d.OK("export", "notes", "--format", "netscape") + "\n"
		d.Write(filepath.Join(d.Dir, "own"), jar)
		var others strings.Builder
		for i := 0; others.Len() < 7<<20; i++ {
			fmt.Fprintf(&others, ".site%d.test\tTRUE\t/\tTRUE\t0\tname\t%s\n", i, credential[:100])
		}
		d.Write(filepath.Join(d.Dir, "7MiB"), jar+others.String())
	}
	for _, command := range []string{
		"token notes", "token notes --json", "status", "explain notes", "explain notes --json",
		"export notes --format netscape", "export notes --format playwright", "refresh notes --revision old",
		"fetch notes /x", "exec notes -- true", "import notes ~/own", "import notes ~/7MiB", "grant list",
	} {
		both("signedin "+command, 31, func(d *rig.Daemon) func() float64 {
			return process(b, d.Env, strings.Fields(d.Binary+" "+strings.Replace(command, "~", d.Dir, 1))...)
		})
	}
	for _, route := range []string{tokenRoute, "/v1/sites/notes/session", proxyRoute, "/v1/sites", "/metrics"} {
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

func BenchmarkAudit(b *testing.B) {
	const few, many = 100, 100_000
	site := startSite(b)
	withEntries := func(entries int) *rig.Daemon {
		d := startDaemon(b, site, 1, 2)
		for i := range entries {
			rig.Equal(b, "status", d.Get(fmt.Sprint("/v1/sites/notes/proxy/note/", i)).Status, http.StatusOK)
		}
		return d
	}
	small, large := withEntries(few), withEntries(many)
	fmt.Printf("The audit log, with %d and with %d entries, each for another path\n", few, many)
	for _, command := range []string{"audit", "audit --json", "audit --site other"} {
		run := func(d *rig.Daemon) func() float64 { return timed(func() { d.OK(strings.Fields(command)...) }) }
		smallAndLarge("signedin "+command, alternate(3, run(small), run(large)))
	}
}

func BenchmarkAdd(b *testing.B) {
	site, app := startSite(b), testsite.Start(b, testsite.Options{})
	beside := func(sites int) func() float64 {
		d := startDaemon(b, site, sites, 2)
		password := d.Write(filepath.Join(d.Dir, "password"), app.Password)
		return func() float64 {
			defer d.OK("remove", "new")
			return timed(func() {
				d.OK("add", "new", app.URL, "--user", app.User, "--password-file", password, "--wait",
					"--sign-ins-per-hour", "1000")
			})()
		}
	}
	fmt.Println("Adding a site on better-auth, beside 1 site and beside 200")
	smallAndLarge("signedin add --wait", alternate(3, beside(1), beside(200)))
}
