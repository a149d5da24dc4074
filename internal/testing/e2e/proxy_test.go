package e2e

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/coder/websocket"

	"github.com/signedin/signedin/internal/api"
	"github.com/signedin/signedin/internal/lend/proxy"
	"github.com/signedin/signedin/internal/testing/rig"
	"github.com/signedin/signedin/internal/testing/testsite"
)

const viaProxy = "/v1/sites/notes/proxy"

func noise(seed byte, size int64) io.Reader {
	return io.LimitReader(rand.NewChaCha8([32]byte{seed}), size)
}

func digest(r io.Reader) string {
	h := sha256.New()
	n, err := io.Copy(h, r)
	return fmt.Sprintf("%d %x %v", n, h.Sum(nil), err)
}

func TestRequestsCrossARevocation(t *testing.T) {
	t.Parallel()
	site, d := signedIn(t, testsite.Options{})
	var handled [200]atomic.Int32
	site.Handle("/api/items/{n}", protected(site, func(w http.ResponseWriter, r *http.Request) {
		n, _ := strconv.Atoi(r.PathValue("n"))
		handled[n].Add(1)
		_, _ = io.WriteString(w, digest(r.Body))
	}))
	site.Revoke(t)

	var wg sync.WaitGroup
	for n := range handled {
		wg.Go(func() {
			method, size := http.MethodGet, int64(0)
			if n%2 == 1 {
				method, size = http.MethodPost, int64(n*n)*3
			}
			body := noise(byte(n), size) // sent in chunks
			if n%4 != 1 {
				data, _ := io.ReadAll(body)
				body = strings.NewReader(string(data))
			}
			got := d.Send(method, fmt.Sprint(viaProxy, "/api/items/", n), body)
			if got.Status != http.StatusOK || got.Body != digest(noise(byte(n), size)) || handled[n].Load() != 1 {
				t.Errorf("%s %d: %d %s, handled %d times", method, n, got.Status, got.Body, handled[n].Load())
			}
		})
	}
	wg.Wait()
	rig.Equal(t, "passwords", site.Passwords(), 2)
}

func TestLargeBodyIsReplayedUpToTheLimit(t *testing.T) {
	t.Parallel()
	site, d := signedIn(t, testsite.Options{})
	site.Handle("/upload", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sum := digest(r.Body)
		protected(site, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, sum) })(w, r)
	}))
	site.Revoke(t)
	rig.Equal(t, "at the limit", d.Send("PUT", viaProxy+"/upload", noise(1, proxy.MaxReplay)).Body, digest(noise(1, proxy.MaxReplay)))
	site.Revoke(t)
	rig.Equal(t, "past it", d.Send("PUT", viaProxy+"/upload", noise(1, proxy.MaxReplay+1)).Status, http.StatusUnauthorized)
	rig.Equal(t, "and the session is renewed all the same", d.Status("notes").Counts.SignIns, 3)
}

func TestBodyIsReplayedAfterARefusalThatDidNotReadIt(t *testing.T) {
	t.Parallel()
	site, d := signedIn(t, testsite.Options{}, "sign_ins_per_hour = 20")
	site.Handle("/upload", protected(site, func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, digest(r.Body)) }))
	data, _ := io.ReadAll(noise(3, 8<<20))
	for _, expect := range []string{"", "100-continue", ""} {
		site.Revoke(t)
		rig.Equal(t, "body", d.Send("PUT", viaProxy+"/upload", bytes.NewReader(data), "Expect", expect).Body, digest(bytes.NewReader(data)))
	}
}

func TestAnswerThatComesBeforeTheUploadEnds(t *testing.T) {
	t.Parallel()
	site, d := rig.StartCookieSite(t, false), rig.NewHome(t).Serve()
	site.AddTo(d, "notes")
	site.Mux.HandleFunc("/echo", func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).EnableFullDuplex()
		_, _ = io.Copy(w, r.Body)
	})
	rig.Equal(t, "echo", digest(strings.NewReader(d.Send(http.MethodPut, viaProxy+"/echo", noise(2, 8<<20)).Body)), digest(noise(2, 8<<20)))

	// The connection is used again after each, and the daemon's log is searched for a panic.
	body := strings.Repeat("x", 100_000)
	for _, want := range []int{http.StatusOK, http.StatusServiceUnavailable} {
		for range 200 {
			rig.Equal(t, "status", d.Send(http.MethodPost, viaProxy+"/me", strings.NewReader(body)).Status, want)
		}
		d.OK("logout", "notes")
	}
}

