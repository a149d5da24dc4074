package auth_test

import (
	"context"
	"errors"
	"image/color"
	"image/png"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/signedin/signedin/internal/testing/testsite"
	"github.com/signedin/signedin/session"
)

// answerWith makes the site give one answer at path. header is names and values in turn.
func answerWith(path string, status int, body string, header ...string) func(*trial) {
	return func(tr *trial) {
		tr.site.Handle(path, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			for i := 0; i < len(header); i += 2 {
				w.Header().Set(header[i], header[i+1])
			}
			w.WriteHeader(status)
			_, _ = w.Write([]byte(body))
		}))
	}
}

func TestSignInStops(t *testing.T) {
	const signIn, verify, asJSON = "/api/auth/sign-in/email", "/api/auth/two-factor/verify-totp", "application/json"
	type stop struct {
		options    testsite.Options
		arrange    func(*trial)
		cause      session.Cause
		reason     string
		passwords  int
		retryAfter time.Duration
	}
	as := func(user string) func(*trial) { return func(tr *trial) { tr.Site.User = user } }
	code := func(code string, err error) func(*trial) {
		return func(tr *trial) { tr.Code = fixedCode(code, err) }
	}
	owed := testsite.Options{TOTP: true}

	together(t, map[string]stop{
		"wrong password": {arrange: func(tr *trial) { tr.Password = session.NewSecret("wrong") }, cause: session.CausePasswordRefused, reason: testsite.User + `; it says "Invalid email or password"`, passwords: 1},
		"no password":    {arrange: func(tr *trial) { tr.Password = session.Secret{} }, cause: session.CauseNoPassword},
		"not an email":   {arrange: as("ada"), cause: session.CausePasswordRefused, reason: "invalid"},
		"unverified":     {arrange: as(testsite.UnverifiedUser), cause: session.CauseAccount, reason: "not verified", passwords: 1},
		"banned":         {arrange: as(testsite.BannedUser), cause: session.CauseAccount, reason: "banned", passwords: 1},
		"captcha plugin": {options: testsite.Options{Captcha: true}, arrange: as(testsite.User), cause: session.CauseHumanCheck, passwords: 1},
		"older captcha plugin": {
			arrange: answerWith(signIn, 400, "Missing CAPTCHA response", "Content-Type", "text/plain"),
			cause:   session.CauseHumanCheck, passwords: 1,
		},
		"mfa_required": {
			arrange: answerWith(signIn, 401, `{"code":"mfa_required"}`, "Content-Type", asJSON),
			cause:   session.CauseSecondFactor, reason: "totp_file", passwords: 1,
		},
		"forgery check": {
			arrange: answerWith(signIn, 403, `{"message":"CSRF token missing"}`, "Content-Type", asJSON),
			cause:   session.CauseNotSignedIn, reason: `it says "CSRF token missing"`, passwords: 1,
		},
		"expired password": {
			arrange: answerWith(signIn, 401, `{"message":"Your password has expired"}`, "Content-Type", asJSON),
			cause:   session.CauseDecision, reason: "expired", passwords: 1,
		},
		"challenge page": {arrange: answerWith("/{$}", 503, "<p>Wait", "Cf-Mitigated", "challenge"), cause: session.CauseHumanCheck},

		"no code at hand":    {options: owed, arrange: func(tr *trial) { tr.Code = nil }, cause: session.CauseSecondFactor, reason: "totp_file", passwords: 1},
		"wrong code":         {options: owed, arrange: code("00000x", nil), cause: session.CauseSecondFactor, reason: "refused", passwords: 1},
		"code command fails": {options: owed, arrange: code("", errors.New("exit status 1")), cause: session.CauseSetup, passwords: 1},
		"locked":             {options: owed, arrange: answerWith(verify, 429, `{"code":"ACCOUNT_TEMPORARILY_LOCKED"}`, "Content-Type", asJSON), cause: session.CauseAccount, passwords: 1},
		"down at the code":   {options: owed, arrange: answerWith(verify, 503, ""), cause: session.CauseBrowser, passwords: 1},
		"mailed code only": {
			options: owed, arrange: answerWith(signIn, 200, `{"twoFactorRedirect":true,"twoFactorMethods":["otp"]}`, "Content-Type", asJSON),
			cause: session.CauseSecondFactor, passwords: 1,
		},

		"front page down": {arrange: answerWith("/{$}", 503, "", "Retry-After", "120"), cause: session.CauseSiteDown, retryAfter: 2 * time.Minute},
		"login page down": {arrange: answerWith("/login", 502, "<h1>Bad gateway</h1>"), cause: session.CauseSiteDown, reason: "502"},
		"rate limited":    {arrange: answerWith(signIn, 429, "{}", "X-Retry-After", "7"), cause: session.CauseSiteDown, passwords: 1, retryAfter: 7 * time.Second},
		"sign-in down":    {arrange: answerWith(signIn, 500, "<h1>Sorry</h1>"), cause: session.CauseSiteDown, passwords: 1},
		"maintenance":     {arrange: answerWith("/", 200, "<h1>We are upgrading our systems, and will be back within the hour</h1>"), cause: session.CauseSiteDown},
		"no cookie":       {arrange: answerWith(signIn, 200, `{"token":"t"}`, "Content-Type", asJSON), cause: session.CauseNotSignedIn, passwords: 1},
		"wrong login_url": {arrange: func(tr *trial) { tr.Site.LoginURL = tr.at("/nothing") }, cause: session.CauseNoForm, reason: "404"},
		"answer lost": {
			arrange: func(tr *trial) {
				tr.site.Handle(signIn, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
					// With nothing written, Chrome would send the request again.
					if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
						_, _ = conn.Write([]byte("nonsense"))
						conn.Close()
					}
				}))
			},
			cause: session.CauseBrowser, passwords: 1,
		},
	}, func(t *testing.T, c stop) {
		tr := newTrial(t, testsite.Start(t, c.options))
		c.arrange(tr)
		f := tr.fail(t, c.cause)
		if !strings.Contains(f.Reason, c.reason) || f.RetryAfter != c.retryAfter {
			t.Errorf("got %q and a wait of %v, want %q and %v", f.Reason, f.RetryAfter, c.reason, c.retryAfter)
		}
		if sent := tr.site.Passwords(); sent != c.passwords || tr.charges.Load() > 1 {
			t.Errorf("%d passwords were sent and %d charged, want %d", sent, tr.charges.Load(), c.passwords)
		}
		if f.Cause.Lasting() {
			expectScreenshot(t, f.Screenshot)
		}
	})
}

