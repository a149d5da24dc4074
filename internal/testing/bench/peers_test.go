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
	"strings"
	"syscall"
	"testing"

	"github.com/signedin/signedin/internal/testing/rig"
)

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
}

func startOIDCAgent(b *testing.B) *oidcAgent {
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.Method == http.MethodPost {
			fmt.Fprintf(w, `{"access_token":%q,"token_type":"Bearer","expires_in":86400}`, credential)
			return
		}
		fmt.Fprintf(w, `{"issuer":"%[1]s/","authorization_endpoint":"%[1]s/auth","token_endpoint":"%[1]s/token",
			"scopes_supported":["openid","offline_access"],"grant_types_supported":["refresh_token"],
			"response_types_supported":["code"]}`, "http://"+r.Host)
	}))
	b.Cleanup(issuer.Close)

	a := &oidcAgent{Home: rig.NewHome(b)}
	a.target = target{
		network: "unix", address: filepath.Join(a.Dir, "agent"), redial: true,
		request: `{"request":"access_token","account":"notes"}`,
		read: func(r *bufio.Reader) bool {
			answer, _ := r.ReadSlice('}')
			return json.Valid(answer) && strings.Contains(string(answer), credential)
		},
	}
	a.Env = append(a.Env, "OIDC_SOCK="+a.address, "OIDC_CONFIG_DIR="+a.Dir, "TMPDIR="+a.Dir)
	a.pid = startGroup(b, a.Home, "oidc-agent", "--console", "--quiet", "--no-autoload", "--no-webserver",
		"--no-scheme", "--socket-path", a.address)
	awaitListener(b, "unix", a.address)
	a.Finish(a.Command("oidc-gen", "notes", "--manual", "--no-save", "--prompt=none", "--confirm-default",
		"--no-url-call", "--issuer", issuer.URL+"/", "--client-id=id", "--client-secret=secret", "--rt=refresh",
		"--scope=openid offline_access", "--redirect-uri=http://localhost:4242")).OK()
	rig.Equal(b, "oidc-token's answer", a.Finish(a.Command("oidc-token", "notes")).OK(), credential)
	return a
}

func freeAddress(b *testing.B) string {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Must(b, err)
	rig.Must(b, free.Close())
	return free.Addr().String()
}

// startNginx returns the id of its first process.
func startNginx(b *testing.B, workers, servers string) int {
	home := rig.NewHome(b)
	rig.Must(b, os.Chmod(home.Dir, 0o755))
	config := home.Write(filepath.Join(home.Dir, "nginx.conf"), fmt.Sprintf(`
daemon off; worker_processes %s; pid pid; events {}
http { access_log off; keepalive_requests 100000000;
	client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
	%s
}`, workers, servers))
	return startGroup(b, home, "nginx", "-p", home.Dir, "-e", "stderr", "-c", config)
}

// startNginxAnswer is the limit for a server that answers with a token.
func startNginxAnswer(b *testing.B, answer string) target {
	address := freeAddress(b)
	pid := startNginx(b, "auto", fmt.Sprintf(`server { listen %s; default_type application/json;
		add_header Cache-Control no-store; return 200 '%s'; }`, address, answer))
	awaitListener(b, "tcp", address)
	return httpTarget(pid, "tcp", address, "/token")
}

// startNginxProxy is the limit for a proxy that adds a Cookie header and one other. It streams bodies both ways, and
// keeps none on disk. tuning is more of its settings.
func startNginxProxy(b *testing.B, site, tuning string) (onSocket, overTCP target) {
	socket, address := filepath.Join(rig.NewHome(b).Dir, "proxy"), freeAddress(b)
	pid := startNginx(b, "auto", fmt.Sprintf(`
	upstream site { server %s; keepalive 64; keepalive_requests 100000000; }
	server { listen unix:%s; listen %s; client_max_body_size 0; %s
		location / { proxy_pass http://site; proxy_http_version 1.1; proxy_set_header Connection "";
			proxy_request_buffering off; proxy_max_temp_file_size 0;
			proxy_set_header Cookie "%s"; proxy_set_header X-Csrf-Token %s; } }`,
		site, socket, address, tuning, cookieHeader(2), csrfToken))
	awaitListener(b, "unix", socket)
	return httpTarget(pid, "unix", socket, "/x"), httpTarget(pid, "tcp", address, "/x")
}

const bareProxyCommand = "bare-proxy"

// startBareProxy runs this program again, as httputil.ReverseProxy and nothing else.
func startBareProxy(b *testing.B, site string) target {
	home := rig.NewHome(b)
	socket := filepath.Join(home.Dir, "proxy")
	pid := startGroup(b, home, os.Args[0], bareProxyCommand, socket, site)
	awaitListener(b, "unix", socket)
	return httpTarget(pid, "unix", socket, "/x")
}

func serveBareProxy(socket, site string) error {
	l, err := net.Listen("unix", socket)
	if err != nil {
		return err
	}
	cookies := cookieHeader(2)
	return http.Serve(l, &httputil.ReverseProxy{
		Transport: &http.Transport{MaxIdleConnsPerHost: 64},
		ErrorLog:  log.New(io.Discard, "", 0),
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host = "http", site
			r.Out.Header.Set("Cookie", cookies)
			r.Out.Header.Set("X-Csrf-Token", csrfToken)
		},
	})
}
