package bench

import (
	"bufio"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/signedin/signedin/internal/testing/rig"
	"github.com/signedin/signedin/internal/testing/testsite"
)

const tokenRoute = "/v1/sites/notes/token"

func BenchmarkSocket(b *testing.B) {
	d, agent := startDaemon(b, startSite(b), 1, 1), startOIDCAgent(b)
	kept := httpTarget(d.Socket, tokenRoute)
	fresh := kept
	fresh.redial = true
	var ours, theirs int
	r := alternate(7, kept.rate(&ours), fresh.rate(&ours), agent.rate(&theirs))
	fmt.Println("Cached token over the socket, 16 clients")
	row("oidc-agent (it takes one request a connection)", "%.0f/s, %d errors", r[2].median(), theirs)
	row("signedin", "%.0f/s, %d errors; %.2fx (3x: %s)", r[0].median(), ours, r[0].over(r[2]), goal(r[0].over(r[2]) >= 3 && ours == 0))
	row("signedin, with a new connection each time", "%.0f/s; %.2fx", r[1].median(), r[1].over(r[2]))

	other := testsite.Start(b, testsite.Options{})
	d.AddSite("other", other, "sign_ins_per_hour = 1000")
	d.OK("reload")
	d.OK("token", "other")
	r = alternate(7, func() float64 { return kept.load(time.After(time.Second)).p99 }, func() float64 {
		other.Revoke(b)
		signedIn := make(chan time.Time)
		go func() { d.Send(http.MethodPost, "/v1/sites/other/refresh", nil); close(signedIn) }()
		return kept.load(signedIn).p99
	})
	row("p99, alone and while another site signs in", "%.2f ms, %.2f ms; %.2fx (2x: %s)", r[0].median(), r[1].median(), r[1].over(r[0]), goal(r[1].over(r[0]) <= 2))
}

func BenchmarkTokenCommand(b *testing.B) {
	d, agent := startDaemon(b, startSite(b), 1, 1), startOIDCAgent(b)
	r := alternate(1000, process(b, d.Env, d.Binary, "token", "notes"), process(b, agent.Env, "oidc-token", "notes"))
	fmt.Println("Cached token, whole process")
	row("oidc-token", "%.2f ms", r[1].median())
	row("signedin token", "%.2f ms; %.2fx (2x or less: %s)", r[0].median(), r[0].over(r[1]), goal(r[0].over(r[1]) <= 2))
}

func BenchmarkProxy(b *testing.B) {
	site := startSite(b)
	d := startDaemon(b, site, 1, 1)
	var ours, theirs int
	r := alternate(15, httpTarget(d.Socket, "/v1/sites/notes/proxy/x").rate(&ours), startNginxProxy(b, site).rate(&theirs), startBareProxy(b, site).rate(new(int)))
	fmt.Println("Proxied 1 KiB requests, 16 clients")
	row("nginx, adding a Cookie header", "%.0f/s, %d errors", r[1].median(), theirs)
	row("a bare httputil.ReverseProxy doing the same", "%.0f/s; %.2fx", r[2].median(), r[2].over(r[1]))
	row("signedin", "%.0f/s, %d errors; %.2fx (0.55x: %s)", r[0].median(), ours, r[0].over(r[1]), goal(r[0].over(r[1]) >= 0.55 && ours == 0))
}

func BenchmarkSignIn(b *testing.B) {
	const browser = "/usr/lib/chromium/chromium-headless-shell"
	site, home := testsite.Start(b, testsite.Options{}), rig.NewHome(b)
	home.Env = append(home.Env, "SIGNEDIN_BROWSER="+browser)
	home.AddSite("notes", site, "sign_ins_per_hour = 1000", "login_url = '/login'")
	home.AddSite("bare", site, "sign_ins_per_hour = 1000")
	d := home.Serve()
	cold := func(name string) func() float64 {
		d.OK("token", name)
		return func() float64 {
			d.OK("logout", name, "--local")
			return timed(func() { d.OK("refresh", name, "--resume") })()
		}
	}
	r := alternate(15, cold("notes"), cold("bare"), func() float64 {
		site.Revoke(b)
		return timed(func() { rig.Equal(b, "status", d.Get("/v1/sites/notes/proxy/api/me").Status, http.StatusOK) })()
	}, func() float64 {
		// Timed to the line with the token, so closing the browser is not counted.
		script := testsite.Node(b, filepath.Join(rig.Root(), "internal", "bench", "playwright"), "signin.mjs", browser, site.URL, site.User, site.Password)
		script.Env, script.Stderr = home.Env, os.Stderr
		out, err := script.StdoutPipe()
		rig.Must(b, err)
		defer func() { rig.Must(b, script.Wait()) }()
		return timed(func() { rig.Must(b, script.Start()); _, _ = bufio.NewReader(out).ReadString('\n') })()
	})
	fmt.Println("Cold sign-in, from request to verified token")
	row("a plain Playwright script", "%.0f ms", r[3].median())
	row("signedin", "%.0f ms; %.2fx faster (2x: %s)", r[0].median(), r[3].over(r[0]), goal(r[3].over(r[0]) >= 2))
	row("signedin, finding the login page by itself", "%.0f ms; %.2fx faster", r[1].median(), r[3].over(r[1]))
	row("revocation to first good proxied answer", "%.0f ms; %.2fx a sign-in (1.2x: %s)", r[2].median(), r[2].over(r[0]), goal(r[2].over(r[0]) <= 1.2))
}

func BenchmarkIdle(b *testing.B) {
	site, home, agent := testsite.Start(b, testsite.Options{}), rig.NewHome(b), startOIDCAgent(b)
	for i := range 10 {
		home.AddSite("notes"+strconv.Itoa(i), site)
	}
	d := home.Serve()
	for i := range 10 {
		d.OK("token", "notes"+strconv.Itoa(i))
	}
	pid := d.Cmd.Process.Pid
	time.Sleep(30 * time.Second)
	before := cpuTime(pid)
	time.Sleep(30 * time.Second)
	mib := func(kib int) float64 { return float64(kib) / 1024 }
	ours, theirs := mib(rig.ProcValue(pid, "VmRSS")), mib(agent.memory("VmRSS"))
	fmt.Println("Idle, 10 sites, a minute after signing in")
	row("oidc-agent, one account", "%.1f MiB resident, %.1f of it not from files", theirs, mib(agent.memory("RssAnon")))
	row("signedin", "%.1f MiB resident, %.1f of it not from files; %.2fx (1x: %s)", ours, mib(rig.ProcValue(pid, "RssAnon")), ours/theirs, goal(ours <= theirs))
	row("Chrome processes, and CPU in the last 30 s", "%d, %.1f ms", len(d.Browsers()), ms(cpuTime(pid)-before))
}

func cpuTime(pid int) (total time.Duration) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	for _, path := range threads {
		stat, _ := os.ReadFile(path)
		first, _, _ := strings.Cut(string(stat), " ")
		ns, _ := strconv.ParseInt(first, 10, 64)
		total += time.Duration(ns)
	}
	return total
}
