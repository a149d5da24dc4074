package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/signedin/signedin/internal/testing/rig"
	"github.com/signedin/signedin/internal/testing/testsite"
)

// addWithSinks gives a running daemon a session for a site that has these sinks.
func addWithSinks(d *rig.Daemon, name string, app *rig.CookieSite, paths ...string) {
	parts := []string{fmt.Sprintf("url = %q\nlogin_url = '/enter'\ncheck_url = '/me'\n", app.URL)}
	for _, path := range paths {
		parts = append(parts, fmt.Sprintf("[[sink]]\npath = %q\nformat = 'netscape'\n", path))
	}
	d.Write(name+".toml", strings.Join(parts, ""))
	d.OK("reload")
	d.Pipe(`sid={"n":1}`, "import", name).OK()
}

func isThere(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func TestSinkRefusesTheDaemonsFilesAndTheUsers(t *testing.T) {
	t.Parallel()
	home, app := rig.NewHome(t), rig.StartCookieSite(t, false)
	const keyText = "a key of the operator's own, which is long enough"
	key := home.Write(filepath.Join(home.Dir, "keys", "own"), keyText)
	mine := home.Write(filepath.Join(home.Dir, "cookies.txt"), "the user's own")
	password := home.Write("wiki.pw", "secret")
	home.Write("wiki.toml", fmt.Sprintf("url = %q\npassword_file = 'wiki.pw'\nnot a key", app.URL))
	rig.Must(t, os.Symlink("keys", filepath.Join(home.Dir, "linked")))
	d := home.Serve("--key-file", key)
	rig.Must(t, os.Remove(filepath.Join(home.SitesDir, "wiki.toml")))

	addWithSinks(d, "notes", app, filepath.Join(home.StateDir, "sessions.db"), "~/linked/own", mine, password)
	rig.Contains(t, d.Status("notes").SinkError, "sessions.db is the store;", "own is the store's key;",
		"cookies.txt is a file that this sink did not make;", "wiki.pw is a file", "give the sink another path")
	rig.Contains(t, d.OK("status"), "active", "a sink is not written")
	d.Stop()

	d = home.Serve("--key-file", key)
	rig.Contains(t, d.OK("export", "notes"), `sid={"n":1}`)
	d.OK("remove", "notes")
	rig.Equal(t, "the key", readFile(key), keyText)
	rig.Equal(t, "the user's file", readFile(mine), "the user's own")
	rig.Equal(t, "the password", readFile(password), "secret")
}

func TestSinkOutlastsCurlAndARestart(t *testing.T) {
	t.Parallel()
	testsite.Need(t, "curl")
	home, app := rig.NewHome(t), rig.StartCookieSite(t, false)
	jar := filepath.Join(home.Dir, "jar")
	curl := func(path string) { home.Finish(home.Command("curl", "-s", "-b", jar, "-c", jar, app.URL+path)).OK() }
	d := home.Serve()
	addWithSinks(d, "notes", app, jar)
	d.Stop()
	curl("/next")
	rig.Equal(t, "curl's cookie", rig.Serial(readFile(jar)), 2)

	d = home.Serve()
	rig.Eventually(t, "the sink is written again", func() bool { return rig.Serial(readFile(jar)) == 1 })
	d.OK("logout", "notes", "--local")
	rig.Equal(t, "a file after the logout", isThere(jar), false)

	curl("/me")
	d.Pipe(`sid={"n":2}`, "import", "notes").OK()
	rig.Equal(t, "the fault", d.Status("notes").SinkError, "")
	rig.Equal(t, "the cookie", rig.Serial(readFile(jar)), 2)
}

func TestRemoveDeletesSinksAndTheScreenshot(t *testing.T) {
	t.Parallel()
	for _, running := range []bool{true, false} {
		home, app := rig.NewHome(t), rig.StartCookieSite(t, false)
		jar := filepath.Join(home.Dir, "jar")
		d := home.Serve()
		addWithSinks(d, "notes", app, jar)
		rig.Equal(t, "a sink", isThere(jar), true)
		picture := home.Write(filepath.Join(home.StateDir, "screenshots", "notes.png"), "a picture")
		if !running {
			d.Stop()
		}
		home.OK("remove", "notes")
		rig.Equal(t, "the screenshot", isThere(picture), false)
		if !running {
			home.Serve()
		}
		rig.Equal(t, "the sink", isThere(jar), false)
		if !running {
			home.OK("remove", "notes")
		}
		home.Run("remove", "notes").Fails(2, "no site is named")
	}
}
