package e2e

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/signedin/signedin/internal/api"
	"github.com/signedin/signedin/internal/testing/rig"
	"github.com/signedin/signedin/internal/testing/testsite"
	"github.com/signedin/signedin/session"
)

func parseToken(t *testing.T, text string) (token api.Token) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &token); err != nil || token.Token == "" {
		t.Errorf("not a token: %s", text)
	}
	return token
}

func TestTokenOpensTheSiteAndSurvivesRestarts(t *testing.T) {
	t.Parallel()
	site, d := signedIn(t, testsite.Options{})
	result := d.Run("token", "notes")
	token := result.OK()
	rig.Equal(t, "standard error", result.Stderr, "")
	rig.Equal(t, "the token opens the site", opens(site, d, token), true)

	viaCurl := parseToken(t, d.Finish(d.Command("curl", "-sf", "--unix-socket", d.Socket, "http://localhost/v1/sites/notes/token")).OK())
	rig.Equal(t, "curl's token", viaCurl.Token, token)
	rig.Equal(t, "curl's cookie opens the site", opens(site, d, viaCurl.Cookie), true)
	rig.Equal(t, "expiry in days", time.Until(*viaCurl.ExpiresAt).Round(time.Hour), 7*24*time.Hour)
	rig.Contains(t, d.OK("status"), "notes  active  ada@example.com; expires in 7d; next check in ")

	for path, want := range map[string]fs.FileMode{
		d.Socket: 0o600, filepath.Dir(d.Socket): 0o700, filepath.Join(d.StateDir, "sessions.db"): 0o600, filepath.Join(d.SitesDir, "..", "key"): 0o600,
	} {
		info, err := os.Stat(path)
		rig.Must(t, err)
		rig.Equal(t, path, info.Mode().Perm(), want)
	}
	rig.Equal(t, "browsers left", len(d.Browsers()), 0)
	rig.Equal(t, "profiles left", len(d.Profiles()), 0)

	d.Stop()
	d = d.Serve()
	rig.Equal(t, "after a stop", d.OK("token", "notes"), token)
	d.Kill()
	d = d.Serve()
	rig.Equal(t, "after a kill", parseToken(t, d.OK("token", "notes", "--json")).Revision, viaCurl.Revision)
	rig.Equal(t, "passwords", site.Passwords(), 1)
}

func TestThreeVariablesAreEnoughWithNoHome(t *testing.T) {
	t.Parallel()
	site, home := testsite.Start(t, testsite.Options{}), rig.NewHome(t)
	home.AddSite("notes", site)
	home.Env = append(home.Env, "HOME=/dev/null", "XDG_RUNTIME_DIR=/dev/null",
		"SIGNEDIN_CONFIG_DIR="+filepath.Dir(home.SitesDir), "SIGNEDIN_STATE_DIR="+home.StateDir, "SIGNEDIN_SOCKET="+home.Socket)
	rig.Contains(t, home.Serve().OK("exec", "notes", "--", "sh", "-c", `cat "$SIGNEDIN_COOKIE_FILE"`), tokenCookie)
}

// These run side by side whatever -parallel says, since they mostly wait.
func TestShortSessionsStayGood(t *testing.T) {
	short := func(o testsite.Options) testsite.Options {
		o.ExpiresIn, o.UpdateAge = 6*time.Second, time.Second
		return o
	}
	var wg sync.WaitGroup
	starting := make(chan struct{}, 1)
	for name, options := range map[string]testsite.Options{
		"plain": {}, "cookie cache": {CookieCache: true}, "deferred": {DeferRefresh: true}, "stateless": {Stateless: true},
		"custom session": {CustomSession: true}, "prefix and path": {CookiePrefix: "acme", BasePath: "/id"},
		"secure": {SecureCookies: true, Passkey: true}, "chunked": {ChunkedCookies: true},
	} {
		wg.Go(func() {
			t.Run(name, func(t *testing.T) {
				var extra []string
				if options.BasePath != "" {
					extra = append(extra, "auth_path = "+strconv.Quote(options.BasePath))
				}
				starting <- struct{}{}
				site, d := func() (*testsite.Site, *rig.Daemon) {
					defer func() { <-starting }()
					return signedIn(t, short(options), extra...)
				}()
				useFor(t, site, d, 19*time.Second)
				rig.Equal(t, "passwords", site.Passwords(), 1)
			})
		})
	}
	wg.Wait()
}

