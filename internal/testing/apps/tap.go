package apps

import (
	"bytes"
	"encoding/base64"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"time"
)

// A tap is a proxy that stands before an app and watches its traffic, so that every app's passwords and sessions are
// seen in one way. The app has the same port on 127.0.0.2, because some apps compare the Host header with their port.
type tap struct {
	origin  string
	backend *url.URL
	server  *http.Server
	gate    sync.RWMutex // new requests wait while it is locked
}

// transport keeps no connection, since apps are restarted.
var transport = &http.Transport{DisableKeepAlives: true, DisableCompression: true}

func openTap(traffic *traffic) (*tap, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	t := &tap{origin: "http://127.0.0.1:" + port, backend: &url.URL{Scheme: "http", Host: "127.0.0.2:" + port}}
	proxy := &httputil.ReverseProxy{
		Transport:      transport,
		ModifyResponse: traffic.seeResponse,
		ErrorHandler:   func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
		ErrorLog:       log.New(io.Discard, "", 0),
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host = t.backend.Scheme, t.backend.Host
			r.Out.URL.RawQuery = r.In.URL.RawQuery
			if traffic.isPrivate(r.In) {
				r.Out.Header.Del("Accept-Encoding") // the answer is searched for the member's text
			}
		},
	}
	t.server = &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.waitAtGate()
		if traffic.seeRequest(r) == nil {
			proxy.ServeHTTP(w, r)
		}
	})}
	go func() { _ = t.server.Serve(listener) }() // it ends when it is closed
	return t, nil
}

func (t *tap) waitAtGate() {
	t.gate.RLock()
	defer t.gate.RUnlock()
}

// traffic is what the taps of an app and its provider have seen.
type traffic struct {
	facts Facts

	mu   sync.Mutex
	seen seen
}

type seen struct {
	passwords int
	browsed   int // requests that a browser made
	direct    int // the other requests
	writes    int // answers to the write that had its DoneStatus
	deletions int // times that the app deleted a StatelessCookie which it was sent
	session   Session
}

func (t *traffic) snapshot() seen {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.seen
}

func (t *traffic) isPrivate(r *http.Request) bool { return r.URL.RequestURI() == t.facts.Private }

func (t *traffic) seeRequest(r *http.Request) error {
	body, err := peek(&r.Body)
	if err != nil {
		return err
	}
	basic := basicCredentials(r.Header)
	t.mu.Lock()
	defer t.mu.Unlock()
	if holdsPassword(body + r.URL.RawQuery + basic) {
		t.seen.passwords++
	}
	// Chrome sends one of these two with every request to loopback.
	if r.Header["Sec-Fetch-Mode"] == nil && r.Header["Sec-Websocket-Key"] == nil {
		t.seen.direct++
	} else {
		t.seen.browsed++
	}
	return nil
}

// basicCredentials decodes every header in the Basic scheme, since some pages send one under a name of their own.
func basicCredentials(header http.Header) string {
	var all []byte
	for name := range header {
		if encoded, ok := strings.CutPrefix(header.Get(name), "Basic "); ok {
			decoded, _ := base64.StdEncoding.DecodeString(encoded)
			all = append(all, decoded...)
		}
	}
	return string(all)
}

func holdsPassword(text string) bool {
	// Without its last character, a password is spelled the same in a form, a URL and JSON.
	return strings.Contains(text, strings.TrimSuffix(Password, "!")) ||
		strings.Contains(text, strings.TrimSuffix(WrongPassword, "!"))
}

func (t *traffic) seeResponse(resp *http.Response) error {
	var private string
	if t.isPrivate(resp.Request) {
		var err error
		private, err = peek(&resp.Body)
		if err != nil {
			return err
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if strings.Contains(private, t.facts.MemberText) {
		t.seen.session = Session{header: resp.Request.Header.Clone(), deletions: t.seen.deletions}
	}
	if t.isDoneWrite(resp) {
		t.seen.writes++
	}
	if t.deletesStatelessCookie(resp) {
		t.seen.deletions++
	}
	return nil
}

func (t *traffic) isDoneWrite(resp *http.Response) bool {
	write, req := t.facts.Write, resp.Request
	if write == nil {
		return false
	}
	return req.Method == write.Method && req.URL.RequestURI() == write.Path && resp.StatusCode == write.DoneStatus
}

func (t *traffic) deletesStatelessCookie(resp *http.Response) bool {
	if t.facts.StatelessCookie == "" {
		return false
	}
	name := regexp.MustCompile("^" + t.facts.StatelessCookie + "$")
	for _, cookie := range resp.Cookies() {
		wasSent := len(resp.Request.CookiesNamed(cookie.Name)) > 0
		isTakenAway := isDeletion(cookie) || strings.Contains(resp.Request.URL.Path, "logout")
		if wasSent && name.MatchString(cookie.Name) && isTakenAway {
			return true
		}
	}
	return false
}

func isDeletion(cookie *http.Cookie) bool {
	hasExpired := !cookie.Expires.IsZero() && cookie.Expires.Before(time.Now())
	return cookie.MaxAge < 0 || hasExpired
}

// peek returns the whole of a body, and leaves it to be read again.
func peek(body *io.ReadCloser) (string, error) {
	defer (*body).Close()
	data, err := io.ReadAll(*body)
	*body = io.NopCloser(bytes.NewReader(data))
	return string(data), err
}
