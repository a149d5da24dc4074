package daemon

import (
	"context"
	"log/slog"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/robfig/cron/v3"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/internal/testing/rig"
	"github.com/signedin/signedin/refresher"
	"github.com/signedin/signedin/session"
	"github.com/signedin/signedin/store"
)

// notifications stands in for systemd, and collects what it is told.
func notifications(t *testing.T, dir string) *rig.Buffer {
	t.Setenv("NOTIFY_SOCKET", filepath.Join(dir, "notify"))
	conn, err := net.ListenPacket("unixgram", os.Getenv("NOTIFY_SOCKET"))
	rig.Must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	var told rig.Buffer
	go func() {
		for packet := make([]byte, 4096); ; {
			n, _, err := conn.ReadFrom(packet)
			if err != nil {
				return
			}
			_, _ = told.Write(packet[:n])
		}
	}()
	return &told
}

func TestWatchdogStarvesWhileTheRefresherIsStuck(t *testing.T) {
	dir := rig.NewHome(t).Dir
	told := notifications(t, dir)
	t.Setenv("WATCHDOG_USEC", "150000")
	t.Setenv("WATCHDOG_PID", "")
	db, err := store.Open(filepath.Join(dir, "db"), filepath.Join(dir, "key"), true)
	rig.Must(t, err)
	defer db.Close()

	var log rig.Buffer
	stuck, freed := make(chan struct{}), make(chan struct{})
	free := sync.OnceFunc(func() { close(freed) })
	stick := sync.OnceFunc(func() { close(stuck); <-freed })
	d := &daemon{log: slog.New(journalHandler(&log))}
	d.sites, err = refresher.New(refresher.Config{
		Store: db, Log: d.log,
		WriteSinks: func(*site.Site, *session.Session) error { return nil },
		Announce:   func(*site.Site, session.Event) { stick() },
	})
	rig.Must(t, err)
	defer d.sites.Close()
	defer free()
	// With no password and no session, its first act is to ask for a person.
	d.sites.Configure([]*site.Site{{Name: "notes", URL: &url.URL{Scheme: "http", Host: "127.0.0.1:1"}, Schedule: cron.Every(1 << 50)}}, nil)
	<-stuck

	var wg sync.WaitGroup
	defer wg.Wait()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	wg.Go(func() { d.supervise(ctx, nil) })
	rig.Eventually(t, "three feeds are missed", func() bool { return strings.Count(log.String(), "notes: the refresher is stuck") >= 3 })
	rig.Equal(t, "it was fed", strings.Contains(told.String(), "WATCHDOG=1"), false)
	free()
	rig.Eventually(t, "it is fed again", func() bool { return strings.Contains(told.String(), "WATCHDOG=1") })
	stop()
	rig.Eventually(t, "it says that it is stopping", func() bool { return strings.Contains(told.String(), "STOPPING=1") })
	rig.Contains(t, told.String(), "READY=1\nSTATUS=0 of 1 sites active; notes needs_login")
}