func TestSessionThatCannotBeExtendedIsReplacedAhead(t *testing.T) {
	site, d := signedIn(t, testsite.Options{ExpiresIn: 6 * time.Second, UpdateAge: time.Second, DisableRefresh: true}, "sign_ins_per_hour = 20")
	useFor(t, site, d, 15*time.Second)
	if n := site.Passwords(); n < 3 || n > 5 {
		t.Errorf("%d sign-ins in two and a half lifetimes", n)
	}
}

// useFor takes the token again and again, and uses it.
func useFor(t *testing.T, site *testsite.Site, d *rig.Daemon, period time.Duration) {
	for end := time.Now().Add(period); time.Now().Before(end); time.Sleep(200 * time.Millisecond) {
		token := parseToken(t, d.Get("/v1/sites/notes/token").Body)
		if !opens(site, d, token.Cookie) {
			t.Fatalf("a token that expires at %v is refused at %v", token.ExpiresAt, time.Now().UTC())
		}
	}
}

func TestManyRefreshesShareOneSignIn(t *testing.T) {
	t.Parallel()
	site, d := signedIn(t, testsite.Options{CookieCache: true})
	old := parseToken(t, d.OK("token", "notes", "--json"))
	site.Revoke(t)

	tokens := make([]string, 200)
	var wg sync.WaitGroup
	for i := range tokens {
		wg.Go(func() { tokens[i] = parseToken(t, d.Send(http.MethodPost, "/v1/sites/notes/refresh", nil).Body).Token })
	}
	wg.Wait()
	rig.Equal(t, "passwords", site.Passwords(), 2)
	rig.Equal(t, "the new token opens the site", opens(site, d, tokens[0]), true)
	for _, token := range tokens {
		rig.Equal(t, "token", token, tokens[0])
	}

	checks := site.Checks()
	rig.Equal(t, "after a late 401", d.OK("refresh", "notes", "--revision", string(old.Revision)), tokens[0])
	rig.Equal(t, "checks for a late 401", site.Checks(), checks)
}

func TestWrongPasswordIsSentOnce(t *testing.T) {
	t.Parallel()
	site, home := testsite.Start(t, testsite.Options{}), rig.NewHome(t)
	home.AddSite("notes", site)
	home.Write("notes.pw", "wrong\n")
	for range 3 {
		d := home.Serve()
		d.Run("token", "notes").Fails(3, "signedin: notes: the site refused the password", `signedin: hint: correct notes.pw and run "signedin reload"`)
		d.OK("reload")
		d.Run("refresh", "notes").Fails(3)
		answer := d.Get("/v1/sites/notes/token")
		rig.Equal(t, "status", answer.Status, http.StatusServiceUnavailable)
		rig.Contains(t, answer.Body, `{"error":{"code":"needs_login"`)
		d.Kill()
	}
	d := home.Serve()
	home.AddSite("notes", site, `schedule = "@every 2h"`, `login_url = "/login"`)
	home.Write("notes.pw", "wrong\r\n")
	d.OK("reload")
	d.Run("token", "notes").Fails(3)
	rig.Equal(t, "passwords", site.Passwords(), 1)

	shot, err := os.Stat(d.Status("notes").Screenshot)
	rig.Must(t, err)
	rig.Equal(t, "the screenshot's mode", shot.Mode(), 0o600)

	home.Write("notes.pw", "\ufeff"+site.Password+"\r\n\r\n")
	d.OK("reload")
	rig.Equal(t, "the token opens the site", opens(site, d, d.OK("token", "notes")), true)
	rig.Equal(t, "passwords", site.Passwords(), 2)
}

