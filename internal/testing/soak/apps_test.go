//go:build soak

package soak

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/signedin/signedin/internal/api"
	"github.com/signedin/signedin/internal/testing/apps"
	"github.com/signedin/signedin/internal/testing/rig"
	"github.com/signedin/signedin/internal/testing/seed"
	"github.com/signedin/signedin/session"
)

var appsFor = flag.Duration("apps-for", 0, "how long TestRealApps runs (default an hour, or 45s with -brief)")

// realApp is one app under traffic, with the counts of what its callers got.
type realApp struct {
	*apps.App
	page, memberText string
	trustFor         time.Duration

	// revoking is held for writing while the app ends its sessions, and revokedAt is when it last had.
	revoking  sync.RWMutex
	revokedAt time.Time

	reads, guests, readErrors        atomic.Int64
	writes, writeErrors, revocations atomic.Int64
}

func writeSiteFile(home *rig.Home, app *apps.App) {
	file := fmt.Sprintf("url = %q\nuser = %q\npassword_file = 'password'\nsign_ins_per_hour = 10000\n", app.URL, app.User)
	if app.Provider != "" {
		file += fmt.Sprintf("login_origins = [%q]\n", app.Provider)
	}
	home.Write("password", apps.Password)
	home.Write(app.Name+".toml", file)
}

func (a *realApp) route(path string) string { return api.SitePath(a.Name) + "/proxy" + path }

// isError reports whether the caller was told that the request failed.
func isError(got rig.Answer) bool { return got.Status == 0 || got.Status >= http.StatusBadRequest }

func (a *realApp) read(t *testing.T, d *rig.Daemon) {
	began := time.Now()
	got := d.Get(a.route(a.page))
	switch {
	case got.Status == http.StatusOK && strings.Contains(got.Body, a.memberText):
		a.reads.Add(1)
		return
	case got.Status == 0 || got.Header.Get(api.ErrorHeader) != "":
		a.readErrors.Add(1)
		return
	}
	a.guests.Add(1)
	a.revoking.RLock()
	defer a.revoking.RUnlock()
	if late := began.Sub(a.revokedAt); late > a.trustFor {
		t.Errorf("%s: a guest's answer (%d) to a request made %v after the revocation", a.Name, got.Status, late)
	}
}

// write makes one write, and counts on the app's side how often it was carried out.
func (a *realApp) write(t *testing.T, d *rig.Daemon) {
	before, err := a.Writes()
	rig.Must(t, err)
	w := a.Write
	contentType := cmp.Or(w.ContentType, "application/x-www-form-urlencoded")
	got := d.Send(cmp.Or(w.Method, http.MethodPost), a.route(w.Path), strings.NewReader(w.Body), "Content-Type", contentType)
	if isError(got) {
		a.writeErrors.Add(1)
		time.Sleep(time.Second) // a killed daemon's request may still be on its way through the app
	} else {
		a.writes.Add(1)
	}
	after, err := a.Writes()
	rig.Must(t, err)
	switch done := after - before; {
	case done > 1:
		t.Errorf("%s: a write was done %d times", a.Name, done)
	case done == 0 && !isError(got):
		t.Errorf("%s: a write was lost, and its caller got %d", a.Name, got.Status)
	}
}

func (a *realApp) revoke(t *testing.T) {
	a.revoking.Lock()
	defer a.revoking.Unlock()
	rig.Must(t, a.Revoke())
	a.revokedAt = time.Now()
	a.revocations.Add(1)
}

func TestRealApps(t *testing.T) {
	all := []*realApp{
		{App: apps.Start(t, "gitea"), page: "/", memberText: `href="/user/settings"`, trustFor: time.Second}, // it serves guests
		{App: apps.Start(t, "node-red"), trustFor: time.Second},
		{App: apps.Start(t, "better-auth-sso"), trustFor: 15 * time.Second},
	}
	home := rig.NewHome(t)
	for _, a := range all {
		a.page, a.memberText = cmp.Or(a.page, a.Private), cmp.Or(a.memberText, a.MemberText)
		writeSiteFile(home, a.App)
	}
	var daemon atomic.Pointer[rig.Daemon]
	daemon.Store(home.Serve())
	awaitAll := func() {
		for _, a := range all {
			daemon.Load().OK("refresh", a.Name, "--timeout", "5m")
		}
	}
	awaitAll()

	ctx, cancel := context.WithTimeout(t.Context(), cmp.Or(*appsFor, shortOr(45*time.Second, time.Hour)))
	defer cancel()
	var wg sync.WaitGroup
	keep := func(every time.Duration, do func(*testing.T, *rig.Daemon)) {
		wg.Go(func() {
			for ; ctx.Err() == nil && !t.Failed(); time.Sleep(every) {
				do(t, daemon.Load())
			}
		})
	}
	for _, a := range all {
		keep(200*time.Millisecond, a.read)
		keep(700*time.Millisecond, a.read)
		keep(2*time.Second, a.write)
	}

	r := rand.New(rand.NewPCG(seed.Value(), 0))
	var restarts, kills int
	for round := 0; ctx.Err() == nil && !t.Failed(); round++ {
		time.Sleep(shortOr(4*time.Second, 20*time.Second))
		all[round%len(all)].revoke(t)
		// What follows may well land in the sign-in.
		time.Sleep(time.Duration(r.Int64N(int64(2 * time.Second))))
		switch round % 4 {
		case 1:
			daemon.Load().Stop()
			daemon.Store(home.Serve())
			restarts++
		case 3:
			daemon.Load().Kill()
			daemon.Store(home.Serve())
			kills++
		}
	}
	wg.Wait()
	awaitAll()

	t.Logf("%d restarts, %d kills", restarts, kills)
	for _, a := range all {
		t.Logf("%s: %d revocations, %d passwords; reads: %d good, %d a guest's within trust_for, %d errors; writes: %d done once, %d errors",
			a.Name, a.revocations.Load(), a.Passwords(), a.reads.Load(), a.guests.Load(), a.readErrors.Load(), a.writes.Load(), a.writeErrors.Load())
		if a.writes.Load() <= a.writeErrors.Load() || a.reads.Load() <= a.readErrors.Load() {
			t.Errorf("%s: most requests failed", a.Name)
		}
	}
}

func TestKillsDuringLearning(t *testing.T) {
	app, r := apps.Start(t, "django-admin"), rand.New(rand.NewPCG(seed.Value(), 1))
	for range shortOr(4, 60) {
		home, before := rig.NewHome(t), app.Passwords()
		writeSiteFile(home, app)
		d := home.Serve()
		// Learning follows the password.
		for app.Passwords() == before && !d.HasEnded() {
			time.Sleep(time.Millisecond)
		}
		time.Sleep(time.Duration(r.Int64N(int64(1500 * time.Millisecond))))
		d.Kill()

		d = home.Serve()
		rig.Contains(t, d.OK("fetch", app.Name, app.Private, "--fail"), app.MemberText)
		status := d.AwaitState(app.Name, session.StateActive)
		rig.Equal(t, "passwords that were not charged", max(app.Passwords()-before-(10000-status.BudgetLeft), 0), 0)
		d.Stop()
	}
}
