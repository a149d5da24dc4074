package e2e

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/signedin/signedin/internal/testing/rig"
	"github.com/signedin/signedin/internal/testing/testsite"
	"github.com/signedin/signedin/session"
)

// openLogin runs "signedin login" on a screen of its own.
func openLogin(t *testing.T, home *rig.Home, args ...string) (*testsite.Desktop, *exec.Cmd, <-chan rig.Result) {
	desktop := testsite.StartDesktop(t)
	cmd := home.Command("signedin", append([]string{"login", "notes"}, args...)...)
	cmd.Env = append(cmd.Env[:len(cmd.Env):len(cmd.Env)], "DISPLAY="+desktop.Display, "SIGNEDIN_BROWSER="+testsite.Chrome(t))
	return desktop, cmd, home.Start(cmd)
}

func TestLoginByHand(t *testing.T) {
	site, d := imported(t, testsite.Options{Passkey: true}, `login_url = "/login"`, `user = "ada@example.com"`)
	old := d.OK("token", "notes")
	d.Run("login", "notes").Fails(1, "no display", "--ssh", "signedin import notes")

	desktop, _, result := openLogin(t, d.Home)
	desktop.CloseWindow(t)
	(<-result).Fails(1, "the window was closed")

	desktop, cmd, result := openLogin(t, d.Home)
	desktop.Focus(t, "^Log in")
	rig.Equal(t, "activity", d.Status("notes").Activity, session.ActivityPerson)
	rig.Must(t, cmd.Process.Signal(os.Interrupt))
	(<-result).Fails(1, "interrupted")

	desktop, _, result = openLogin(t, d.Home)
	desktop.SignIn(t, testsite.OtherUser, site.Password)
	(<-result).Fails(1, "this is a session of grace@example.com")
	rig.Equal(t, "the token after all that", d.OK("token", "notes"), old)

	// The first check of the new session meets an outage.
	var once sync.Once
	site.Intercept(func(w http.ResponseWriter, r *http.Request) (handled bool) {
		if strings.HasSuffix(r.URL.Path, "/get-session") && site.SignedIn(r) {
			once.Do(func() { w.WriteHeader(http.StatusServiceUnavailable); handled = true })
		}
		return handled
	})
	desktop, _, result = openLogin(t, d.Home)
	desktop.SignIn(t, site.User, site.Password)
	rig.Contains(t, (<-result).OK(), "notes: signed in as ada@example.com until "+time.Now().Add(7*24*time.Hour).Format("2006"))
	token := d.OK("token", "notes")
	rig.Equal(t, "a new token that opens the site", token != old && opens(site, d, token), true)
	d.AwaitState("notes", session.StateActive)
	rig.Equal(t, "browsers and profiles left", len(d.Browsers())+len(d.Profiles()), 0)
}

func TestLoginOverSSH(t *testing.T) {
	site, server, laptop := testsite.Start(t, testsite.Options{}), rig.NewHome(t), rig.NewHome(t)
	server.OK("add", "notes", site.URL, "--login-url", "/login")
	startSSH(t, server, laptop)
	laptop.Run("login", "notes", "--ssh", "server").Fails(4, "no daemon")
	laptop.Run("login", "notes", "--ssh", "server", "--ssh-signedin", "nosuch").Fails(1, "has no signedin")
	d := server.Serve()
	laptop.Run("login", "nosuch", "--ssh", "server").Fails(2, "no site is named")

	desktop, _, result := openLogin(t, laptop, "--ssh", "server")
	desktop.SignIn(t, site.User, site.Password)
	rig.Contains(t, (<-result).OK(), "signed in as ada@example.com")
	rig.Equal(t, "the token opens the site", opens(site, d, d.OK("token", "notes")), true)
}

func TestPlainLogin(t *testing.T) {
	if !testsite.Offline(t) {
		return
	}
	site, server, laptop := testsite.Start(t, testsite.Options{}), rig.NewHome(t), rig.NewHome(t)
	server.Write("notes.toml", fmt.Sprintf("url = %q\nlogin_url = \"/login\"\nplain_login = true\n", site.URL))
	startSSH(t, server, laptop)
	d := server.Serve()

	desktop, cmd, result := openLogin(t, server)
	desktop.Focus(t, "^Log in")
	rig.Equal(t, "there is a profile", len(server.Profiles()) > 0, true)
	rig.Must(t, cmd.Process.Signal(os.Interrupt))
	(<-result).Fails(1, "and then close it", "interrupted")
	rig.Equal(t, "what is left of the profile", len(server.Profiles()), 0)

	desktop, _, result = openLogin(t, server)
	desktop.CloseWindow(t)
	(<-result).Fails(1, "the window was closed")

	site.Handle("/welcome", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "<title>Inside</title>")
	}))
	desktop, _, result = openLogin(t, laptop, "--plain", "--ssh", "server")
	desktop.SignIn(t, site.User, site.Password)
	desktop.Focus(t, "^Inside")
	desktop.Key(t, "ctrl+shift+w")
	rig.Contains(t, (<-result).OK(), "signed in as ada@example.com")
	rig.Equal(t, "the token opens the site", opens(site, d, d.OK("token", "notes")), true)
	rig.Equal(t, "what is left of the profile", len(laptop.Profiles()), 0)
}

