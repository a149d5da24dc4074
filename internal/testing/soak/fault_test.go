//go:build soak

package soak

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/signedin/signedin/internal/testing/rig"
	"github.com/signedin/signedin/internal/testing/testsite"
)

// afterMounting returns "signedin serve" with mounts that only it can see. It
// skips the test if this machine does not allow that.
func afterMounting(t *testing.T, home *rig.Home, mounts string) *exec.Cmd {
	if home.Finish(home.Command("unshare", "-rm", "true")).Status != 0 {
		t.Skip("needs namespaces")
	}
	return home.Command("unshare", "-rm", "sh", "-ec", mounts+"; exec signedin serve")
}

func TestFullDisk(t *testing.T) {
	site, home := rig.StartCookieSite(t, false), rig.NewHome(t)
	rig.Must(t, os.MkdirAll(home.StateDir, 0o700))
	cmd := afterMounting(t, home, "mount -t tmpfs -o size=2m,mode=700 none "+home.StateDir)
	d := home.Launch(cmd)
	d.Await()
	site.AddTo(d, "notes")
	site.Mux.HandleFunc("/grow", func(w http.ResponseWriter, _ *http.Request) {
		for i := range 40 {
			w.Header().Add("Set-Cookie", fmt.Sprintf("c%d=%04000d", i, 0))
		}
	})
	disk := fmt.Sprintf("/proc/%d/root%s", cmd.Process.Pid, home.StateDir)
	rig.Equal(t, "the disk fills", os.WriteFile(disk+"/filler", make([]byte, 4<<20), 0o600) != nil, true)

	d.Get(viaProxy + "/grow")
	serial := d.Get(viaProxy + "/next").Body
	rig.Contains(t, d.OK("status"), "active", "not saved yet", "no space left")
	rig.Contains(t, d.OK("token", "notes"), ":"+serial+"}")
	site.Revoke()
	d.Run("refresh", "notes").Fails(1, "no password is sent while the store cannot be written")
	rig.Equal(t, "passwords", site.Passwords(), 0)

	rig.Must(t, os.Remove(disk+"/filler"))
	rig.Eventually(t, "it heals", func() bool { return d.Get(viaProxy+"/me").Body == "ada" && d.Status("notes").SaveError == "" })
	copied, err := os.ReadFile(disk + "/sessions.db")
	rig.Must(t, err)
	home.Write(storePath(home), string(copied))
	rig.Equal(t, "the stored revision", stored(home)["notes"].Live.Revision, d.Status("notes").Revision)
}

func TestReadOnlyFolders(t *testing.T) {
	site, home := rig.StartCookieSite(t, false), rig.NewHome(t)
	d := home.Serve()
	site.AddTo(d, "notes", "[[sink]]", "path = 'sink'", "format = 'header'")
	d.Stop()
	readOnly := func(dir string) *exec.Cmd { return afterMounting(t, home, "mount --bind -o ro "+dir+" "+dir) }
	cmd := readOnly(home.StateDir)
	home.Finish(cmd).Fails(1, "read-only file system")

	d = home.Launch(readOnly(home.SitesDir))
	d.Await()
	rig.Equal(t, "status", d.Get(viaProxy+"/next").Status, http.StatusOK)
	rig.Contains(t, d.OK("status"), "active", "a sink is not written", "read-only file system")
}

func TestDamagedStore(t *testing.T) {
	site, home := rig.StartCookieSite(t, false), rig.NewHome(t)
	d := home.Serve()
	site.AddTo(d, "notes")
	token := d.OK("token", "notes")
	d.Stop()
	good, err := os.ReadFile(storePath(home))
	rig.Must(t, err)

	r, refused, rounds := rand.New(rand.NewPCG(3, 0)), 0, shortOr(20, 200)
	for range rounds {
		bad := bytes.Clone(good)
		if at := r.IntN(len(bad)); r.IntN(3) == 0 {
			bad = bad[:at]
		} else {
			_, _ = rand.NewChaCha8([32]byte{byte(at)}).Read(bad[at:min(at+1+r.IntN(4096), len(bad))])
		}
		home.Write(storePath(home), string(bad))
		d := home.Launch(home.Command("signedin", "serve"))
		rig.Eventually(t, "it starts or refuses", func() bool { return d.HasEnded() || d.Get("/healthz").Status == http.StatusOK })
		if !d.HasEnded() { // the damage was to pages that are not in use, or to one meta page
			rig.Equal(t, "token", d.OK("token", "notes"), token)
			d.Stop()
			continue
		}
		refused++
		rig.Contains(t, d.Log.String(), "sessions.db", "signedin: hint: ")
		after, _ := os.ReadFile(storePath(home))
		rig.Equal(t, "the file is as it was", bytes.Equal(after, bad), true)
	}
	t.Logf("%d of %d damaged files were refused; the rest gave the right token", refused, rounds)
}

