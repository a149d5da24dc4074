package deploy_test

import (
	"fmt"
	"testing"

	"github.com/signedin/signedin/internal/testing/rig"
)

func userSystemctl(m *machine) func(string) rig.Result {
	return func(args string) rig.Result { return m.ada("XDG_RUNTIME_DIR=/run/user/1000 systemctl --user " + args) }
}

func TestUserService(t *testing.T) {
	onMachine(t, func(m *machine) {
		u := &unit{
			machine: m, site: m.startSite(), name: "signedin", socket: "/run/user/1000/signedin/signedin.sock",
			dropIns: "/home/ada/.config/systemd/user/signedin.service.d", systemctl: userSystemctl(m),
		}
		m.put(rig.Binary, "/home/ada/my bin/signedin")
		m.ada("signedin service install").Fails(1, `"sudo loginctl enable-linger ada"`)
		m.root("systemctl start user@1000").OK()
		m.ada("signedin status").Fails(4, `start it with "signedin service install"`)

		installed := m.ada("signedin service install --listen localhost:8765")
		installed.Fails(0, `hint: run "sudo loginctl enable-linger ada"`)
		rig.Equal(t, "the service after install", u.property("ActiveState"), "active")
		rig.Contains(t, m.ada("! signedin doctor").OK(), "fix: sudo loginctl enable-linger ada")
		m.root("install -D /dev/null /var/lib/systemd/linger/ada").OK() // as logind would
		rig.Contains(t, m.ada("signedin doctor").OK(), "runs while you are logged out")

		u.systemctl("stop signedin.socket signedin").OK()
		rig.Contains(t, m.ada(fmt.Sprintf("(umask 077; echo %q >pw); signedin add notes %s --user %s --password-file pw", u.site.Password, u.site.URL, u.site.User)).OK(),
			`start it with "systemctl --user start signedin"`)
		u.systemctl("start signedin.socket").OK()
		u.lifecycle()

		m.root("systemctl stop user@1000").OK()
		m.ada("signedin token notes").Fails(4, `start it with "sudo loginctl enable-linger ada"`)
		m.root("systemctl start user@1000").OK()
		rig.Eventually(t, "it starts with the manager", func() bool { return u.property("ActiveState") == "active" })

		opened := func() string { return u.systemctl("show -p ActiveEnterTimestampMonotonic signedin.socket").OK() }
		before := opened()
		rig.Equal(t, "warnings once it lingers", m.ada("signedin service install --listen "+tcpAddress).Stderr, "")
		rig.Equal(t, "the socket after the same install", opened(), before)
		m.ada("signedin service install --listen "+u.site.URL[len("http://"):]).Fails(1, "address already in use")
		rig.Contains(t, get(m.client("tcp", tcpAddress), "/healthz", "none"), "bad_key")
		m.ada("signedin service install").OK()
		rig.Contains(t, get(m.client("tcp", tcpAddress), "/healthz", "none"), "connection refused")

		m.ada("signedin service uninstall; signedin service uninstall").OK()
		rig.Equal(t, "what uninstall leaves", m.ada("pidof signedin || find .config/systemd /run/user/1000/signedin ! -type d").OK(), "")
		m.ada("signedin token notes").Fails(4, `"signedin service install"`)

		m.ada("signedin serve & trap 'kill $!; wait' EXIT; until signedin status; do sleep 0.05; done; signedin service install").Fails(1, `stop that "signedin serve"`)
		const elsewhere = `export SIGNEDIN_CONFIG_DIR='100% "moved"' SIGNEDIN_SOCKET=/tmp/a%b.sock; `
		m.ada(elsewhere + `mv .config/signedin "$SIGNEDIN_CONFIG_DIR"; signedin service install`).OK()
		rig.Equal(t, "the token after a new install", m.ada(elsewhere+"signedin token notes").OK(), u.token)
		rig.Equal(t, "passwords", u.site.Passwords(), 1)
	})
}

func TestPackagedUserUnits(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.installDeb()
		m.root("systemctl start user@1000").OK()
		userSystemctl(m)("enable --now signedin").OK()
		rig.Contains(t, m.ada("signedin add notes http://127.0.0.1:1; signedin status").OK(), "needs_login")
		m.ada("signedin service uninstall; signedin status").Fails(4, `"signedin service install"`)
	})
}