func TestCookieThatRotatesOnEveryAnswer(t *testing.T) {
	t.Parallel()
	site, d := rig.StartCookieSite(t, true), rig.NewHome(t).Serve()
	site.AddTo(d, "notes")
	for range 3 {
		for range 20 {
			got := d.Get(viaProxy + "/me")
			rig.Equal(t, "body", got.Body, "ada")
			rig.Equal(t, "Set-Cookie", got.Header.Get("Set-Cookie"), "")
		}
		rig.Equal(t, "fetch", d.OK("fetch", "notes", "/me"), "ada")
		d.Kill()
		d = d.Serve()
	}
	rig.Equal(t, "passwords", site.Passwords(), 0)
}

func TestRedirectToTheLoginPageRenews(t *testing.T) {
	testsite.NeedBrowser(t)
	t.Parallel()
	site, d := rig.StartCookieSite(t, false), rig.NewHome(t).Serve()
	site.AddTo(d, "notes")
	site.Revoke()
	rig.Equal(t, "body", d.Get(viaProxy+"/me").Body, "ada")
	rig.Equal(t, "passwords", site.Passwords(), 1)
}

func TestGibibyteTakesLittleMemory(t *testing.T) {
	t.Parallel()
	const size = 1 << 30
	site, home := rig.StartCookieSite(t, false), rig.NewHome(t)
	home.Binary = filepath.Join(home.Dir, "signedin")
	rig.Must(t, rig.Build(home.Binary, false)) // the race detector has memory of its own
	d := home.Serve()
	site.AddTo(d, "notes")
	site.Mux.HandleFunc("GET /big", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.CopyN(w, zeros{}, size) })
	site.Mux.HandleFunc("PUT /big", func(w http.ResponseWriter, r *http.Request) {
		n, _ := io.Copy(io.Discard, r.Body)
		fmt.Fprint(w, n)
	})
	resp, err := d.Conn.Do(t.Context(), http.MethodGet, viaProxy+"/big", nil)
	rig.Must(t, err)
	defer resp.Body.Close()
	n, _ := io.Copy(io.Discard, resp.Body)
	rig.Equal(t, "downloaded", n, size)
	rig.Equal(t, "uploaded", d.Send(http.MethodPut, viaProxy+"/big", io.LimitReader(zeros{}, size)).Body, strconv.Itoa(size))
	if peak := rig.ProcValue(d.Cmd.Process.Pid, "VmHWM"); peak == 0 || peak > 64<<10 {
		t.Errorf("peak RSS is %d KiB", peak)
	}
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) { return len(p), nil }

// imported starts a site, and a daemon that was handed a session for it.
func imported(t *testing.T, options testsite.Options, siteFile ...string) (*testsite.Site, *rig.Daemon) {
	t.Helper()
	site, d := testsite.Start(t, options), rig.NewHome(t).Serve("--listen", "127.0.0.1:0")
	d.Import("notes", site, siteFile...)
	return site, d
}

