//go:build soak

package soak

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/signedin/signedin/client"
	"github.com/signedin/signedin/internal/testing/rig"
	"github.com/signedin/signedin/internal/testing/testsite"
)

type usage struct{ goroutines, files, rssKiB int }

func measure(d *rig.Daemon) (u usage) {
	_, gauge, _ := strings.Cut(d.Get("/metrics").Body, "\nsignedin_goroutines ")
	_, err := fmt.Sscan(gauge, &u.goroutines)
	rig.Must(d.T, err)
	files, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", d.Cmd.Process.Pid))
	rig.Must(d.T, err)
	u.files, u.rssKiB = len(files), rig.ProcValue(d.Cmd.Process.Pid, "VmRSS")
	return u
}

func TestMixedTraffic(t *testing.T) {
	site, home := testsite.Start(t, testsite.Options{}), rig.NewHome(t)
	home.AddSite("notes", site, "sign_ins_per_hour = 10000", "[[sink]]", "path = 'sink'", "format = 'netscape'", "[hooks]", "on_renewed = ['true']")
	site.Handle("POST /echo", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); site.SignedIn(r) {
			_, _ = w.Write(body)
		} else {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	d := home.Serve("--listen", "127.0.0.1:0")
	key, hc, large := d.Grant("notes", "proxy"), (&client.Client{Socket: d.Socket}).HTTPClient("notes"), strings.Repeat("x", 200_000)
	d.OK("token", "notes")

	ctx, cancel := context.WithTimeout(t.Context(), shortOr(40*time.Second, 10*time.Minute))
	defer cancel()
	var wg sync.WaitGroup
	var requests atomic.Int64
	keep := func(every time.Duration, want string, do func() string) {
		wg.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(every) {
				if requests.Add(1); !t.Failed() {
					if got := do(); !strings.Contains(got, want) {
						t.Errorf("got %.200q, want %.20q", got, want)
						cancel()
					}
				}
			}
		})
	}
	for range 3 {
		keep(5*time.Millisecond, site.User, func() string { return d.Get(viaProxy + "/api/me").Body })
		keep(5*time.Millisecond, `"token":"`, func() string { return d.Get("/v1/sites/notes/token").Body })
		keep(20*time.Millisecond, large, func() string { return d.Send(http.MethodPost, viaProxy+"/echo", strings.NewReader(large)).Body })
	}
	keep(10*time.Millisecond, site.User, func() string { return d.Get(d.TCP+viaProxy+"/api/me", "Authorization", "Bearer "+key).Body })
	keep(100*time.Millisecond, site.User, func() string { r := d.Run("fetch", "notes", "/api/me"); return r.Stdout + r.Stderr })
	keep(10*time.Millisecond, site.User, func() string {
		resp, err := hc.Get("/api/me")
		if err != nil {
			return err.Error()
		}
		defer resp.Body.Close()
		body, _ := io.ReadAll(resp.Body)
		return string(body)
	})
	keep(200*time.Millisecond, `"sites":1`, func() string {
		_ = d.Cmd.Process.Signal(syscall.SIGHUP)
		return d.Send(http.MethodPost, "/v1/reload", nil).Body
	})

	var samples []usage
	for ; ctx.Err() == nil; time.Sleep(3 * time.Second) {
		samples = append(samples, measure(d))
		site.Revoke(t)
		d.OK("refresh", "notes")
	}
	wg.Wait()
	rig.Equal(t, "passwords, one for each revocation", site.Passwords(), len(samples)+1)

	quarter := len(samples) / 4
	early, late := least(samples[quarter:2*quarter]), least(samples[3*quarter:])
	t.Logf("%d requests across %d revocations; least use in the second quarter %+v, and in the last %+v", requests.Load(), len(samples), early, late)
	if late.goroutines > early.goroutines+20 || late.files > early.files+15 || late.rssKiB > early.rssKiB+8<<10 {
		t.Error("the daemon's use grows")
	}
}

func least(samples []usage) usage {
	u := samples[0]
	for _, s := range samples {
		u = usage{min(u.goroutines, s.goroutines), min(u.files, s.files), min(u.rssKiB, s.rssKiB)}
	}
	return u
}
