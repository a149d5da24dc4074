package daemon

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	systemd "github.com/coreos/go-systemd/v22/daemon"

	"github.com/signedin/signedin/session"
)

// supervise reloads on a hangup and keeps systemd informed, until ctx ends.
func (d *daemon) supervise(ctx context.Context, hangups <-chan os.Signal) {
	var watchdog <-chan time.Time
	period, _ := systemd.SdWatchdogEnabled(false) // a bad setting means no watchdog
	if period > 0 {
		ticker := time.NewTicker(period / 3)
		defer ticker.Stop()
		watchdog = ticker.C
	}
	var changed <-chan struct{}
	if d.tell(systemd.SdNotifyReady + "\n" + d.statusLine()) {
		changed = d.changed
	}
	defer d.tell(systemd.SdNotifyStopping)

	var pause <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-hangups:
			d.tell(systemd.SdNotifyReloading + "\n" + systemd.SdNotifyMonotonicUsec())
			if result, err := d.reload(); err != nil {
				d.log.Error("cannot reload", "error", err)
			} else {
				d.log.Info("reloaded", "sites", result.Sites)
			}
			d.tell(systemd.SdNotifyReady)
		case <-changed:
			// The line reads every site, so a burst of events shares one.
			changed, pause = nil, time.After(100*time.Millisecond)
		case <-pause:
			changed = d.changed
			d.tell(d.statusLine())
		case <-watchdog:
			ping, cancel := context.WithTimeout(ctx, period/3)
			if err := d.sites.Ping(ping); err == nil {
				d.tell(systemd.SdNotifyWatchdog)
			} else if ctx.Err() == nil {
				d.log.Error("not feeding the watchdog", "error", err)
			}
			cancel()
		}
	}
}

// tell reports whether systemd is there to be told.
func (d *daemon) tell(state string) bool {
	sent, err := systemd.SdNotify(false, state)
	if err != nil {
		d.log.Warn("cannot notify systemd", "error", err)
	}
	return sent
}

func (d *daemon) statusLine() string {
	const maxNamed = 5
	statuses := d.sites.Statuses()
	var others []string
	for _, s := range statuses {
		if s.State != session.StateActive {
			others = append(others, fmt.Sprintf("%s %s", strings.Join(strings.Fields(s.Name), " "), s.State))
		}
	}
	line := fmt.Sprintf("STATUS=%d of %d sites active", len(statuses)-len(others), len(statuses))
	if len(others) > maxNamed {
		others = append(others[:maxNamed], "...")
	}
	return strings.Join(append([]string{line}, others...), "; ")
}
