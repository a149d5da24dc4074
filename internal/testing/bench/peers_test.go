package bench

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/signedin/signedin/internal/testing/rig"
)

// credential is what every contender holds: 800 bytes, about the size of a JWT.
var credential = strings.Repeat("0123456789abcdef", 50)

// startGroup starts a program that forks, and kills its whole group at the end.
func startGroup(b *testing.B, home *rig.Home, program string, args ...string) int {
	cmd := home.Command(program, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	rig.Must(b, cmd.Start())
	b.Cleanup(func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL); _ = cmd.Wait() })
	return cmd.Process.Pid
}

func awaitListener(b *testing.B, network, address string) {
	rig.Eventually(b, address+" listens", func() bool {
		conn, err := net.Dial(network, address)
		return err == nil && conn.Close() == nil
	})
}

// oidcAgent holds one account of a mock issuer.
type oidcAgent struct {
	*rig.Home
	target
	pid int
}

func startOIDCAgent(b *testing.B) *oidcAgent {
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.Method == http.MethodPost {
			fmt.Fprintf(w, `{"access_token":%q,"token_type":"Bearer","expires_in":86400}`, credential)
			return
		}
		fmt.Fprintf(w, `{"issuer":"%[1]s/","authorization_endpoint":"%[1]s/auth","token_endpoint":"%[1]s/token",
			"scopes_supported":["openid","offline_access"],"grant_types_supported":["refresh_token"],"response_types_supported":["code"]}`, "http://"+r.Host)
	}))
	b.Cleanup(issuer.Close)

	a := &oidcAgent{Home: rig.NewHome(b)}
	a.target = target{socket: filepath.Join(a.Dir, "agent"), request: `{"request":"access_token","account":"notes"}`, redial: true, read: func(r *bufio.Reader) bool {
		answer, _ := r.ReadSlice('}')
		return json.Valid(answer) && strings.Contains(string(answer), credential)
	}}
	a.Env = append(a.Env, "OIDC_SOCK="+a.socket, "OIDC_CONFIG_DIR="+a.Dir, "TMPDIR="+a.Dir)
	a.pid = startGroup(b, a.Home, "oidc-agent", "--console", "--quiet", "--no-autoload", "--no-webserver", "--no-scheme", "--socket-path", a.socket)
	awaitListener(b, "unix", a.socket)
	a.Finish(a.Command("oidc-gen", "notes", "--manual", "--no-save", "--prompt=none", "--confirm-default", "--no-url-call", "--issuer", issuer.URL+"/",
		"--client-id=id", "--client-secret=secret", "--rt=refresh", "--scope=openid offline_access", "--redirect-uri=http://localhost:4242")).OK()
	rig.Equal(b, "oidc-token's answer", a.Finish(a.Command("oidc-token", "notes")).OK(), credential)
	return a
}

// memory adds up a figure of the agent's two processes, in KiB.
func (a *oidcAgent) memory(key string) int {
	children, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", a.pid))
	total := rig.ProcValue(a.pid, key)
	for child := range strings.FieldsSeq(string(children)) {
		pid, _ := strconv.Atoi(child)
		total += rig.ProcValue(pid, key)
	}
	return total
}

func startNginx(b *testing.B, workers, servers string) {
	home := rig.NewHome(b)
	rig.Must(b, os.Chmod(home.Dir, 0o755))
	config := home.Write(filepath.Join(home.Dir, "nginx.conf"), fmt.Sprintf(`daemon off; worker_processes %s; pid pid; events {}
http { access_log off; keepalive_requests 100000000;
	client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
	%s
}`, workers, servers))
	startGroup(b, home, "nginx", "-p", home.Dir, "-e", "stderr", "-c", config)
}

// startSite returns the address of a site that is as quick as one can be. It
// answers 1 KiB to the credential, and 401 to anything else.
func startSite(b *testing.B) string {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Must(b, err)
	rig.Must(b, free.Close())
	startNginx(b, "1", fmt.Sprintf(`large_client_header_buffers 4 64k; server { listen %s; if ($cookie_sid != %s) { return 401; } return 200 %s; }`,
		free.Addr(), credential, strings.Repeat("x", 1024)))
	awaitListener(b, "tcp", free.Addr().String())
	return free.Addr().String()
}

// startNginxProxy is the limit for a proxy that adds a Cookie header.
func startNginxProxy(b *testing.B, site string) target {
	socket := filepath.Join(rig.NewHome(b).Dir, "proxy")
	startNginx(b, "auto", fmt.Sprintf(`upstream site { server %s; keepalive 64; keepalive_requests 100000000; }
	server { listen unix:%s; location / { proxy_pass http://site; proxy_http_version 1.1; proxy_set_header Connection ""; proxy_set_header Cookie sid=%s; } }`,
		site, socket, credential))
	awaitListener(b, "unix", socket)
	return httpTarget(socket, "/x")
}

const bareProxyCommand = "bare-proxy"

// startBareProxy runs this program again, as httputil.ReverseProxy and nothing else.
func startBareProxy(b *testing.B, site string) target {
	home := rig.NewHome(b)
	socket := filepath.Join(home.Dir, "proxy")
	startGroup(b, home, os.Args[0], bareProxyCommand, socket, site)
	awaitListener(b, "unix", socket)
	return httpTarget(socket, "/x")
}

func serveBareProxy(socket, site string) error {
	l, err := net.Listen("unix", socket)
	if err != nil {
		return err
	}
	return http.Serve(l, &httputil.ReverseProxy{Transport: &http.Transport{MaxIdleConnsPerHost: 64}, ErrorLog: log.New(io.Discard, "", 0), Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme, r.Out.URL.Host = "http", site
		r.Out.Header.Set("Cookie", "sid="+credential)
	}})
}

func cookieHeader(cookies int) string {
	pairs := []string{"sid=" + credential}
	for i := range cookies - 1 {
		pairs = append(pairs, fmt.Sprintf("c%d=%040d", i, i))
	}
	return strings.Join(pairs, "; ")
}

// startDaemon starts one that is signed in to site under that many names: "notes", "notes1" and so on.
func startDaemon(b *testing.B, site string, sites, cookies int) *rig.Daemon {
	home, names := rig.NewHome(b), []string{"notes"}
	for i := 1; i < sites; i++ {
		names = append(names, "notes"+strconv.Itoa(i))
	}
	for _, name := range names {
		home.Write(name+".toml", fmt.Sprintf("url = 'http://%s'\ncheck_url = '/me'\ntoken_cookie = 'sid'\n", site))
	}
	d := home.Serve()
	for _, name := range names {
		got := d.Send(http.MethodPut, "/v1/sites/"+name+"/session", strings.NewReader(cookieHeader(cookies)))
		rig.Equal(b, got.Body, got.Status, http.StatusOK)
	}
	return d
}
