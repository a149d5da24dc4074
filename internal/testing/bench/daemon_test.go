package bench

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/signedin/signedin/internal/testing/rig"
)

const (
	tokenRoute = "/v1/sites/notes/token"
	proxyRoute = "/v1/sites/notes/proxy/x"
	checkPath  = "/me"
	csrfToken  = "4f1c9a7be2d84c03a6f5b19e7d20c8a3"
)

// credential is what every contender holds: 800 bytes, about the size of a JWT.
var credential = strings.Repeat("0123456789abcdef", 50)

// cookieHeader has that many cookies, and at least the two that the site wants.
func cookieHeader(cookies int) string {
	pairs := []string{"sid=" + credential, "csrf=" + csrfToken}
	for i := range cookies - len(pairs) {
		pairs = append(pairs, fmt.Sprintf("c%d=%040d", i, i))
	}
	return strings.Join(pairs, "; ")
}

// startSite returns the address of a site that is as quick as one can be. It answers 1 KiB to the credential, and
// 401 to anything else. Its /x wants a header too.
func startSite(b *testing.B) string {
	address := freeAddress(b)
	startNginx(b, "1", fmt.Sprintf(`large_client_header_buffers 4 64k;
	server { listen %s; if ($cookie_sid != %s) { return 401; }
		location = /x { if ($http_x_csrf_token != %s) { return 403; } return 200 %s; }
		location / { return 200 %[4]s; } }`, address, credential, csrfToken, strings.Repeat("x", 1024)))
	awaitListener(b, "tcp", address)
	return address
}

// startDaemon starts one that is signed in to site under that many names: "notes", "notes1" and so on. It has the
// default trust_for, and adds a header from a cookie to each request.
func startDaemon(b *testing.B, site string, sites, cookies int) *rig.Daemon {
	home, names := rig.NewHome(b), []string{"notes"}
	for i := 1; i < sites; i++ {
		names = append(names, "notes"+strconv.Itoa(i))
	}
	for _, name := range names {
		home.Write(name+".toml", fmt.Sprintf(`url = "http://%s"
check_url = %q
token_cookie = "sid"

[[header]]
name = "X-Csrf-Token"
cookie = "csrf"
`, site, checkPath))
	}
	d := home.Serve("--listen", "127.0.0.1:0")
	for _, name := range names {
		got := d.Send(http.MethodPut, "/v1/sites/"+name+"/session", strings.NewReader(cookieHeader(cookies)))
		rig.Equal(b, got.Body, got.Status, http.StatusOK)
	}
	return d
}

func onSocket(d *rig.Daemon, route string) target {
	return httpTarget(d.Cmd.Process.Pid, "unix", d.Socket, route)
}

// withGrant makes a grant of that scope, and asks for route with it over TCP.
func withGrant(d *rig.Daemon, scope, route string) target {
	t := httpTarget(d.Cmd.Process.Pid, "tcp", strings.TrimPrefix(d.TCP, "http://"), route)
	return t.withHeaders("Authorization: Bearer " + d.Grant("notes", scope) + "\r\n")
}
