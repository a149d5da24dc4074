package e2e

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/signedin/signedin/internal/testing/rig"
	"github.com/signedin/signedin/internal/testing/testsite"
	"github.com/signedin/signedin/session"
	"github.com/signedin/signedin/store"
)

var oldProgram = flag.String("write-with", "", "write store/testdata/0.1.0.* with the 0.1.0 `program` at this path")

// A stop's fingerprint covers the site's address, so the site needs the one that it had when the store was written.
const (
	oldAddress = "127.0.0.1:28417"
	oldOrigin  = "http://" + oldAddress
)

// oldStops has a site for each kind of stop, named after it. The lines for their
// files use, between them, every setting that 0.1.0 put in a fingerprint.
var oldStops = map[session.Cause]string{
	session.CausePasswordRefused: "",
	session.CauseAccount:         "token_cookie = 'sid'\nauth_path = '/id'",
	session.CauseHumanCheck:      "totp_file = 'totp'\n[selectors]\nsubmit = 'button'\nuser = '[name=\"u\"]'",
	session.CauseSecondFactor:    "login_origins = ['https://sso.example.test', 'https://id.example.test/']",
	session.CauseForeignOrigin:   "totp_command = ['echo', '123456']",
	session.CauseNotSignedIn:     "",
	session.CauseNothingLasts:    "sign_ins_per_hour = 1",
	session.CauseNoForm: "[selectors]\nconsent = '#a'\nopen = '#b'\nuser = '#c'\nnext = '#d'\npassword = '#e'\n" +
		"remember = '#f'\nsubmit = '#g'\ncode = '#h'\ntrust = '#i'\nverify = '#j'",
}

// oldApp has a login page for each site, which ends as that site's name says.
type oldApp struct {
	passwords atomic.Int32
	ended     atomic.Bool // the session of nothing_lasts has
}

const oldLoginPage = `<!doctype html><form method=post %s><input name=u><input name=p type=password><button>Go</button></form>
<script>
document.forms[0].onsubmit = async (event) => {
  event.preventDefault();
  const answer = await fetch(location.href, {method: "POST", body: new URLSearchParams(new FormData(event.target))});
  if ((await answer.json()).token) location = "/me";
};
</script>`

func (a *oldApp) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name, isLogin := strings.CutPrefix(r.URL.Path, "/login/")
	cause, cookie := session.Cause(name), r.Header.Get("Cookie")
	briefIsGood := cookie == "sid="+string(session.CauseNothingLasts) && !a.ended.Load()
	switch {
	case !isLogin && cookie == "sid=notes", !isLogin && briefIsGood:
		_, _ = io.WriteString(w, "ada")
	case !isLogin:
		w.WriteHeader(http.StatusUnauthorized)
	case r.Method == http.MethodPost:
		a.judge(w, cause)
	case cause == session.CauseNoForm:
		http.NotFound(w, r)
	case cause == session.CauseForeignOrigin:
		fmt.Fprintf(w, oldLoginPage, `action="http://localhost:28417/"`)
	default:
		fmt.Fprintf(w, oldLoginPage, "")
	}
}

func (a *oldApp) judge(w http.ResponseWriter, cause session.Cause) {
	a.passwords.Add(1)
	w.Header().Set("Content-Type", "application/json")
	code := map[session.Cause]string{
		session.CausePasswordRefused: "INVALID_EMAIL_OR_PASSWORD", session.CauseAccount: "BANNED_USER",
		session.CauseHumanCheck: "MISSING_RESPONSE", session.CauseNotSignedIn: "INVALID_ORIGIN",
	}[cause]
	switch {
	case code != "":
		w.WriteHeader(http.StatusForbidden)
		fmt.Fprintf(w, `{"code": %q}`, code)
	case cause == session.CauseSecondFactor:
		_, _ = io.WriteString(w, `{"twoFactorRedirect": true}`)
	default:
		w.Header().Set("Set-Cookie", "sid="+string(cause)+"; Path=/; HttpOnly")
		_, _ = io.WriteString(w, `{"token": "t"}`)
	}
}

func startOldApp(t *testing.T) *oldApp {
	app := &oldApp{}
	server := &httptest.Server{Config: &http.Server{Handler: app, ReadHeaderTimeout: time.Minute}}
	rig.Eventually(t, oldAddress+" is free", func() bool {
		var err error
		server.Listener, err = net.Listen("tcp", oldAddress)
		return err == nil
	})
	server.Start()
	t.Cleanup(server.Close)
	return app
}

