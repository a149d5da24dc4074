package bench

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/signedin/signedin/internal/testing/rig"
	"github.com/signedin/signedin/internal/testing/testsite"
)

func BenchmarkIdle(b *testing.B) {
	const settling, watched = 25 * time.Second, 10 * time.Second
	site, home, agent := testsite.Start(b, testsite.Options{}), rig.NewHome(b), startOIDCAgent(b)
	for i := range 10 {
		home.AddSite("notes"+strconv.Itoa(i), site, "sign_ins_per_hour = 1000")
	}
	d := home.Serve()
	for i := range 10 {
		d.OK("token", "notes"+strconv.Itoa(i))
	}
	pid := d.Cmd.Process.Pid
	time.Sleep(settling)
	before := cpuTime(pid)
	time.Sleep(watched)

	const format = "%.1f MiB resident, %.1f of it not from files"
	ours, theirs := memory(pid, "VmRSS"), memory(agent.pid, "VmRSS")
	fmt.Printf("Idle, 10 sites, %v after signing in\n", settling+watched)
	row("oidc-agent, one account", format, theirs, memory(agent.pid, "RssAnon"))
	row("signedin", format+"; %s", ours, memory(pid, "RssAnon"), atMost(ours/theirs, 1))
	row(fmt.Sprint("Chrome processes, and CPU in the last ", watched), "%d, %.1f ms",
		len(d.Browsers()), ms(cpuTime(pid)-before))
	row("the first token after that", "%.1f ms", process(b, d.Env, d.Binary, "token", "notes0")())
}

// releasedMemory is how many MiB version 0.1.0 takes for 1,000 sites of 150 cookies.
const releasedMemory = 126

func BenchmarkSites(b *testing.B) {
	site := startSite(b)
	var resident float64
	fmt.Println("Sites and cookies: token reads, start-up, status, reload, memory after start-up")
	for _, size := range []struct{ sites, cookies int }{{10, 5}, {1000, 5}, {10, 150}, {1000, 150}} {
		d := startDaemon(b, site, size.sites, size.cookies)
		reads := race(3, onSocket(d, tokenRoute))[0]
		rig.Equal(b, "errors", reads.errors, 0)
		start := alternate(3, func() float64 {
			d.Stop()
			return timed(func() { d = d.Serve() })()
		})[0]
		resident = memory(d.Cmd.Process.Pid, "VmRSS")
		r := alternate(9, process(b, d.Env, d.Binary, "status"), process(b, d.Env, d.Binary, "reload"))
		row(fmt.Sprintf("%d sites of %d cookies", size.sites, size.cookies),
			"%.0f/s, %.0f ms, %.1f ms, %.1f ms, %.0f MiB",
			reads.rate.median(), start.median(), r[0].median(), r[1].median(), resident)
		d.Stop()
	}
	row(fmt.Sprintf("that memory, beside the %d MiB of 0.1.0", releasedMemory), "%s",
		atMost(resident/releasedMemory, 0.5))
}
