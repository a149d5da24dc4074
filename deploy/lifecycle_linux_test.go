package deploy_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/signedin/signedin/internal/testing/rig"
	"github.com/signedin/signedin/internal/testing/testsite"
)

const tcpAddress = "127.0.0.1:8765"

// unit is either service, with a site "notes" that it signs in to.
type unit struct {
	*machine
	site         *testsite.Site
	name, socket string
	dropIns      string
	systemctl    func(args string) rig.Result
	token        string
}

func (u *unit) ctl(verb string) string {
	u.t.Helper()
	return u.systemctl(verb + " " + u.name).OK()
}

func (u *unit) property(name string) string {
	u.t.Helper()
	return u.ctl("show --value --property " + name)
}

func (u *unit) dropIn(name, lines string) {
	u.t.Helper()
	u.root(fmt.Sprintf("mkdir -p %s; cat >%[1]s/%s.conf <<'END'\n[Service]\n%s\nEND", u.dropIns, name, lines)).OK()
	u.systemctl("daemon-reload").OK()
}

func (u *unit) awaitStatus(want string) {
	u.t.Helper()
	rig.Eventually(u.t, "the status line is "+want, func() bool { return u.property("StatusText") == want })
}

func (u *unit) awaitLog(filter, want string) {
	u.t.Helper()
	line := regexp.MustCompile("(?m)^" + want)
	rig.Eventually(u.t, "the journal has "+want, func() bool { return line.MatchString(u.root("journalctl -o cat " + filter).Stdout) })
}

func (u *unit) sameToken(when string) {
	u.t.Helper()
	rig.Equal(u.t, "the token "+when, u.ada("signedin token notes").OK(), u.token)
}

// lifecycle begins with the socket listening, the service stopped and no session.
func (u *unit) lifecycle() {
	u.firstTokenSignsIn()
	u.restartsRefuseNothing()
	u.stopDrains()
	u.ctl("kill --signal KILL")
	u.awaitLog("", u.name+".service: Main process exited, code=killed")
	u.sameToken("after SIGKILL")
	rig.Equal(u.t, "passwords", u.site.Passwords(), 1)
	u.reloads()
	u.chromeEndsWithTheDaemon()
	u.watchdogIsFed()
}

func (u *unit) firstTokenSignsIn() {
	rig.Equal(u.t, "the service before the first token", u.property("ActiveState"), "inactive")
	var renderers rig.Buffer
	u.site.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		for _, dir := range u.browsers() {
			if args, _ := os.ReadFile(dir + "/cmdline"); r.Method == http.MethodPost && strings.Contains(string(args), "--type=renderer") {
				status, _ := os.ReadFile(dir + "/status")
				fmt.Fprintf(&renderers, "%s\n%s", args, status)
			}
		}
		return false
	})
	u.token = u.ada("signedin token notes").OK()
	u.site.Intercept(nil)
	rig.Contains(u.t, u.ada("signedin fetch notes /api/me").OK(), u.site.User)

	// A sandboxed renderer is in a PID namespace below the machine's, and has
	// one more seccomp filter than the daemon.
	seen, filters := renderers.String(), regexp.MustCompile(`Seccomp_filters:.*`)
	rig.Contains(u.t, seen, "Uid:\t1000\t1000", "Seccomp:\t2")
	daemon := u.root("cat /proc/" + u.property("MainPID") + "/status").OK()
	if strings.Contains(seen, "--no-sandbox") || !regexp.MustCompile(`NSpid:\t\d+\t\d+`).MatchString(seen) || filters.FindString(seen) == filters.FindString(daemon) {
		u.t.Fatalf("Chrome is not sandboxed:\n%s", seen)
	}
	rig.Equal(u.t, "the socket", u.root("stat -c '%a %U' "+u.socket).OK(), "600 ada")
	u.awaitStatus("1 of 1 sites active")
	u.awaitLog("-t signedin -p info..info", "signed in site=notes")
}

func (u *unit) restartsRefuseNothing() {
	key := u.ada("signedin grant create load --site notes --scope token").OK()
	var wg sync.WaitGroup
	var answers atomic.Int64
	var done atomic.Bool
	defer wg.Wait()
	defer done.Store(true)
	for _, client := range []*http.Client{u.client("unix", u.socket), u.client("tcp", tcpAddress)} {
		for range 3 {
			wg.Go(func() {
				for !done.Load() {
					if body := get(client, "/v1/sites/notes/token", key); !strings.Contains(body, u.token) {
						u.t.Errorf("during a restart: %s", body)
						return
					}
					answers.Add(1)
				}
			})
		}
	}
	const restarts = 6 // more than systemd allows by default
	for range restarts {
		pid, before := u.property("MainPID"), answers.Load()
		rig.Eventually(u.t, "requests flow", func() bool { return answers.Load() > before+50 || u.t.Failed() })
		u.ctl("restart")
		rig.Equal(u.t, "it is a new process", u.property("MainPID") != pid, true)
	}
	u.sameToken("after restarts")
	u.t.Logf("%d requests were answered across %d restarts", answers.Load(), restarts)
}

