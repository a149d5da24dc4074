package deploy_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/signedin/signedin/internal/testing/rig"
	"github.com/signedin/signedin/internal/testing/testsite"
)

// machine is a real systemd in throwaway namespaces; testdata/boot describes it.
type machine struct {
	t    *testing.T
	host *rig.Home
	pid  string // of its systemd, as the host sees it
}

// onMachine runs test on a new machine, or skips it if this host cannot.
func onMachine(t *testing.T, test func(*machine)) {
	testsite.Need(t, "systemctl", "unshare")
	rig.NeedRoot(t)
	cgroup, err := newCgroup(t)
	if err != nil {
		t.Skipf("needs namespaces, cgroup2 and overlayfs: %v", err)
	}
	m := &machine{t: t, host: rig.NewHome(t)}
	var console rig.Buffer
	cmd := exec.Command("bash", "testdata/boot", cgroup, t.TempDir())
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = &console, &console, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	rig.Must(t, cmd.Start())
	ended, stopped := context.WithCancel(context.Background())
	go func() {
		defer stopped()
		_ = cmd.Wait() // it ends by being killed
	}()
	t.Cleanup(func() {
		if t.Failed() && m.pid != "" {
			t.Logf("the journal:\n%s", m.root("journalctl -n 60").Stdout)
		}
		_ = cmd.Process.Kill()
		<-ended.Done()
	})
	rig.Eventually(t, "systemd is running", func() bool {
		if ended.Err() != nil {
			t.Fatalf("the machine did not boot:\n%s", &console)
		}
		// Until systemd is in that cgroup, the namespace's root may still be the host's.
		pids, _ := os.ReadFile(filepath.Join(cgroup, "init.scope", "cgroup.procs"))
		for pid := range strings.FieldsSeq(string(pids)) {
			if status, _ := os.ReadFile("/proc/" + pid + "/status"); strings.Contains(string(status), pid+"\t1\nNSpgid") {
				m.pid = pid
			}
		}
		return m.pid != "" && m.root("systemctl is-active multi-user.target").Status == 0
	})
	test(m)
}

func newCgroup(t *testing.T) (string, error) {
	const probe = `cd "$0" && mount -t tmpfs probe "$0" && cd "$0" && mkdir a b c d && mount -t overlay -o lowerdir=a,upperdir=b,workdir=c probe d`
	if out, err := exec.Command("unshare", "--mount", "--pid", "--net", "--uts", "--ipc", "--cgroup", "--fork", "sh", "-c", probe, t.TempDir()).CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, strings.TrimSpace(string(out)))
	}
	mounts, err := exec.Command("findmnt", "--first-only", "--noheadings", "--types=cgroup2", "--output=TARGET").Output()
	if err != nil {
		return "", fmt.Errorf("looking for cgroup2: %w", err)
	}
	cgroup, err := os.MkdirTemp(strings.TrimSpace(string(mounts)), "signedin-test-")
	if err != nil {
		return "", err
	}
	t.Cleanup(func() {
		rig.Eventually(t, "the machine's processes are gone", func() bool { return removeCgroup(cgroup) })
	})
	return cgroup, os.Chmod(cgroup, 0o755)
}

func removeCgroup(dir string) bool {
	entries, _ := os.ReadDir(dir)
	for _, entry := range slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return !e.IsDir() }) {
		removeCgroup(filepath.Join(dir, entry.Name()))
	}
	return os.Remove(dir) == nil
}

func (m *machine) command(uid, home, script string) *exec.Cmd {
	return m.host.Command("nsenter", "--target", m.pid, "--all", "--root", "--wd", "--setuid", uid, "--setgid", uid,
		"env", "-i", "-C", home, "HOME="+home, "PATH="+home+"/my bin:/usr/sbin:/usr/bin", "bash", "-ec", script)
}

func (m *machine) root(script string) rig.Result {
	return m.host.Finish(m.command("0", "/root", script))
}

// ada runs a script as the account, with as little environment as cron gives.
func (m *machine) ada(script string) rig.Result {
	return m.host.Finish(m.command("1000", "/home/ada", script))
}

// put copies a file of the host's in.
func (m *machine) put(from, to string) {
	m.t.Helper()
	f, err := os.Open(from)
	rig.Must(m.t, err)
	defer f.Close()
	cmd := m.command("0", "/root", fmt.Sprintf("install -D /dev/fd/0 %q", to))
	cmd.Stdin = f
	m.host.Finish(cmd).OK()
}

// path is where the host sees a file of the machine's.
func (m *machine) path(name string) string { return "/proc/" + m.pid + "/root" + name }

// onNetwork calls open on a thread that is in the machine's network. A socket stays where it was made.
func (m *machine) onNetwork(open func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	ours, err := os.Open("/proc/thread-self/ns/net")
	if err != nil {
		return err
	}
	defer ours.Close()
	theirs, err := os.Open("/proc/" + m.pid + "/ns/net")
	if err != nil {
		return err
	}
	defer theirs.Close()
	if err := unix.Setns(int(theirs.Fd()), unix.CLONE_NEWNET); err != nil {
		return err
	}
	return errors.Join(open(), unix.Setns(int(ours.Fd()), unix.CLONE_NEWNET))
}

// startSite starts a site that has the same address in the machine as on the host.
func (m *machine) startSite() *testsite.Site {
	m.t.Helper()
	site := testsite.Start(m.t, testsite.Options{})
	var l net.Listener
	rig.Must(m.t, m.onNetwork(func() (err error) {
		l, err = net.Listen("tcp", strings.TrimPrefix(site.URL, "http://"))
		return err
	}))
	server := &http.Server{Handler: relay(site)}
	go func() { _ = server.Serve(l) }()
	m.t.Cleanup(func() { _ = server.Close() })
	return site
}

// relay passes requests on to a site on the host, as if they came from its own pages.
func relay(site *testsite.Site) http.Handler {
	return &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(site.Config().URL)
			r.Out.Header.Set("Origin", site.URL)
		},
		ErrorLog: log.New(io.Discard, "", 0), // browsers are killed in mid request
	}
}

// client makes a new connection to an address in the machine for each request.
func (m *machine) client(network, address string) *http.Client {
	if network == "unix" {
		address = m.path(address)
	}
	return &http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(context.Context, string, string) (conn net.Conn, err error) {
			err = m.onNetwork(func() (err error) {
				conn, err = net.Dial(network, address)
				return err
			})
			return conn, err
		},
	}}
}

// browsers returns the /proc folders of the machine's Chrome processes.
func (m *machine) browsers() []string {
	all, _ := filepath.Glob(m.path("/proc/[0-9]*"))
	return slices.DeleteFunc(all, func(dir string) bool {
		name, _ := os.ReadFile(dir + "/comm")
		return !strings.HasPrefix(string(name), "chrom")
	})
}
