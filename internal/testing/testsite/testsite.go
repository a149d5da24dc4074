// Package testsite runs a site on the real better-auth package for tests. Node
// serves it, behind a proxy in which a test can add routes and faults.
package testsite

import (
	"cmp"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pquerna/otp/totp"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// The accounts. All have the same password, and the part before the @ as their
// user name.
const (
	User           = "ada@example.com"
	OtherUser      = "grace@example.com"
	UnverifiedUser = "unverified@example.com"
	BannedUser     = "banned@example.com"

	DefaultPassword = "correct horse battery staple"
)

// Options are better-auth's settings. The zero value gives its defaults.
type Options struct {
	Password string `json:"password"`

	// ExpiresIn and UpdateAge count in whole seconds.
	ExpiresIn time.Duration `json:"-"`
	UpdateAge time.Duration `json:"-"`

	CookieCache    bool `json:"cookieCache"`
	DeferRefresh   bool `json:"deferRefresh"`
	DisableRefresh bool `json:"disableRefresh"`
	Stateless      bool `json:"stateless"`
	CustomSession  bool `json:"customSession"` // get-session names no session, user or expiry
	SecureCookies  bool `json:"secureCookies"`
	ChunkedCookies bool `json:"chunkedCookies"` // a cookie cache too large for one cookie
	RateLimit      bool `json:"rateLimit"`
	Passkey        bool `json:"passkey"` // a sign-in also leaves the passkey challenge cookie
	Bearer         bool `json:"bearer"`
	TOTP           bool `json:"totp"`         // User, and no other account, owes a code
	Captcha        bool `json:"captcha"`      // every sign-in by email lacks its captcha response
	Anonymous      bool `json:"anonymous"`    // /sign-in/anonymous gives anyone a guest's session
	Organization   bool `json:"organization"` // User is a member of "acme"

	CookiePrefix    string `json:"cookiePrefix"`
	TokenCookieName string `json:"tokenCookieName"`
	BasePath        string `json:"basePath"`
}

// Site is a running site. Its methods are safe for concurrent use.
type Site struct {
	URL        string // with no trailing slash
	User       string
	Password   string
	TOTPSecret string // base32; empty without Options.TOTP

	origin    *url.URL
	basePath  string
	node      *url.URL
	client    *http.Client
	proxy     *httputil.ReverseProxy
	routes    *http.ServeMux
	intercept atomic.Pointer[func(http.ResponseWriter, *http.Request) bool]
	passwords atomic.Int64
	checks    atomic.Int64
}

// Start runs a site on loopback until the test ends.
func Start(t testing.TB, options Options) *Site {
	t.Helper()
	options.Password = cmp.Or(options.Password, DefaultPassword)
	options.BasePath = cmp.Or(options.BasePath, "/api/auth")
	transport := &http.Transport{MaxIdleConnsPerHost: 64}
	s := &Site{
		User: User, Password: options.Password, basePath: options.BasePath,
		client: &http.Client{Transport: transport}, routes: http.NewServeMux(),
	}
	front := httptest.NewUnstartedServer(http.HandlerFunc(s.serve))
	t.Cleanup(func() {
		front.CloseClientConnections() // frees handlers that hang on purpose
		front.Close()
		transport.CloseIdleConnections()
	})
	s.origin = &url.URL{Scheme: "http", Host: front.Listener.Addr().String()}
	s.URL = s.origin.String()
	s.node = startNode(t, s.URL, options)
	s.proxy = &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(s.node)
			r.Out.Host = r.In.Host
		},
		Transport: transport,
		ErrorLog:  log.New(io.Discard, "", 0), // clients hang up all the time
	}
	if options.TOTP {
		_, s.TOTPSecret = s.control(t, http.MethodGet, "totp-secret")
	}
	front.Start()
	return s
}