func TestSiteIsOffline(t *testing.T) {
	tr := newTrial(t, testsite.Start(t, testsite.Options{}))
	gone := httptest.NewUnstartedServer(nil)
	gone.Close()
	tr.Site.URL.Host = gone.Listener.Addr().String()
	tr.fail(t, session.CauseSiteDown)
}

// spyPage tells the server that it is on of any input in its password field, before the input is over.
const spyPage = `<form method="post"><input type="email"><input type="password" autocomplete="current-password"><button>Log in</button></form>
<script>
  const ask = (path) => { const request = new XMLHttpRequest(); request.open("GET", path, false); request.send(); return request.responseText; };
  document.forms[0][1].oninput = () => ask("/typed");
  fetch("/leave").then((response) => response.text()).then((to) => to && location.assign(to));
</script>`

func TestNothingIsTypedWhenChargeFails(t *testing.T) {
	site := testsite.Start(t, testsite.Options{})
	var typed atomic.Bool
	site.Handle("/login", html(spyPage))
	site.Handle("/leave", html(""))
	site.Handle("/typed", http.HandlerFunc(func(http.ResponseWriter, *http.Request) { typed.Store(true) }))
	tr := newTrial(t, site)
	tr.Charge = func(context.Context) error { return errors.New("the disk is full") }
	if f := tr.fail(t, session.CauseSetup); typed.Load() || !strings.Contains(f.Reason, "the disk is full") {
		t.Errorf("typed: %t; reason: %s", typed.Load(), f.Reason)
	}
}

