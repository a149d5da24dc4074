package rig

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/signedin/signedin/internal/api"
	"github.com/signedin/signedin/session"
)

// Daemon is a running "signedin serve".
type Daemon struct {
	*Home
	Cmd  *exec.Cmd
	Log  Buffer
	Conn *api.Conn
	// TCP is the base URL of the listener for grants, if it has one.
	TCP string

	ended chan struct{}
}

// Serve starts the daemon and waits until it answers. When the test ends it is
// stopped, and must stop cleanly.
func (h *Home) Serve(args ...string) *Daemon {
	h.T.Helper()
	d := h.Launch(h.Command("signedin", append([]string{"serve"}, args...)...))
	d.Await()
	return d
}

// Launch starts cmd as the daemon, and does not wait for it.
func (h *Home) Launch(cmd *exec.Cmd) *Daemon {
	h.T.Helper()
	d := &Daemon{Home: h, Cmd: cmd, Conn: api.Connect(h.Socket), ended: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = &d.Log, &d.Log
	Must(h.T, cmd.Start())
	go func() {
		defer close(d.ended)
		_ = cmd.Wait() // Stop reads the status
	}()
	h.T.Cleanup(func() {
		if d.Stop(); h.T.Failed() {
			log := d.Log.String()
			h.T.Logf("the daemon's log:\n%s", log[max(0, len(log)-8<<10):])
		}
	})
	return d
}

// Await waits until the daemon answers.
func (d *Daemon) Await() {
	d.T.Helper()
	Eventually(d.T, "the daemon answers", func() bool {
		if d.HasEnded() {
			d.T.Fatalf("the daemon ended:\n%s", &d.Log)
		}
		health, err := api.Call[api.Health](context.Background(), d.Conn, http.MethodGet, "/healthz", nil)
		if health.Listen != "" {
			d.TCP = "http://" + health.Listen
		}
		return err == nil
	})
}

// HasEnded reports whether the process has exited.
func (d *Daemon) HasEnded() bool {
	select {
	case <-d.ended:
		return true
	default:
		return false
	}
}

// Stop sends SIGTERM, unless the daemon has ended, and expects exit status 0.
func (d *Daemon) Stop() {
	d.T.Helper()
	if !d.HasEnded() {
		if d.end(syscall.SIGTERM); !d.Cmd.ProcessState.Success() {
			d.T.Errorf("the daemon stopped with %v", d.Cmd.ProcessState)
		}
	}
	if strings.Contains(d.Log.String(), "DATA RACE") || strings.Contains(d.Log.String(), "panic") {
		d.T.Errorf("the daemon's log has a race or a panic:\n%s", &d.Log)
	}
}

// Kill sends SIGKILL and waits.
func (d *Daemon) Kill() { d.end(syscall.SIGKILL) }

func (d *Daemon) end(sig syscall.Signal) {
	_ = d.Cmd.Process.Signal(sig) // it may have ended already
	<-d.ended
	d.Conn.Transport.(*http.Transport).CloseIdleConnections()
}

// Status returns a site's status.
func (d *Daemon) Status(name string) session.Status {
	d.T.Helper()
	s, err := api.Call[session.Status](context.Background(), d.Conn, http.MethodGet, api.SitePath(name), nil)
	Must(d.T, err)
	return s
}

// AwaitState waits until a site is in that state and idle.
func (d *Daemon) AwaitState(name string, state session.State) session.Status {
	d.T.Helper()
	var s session.Status
	Eventually(d.T, name+" is "+string(state), func() bool { s = d.Status(name); return s.State == state && s.Activity == "" })
	return s
}

// Answer is an HTTP response, read whole. After a failure to get one, Status is
// 0 and Body is the error.
type Answer struct {
	Status int
	Header http.Header
	Body   string
}

// Send makes one request and follows no redirect. A target that begins with a
// slash goes to the socket, with its path as it is spelled. headers is names and values in turn.
func (d *Daemon) Send(method, target string, body io.Reader, headers ...string) Answer {
	transport := http.DefaultTransport
	if strings.HasPrefix(target, "/") {
		transport, target = d.Conn.Transport, api.Base+target
	}
	req, err := http.NewRequest(method, target, body)
	if err != nil {
		return Answer{Body: err.Error()}
	}
	req.URL.Opaque = req.URL.RawPath
	for ; len(headers) > 1; headers = headers[2:] {
		req.Header.Add(headers[0], headers[1])
	}
	req.Host = req.Header.Get("Host")
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return Answer{Body: err.Error()}
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	if err != nil {
		return Answer{Body: err.Error()}
	}
	return Answer{resp.StatusCode, resp.Header, string(data)}
}

// Get is Send for a GET.
func (d *Daemon) Get(target string, headers ...string) Answer {
	return d.Send(http.MethodGet, target, nil, headers...)
}

// Grant makes a grant named after its scope, and returns its key.
func (d *Daemon) Grant(site string, scope string) string {
	d.T.Helper()
	return d.OK("grant", "create", site+"-"+scope, "--site", site, "--scope", scope)
}

// ProcValue returns a number from a process's /proc status, such as VmRSS in KiB.
func ProcValue(pid int, key string) int {
	status, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/status")
	_, rest, _ := strings.Cut(string(status), "\n"+key+":")
	n, _ := strconv.Atoi(strings.Fields(rest + " 0")[0])
	return n
}

// Browsers returns the processes whose arguments name one of this home's Chrome profiles.
func (h *Home) Browsers() (pids []int) {
	lists, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range lists {
		if args, _ := os.ReadFile(path); bytes.Contains(args, []byte("--user-data-dir="+h.Dir+"/")) {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			pids = append(pids, pid)
		}
	}
	return pids
}

// Profiles returns what Chrome has left on disk.
func (h *Home) Profiles() []string {
	left, _ := filepath.Glob(filepath.Join(filepath.Dir(h.Socket), "chrome", "*", "*"))
	return left
}
