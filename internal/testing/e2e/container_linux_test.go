package e2e

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/signedin/signedin/internal/testing/rig"
	"github.com/signedin/signedin/internal/testing/testsite"
)

// enterContainer starts a process in mount and network namespaces of its own, where folder is
// mounted read-only and the home is hidden. The function has it get a path from the socket there.
func enterContainer(t *testing.T, home *rig.Home, folder string) (status func(path string) string) {
	const script = `mount --bind -o ro "$0" /mnt; mount -t tmpfs none "$HOME"; cd /
		while read -r path; do
			curl -s -o /dev/null -w '%{http_code}\n' --unix-socket /mnt/signedin.sock "http://signedin$path" || true
		done`
	cmd := home.Command("unshare", "--map-root-user", "--mount", "--net", "sh", "-ec", script, folder)
	cmd.Stderr = os.Stderr
	paths, err := cmd.StdinPipe()
	rig.Must(t, err)
	output, err := cmd.StdoutPipe()
	rig.Must(t, err)
	rig.Must(t, cmd.Start())
	t.Cleanup(func() { rig.Must(t, errors.Join(paths.Close(), cmd.Wait())) })
	statuses := bufio.NewScanner(output)
	return func(path string) string {
		fmt.Fprintln(paths, path)
		statuses.Scan()
		return statuses.Text()
	}
}

func TestGrantsSocketServesAContainerAcrossRestarts(t *testing.T) {
	t.Parallel()
	testsite.Need(t, "unshare", "curl")
	_, d := imported(t, testsite.Options{})
	socket := filepath.Join(d.Dir, "agent", "signedin.sock")
	hold(d, "agent", "--path", "/api/me", "--socket", "agent/signedin.sock")
	status := enterContainer(t, d.Home, filepath.Dir(socket))
	rig.Equal(t, "within the grant", status(viaProxy+"/api/me"), "200")
	for _, path := range []string{viaProxy + "/", "/v1/sites/notes/token", "/v1/sites/notes/limited/api/me",
		"/v1/grants"} {
		rig.Equal(t, path, status(path), "403")
	}
	for _, end := range []func(*rig.Daemon){(*rig.Daemon).Stop, (*rig.Daemon).Kill} {
		end(d)
		d = d.Serve()
		rig.Equal(t, "after a restart", status(viaProxy+"/api/me"), "200")
	}
	rig.Contains(t, audited(d, "--grant", "agent"), "GET /api/me 200")

	d.OK("grant", "revoke", "agent")
	rig.Equal(t, "the socket outlasts the grant", exists(socket), false)
	hold(d, "next", "--socket", socket)
	rig.Equal(t, "another grant in its place", status(viaProxy+"/"), "200")
	d.OK("remove", "notes")
	rig.Equal(t, "the socket outlasts the site", exists(socket), false)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func TestGrantsSocketTakesNobodysPlace(t *testing.T) {
	t.Parallel()
	d := rig.NewHome(t).Serve()
	create := func(name, path string, more ...string) rig.Result {
		return d.Run(append([]string{"grant", "create", name, "--scope", "metrics", "--socket", path}, more...)...)
	}
	file := d.Write(filepath.Join(d.Dir, "file"), "precious")
	create("a", file).Fails(2, "not a socket")
	create("a", d.Socket).Fails(2, "already listening")
	create("a", file+"/below").Fails(2, filepath.Join(d.StateDir, "grants", "a"))
	rig.Equal(t, "the file", readFile(file), "precious")
	rig.Equal(t, "grants", d.OK("grant", "list", "--json"), "[]")

	create("a", "in-the-home").Fails(0, "do not mount")
	create("b", "in-the-home").Fails(2, `the grant "a"`)
	brief := filepath.Join(d.Dir, "brief", "sock")
	create("brief", brief, "--ttl", "2s").OK()
	rig.Eventually(t, "an expired grant's socket goes", func() bool { return !exists(brief) })
}
