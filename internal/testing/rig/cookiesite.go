package rig

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// CookieSite is a site that is not built on better-auth. It sends a stranger to
// its login page, a plain form. Its cookie holds a serial number, in JSON, which
// net/http would damage.
//
// /me answers "ada". /next issues a new cookie and answers its number.
type CookieSite struct {
	*httptest.Server
	// Mux serves those who are signed in.
	Mux *http.ServeMux

	mu         sync.Mutex
	oldest     int // of the cookies that are good
	newest     int
	passwords  int
	strict     bool
	onPassword func()
}

// StartCookieSite runs one until the test ends. A strict one replaces the
// cookie in every answer, and takes only the newest.
func StartCookieSite(t testing.TB, strict bool) *CookieSite {
	s := &CookieSite{Mux: http.NewServeMux(), oldest: 1, newest: 1, strict: strict}
	s.Mux.HandleFunc("/me", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ada") })
	s.Server = httptest.NewServer(s)
	t.Cleanup(s.Close)
	return s
}

func (s *CookieSite) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if s.admit(w, r) {
		s.Mux.ServeHTTP(w, r)
	}
}

// Serial returns the number in the first cookie of a CookieSite that text holds, or 0.
func Serial(text string) int {
	_, rest, _ := strings.Cut(text, `{"n":`)
	digits, _, _ := strings.Cut(rest, "}")
	n, _ := strconv.Atoi(digits)
	return n
}

func (s *CookieSite) admit(w http.ResponseWriter, r *http.Request) bool {
	password := r.URL.Path == "/enter" && r.PostFormValue("p") == "secret"
	s.mu.Lock()
	defer s.mu.Unlock()
	switch n := Serial(r.Header.Get("Cookie")); {
	case password:
		if s.passwords++; s.onPassword != nil {
			s.onPassword()
		}
		s.issue(w)
		http.Redirect(w, r, "/me", http.StatusSeeOther)
	case r.URL.Path == "/enter":
		_, _ = io.WriteString(w, `<!doctype html><form method=post><input name=u><input name=p type=password><button>Go</button></form>`)
	case n < s.oldest || n > s.newest:
		http.Redirect(w, r, "/enter?next=/", http.StatusFound)
	case r.URL.Path == "/next":
		s.issue(w)
		fmt.Fprint(w, s.newest)
	default:
		if s.strict {
			s.issue(w)
		}
		return true
	}
	return false
}

func (s *CookieSite) issue(w http.ResponseWriter) {
	if s.newest++; s.strict {
		s.oldest = s.newest
	}
	w.Header().Add("Set-Cookie", fmt.Sprintf(`sid={"n":%d}; Path=/; HttpOnly`, s.newest))
}

// Revoke ends every session.
func (s *CookieSite) Revoke() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.oldest = s.newest + 1
}

// Passwords counts the right passwords that arrived.
func (s *CookieSite) Passwords() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.passwords
}

// OnPassword has f called as each arrives, before it is answered. Nil clears it.
func (s *CookieSite) OnPassword(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.onPassword = f
}

// AddTo gives a running daemon the site's first cookie, and then its password.
func (s *CookieSite) AddTo(d *Daemon, name string, extra ...string) {
	d.T.Helper()
	file := fmt.Sprintf("url = %q\nlogin_url = '/enter'\ncheck_url = '/me'\n", s.URL)
	d.Write(name+".toml", file)
	d.OK("reload")
	d.Pipe(`sid={"n":1}`, "import", name).OK()
	d.Write(name+".pw", "secret")
	d.Write(name+".toml", fmt.Sprintf("%suser = 'ada'\npassword_file = '%s.pw'\n%s\n", file, name, strings.Join(extra, "\n")))
	d.OK("reload")
	d.OK("refresh", name)
}