// startSSH runs an sshd on loopback whose sessions get server's environment,
// and gives laptop an ssh that knows it as "server".
func startSSH(t *testing.T, server, laptop *rig.Home) {
	me, err := user.Current()
	rig.Must(t, err)
	if me.Uid == "0" {
		rig.Must(t, os.MkdirAll("/run/sshd", 0o755)) // as root, sshd insists on it
	}
	key := filepath.Join(server.Dir, "id")
	server.Finish(server.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)).OK()
	free, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Must(t, err)
	rig.Must(t, free.Close())

	config := server.Write(filepath.Join(server.Dir, "sshd_config"), fmt.Sprintf(
		"ListenAddress %s\nHostKey %s\nAuthorizedKeysFile %[2]s.pub\nStrictModes no\nPidFile none\nPasswordAuthentication no\nSetEnv \"%s\"\n",
		free.Addr(), key, strings.Join(server.Env, `" "`)))
	var log rig.Buffer
	sshd := server.Command("/usr/sbin/sshd", "-D", "-e", "-f", config)
	sshd.Stderr = &log
	rig.Must(t, sshd.Start())
	t.Cleanup(func() { _ = sshd.Process.Kill(); _ = sshd.Wait() })
	rig.Eventually(t, "sshd listens", func() bool { return strings.Contains(log.String(), "listening") })

	config = laptop.Write(filepath.Join(laptop.Dir, "ssh_config"), fmt.Sprintf(
		"Host server\nHostName 127.0.0.1\nPort %d\nIdentityFile %s\nBatchMode yes\nStrictHostKeyChecking no\nUserKnownHostsFile /dev/null\nLogLevel error\n",
		free.Addr().(*net.TCPAddr).Port, key))
	script(laptop, "ssh", `exec /usr/bin/ssh -F `+config+` "$@"`)
}

// script puts a program on a home's PATH.
func script(home *rig.Home, name, text string) {
	rig.Must(home.T, os.Chmod(home.Write(filepath.Join(home.Dir, "bin", name), "#!/bin/sh\n"+text+"\n"), 0o700))
}

func TestImportAndExport(t *testing.T) {
	t.Parallel()
	site, d := imported(t, testsite.Options{SecureCookies: true, Passkey: true})
	token := d.OK("token", "notes")
	header := d.OK("export", "notes")
	rig.Contains(t, header, "__Secure-better-auth.session_token="+token, "better-auth-passkey=")

	inputs := []string{"Cookie: " + header + "\r\n", fmt.Sprintf("curl '%s/api/me' \\\n  -b '%s'", site.URL, header)}
	for _, format := range []string{"header", "netscape", "playwright", "json"} {
		inputs = append(inputs, d.OK("export", "notes", "--format", format))
	}
	for _, input := range inputs {
		d.OK("logout", "notes", "--local")
		d.Run("export", "notes").Fails(3, "logged out")
		rig.Contains(t, d.OK("import", "notes", d.Write(filepath.Join(d.Dir, "cookies"), input)), "signed in as ada@example.com")
		rig.Equal(t, "token", d.OK("token", "notes"), token)
	}

	_, passkey, _ := strings.Cut(strings.ReplaceAll(header, "session_token", "other"), "__Secure-")
	d.Pipe(passkey, "import", "notes").Fails(1, "these cookies are signed out")
	d.Pipe("127.0.0.1\tFALSE\t/\tFALSE\t0\ta\tb\n127.0.0.1\tFALSE\t/\tFALSE\tsoon\tsid\tb\n", "import", "notes").Fails(1, "signed out", "line 2")
	d.Pipe("", "import", "notes").Fails(2, "empty")
	d.Pipe(strings.Repeat("a=b; ", 2<<20), "import", "notes").Fails(1, "over 8 MiB")
	rig.Equal(t, "the token after all that", d.OK("token", "notes"), token)

	d.OK("logout", "notes")
	rig.Equal(t, "the cookies open the site after a logout", opens(site, d, header), false)
}
