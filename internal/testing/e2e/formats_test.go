package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/signedin/signedin/internal/testing/rig"
)

func TestCookiesByPathAndName(t *testing.T) {
	t.Parallel()
	mux, address, d := plainSite(t, "[[sink]]", "path = '~/header'", "format = 'header'")
	mux.HandleFunc("/set", func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Set-Cookie"] = []string{"admin=1; Path=/admin; HttpOnly", "sid=other; Path=/forum; HttpOnly"}
	})
	d.OK("fetch", "notes", "/set")

	const works = "admin=1; " + plainCookie
	rig.Equal(t, "export", d.OK("export", "notes"), works)
	rig.Equal(t, "the sink", strings.TrimSpace(readFile(filepath.Join(d.Dir, "header"))), works)
	rig.Contains(t, d.OK("token", "notes", "--json"), `"cookie":"`+works+`"`)
	rig.Equal(t, "a path", d.OK("export", "notes", "--for", "/"), plainCookie)
	rig.Equal(t, "a URL", d.OK("export", "notes", "--for", address+"/forum/"), "sid=other; "+plainCookie)
	d.Run("export", "notes", "--for", "https://other.example/").Fails(2, "notes: ", "origins")
	d.Run("export", "notes", "--for", "/", "--format", "json").Fails(2, "only with the header format")

	rig.Equal(t, "by name", "sid="+d.OK("token", "notes", "--cookie", "sid"), plainCookie)
	rig.Equal(t, "by name and path", d.OK("token", "notes", "--cookie", "sid", "--for", "/forum"), "other")
	rig.Contains(t, d.Get("/v1/sites/notes/token?cookie=admin").Body, `"token":"1"`)
	d.Run("token", "notes", "--cookie", "SID").Fails(1, `cookie named "SID"`)
}

func TestRefreshWithNoToken(t *testing.T) {
	t.Parallel()
	_, _, d := plainSite(t, "token_cookie = 'absent'")
	d.Run("token", "notes").Fails(2, "no single cookie or token", "--cookie")
	got := d.Run("refresh", "notes")
	got.OK()
	rig.Equal(t, "output", got.Stdout+got.Stderr, "")
}

func TestImportOfLargeFiles(t *testing.T) {
	t.Parallel()
	_, address, d := plainSite(t)
	entry := fmt.Sprintf(`{"request":{"url":%q,"headers":[{"name":"Cookie","value":%q}]},"response":{"content":{"text":%q}}}`,
		address, "late=1; "+plainCookie, strings.Repeat("x", 12<<20))
	file := d.Write(filepath.Join(d.Dir, "big.har"), `{"log":{"entries":[`+entry+`]}}`)
	d.OK("import", "notes", file)
	rig.Equal(t, "a cookie", d.OK("token", "notes", "--cookie", "late"), "1")

	// The daemon refuses this one long before its end.
	d.Pipe("[oops"+strings.Repeat(" ", 12<<20), "import", "notes").Fails(2, "line 1: the JSON is not valid")
	rig.Must(t, os.Truncate(file, 257<<20))
	d.Run("import", "notes", file).Fails(1, "over 256 MiB")
	d.Run("import", "notes", d.Dir).Fails(2, "is a directory")
	rig.Equal(t, "the session", d.OK("fetch", "notes", "/me"), "ada")
}
