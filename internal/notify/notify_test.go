package notify

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/internal/testing/rig"
	"github.com/signedin/signedin/session"
)

func TestSlowReaderIsDropped(t *testing.T) {
	var hub Hub
	slow, cancelSlow := hub.Subscribe()
	defer cancelSlow()
	quick, cancelQuick := hub.Subscribe()
	defer cancelQuick()
	for range 2 * backlog {
		hub.Publish(session.Event{Site: "notes"})
		rig.Equal(t, "the quick reader's event", (<-quick).Site, "notes")
	}
	got := 0
	for range slow {
		got++
	}
	rig.Equal(t, "the slow reader's events", got, backlog)
}

func TestHookThatHangsIsKilledAndTheLatestEventRunsNext(t *testing.T) {
	var log rig.Buffer
	dir := t.TempDir()
	hooks := NewHooks(slog.New(slog.NewTextHandler(&log, nil)), dir)
	hooks.timeout = 2 * time.Second
	defer hooks.Close()
	site := &site.Site{Name: "notes", Hooks: site.Hooks{OnRenewed: []string{"sh", "-c", `printf '%s\n' "$SIGNEDIN_REASON" >> ran; sleep 600`}}}
	for _, reason := range []string{"first", "passed over", "$(last)"} {
		hooks.Run(site, session.Event{Site: "notes", Type: session.EventRenewed, Reason: reason})
	}
	rig.Eventually(t, "both runs are killed", func() bool { return strings.Count(log.String(), "killed after 2s") == 2 })
	ran, err := os.ReadFile(filepath.Join(dir, "ran"))
	rig.Must(t, err)
	rig.Equal(t, "runs", string(ran), "first\n$(last)\n")
}

func TestNotificationTextStaysText(t *testing.T) {
	_, args := hookFor(site.Hooks{}, session.Event{Site: "notes", Type: session.EventNeedsLogin, Reason: `<b>\n&`})
	rig.Equal(t, "body", args[len(args)-1], "&lt;b&gt;\\\\n&amp;\n")
}