// get returns the body of the answer, or the error's text.
func get(client *http.Client, path, key string) string {
	req, _ := http.NewRequest(http.MethodGet, "http://"+tcpAddress+path, nil)
	req.Header.Set("Authorization", "Bearer "+key)
	resp, err := client.Do(req)
	if err != nil {
		return err.Error()
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return err.Error()
	}
	return string(body)
}

// stall holds the site's answers to path until release is called.
func (u *unit) stall(path string) (await, release func()) {
	var arrived atomic.Bool
	released := make(chan struct{})
	u.site.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path != path {
			return false
		}
		arrived.Store(true)
		select {
		case <-released:
			fmt.Fprint(w, "released")
		case <-r.Context().Done():
		}
		return true
	})
	return func() { rig.Eventually(u.t, "a request for "+path+" arrives", arrived.Load) }, func() { close(released) }
}

func (u *unit) stopDrains() {
	await, release := u.stall("/slow")
	result := u.host.Start(u.command("1000", "/home/ada", "signedin fetch notes /slow"))
	await()
	u.ctl("stop --no-block")
	rig.Eventually(u.t, "the service is stopping", func() bool { return u.property("ActiveState") == "deactivating" })
	release()
	rig.Equal(u.t, "the answer during a stop", (<-result).OK(), "released")
	u.ctl("stop")
	rig.Equal(u.t, "how it stopped", u.property("Result"), "success")
	u.sameToken("after a stop")
}

func (u *unit) reloads() {
	const file = ".config/signedin/sites/wiki.toml"
	pid := u.property("MainPID")
	u.ada(fmt.Sprintf(`echo 'url = "%s"' >%s`, u.site.URL, file)).OK()
	u.ctl("reload")
	u.awaitStatus("1 of 2 sites active; wiki needs_login")

	u.ada("echo mistake >" + file).OK()
	u.systemctl("reload " + u.name).Fails(1)
	u.awaitLog("-t signedin -p err", "a site file has a mistake site=wiki")

	u.ada("rm " + file + "; kill -HUP " + pid).OK()
	u.awaitStatus("1 of 1 sites active")
	rig.Equal(u.t, "the process after reloads", u.property("MainPID"), pid)
}

func (u *unit) chromeEndsWithTheDaemon() {
	for _, c := range []struct{ site, end string }{{"stopped", "stop"}, {"killed", "kill --kill-who main --signal KILL"}} {
		await, _ := u.stall("/stuck")
		u.ada("signedin add " + c.site + " " + u.site.URL + " --login-url /stuck --user grace@example.com --password-command 'echo unsent'").OK()
		await()
		rig.Equal(u.t, "Chrome is running", len(u.browsers()) > 0, true)
		u.ada("rm .config/signedin/sites/" + c.site + ".toml").OK() // so that the next daemon starts none
		u.ctl(c.end)
		rig.Eventually(u.t, "Chrome is gone after "+c.end, func() bool { return len(u.browsers()) == 0 })
	}
	u.sameToken("after a kill in mid sign-in")
	rig.Equal(u.t, "the unit's processes", u.root("cat /sys/fs/cgroup"+u.property("ControlGroup")+"/cgroup.procs").OK(), u.property("MainPID"))
	rig.Equal(u.t, "profiles left", u.root("find /run /tmp /home -name 'signedin-chrome-*'").OK(), "")
}

func (u *unit) watchdogIsFed() {
	u.dropIn("watchdog", "WatchdogSec=4")
	u.ctl("restart")
	pid, feeds := u.property("MainPID"), map[string]bool{}
	rig.Eventually(u.t, "the watchdog is fed past its period", func() bool {
		feeds[u.property("WatchdogTimestampMonotonic")] = true
		return len(feeds) > 4
	})
	rig.Equal(u.t, "the process while it is fed", u.property("MainPID"), pid)

	u.root("rm " + u.dropIns + "/watchdog.conf").OK()
	u.ada("kill -STOP " + pid).OK()
	u.awaitLog("", u.name+".service: Watchdog timeout")
	u.systemctl("daemon-reload").OK()
	u.sameToken("after a hang")
}