func TestWhatGoesUpAndComesDown(t *testing.T) {
	t.Parallel()
	site, d := imported(t, testsite.Options{})
	var strays atomic.Int32
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strays.Add(1) }))
	defer other.Close()
	otherHost := strings.TrimPrefix(other.URL, "http://")
	var last atomic.Pointer[http.Request]
	site.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		last.Store(r)
		w.Header().Set("Set-Cookie", "theme=dark; Path=/")
		w.Header().Set("Set-Auth-Token", "secret")
		w.Header().Set(api.ErrorHeader, "needs_login")
		if to := r.Header.Get("To"); to != "" {
			w.Header().Set("Location", to)
			w.WriteHeader(http.StatusFound)
		}
		return true
	})

	for _, path := range []string{
		"/", "/a%2Fb/%2e%2e/c", "/a/../b/./c//d/", "/a|b{c}^", "/x?b=2&a=1;c=%zz&d=+%20&d", "/x?", "/caf%C3%a9", "//" + otherHost + "/x", "/@" + otherHost, "/http://" + otherHost,
	} {
		got := d.Send("PROPFIND", viaProxy+path, nil, "Host", otherHost, "Cookie", "mine=1", "Authorization", "Basic abc")
		r := last.Load()
		rig.Equal(t, "request line", r.Method+" "+r.RequestURI, "PROPFIND "+path)
		rig.Equal(t, "Host", "http://"+r.Host, site.URL)
		rig.Equal(t, "Origin", r.Header.Get("Origin"), site.URL)
		rig.Equal(t, "Authorization", r.Header.Get("Authorization"), "Basic abc")
		rig.Equal(t, "the caller's cookie", strings.Contains(r.Header.Get("Cookie"), "mine"), false)
		rig.Equal(t, "User-Agent", strings.HasPrefix(r.UserAgent(), "signedin/"), true)
		rig.Equal(t, "what came down", got.Header.Get("Set-Cookie")+got.Header.Get("Set-Auth-Token")+got.Header.Get(api.ErrorHeader), "")
	}
	rig.Contains(t, last.Load().Header.Get("Cookie"), tokenCookie+"=", "theme=dark")

	for to, want := range map[string]string{other.URL + "/x": other.URL + "/x", site.URL + "/y?z": viaProxy + "/y?z", "../z": viaProxy + "/z"} {
		rig.Equal(t, "Location", d.Get(viaProxy+"/a/b", "To", to).Header.Get("Location"), want)
	}
	rig.Equal(t, "requests to another origin", strays.Load(), 0)
}

func TestOnlyARefusalIsReplayed(t *testing.T) {
	t.Parallel()
	site, d := signedIn(t, testsite.Options{RateLimit: true})
	var hits atomic.Int32
	site.Handle("/status/{code}", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		hits.Add(1)
		code, _ := strconv.Atoi(r.PathValue("code"))
		if code == http.StatusBadGateway {
			panic(http.ErrAbortHandler)
		}
		w.WriteHeader(code)
	}))
	checks := site.Checks()
	for _, code := range []int{401, 403, 429, 500, 502, 503} {
		hits.Store(0)
		for range 150 {
			rig.Equal(t, "status", d.Send(http.MethodPost, fmt.Sprint(viaProxy, "/status/", code), strings.NewReader("x")).Status, code)
		}
		rig.Equal(t, "requests that arrived", hits.Load(), 150)
	}
	rig.Equal(t, "few checks", site.Checks()-checks < 10, true)
	rig.Equal(t, "passwords", site.Passwords(), 1)
	site.Revoke(t)
	rig.Equal(t, "a real revocation", d.Get(viaProxy+"/api/me").Status, http.StatusOK)
}

func TestAnswerThatIsNotHTTPIsNotQuoted(t *testing.T) {
	t.Parallel()
	site, d := imported(t, testsite.Options{}, `protocol = "conol"`)
	site.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\nSet-Cookie: sid=canary\x01\r\n\r\n")
			_ = conn.Close()
		}
		return true
	})
	d.OK("refresh", "notes")
	for route, said := range map[string]string{
		"check": d.OK("status"), "proxy": d.Get(viaProxy + "/").Body, "models": d.Get("/v1/sites/notes/models").Body, "chat": d.Run("ask", "notes", "hi").Stderr,
	} {
		if strings.Contains(said, "canary") || !strings.Contains(said, "answer is not valid HTTP") {
			t.Errorf("%s: %s", route, said)
		}
	}
}

