package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/signedin/signedin/client"
	"github.com/signedin/signedin/internal/api"
	"github.com/signedin/signedin/internal/testing/rig"
	"github.com/signedin/signedin/internal/testing/testsite"
)

// audited returns a line for each entry that the flags pick.
func audited(d *rig.Daemon, flags ...string) string {
	d.T.Helper()
	var entries []api.AuditEntry
	rig.Must(d.T, json.Unmarshal([]byte(d.OK(append([]string{"audit", "--json"}, flags...)...)), &entries))
	var lines []string
	for _, e := range entries {
		who := e.Grant
		if e.Process != nil {
			rig.Equal(d.T, "uid", e.UID, os.Getuid())
			who = filepath.Base(e.Program)
		}
		lines = append(lines, fmt.Sprintln(e.Site, who, e.Kind, e.Method, e.Path, e.Status))
	}
	return strings.Join(lines, "")
}

func TestAuditSaysWhoBorrowedWhat(t *testing.T) {
	t.Parallel()
	site, d := imported(t, testsite.Options{})
	handleStreams(site)
	d.Import("other", site)
	rig.Equal(t, "at first", audited(d), "")
	h := hold(d, "agent", "--read-only")
	token := d.OK("token", "notes")
	h.send("GET", "/api/me?secret=query")
	h.send("DELETE", "/a;jsessionid=secret")
	d.Get(viaProxy + "/x/" + token[:32])
	resp, err := (&client.Client{Socket: d.Socket}).HTTPClient("other").Get("/api/me")
	rig.Must(t, err)
	rig.Must(t, resp.Body.Close())

	d.Stop()
	d = d.Serve("--listen", "127.0.0.1:0")
	self := filepath.Base(os.Args[0])
	byGrant := "notes agent request GET /api/me 200\nnotes agent request DELETE /a 403\n"
	ofOther := "other " + self + " request GET /api/me 200\n"
	rig.Equal(t, "all", audited(d, "--since", "1h"), "notes signedin token GET /v1/sites/notes/token 200\n"+byGrant+
		"notes "+self+" request GET /x/"+strings.Repeat("*", 32)+" 404\n"+ofOther)
	rig.Equal(t, "by grant", audited(d, "--grant", "agent"), byGrant)
	rig.Equal(t, "by site", audited(d, "--site", "other"), ofOther)
	rig.Equal(t, "by time", audited(d, "--until", "2020-01-31")+audited(d, "--since", "0s"), "")
	d.Run("audit", "--since", "yesterday").Fails(2, "is no time")
	rig.Equal(t, "a grant reads it", d.Get(d.TCP+"/v1/audit", "Authorization", "Bearer "+h.key).Status,
		http.StatusForbidden)

	streamer := hold(d, "streamer")
	awaitEnd := openStreams(t, http.DefaultTransport, d.TCP+viaProxy,
		http.Header{"Authorization": {"Bearer " + streamer.key}})
	rig.Contains(t, audited(d, "--grant", "streamer"), " 101\n", " 200\n")
	d.OK("grant", "revoke", "streamer")
	awaitEnd()
}
