package e2e

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/signedin/signedin/internal/testing/rig"
	"github.com/signedin/signedin/internal/testing/testsite"
)

// hostilePage knows the key and exec's secret address, and tries each way that a page has to send a request.
const hostilePage = `<!doctype html><body><script type=module>
const [key, ...bases] = %q.split(" ");
const add = (tag, properties) => document.body.appendChild(Object.assign(document.createElement(tag), properties));
const authorized = { headers: { Authorization: "Bearer " + key } };
for (const base of bases) {
  const to = (way) => base + "/target?" + way;
  fetch(to("simple"), { method: "POST", body: "x" }).catch(() => {});
  fetch(to("no-cors"), { mode: "no-cors", referrerPolicy: "no-referrer" }).catch(() => {});
  fetch(to("key"), authorized).catch(() => {});
  navigator.sendBeacon(to("beacon"), "x");
  add("img", { src: to("image") });
  add("script", { src: to("script") });
  add("iframe", { src: to("frame") });
  add("iframe", { name: base });
  add("form", { method: "POST", action: to("form"), target: base }).submit();
  new WebSocket(to("socket").replace("http", "ws"));
  new EventSource(to("events"));
}
</script>`

const waysPerBase = 10

// tap stands in front of a listener, and notes the status of its answer to each way of asking.
// It serves the hostile page too, as a name does that is rebound to loopback after the page has loaded.
func tap(t *testing.T, listener string, page *atomic.Pointer[string], statuses *sync.Map) (port string) {
	target, err := url.Parse(listener)
	rig.Must(t, err)
	forward := &httputil.ReverseProxy{
		Director: func(r *http.Request) { r.URL.Scheme, r.URL.Host = target.Scheme, target.Host },
		ModifyResponse: func(resp *http.Response) error {
			if way := resp.Request.URL.RawQuery; way != "" {
				statuses.Store(resp.Request.Host+" "+way, resp.StatusCode)
			}
			return nil
		},
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/page" {
			_, _ = io.WriteString(w, *page.Load())
			return
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL[strings.LastIndexByte(server.URL, ':'):]
}

func TestNoWebPageReachesAListener(t *testing.T) {
	t.Parallel()
	browser := testsite.NeedBrowser(t)
	site, d := imported(t, testsite.Options{})
	var arrived atomic.Int32
	site.Handle("/target", http.HandlerFunc(func(http.ResponseWriter, *http.Request) { arrived.Add(1) }))
	key := d.Grant("notes", "proxy")
	execURL := startExec(t, d)

	for listener, mount := range map[string]string{d.TCP: viaProxy, "http://" + execURL.Host: execURL.Path} {
		var page atomic.Pointer[string]
		var statuses sync.Map
		port := tap(t, listener, &page, &statuses)
		hosts := []string{"127.0.0.1", "localhost", "rebound.test"}
		arguments := []string{key}
		for _, host := range hosts {
			arguments = append(arguments, "http://"+host+port+mount)
		}
		page.Store(new(fmt.Sprintf(hostilePage, strings.Join(arguments, " "))))

		// The first page has a rebound name, and the second is a local web server's.
		for _, host := range []string{"rebound.test", "localhost"} {
			statuses.Clear()
			stop := openPage(t, d, browser, "http://"+host+port+"/page")
			rig.Eventually(t, "every way is tried from "+host, func() bool {
				count := 0
				for way, status := range statuses.Range {
					rig.Equal(t, way.(string), status.(int), http.StatusForbidden)
					count++
				}
				return count == waysPerBase*len(hosts)
			})
			stop()
		}
		rig.Equal(t, "requests that arrived", arrived.Load(), 0)
		d.Get("http://127.0.0.1"+port+mount+"/target", "Authorization", "Bearer "+key)
		rig.Equal(t, "a tool's request arrives", arrived.Swap(0), 1)
	}
}

// startExec runs a command under "exec" until the test ends, and returns its SIGNEDIN_URL.
func startExec(t *testing.T, d *rig.Daemon) *url.URL {
	cmd := d.Command("signedin", "exec", "notes", "--", "sh", "-c", `echo "$SIGNEDIN_URL"; cat`)
	stdin, err := cmd.StdinPipe()
	rig.Must(t, err)
	stdout, err := cmd.StdoutPipe()
	rig.Must(t, err)
	rig.Must(t, cmd.Start())
	t.Cleanup(func() { rig.Must(t, errors.Join(stdin.Close(), cmd.Wait())) })
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	u, err := url.Parse(strings.TrimSpace(line))
	rig.Must(t, err)
	return u
}

// openPage shows a page in a browser that can resolve no name but to loopback.
func openPage(t *testing.T, d *rig.Daemon, browser, address string) (stop func()) {
	cmd := d.Command(browser, "--headless", "--no-sandbox", "--remote-debugging-port=0", "--user-data-dir="+t.TempDir(),
		"--host-resolver-rules=MAP rebound.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
		address)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	rig.Must(t, cmd.Start())
	stop = sync.OnceFunc(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
	})
	t.Cleanup(stop)
	return stop
}