func TestOutageKeepsTheSession(t *testing.T) {
	t.Parallel()
	site, d := signedIn(t, testsite.Options{}, `schedule = "@every 1s"`)
	token := d.OK("token", "notes")
	for name, fault := range map[string]http.HandlerFunc{
		"503": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) },
		"429": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("X-Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		},
		"maintenance": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Set-Cookie", tokenCookie+"=; Max-Age=0; Path=/")
			_, _ = w.Write([]byte("<h1>Back soon</h1>"))
		},
		"hang": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
	} {
		site.Intercept(func(w http.ResponseWriter, r *http.Request) bool { fault(w, r); return true })
		unknown := d.Status("notes").Counts.ChecksUnknown
		rig.Eventually(t, "a check meets the "+name, func() bool {
			rig.Equal(t, "the token during a "+name, d.OK("token", "notes", "--timeout", "0"), token)
			return d.Status("notes").Counts.ChecksUnknown > unknown
		})
		rig.Equal(t, "cause", d.Status("notes").Cause, session.CauseSiteDown)
		site.Intercept(nil)
		rig.Equal(t, "the token after a "+name, d.OK("refresh", "notes"), token)
	}
	rig.Equal(t, "passwords", site.Passwords(), 1)
}

func TestSecretsAppearNowhere(t *testing.T) {
	t.Parallel()
	const password, inEnv = "canary-password-7f3a", "canary-environment-91bc"
	site, home := testsite.Start(t, testsite.Options{Password: password, TOTP: true, CookieCache: true}), rig.NewHome(t)
	home.Env = append(home.Env, "SOME_SECRET="+inEnv)
	home.Write("notes.totp", site.TOTPSecret)
	home.AddSite("notes", site, `totp_file = "notes.totp"`, "[hooks]", `on_renewed = ["sh", "-c", "env | grep -v SOME_SECRET >> $HOME/hook.env"]`)
	home.Write("broken.toml", "url = \"https://example.test\"\npassword = \""+password+"\"\n")

	var seen rig.Buffer
	site.Intercept(func(http.ResponseWriter, *http.Request) bool {
		for _, pid := range home.Browsers() {
			for _, file := range []string{"cmdline", "environ"} {
				data, _ := os.ReadFile(filepath.Join("/proc", strconv.Itoa(pid), file))
				_, _ = seen.Write(data)
			}
		}
		return false
	})
	d := home.Serve("--listen", "127.0.0.1:0")
	first := d.OK("token", "notes")
	site.Revoke(t)
	second := d.OK("refresh", "notes")
	key := d.Grant("notes", "token")
	rig.Contains(t, seen.String(), "--user-data-dir=")

	fmt.Fprint(&seen, d.Get("/metrics").Body)
	for _, args := range [][]string{{"status"}, {"status", "--json"}, {"doctor"}, {"reload"}, {"grant", "list", "--json"}, {"token", "broken"}} {
		result := d.Run(args...)
		fmt.Fprint(&seen, result.Stdout, result.Stderr)
	}
	fmt.Fprint(&seen, d.Pipe("a\tb\t"+first+"\n", "import", "notes").Stderr, d.Pipe(tokenCookie+"="+first, "import", "notes").Stderr)
	d.Stop()
	for _, path := range []string{filepath.Join(d.StateDir, "sessions.db"), filepath.Join(d.Dir, "hook.env")} {
		data, err := os.ReadFile(path)
		rig.Must(t, err)
		_, _ = seen.Write(data)
	}
	all := seen.String() + d.Log.String()
	for name, secret := range map[string]string{
		"the password": password, "the environment": inEnv, "the TOTP key": site.TOTPSecret, "the first token": first[:32], "the second token": second[:32], "the key": key,
	} {
		if strings.Contains(all, secret) {
			t.Errorf("%s was shown", name)
		}
	}
}
