package deploy_test

import (
	"testing"

	"github.com/signedin/signedin/internal/testing/rig"
)

func TestGrantsSocketUnderTheSystemService(t *testing.T) {
	onMachine(t, func(m *machine) {
		u := systemUnit(m)
		u.ctl("enable --now")
		const create = "signedin grant create agent --scope metrics --socket "
		const folder = "/var/lib/signedin/ada/grants/agent"
		m.ada(create+"agent/signedin.sock").Fails(2, "read-only file system", folder+"/signedin.sock")
		m.ada(create+"/tmp/agent/signedin.sock").Fails(2, "sandbox hides /tmp/agent", folder+"/signedin.sock")
		m.ada(create + folder + "/signedin.sock").OK()

		m.root("mkdir -p /mnt/agent; mount --bind -o ro " + folder + " /mnt/agent").OK()
		u.ctl("restart")
		rig.Contains(t, m.ada("curl -sf --unix-socket /mnt/agent/signedin.sock http://signedin/metrics").OK(),
			"signedin_goroutines")

		m.ada("signedin add notes " + u.site.URL).OK()
		m.ada("signedin token notes").Fails(3)
		rig.Contains(t, m.ada("signedin audit").OK(), "uid 1000 ", "503 needs_login")
	})
}
