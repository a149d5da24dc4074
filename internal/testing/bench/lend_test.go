package bench

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/signedin/signedin/internal/testing/rig"
	"github.com/signedin/signedin/internal/testing/testsite"
)

func BenchmarkTokenReads(b *testing.B) {
	d, agent := startDaemon(b, startSite(b), 1, 2), startOIDCAgent(b)
	kept := onSocket(d, tokenRoute)
	redialled := kept
	redialled.redial = true
	r := race(7, agent.target, kept, redialled)
	fmt.Println("Token reads on the socket, 16 clients")
	row("oidc-agent (it takes one request a connection)", "%s", r[0])
	row("signedin", "%s", r[1].beside(r[0], 4.5))
	row("signedin, with a new connection each time", "%s; %.2fx", r[2], r[2].rate.over(r[0].rate))

	r = race(7, startNginxAnswer(b, d.Get(tokenRoute).Body), withGrant(d, "token", tokenRoute))
	fmt.Println("Token reads over TCP, 16 clients")
	row("nginx, with the same answer fixed", "%s", r[0])
	row("signedin, with a grant", "%s", r[1].beside(r[0], 0.7))
}

func BenchmarkTail(b *testing.B) {
	d, other := startDaemon(b, startSite(b), 1, 2), testsite.Start(b, testsite.Options{})
	d.AddSite("other", other, "sign_ins_per_hour = 1000")
	d.OK("reload")
	d.OK("token", "other")
	reads := onSocket(d, tokenRoute)
	alone := func() float64 { return reads.load(time.After(roundTime)).p99() }
	besideSignIn := func() float64 {
		d.OK("logout", "other", "--local")
		signedIn := make(chan time.Time)
		go func() {
			defer close(signedIn)
			d.Run("refresh", "other", "--resume")
		}()
		defer d.OK("token", "other") // this fails if the sign-in did
		return reads.load(signedIn).p99()
	}
	r := alternate(5, alone, besideSignIn)
	fmt.Println("The p99 of token reads, 16 clients")
	row("alone", "%.2f ms", r[0].median())
	row("while another site signs in", "%.2f ms; %s", r[1].median(), atMost(r[1].over(r[0]), 2))
}

func BenchmarkTokenCommand(b *testing.B) {
	d, agent := startDaemon(b, startSite(b), 1, 2), startOIDCAgent(b)
	r := alternate(1000, process(b, agent.Env, "oidc-token", "notes"), process(b, d.Env, d.Binary, "token", "notes"))
	fmt.Println("A token within trust_for, whole process")
	row("oidc-token", "%.2f ms", r[0].median())
	row("signedin token", "%.2f ms; %s", r[1].median(), atMost(r[1].over(r[0]), 1.7))
}

func BenchmarkProxy(b *testing.B) {
	site := startSite(b)
	d := startDaemon(b, site, 1, 2)
	nginxOnSocket, nginxOverTCP := startNginxProxy(b, site, "")
	r := race(7, nginxOnSocket, startBareProxy(b, site), onSocket(d, proxyRoute),
		nginxOverTCP, withGrant(d, "proxy", proxyRoute))
	fmt.Println("Proxied 1 KiB requests with a cookie and a header added, 16 clients")
	row("nginx, on a socket", "%s", r[0])
	row("a bare httputil.ReverseProxy, on a socket", "%s; %.2fx", r[1], r[1].rate.over(r[0].rate))
	row("signedin, on the socket", "%s", r[2].beside(r[0], 0.55))
	row("nginx, over TCP", "%s", r[3])
	row("signedin, over TCP with a grant", "%s", r[4].beside(r[3], 0.55))
}

// BenchmarkTrust has a site that is slow to check, so that a caller who waited for a check stands out.
func BenchmarkTrust(b *testing.B) {
	const (
		periods   = 10 // of the default trust_for, which is a second
		checkTime = 40 * time.Millisecond
	)
	var checks atomic.Int64
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(r.Header.Get("Cookie"), credential) {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		if r.URL.Path == checkPath {
			checks.Add(1)
			time.Sleep(checkTime)
		}
		fmt.Fprint(w, "a member's page")
	}))
	b.Cleanup(site.Close)
	d := startDaemon(b, site.Listener.Addr().String(), 1, 2)
	read := timed(func() { rig.Equal(b, "status", d.Get(proxyRoute).Status, http.StatusOK) })
	read()

	var took series
	checks.Store(0)
	for began := time.Now(); time.Since(began) < periods*time.Second; time.Sleep(2 * time.Millisecond) {
		took = append(took, read())
	}
	made := checks.Load()
	waited := len(slices.DeleteFunc(slices.Clone(took), func(t float64) bool { return t < ms(checkTime)/2 }))
	fmt.Printf("Steady traffic for %d periods of trust_for, where a check takes %v\n", periods, checkTime)
	// For nobody to wait, a check begins a tenth of a period early. So ten periods hold 11 checks or 12.
	row("checks, and how many that is for each period", "%d; %s", made, atMost(float64(made)/periods, 1.2))
	row("callers that waited for one", "%d of %d, and the slowest took %.1f ms (none: %s)",
		waited, len(took), slices.Max(took), verdict(waited == 0))
}
