//go:build soak

package soak

import (
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/signedin/signedin/internal/testing/rig"
	"github.com/signedin/signedin/internal/testing/seed"
)

// Each answer of this site carries the only good cookie, and one in five is an error.
func TestSingleUseCookieOutlastsStopsAndErrors(t *testing.T) {
	app, home := rig.StartCookieSite(t, true), rig.NewHome(t)
	var answers atomic.Int64
	app.Mux.HandleFunc("/work", func(w http.ResponseWriter, _ *http.Request) {
		time.Sleep(2 * time.Millisecond)
		if answers.Add(1)%5 == 0 {
			w.WriteHeader(http.StatusInternalServerError)
		}
	})
	d := home.Serve()
	app.AddTo(d, "notes", "trust_for = '50ms'")

	r := rand.New(rand.NewPCG(seed.Value(), 2))
	for range shortOr(10, 300) {
		var wg sync.WaitGroup
		for range 16 {
			wg.Go(func() {
				for got := d.Get(viaProxy + "/work"); got.Status != 0; got = d.Get(viaProxy + "/work") {
					if got.Status != http.StatusOK && got.Status != http.StatusInternalServerError {
						t.Errorf("a caller got %d: %s", got.Status, got.Body)
						return
					}
				}
			})
		}
		time.Sleep(time.Duration(r.Int64N(int64(300 * time.Millisecond))))
		d.Stop()
		wg.Wait()
		d = home.Serve()
	}
	t.Logf("%d requests", answers.Load())
	rig.Equal(t, "passwords", app.Passwords(), 0)
}
