//go:build apps

package e2e

import (
	"encoding/json"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/signedin/signedin/internal/api"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/internal/testing/rig"
)

// Run it as: scripts/apps --serve gitea -- go test -tags apps -v -run MCPOnARealApp ./internal/testing/e2e
func TestMCPOnARealApp(t *testing.T) {
	private, memberText := os.Getenv("PRIVATE"), os.Getenv("MEMBER_TEXT")
	if private == "" {
		t.Fatal(`run this under "scripts/apps --serve NAME"`)
	}
	d := rig.NewHome(t).Serve()
	d.Write("app.pw", os.Getenv("PASSWORD"))
	d.OK("add", "app", os.Getenv("URL"), "--user", os.Getenv("USER"), "--password-file", "app.pw")
	prefix, _, _ := strings.Cut(private, "?")
	host := startMCP(t, d.Home, "--site", "app", "--path", prefix)
	// On some apps the member's text is in the markup.
	read := func() string { return host.call("fetch", `"site":"app","path":%q,"raw":true`, private) }

	rig.Contains(t, read(), "Status: 200", memberText)
	secrets := carrierValues(t, d)
	rig.Equal(t, "revoking", d.Send(http.MethodPost, os.Getenv("CONTROL")+"/revoke", nil).Status, http.StatusOK)
	time.Sleep(site.DefaultTrustFor) // Within that time, an app that shows strangers a 200 is not found out.
	rig.Contains(t, read(), "Status: 200", memberText)
	rig.Contains(t, host.call("fetch", `"site":"app","path":%q,"method":"POST"`, private), "ERROR: ", "read-only")
	rig.Contains(t, host.get("app", "/elsewhere"), "ERROR: ", "limited to the paths")
	for _, secret := range append(secrets, carrierValues(t, d)...) {
		rig.Equal(t, "an answer holds a cookie", strings.Contains(host.said.String(), secret), false)
	}

	var page string
	var times []time.Duration
	for range 21 {
		start := time.Now()
		page = host.get("app", private)
		times = append(times, time.Since(start))
	}
	slices.Sort(times)
	t.Logf("a fetch takes %v at the median, and gives:\n%s", times[len(times)/2], page)
	signOutIsClosed(t, d)
	rig.Contains(t, read(), memberText)
}

func carrierValues(t *testing.T, d *rig.Daemon) (values []string) {
	var wire api.Session
	rig.Must(t, json.Unmarshal([]byte(d.Get("/v1/sites/app/session").Body), &wire))
	s, err := wire.Decode()
	rig.Must(t, err)
	for _, place := range s.Carriers {
		if value := place.Find(s.Jar, s.Storage); len(value) >= 12 {
			values = append(values, value)
		}
	}
	rig.Equal(t, "the session has a carrier", len(values) > 0, true)
	return values
}

func signOutIsClosed(t *testing.T, d *rig.Daemon) {
	var explained struct{ Recipe site.Recipe }
	rig.Must(t, json.Unmarshal([]byte(d.OK("explain", "app", "--json")), &explained))
	host := startMCP(t, d.Home, "--site", "app", "--allow-writes")
	for _, request := range explained.Recipe.SignOuts() {
		t.Logf("it signs out with %s %s", request.Method, request.URL)
		rig.Contains(t, host.call("fetch", `"site":"app","path":%q,"method":%q`, request.URL, request.Method), "closed")
	}
	rig.Contains(t, host.get("app", os.Getenv("URL")), "Status: 200")
}
