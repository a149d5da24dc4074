package deploy_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/signedin/signedin/internal/testing/rig"
	"github.com/signedin/signedin/internal/version"
)

// installDeb installs the package on a machine, which has no other signedin.
func (m *machine) installDeb() {
	m.put(built(m.t, debName), "/root/signedin.deb")
	m.root("dpkg -i signedin.deb").OK()
}

func systemUnit(m *machine) *unit {
	m.installDeb()
	return &unit{
		machine: m, site: m.startSite(), name: "signedin@ada", socket: "/run/signedin/ada.sock",
		dropIns:   "/etc/systemd/system/signedin@ada.service.d",
		systemctl: func(args string) rig.Result { return m.root("systemctl " + args) },
	}
}

func TestSystemService(t *testing.T) {
	onMachine(t, func(m *machine) {
		u := systemUnit(m)
		m.root(fmt.Sprintf("(umask 077; echo %q >/etc/notes.pw)", u.site.Password)).OK()
		m.root(`cd /etc/systemd/system; mkdir signedin@ada.socket.d; printf '[Socket]\nListenStream=` + tcpAddress + `\n' >signedin@ada.socket.d/listen.conf`).OK()
		u.dropIn("credentials", "LoadCredential=notes.pw:/etc/notes.pw")
		u.ctl("enable")
		rig.Contains(t, m.ada("signedin add notes "+u.site.URL+" --user "+u.site.User+" --password-file notes.pw").OK(), `"sudo systemctl start signedin@ada"`)
		m.root("systemctl start signedin@ada.socket").OK()
		u.lifecycle()
		m.ada("signedin doctor").OK()
		rig.Equal(t, "the key", m.root("stat -c '%a %U %s' /etc/signedin/ada.key").OK(), "600 root 64")
		m.root("systemd-analyze security --threshold=20 signedin@ada.service").OK()
		m.root("systemctl restart signedin@ada.socket").OK()
		u.sameToken("after the socket unit has looked for the key again")
		m.root("systemctl start user@1000").OK()
		m.ada("signedin service install").Fails(1, "that is the system service")

		pid := u.property("MainPID")
		m.root("dpkg -i signedin.deb").OK()
		rig.Equal(t, "an upgrade restarts it", u.property("MainPID") != pid, true)
		u.sameToken("after an upgrade")
		m.root("dpkg --purge signedin").OK()
		rig.Equal(t, "what removal leaves", m.root("pidof signedin || find /run/signedin /etc/systemd/system ! -type d ! -name '*.conf'").OK(), "")
		m.root("test -s /var/lib/signedin/ada/sessions.db -a -s /etc/signedin/ada.key").OK()
	})
}

func TestSystemServiceCredentialsAndAccess(t *testing.T) {
	onMachine(t, func(m *machine) {
		u := systemUnit(m)
		encrypt := func(name, value string) {
			m.root(fmt.Sprintf("echo %q | systemd-creds encrypt --with-key=host --name=%s - /etc/%[2]s.cred", value, name)).OK()
		}
		encrypt("notes.pw", "wrong")
		encrypt("signedin-key", strings.Repeat("key", 20))
		u.dropIn("credentials", "LoadCredentialEncrypted=notes.pw:/etc/notes.pw.cred\nLoadCredentialEncrypted=signedin-key:/etc/signedin-key.cred")
		u.ctl("enable --now")
		m.ada("signedin add notes " + u.site.URL + " --user " + u.site.User + " --password-file notes.pw").OK()
		m.ada("signedin token notes").Fails(3, "correct the credential notes.pw and restart the service")
		u.awaitLog("-t signedin -p warning", "needs login site=notes")
		encrypt("notes.pw", u.site.Password)
		u.ctl("reload")
		m.ada("signedin token notes").Fails(3)
		m.root("rm /etc/signedin/ada.key").OK() // the encrypted one has taken its place
		u.ctl("restart")
		u.token = m.ada("signedin token notes").OK()
		rig.Equal(t, "passwords", u.site.Passwords(), 2)

		m.ada(fmt.Sprintf(`mkdir out; echo %q >pw; cat >.config/signedin/sites/wiki.toml <<'END'
url = %q
user = %q
password_command = ["cat", "/home/ada/pw"]
sink = [{ path = "~/out/cookies.txt", format = "netscape" }, { path = "/var/lib/signedin/ada/cookies.txt", format = "netscape" }]
hooks.on_renewed = ["sh", "-c", "signedin token $SIGNEDIN_SITE >$STATE_DIRECTORY/token"]
END
signedin reload`, u.site.Password, u.site.URL, u.site.User)).OK()
		token := m.ada("signedin token wiki").OK()
		holds := func(file string) func() bool {
			return func() bool { return strings.Contains(m.ada("cat "+file).Stdout, token) }
		}
		rig.Eventually(t, "the hook has the token", holds("/var/lib/signedin/ada/token"))
		rig.Eventually(t, "the sink beside the store is written", holds("/var/lib/signedin/ada/cookies.txt"))
		rig.Contains(t, m.ada("signedin status wiki").Stdout, "read-only file system")

		u.dropIn("access", "ProtectHome=tmpfs\nBindReadOnlyPaths=/home/ada/.config/signedin\nBindPaths=/home/ada/out")
		u.ctl("restart")
		rig.Eventually(t, "the sink in a hidden home is written", holds("out/cookies.txt"))
		m.ada("rm out/cookies.txt").OK()
		u.dropIn("access", "ReadWritePaths=/home/ada/out\nEnvironment=SIGNEDIN_LISTEN="+tcpAddress)
		u.ctl("restart")
		rig.Eventually(t, "the sink in the home is written", holds("out/cookies.txt"))
		key := m.ada("signedin grant create prometheus --scope metrics").OK()
		rig.Contains(t, get(m.client("tcp", tcpAddress), "/metrics", key), `signedin_state{site="wiki",state="active"} 1`)

		// A bare port means every address, though this machine has only loopback.
		m.root(`cd /etc/systemd/system; mkdir signedin@ada.socket.d; printf '[Socket]\nListenStream=8766\n' >signedin@ada.socket.d/listen.conf`).OK()
		u.systemctl("daemon-reload").OK()
		u.systemctl("restart signedin@ada.socket signedin@ada").Fails(1)
		u.awaitLog("-t signedin", "signedin: cannot listen on .*only a loopback address")
	})
}

func TestRPMInstallsAndRemoves(t *testing.T) {
	onMachine(t, func(m *machine) {
		arch := m.root("uname -m").OK()
		m.put(built(t, "signedin-"+version.Number+"-1."+arch+".rpm"), "/root/signedin.rpm")
		m.root("rpm --install --nodeps signedin.rpm; systemctl enable --now signedin@ada").OK() // no rpm provides /bin/sh here
		rig.Contains(t, m.ada("signedin add notes http://127.0.0.1:1; signedin status").OK(), "needs_login")
		m.root("rpm --erase signedin").OK()
		rig.Equal(t, "what removal leaves", m.root("pidof signedin || find /run/signedin /etc/systemd/system ! -type d").OK(), "")
	})
}