// oldHome has the site files and the secrets of the store that 0.1.0 wrote.
func oldHome(t *testing.T) *rig.Home {
	home := rig.NewHome(t)
	write := func(name, more string) {
		const file = "url = '%s'\ncheck_url = '/me'\nlogin_url = '/login/%s'\nuser = '%[2]s'\npassword_file = 'pw'\n%s\n"
		home.Write(name+".toml", fmt.Sprintf(file, oldOrigin, name, more))
	}
	for cause, more := range oldStops {
		write(string(cause), more)
	}
	write("notes", "[[sink]]\npath = 'sink'\nformat = 'header'")
	home.Write("pw", "secret")
	home.Write("totp", "JBSWY3DPEHPK3PXP")
	return home
}

func storeFiles(home *rig.Home) (db, key string) {
	return filepath.Join(home.StateDir, "sessions.db"), filepath.Join(filepath.Dir(home.SitesDir), "key")
}

func oldFile(ext string) string { return filepath.Join(rig.Root(), "store", "testdata", "0.1.0."+ext) }

func writeOldStore(t *testing.T) {
	testsite.NeedBrowser(t)
	app, home := startOldApp(t), oldHome(t)
	home.Binary = *oldProgram
	home.Write(filepath.Join(home.StateDir, "screenshots"), "in the way, so that no stop holds a picture's path")
	d := home.Serve()
	d.OK("token", "notes", "--timeout", "5m")
	d.OK("token", string(session.CauseNothingLasts), "--timeout", "5m")
	app.ended.Store(true)
	d.Run("refresh", string(session.CauseNothingLasts))
	for cause := range oldStops {
		status := d.AwaitState(string(cause), session.StateNeedsLogin)
		rig.Equal(t, "the cause", status.Cause, cause)
		rig.Equal(t, "the picture", status.Screenshot, "")
	}
	grant := d.Grant("notes", "token")
	d.Stop()
	db, key := storeFiles(home)
	for ext, text := range map[string]string{"db": readFile(db), "key": readFile(key), "grant": grant} {
		rig.Must(t, os.WriteFile(oldFile(ext), []byte(text), 0o600))
	}
}

// upgradedHome is oldHome as 0.1.0 left it. Its browser never starts, so a site that tries to sign in says so.
func upgradedHome(t *testing.T) *rig.Home {
	home := oldHome(t)
	db, key := storeFiles(home)
	home.Write(db, readFile(oldFile("db")))
	home.Write(key, readFile(oldFile("key")))
	home.Write("sink", "sid=stale")
	home.Env = append(home.Env, "SIGNEDIN_BROWSER="+filepath.Join(home.Dir, "no-browser"))
	return home
}

func TestUpgradeKeepsSessionsGrantsSinksAndStops(t *testing.T) {
	if *oldProgram != "" {
		t.Run("write", writeOldStore)
	}
	app, home := startOldApp(t), upgradedHome(t)
	app.ended.Store(true)
	for range 2 {
		d := home.Serve("--listen", "127.0.0.1:0")
		rig.Equal(t, "the token", d.OK("token", "notes"), "notes")
		answer := d.Get(d.TCP+"/v1/sites/notes/token", "Authorization", "Bearer "+readFile(oldFile("grant")))
		rig.Equal(t, answer.Body, answer.Status, http.StatusOK)
		rig.Equal(t, "the sink", strings.TrimSpace(readFile(filepath.Join(home.SitesDir, "sink"))), "sid=notes")
		d.OK("reload")
		for cause := range oldStops {
			rig.Equal(t, "the stop", d.AwaitState(string(cause), session.StateNeedsLogin).Cause, cause)
		}
		d.Stop()
	}
	rig.Equal(t, "passwords", app.passwords.Load(), 0)

	d := home.Serve()
	home.Write("pw", "corrected")
	d.OK("reload")
	for cause := range oldStops {
		rig.Eventually(t, "the stop "+string(cause)+" lifts", func() bool { return d.Status(string(cause)).Cause != cause })
	}
}

func TestUpgradeKeepsTheBudget(t *testing.T) {
	startOldApp(t)
	home := upgradedHome(t)

	// The charges are long past, so they are moved to the present before the daemon claims them.
	db, key := storeFiles(home)
	s, err := store.Open(db, key, false)
	rig.Must(t, err)
	accounts, err := s.Accounts()
	for id, account := range accounts {
		for i := range account.Charges {
			account.Charges[i] = time.Now()
		}
		err = errors.Join(err, s.SaveAccount(id, account))
	}
	rig.Must(t, errors.Join(err, s.Close()))

	for range 2 {
		d := home.Serve()
		for name, left := range map[string]int{"notes": 3, "password_refused": 3, "no_form": 4, "nothing_lasts": 0} {
			rig.Equal(t, "the budget of "+name, d.Status(name).BudgetLeft, left)
		}
		d.Stop()
	}
}
