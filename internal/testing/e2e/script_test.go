package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/signedin/signedin/internal/testing/rig"
)

// The scripts cover what needs no site. "exits N ARGS" runs signedin and expects
// that status, and "ready" waits for the daemon.
func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			run, err := os.MkdirTemp("", "si")
			env.Defer(func() { _ = os.RemoveAll(run) })
			env.Setenv("XDG_RUNTIME_DIR", run)
			env.Setenv("HOME", env.WorkDir)
			env.Setenv("SIGNEDIN_CONFIG_DIR", env.WorkDir)
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			env.Setenv("PATH", filepath.Dir(rig.Binary)+":"+env.Getenv("PATH"))
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Check(ts.Exec("sh", append([]string{"-c", `signedin "$@"; test $? = $0`}, args...)...))
			},
			"ready": func(ts *testscript.TestScript, _ bool, _ []string) {
				ts.Check(ts.Exec("timeout", "60", "sh", "-c", "until signedin status; do sleep 0.05; done"))
			},
		},
	})
}