func TestTLSIsVerified(t *testing.T) {
	t.Parallel()
	var hits atomic.Int32
	site := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if hits.Add(1); r.Header.Get("Cookie") != "sid=1" {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer site.Close()
	home := rig.NewHome(t)
	home.Write("notes.toml", fmt.Sprintf("url = %q\ncheck_url = '/'", site.URL))
	plain := home.Env
	home.Env = append(home.Env, "SSL_CERT_FILE="+home.Write("ca.pem", pemOf(site.Certificate().Raw)))
	d := home.Serve()
	d.Pipe("sid=1", "import", "notes").OK()
	rig.Equal(t, "with the certificate trusted", d.Get(viaProxy+"/").Status, http.StatusOK)
	d.Stop()

	home.Env = plain
	hits.Store(0)
	got := home.Serve().Get(viaProxy + "/")
	rig.Equal(t, "status", got.Status, http.StatusBadGateway)
	rig.Contains(t, got.Body, "certificate")
	rig.Equal(t, "requests that arrived", hits.Load(), 0)
}

func pemOf(der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}

// handleStreams adds an event stream that sends one line and stays open, and a WebSocket that echoes.
func handleStreams(site *testsite.Site) {
	site.Handle("/stream", protected(site, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, "data: first\n")
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}))
	site.Handle("/echo", protected(site, func(w http.ResponseWriter, r *http.Request) {
		conn, err := websocket.Accept(w, r, nil) // it checks Origin
		for err == nil {
			var message []byte
			if _, message, err = conn.Read(context.Background()); err == nil {
				err = conn.Write(context.Background(), websocket.MessageText, message)
			}
		}
	}))
}

// openStreams opens both and uses each once. The result waits until both have ended.
func openStreams(t *testing.T, transport http.RoundTripper, base string, header http.Header) (awaitEnd func()) {
	t.Helper()
	hc := &http.Client{Transport: transport}
	ws, _, err := websocket.Dial(t.Context(), base+"/echo", &websocket.DialOptions{HTTPClient: hc, HTTPHeader: header}) //nolint:bodyclose // the connection owns it
	rig.Must(t, err)
	t.Cleanup(func() { _ = ws.CloseNow() })
	rig.Must(t, ws.Write(t.Context(), websocket.MessageText, []byte("hello")))
	_, echo, err := ws.Read(t.Context())
	rig.Must(t, err)
	rig.Equal(t, "echo", string(echo), "hello")

	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, base+"/stream", nil)
	rig.Must(t, err)
	req.Header = header
	resp, err := hc.Do(req) //nolint:bodyclose // the test's context closes it
	rig.Must(t, err)
	line, _ := bufio.NewReader(resp.Body).ReadString('\n')
	rig.Equal(t, "first line", line, "data: first\n")
	return func() {
		_, _ = io.Copy(io.Discard, resp.Body)
		_, _, err := ws.Read(t.Context())
		rig.Equal(t, "the WebSocket has ended", err != nil, true)
	}
}

func TestStreamsPassAfterARevocation(t *testing.T) {
	t.Parallel()
	site, d := signedIn(t, testsite.Options{})
	handleStreams(site)
	site.Revoke(t)
	openStreams(t, d.Conn.Transport, api.Base+viaProxy, http.Header{})
}

func TestReadDoesNotWaitForAnotherSitesSignIn(t *testing.T) {
	t.Parallel()
	site, d := imported(t, testsite.Options{})
	slow, arrived, release := testsite.Start(t, testsite.Options{}), make(chan struct{}), make(chan struct{})
	slow.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if strings.Contains(r.URL.Path, "sign-in") {
			close(arrived)
			<-release
		}
		return false
	})
	d.AddSite("slow", slow)
	d.OK("reload")
	<-arrived
	rig.Equal(t, "the token opens the site", opens(site, d, d.OK("token", "notes", "--timeout", "0")), true)
	rig.Equal(t, "proxied", d.Get(viaProxy+"/api/me").Status, http.StatusOK)
	rig.Contains(t, d.OK("status", "slow"), "signing in")
	d.Run("token", "slow", "--timeout", "50ms").Fails(1, "slow: gave up waiting: the sign-in is still under way")
	close(release)
	d.OK("token", "slow")
}
