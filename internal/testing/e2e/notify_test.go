package e2e

import (
	"bufio"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/signedin/signedin/internal/testing/rig"
	"github.com/signedin/signedin/internal/testing/testsite"
	"github.com/signedin/signedin/session"
)

func TestThePersonHearsBeforeTheirTools(t *testing.T) {
	t.Parallel()
	site, home := testsite.Start(t, testsite.Options{ExpiresIn: 9 * time.Second, DisableRefresh: true}), rig.NewHome(t)
	script(home, "tell", `echo "$1|$SIGNEDIN_SITE|$SIGNEDIN_EVENT|$SIGNEDIN_STATE|$SIGNEDIN_REASON" >> "$HOME/told"; exec sleep 600`)
	script(home, "notify-send", `echo "desktop|$3" >> "$HOME/told"`)
	d := home.Serve()
	resp, err := d.Conn.Do(t.Context(), http.MethodGet, "/v1/events", nil)
	rig.Must(t, err)
	defer resp.Body.Close()

	d.Import("notes", site, "[hooks]", `on_expiring = ["tell", "$HOME; x"]`, `on_renewed = ["tell", "new"]`)
	d.AwaitState("notes", session.StateNeedsLogin)
	told := func() string { return readFile(filepath.Join(home.Dir, "told")) }
	rig.Eventually(t, "all is told", func() bool { return strings.Count(told(), "\n") == 4 })
	rig.Contains(t, told(), "new|notes|signed_in|active|\n", "$HOME; x|notes|expiring|active|the session ends at ")
	rig.Equal(t, "notifications", strings.Count(told(), "desktop|notes needs you to sign in\n"), 2)

	var types []string
	for lines := bufio.NewScanner(resp.Body); len(types) < 5 && lines.Scan(); {
		if name, ok := strings.CutPrefix(lines.Text(), "event: "); ok {
			types = append(types, name)
		}
	}
	rig.Equal(t, "events", strings.Join(types, " "), "needs_login signed_in expiring signed_out needs_login")
}

func TestEventsCommand(t *testing.T) {
	t.Parallel()
	site, d := imported(t, testsite.Options{})
	var out rig.Buffer
	cmd := d.Command("signedin", "events", "notes")
	cmd.Stdout = &out
	rig.Must(t, cmd.Start())
	rig.Eventually(t, "an event is printed", func() bool {
		d.Import("other", site)
		d.Import("notes", site)
		return strings.Contains(out.String(), " notes signed_in\n")
	})
	d.Stop()
	rig.Equal(t, "it fails when the daemon stops", cmd.Wait() != nil, true)
	rig.Equal(t, "another site's events", strings.Contains(out.String(), "other"), false)
}