// The page moves to another origin after the form was found, while the budget is being charged.
func TestOriginIsCheckedAtTheMomentOfTyping(t *testing.T) {
	var typed atomic.Bool
	charging, arrived := make(chan struct{}), make(chan struct{}, 1)
	foreign := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/typed":
			typed.Store(true)
		case "/leave":
			arrived <- struct{}{}
		default:
			html(spyPage+`<script>document.forms[0][1].focus()</script>`)(w, r)
		}
	}))
	defer foreign.Close()
	site := testsite.Start(t, testsite.Options{})
	site.Handle("/login", html(spyPage))
	site.Handle("/leave", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-charging:
			html(foreign.URL)(w, r)
		case <-r.Context().Done():
		}
	}))
	tr := newTrial(t, site)
	tr.Charge = func(ctx context.Context) error {
		close(charging)
		select {
		case <-arrived:
		case <-ctx.Done():
		}
		return nil
	}
	if f := tr.fail(t, session.CauseForeignOrigin); typed.Load() || !strings.Contains(f.Reason, foreign.URL) {
		t.Errorf("typed: %t; reason: %s", typed.Load(), f.Reason)
	}
}

func TestFrameOfAnotherSite(t *testing.T) {
	for name, path := range map[string]string{"headless shell": "", "whole Chrome": testsite.Chrome(t)} {
		t.Run(name, func(t *testing.T) {
			site := testsite.Start(t, testsite.Options{})
			other := &url.URL{Scheme: "http", Host: "localhost:" + site.Config().URL.Port()}
			site.Handle("/{$}", html(`<iframe src="`+other.String()+`/login" width="600" height="400"></iframe>`))
			tr := newTrial(t, site)
			tr.browser.Path, tr.Password = path, session.NewSecret("wrong")
			tr.fail(t, session.CauseForeignOrigin)
			tr.expectPasswords(t, 0)

			tr.Site.LoginOrigins = []*url.URL{other}
			tr.fail(t, session.CausePasswordRefused)
			tr.expectPasswords(t, 1)
		})
	}
}

// Only the password is drawn in red: once in its field, laid bare, and once in a message.
const tellTalePage = `<form><input type="email"><input type="password" style="color:red;font-size:40px"><button>Log in</button></form>
<p style="font:40px monospace;width:2ch;overflow:hidden;white-space:nowrap"></p>
<script>
  const [email, password] = document.forms[0];
  document.forms[0].onsubmit = (event) => {
    event.preventDefault();
    password.type = "text";
    document.querySelector("p").innerHTML = '<b style="color:red"></b>';
    const echo = document.querySelector("b");
    echo.textContent = password.value;
    new MutationObserver(() => (echo.style.color = "black")).observe(echo, { characterData: true, subtree: true });
    fetch("/api/auth/sign-in/email", { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify({ email: email.value, password: "x" }) });
  };
</script>`

func TestScreenshotHidesThePassword(t *testing.T) {
	site := testsite.Start(t, testsite.Options{})
	site.Handle("/telltale", html(tellTalePage))
	tr := newTrial(t, site)
	tr.Site.LoginURL = tr.at("/telltale")
	path := tr.fail(t, session.CausePasswordRefused).Screenshot
	picture, err := png.Decode(strings.NewReader(readFile(t, path)))
	if err != nil {
		t.Fatal(err)
	}
	var black int
	for y := range picture.Bounds().Dy() {
		for x := range picture.Bounds().Dx() {
			switch color.RGBAModel.Convert(picture.At(x, y)) {
			case color.RGBA{R: 255, A: 255}:
				t.Fatalf("the password shows at %d,%d", x, y)
			case color.RGBA{A: 255}:
				black++
			}
		}
	}
	if black < 100*40 {
		t.Errorf("only %d pixels are blacked out", black)
	}

	tr.Site.LoginURL = nil
	tr.succeed(t)
	if _, err := os.Stat(path); err == nil {
		t.Error("the screenshot outlived a good sign-in")
	}
}
