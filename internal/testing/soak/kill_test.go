//go:build soak

package soak

import (
	"flag"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/internal/testing/rig"
	"github.com/signedin/signedin/store"
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m, false)) }

const viaProxy = "/v1/sites/notes/proxy"

// -short would skip every test that needs Chrome.
var brief = flag.Bool("brief", false, "take minutes, not an hour")

func shortOr[T any](short, full T) T {
	if *brief {
		return short
	}
	return full
}

func storePath(h *rig.Home) string { return filepath.Join(h.StateDir, "sessions.db") }

func openStore(h *rig.Home) *store.Store {
	h.T.Helper()
	db, err := store.Open(storePath(h), filepath.Join(h.SitesDir, "..", "key"), false)
	rig.Must(h.T, err)
	return db
}

func stored(h *rig.Home) map[string]site.Record {
	h.T.Helper()
	db := openStore(h)
	defer db.Close()
	records, err := db.Records()
	rig.Must(h.T, err)
	return records
}

// storedCharges counts the passwords that are charged to ada's account at a site.
func storedCharges(h *rig.Home, origin string) int {
	h.T.Helper()
	db := openStore(h)
	defer db.Close()
	accounts, err := db.Accounts()
	rig.Must(h.T, err)
	return len(accounts[site.AccountID(origin+" ada")].Charges)
}

func TestKills(t *testing.T) {
	site, tight, home := rig.StartCookieSite(t, false), rig.StartCookieSite(t, false), rig.NewHome(t)
	d := home.Serve()
	site.AddTo(d, "notes", "sign_ins_per_hour = 10000", "[[sink]]", "path = 'sink'", "format = 'header'")
	tight.AddTo(d, "tight")
	d.Kill()

	r, acknowledged, kinds := rand.New(rand.NewPCG(500, 0)), 0, map[string]int{}
	pause := func(most time.Duration) { time.Sleep(time.Duration(r.Int64N(int64(most)))) }
	for range shortOr(40, 500) {
		left := home.Profiles()
		d = home.Launch(home.Command("signedin", "serve"))
		kind := []string{"start-up", "saving", "saving", "signing in", "password"}[r.IntN(5)]
		if kinds[kind]++; kind != "start-up" {
			d.Await()
			if slices.ContainsFunc(home.Profiles(), func(p string) bool { return slices.Contains(left, p) }) {
				t.Fatalf("a start left %v", home.Profiles())
			}
			acknowledged = rig.Serial(d.OK("refresh", "notes"))
			tight.Revoke()
			d.Send(http.MethodPost, "/v1/sites/tight/refresh?timeout=1ms", strings.NewReader(`{"resume":true}`))
		}

		var client sync.WaitGroup
		rotate := func() {
			for got := d.Get(viaProxy + "/next"); got.Status == http.StatusOK; got = d.Get(viaProxy + "/next") {
				acknowledged, _ = strconv.Atoi(got.Body)
			}
		}
		switch kind {
		case "start-up":
			pause(15 * time.Millisecond)
		case "saving":
			client.Go(rotate)
			pause(50 * time.Millisecond)
		case "signing in":
			site.Revoke()
			acknowledged = 0
			client.Go(rotate)
			pause(500 * time.Millisecond)
		case "password":
			site.OnPassword(func() { _ = d.Cmd.Process.Kill() })
			site.Revoke()
			acknowledged = 0
			rotate()
			site.OnPassword(nil)
		}
		d.Kill()
		client.Wait()

		rig.Eventually(t, "Chrome has gone", func() bool { return len(home.Browsers()) == 0 })
		record := stored(home)["notes"]
		sid, _ := record.Live.Jar.Get("sid")
		if acknowledged > 0 && (record.Live.Revision == "" || rig.Serial(sid.Value) < acknowledged) {
			t.Fatalf("killed while %s: cookie %d was acknowledged, and %d is stored", kind, acknowledged, rig.Serial(sid.Value))
		}
		if sink, _ := os.ReadFile(filepath.Join(home.SitesDir, "sink")); rig.Serial(string(sink)) < max(acknowledged, 1) {
			t.Fatalf("killed while %s: the sink holds %q", kind, sink)
		}
		charges := storedCharges(home, site.URL)
		if site.Passwords() > charges || tight.Passwords() > 4 {
			t.Fatalf("killed while %s: %d passwords for %d charges, and %d on a budget of 4", kind, site.Passwords(), charges, tight.Passwords())
		}
	}
	home.Serve().OK("refresh", "notes")
	// The other site may be in the middle of a visit.
	rig.Eventually(t, "no profile is left", func() bool { return len(home.Profiles()) == 0 })
	t.Logf("kills: %v; passwords: %d, and %d on a budget of 4", kinds, site.Passwords(), tight.Passwords())
}