func TestChromeKilledOrFrozen(t *testing.T) {
	for _, sig := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP} {
		site, home := testsite.Start(t, testsite.Options{}), rig.NewHome(t)
		var once sync.Once
		site.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
			if r.URL.Path == "/login" {
				once.Do(func() {
					for _, pid := range home.Browsers() {
						_ = syscall.Kill(pid, sig)
					}
				})
			}
			return false
		})
		home.AddSite("notes", site)
		d, began := home.Serve(), time.Now()
		d.OK("token", "notes", "--timeout", "2m")
		t.Logf("Chrome %s: a token after %v", sig, time.Since(began).Round(100*time.Millisecond))
		rig.Equal(t, "failed attempts", d.Status("notes").Counts.SignInsFailed, 1)
		rig.Equal(t, "passwords", site.Passwords(), 1)
		rig.Equal(t, "browsers and profiles left", len(home.Browsers())+len(home.Profiles()), 0)
	}
}

func TestFlappingSite(t *testing.T) {
	site, home := testsite.Start(t, testsite.Options{}), rig.NewHome(t)
	home.AddSite("notes", site, `schedule = "@every 1s"`)
	d := home.Serve()
	token := d.OK("token", "notes")
	var requests atomic.Int64
	site.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		switch requests.Add(1) % 7 {
		case 0:
			panic(http.ErrAbortHandler)
		case 1:
			w.WriteHeader(http.StatusServiceUnavailable)
		case 2:
			_, _ = io.WriteString(w, "<h1>Back soon</h1>")
		case 3:
			w.WriteHeader(http.StatusTooManyRequests)
		default:
			return false
		}
		return true
	})
	for end := time.Now().Add(shortOr(5*time.Second, time.Minute)); time.Now().Before(end); time.Sleep(400 * time.Millisecond) {
		d.Get(viaProxy + "/api/me")
		rig.Equal(t, "token", d.OK("refresh", "notes"), token)
	}
	rig.Equal(t, "passwords", site.Passwords(), 1)
}

func TestClientsThatStallOrVanish(t *testing.T) {
	site, d := rig.StartCookieSite(t, false), rig.NewHome(t).Serve()
	site.AddTo(d, "notes")
	site.Mux.HandleFunc("/endless", func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = io.Copy(w, endless('x'))
	})
	before := measure(d)
	var conns []net.Conn
	for range 50 {
		for _, request := range []string{
			"", "GET /v1/sites/no", "GET /v1/events HTTP/1.1\r\nHost: x\r\n\r\n", "POST /v1/sites/notes/hold HTTP/1.1\r\nHost: x\r\n\r\n",
			"GET " + viaProxy + "/endless HTTP/1.1\r\nHost: x\r\n\r\n",
			"PUT " + viaProxy + "/endless HTTP/1.1\r\nHost: x\r\nContent-Length: 900000\r\n\r\n" + strings.Repeat("x", 100000),
			"PUT /v1/sites/notes/session HTTP/1.1\r\nHost: x\r\nContent-Length: 1000\r\n\r\nsid=",
		} {
			conn, err := net.Dial("unix", d.Socket)
			rig.Must(t, err)
			_, err = io.WriteString(conn, request)
			rig.Must(t, err)
			conns = append(conns, conn)
		}
	}
	rig.Equal(t, "another client's answer", d.Get(viaProxy+"/me").Body, "ada")
	for _, conn := range conns {
		rig.Must(t, conn.Close())
	}
	rig.Eventually(t, "all is let go", func() bool {
		now := measure(d)
		return now.goroutines <= before.goroutines+6 && now.files <= before.files+4
	})
	site.Revoke()
	rig.Equal(t, "no hold is left", d.Get(viaProxy+"/me").Body, "ada")
	left, _ := filepath.Glob(filepath.Join(os.TempDir(), "signedin-body-*"))
	rig.Equal(t, "request bodies on disk", len(left), 0)
}

type endless byte

func (e endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = byte(e)
	}
	return len(p), nil
}