func (s *Site) serve(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.Method == http.MethodPost && strings.HasPrefix(r.URL.Path, s.basePath+"/sign-in/"):
		s.passwords.Add(1)
	case r.URL.Path == s.basePath+"/get-session":
		s.checks.Add(1)
	}
	if intercept := s.intercept.Load(); intercept != nil && *intercept != nil && (*intercept)(w, r) {
		return
	}
	if _, pattern := s.routes.Handler(r); pattern != "" {
		s.routes.ServeHTTP(w, r)
		return
	}
	s.Forward(w, r)
}

// Forward passes r to Node, past Intercept, Handle and the counters.
func (s *Site) Forward(w http.ResponseWriter, r *http.Request) { s.proxy.ServeHTTP(w, r) }

// Handle adds a route, in http.ServeMux's syntax. It hides any of Node's that it matches.
func (s *Site) Handle(pattern string, h http.Handler) { s.routes.Handle(pattern, h) }

// Intercept shows every request to f first; f reports whether it has answered.
// Nil clears it.
func (s *Site) Intercept(f func(w http.ResponseWriter, r *http.Request) (handled bool)) {
	s.intercept.Store(&f)
}

// Passwords counts the sign-in POSTs that arrived, intercepted ones included.
func (s *Site) Passwords() int { return int(s.passwords.Load()) }

// Checks counts the get-session calls that arrived, intercepted ones included.
func (s *Site) Checks() int { return int(s.checks.Load()) }

type hourly struct{}

func (hourly) Next(t time.Time) time.Time { return t.Add(time.Hour) }

// Config returns a new site named "notes" with only the URL, the auth path and
// the user filled in, and defaults for the rest.
func (s *Site) Config() *site.Site {
	origin := *s.origin
	return &site.Site{Name: "notes", URL: &origin, AuthPath: s.basePath, Schedule: hourly{}, User: s.User, SignInsPerHour: 4}
}

// SignIn returns the cookies of a new session of User. Passwords does not count it.
func (s *Site) SignIn(t testing.TB) session.Jar {
	t.Helper()
	return s.SignInAs(t, s.User)
}

// SignInAs is SignIn for any account.
func (s *Site) SignInAs(t testing.TB, email string) session.Jar {
	t.Helper()
	now := time.Now()
	code, err := totp.GenerateCode(s.TOTPSecret, now)
	if err != nil {
		t.Fatalf("testsite: %v", err)
	}
	header, _ := s.control(t, http.MethodPost, "sign-in?"+url.Values{"email": {email}, "code": {code}}.Encode())
	return session.Jar{}.Merge(session.ParseSetCookies(header["Set-Cookie"], s.origin, now), now)
}

// Revoke ends every session. With Options.CookieCache the cache still vouches for them.
func (s *Site) Revoke(t testing.TB) {
	t.Helper()
	s.control(t, http.MethodPost, "revoke")
}

// ForgetSessions does what a restart does to a stateless site: its sessions
// live on in their cookies alone.
func (s *Site) ForgetSessions(t testing.TB) {
	t.Helper()
	s.control(t, http.MethodPost, "forget")
}

// SignedIn asks better-auth whether r carries a live session. It extends none.
func (s *Site) SignedIn(r *http.Request) bool {
	req, err := http.NewRequestWithContext(r.Context(), http.MethodGet, s.node.String()+"/api/me", nil)
	if err != nil {
		return false
	}
	req.Header["Cookie"], req.Header["Authorization"] = r.Header["Cookie"], r.Header["Authorization"]
	resp, err := s.client.Do(req)
	if err != nil {
		return false
	}
	defer resp.Body.Close()
	_, _ = io.Copy(io.Discard, resp.Body)
	return resp.StatusCode == http.StatusOK
}

func (s *Site) control(t testing.TB, method, route string) (http.Header, string) {
	t.Helper()
	req, err := http.NewRequest(method, s.node.String()+"/control/"+route, nil)
	if err != nil {
		t.Fatalf("testsite: %v", err)
	}
	resp, err := s.client.Do(req)
	if err != nil {
		t.Fatalf("testsite: %v", err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil || resp.StatusCode != http.StatusOK {
		t.Fatalf("testsite: %s answered %s: %s (%v)", route, resp.Status, body, err)
	}
	return resp.Header, string(body)
}
