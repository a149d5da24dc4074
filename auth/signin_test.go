package auth_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/signedin/signedin/auth"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/internal/testing/testsite"
	"github.com/signedin/signedin/session"
)

func TestSignInUnderEachSetting(t *testing.T) {
	together(t, map[string]testsite.Options{
		"defaults":      {},
		"secure names":  {SecureCookies: true, Passkey: true, RateLimit: true},
		"chunked cache": {ChunkedCookies: true, CustomSession: true},
		"stateless":     {Stateless: true},
		"own names":     {CookiePrefix: "app", TokenCookieName: "sid", BasePath: "/auth"},
		"code":          {TOTP: true},
		"hard password": {Password: ` "q' \n\\ ąčiū <b>&amp; ${x} %41+ 密码 🔑 é` + "e\u0301 "},
	}, func(t *testing.T, options testsite.Options) {
		tr := newTrial(t, testsite.Start(t, options))
		jar := tr.succeed(t)
		tr.expectPasswords(t, 1)
		if _, ok := jar.Get("__Secure-better-auth.better-auth-passkey"); ok != options.Passkey {
			t.Errorf("has the passkey cookie: %t", ok)
		}
	})
}

func TestSignInWithAWholeChrome(t *testing.T) {
	site := testsite.Start(t, testsite.Options{TOTP: true})
	tr := newTrial(t, site)
	tr.browser.Path = testsite.Chrome(t)
	tr.succeed(t)
}

func TestTrustDeviceIsCarriedOver(t *testing.T) {
	const token, trust = "__Secure-better-auth.session_token", "__Secure-better-auth.trust_device"
	site := testsite.Start(t, testsite.Options{TOTP: true, SecureCookies: true})
	tr := newTrial(t, site)
	jar := tr.succeed(t)

	tr.Code = nil
	for range 2 {
		tr.Jar = subjectOf(tr.Site, jar).WithoutSession(time.Now()).Jar
		next := tr.succeed(t)
		for _, name := range []string{token, trust} {
			was, _ := jar.Get(name)
			if now, _ := next.Get(name); now.Value == was.Value || now.Value == "" {
				t.Errorf("%s was not replaced", name)
			}
		}
		jar = next
	}
}

func TestSeedSurvivesAFailedAttempt(t *testing.T) {
	site := testsite.Start(t, testsite.Options{})
	tr := newTrial(t, site)
	tr.Password = session.NewSecret("wrong")
	expires := time.Now().Add(time.Hour).Truncate(time.Second).UTC()
	kept := []session.Cookie{
		{Name: "__Host-a", Value: `{"k":"v w"}`, Domain: "127.0.0.1", HostOnly: true, Path: "/", Secure: true, SameSite: session.SameSiteStrict},
		{Name: "b", Value: "x%3D", Domain: "127.0.0.1", HostOnly: true, Path: "/api", HTTPOnly: true, Expires: expires},
		{Name: "c", Value: "1", Domain: "127.0.0.1", HostOnly: true, Path: "/", Secure: true, SameSite: session.SameSiteNone, Partition: "http://127.0.0.1"},
		{Name: "d", Value: "2", Domain: "sso.test", Path: "/"},
	}
	tr.Site.TokenCookie = "sid" // With no carrier known, none of the site's cookies would be seeded.
	tr.Site.LoginOrigins = []*url.URL{{Scheme: "https", Host: "id.sso.test"}}
	tooLarge := session.Cookie{Name: "big", Value: strings.Repeat("x", 5000), Domain: "127.0.0.1", HostOnly: true, Path: "/"}
	foreign := session.Cookie{Name: "e", Value: "3", Domain: "other.test", Path: "/"}
	tr.Jar = session.NewJar(append([]session.Cookie{tooLarge, foreign}, kept...)...)

	jar, f := tr.run(t.Context(), t)
	expectCause(t, f, session.CausePasswordRefused)
	for _, want := range kept {
		if got, _ := jar.Get(want.Name); !session.NewJar(got).Equal(session.NewJar(want)) {
			t.Errorf("cookie %s came back changed", want.Name)
		}
	}
	if jar.Len() != len(kept) {
		t.Errorf("got %d cookies, want %d", jar.Len(), len(kept))
	}
}

// Nothing on this page is what it seems, so only the selectors can find the way.
const disguisedPage = `
<button id="no" onclick="this.remove(); go.hidden = false">1</button>
<button id="go" hidden onclick="one.hidden = false">2</button>
<div id="one" hidden><input placeholder="Search"><button onclick="one.hidden = true; two.hidden = false">Cancel</button></div>
<div id="two" hidden>
  <input type="password" autocomplete="current-password"><input class="p"><input type="checkbox" name="terms">
  <button>Log in</button><button class="b">Sign up</button>
</div>
<div id="three" hidden><input name="coupon"><input type="checkbox" name="terms"><button>Back</button></div>
<script>
  const $ = (selector) => document.querySelector(selector);
  const post = (route, body) => fetch("/api/auth" + route, { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) });
  $(".b").onclick = async () => {
    if ($("#two [name=terms]").checked) await post("/sign-in/email", { email: $("#one input").value, password: $(".p").value });
    two.hidden = true; three.hidden = false;
  };
  $("#three button").onclick = () => post("/two-factor/verify-totp", { code: $("[name=coupon]").value, trustDevice: $("#three [name=terms]").checked });
</script>`

func TestSelectorsOverrideEveryStep(t *testing.T) {
	app := testsite.Start(t, testsite.Options{TOTP: true})
	app.Handle("/{$}", html(disguisedPage))
	tr := newTrial(t, app)
	tr.Site.Selectors = site.Selectors{
		Consent: "#no", Open: "#go", User: "#one input", Next: "#one button", Password: ".p", Remember: "#two [name=terms]",
		Submit: ".b", Code: "[name=coupon]", Trust: "#three [name=terms]", Verify: "#three button",
	}
	if _, ok := tr.succeed(t).Get("better-auth.trust_device"); !ok {
		t.Error("the trust box was not ticked")
	}
	tr.expectPasswords(t, 1)

	tr.Site.Selectors.Submit = "button["
	if f := tr.fail(t, session.CauseSetup); !strings.Contains(f.Reason, "selectors.submit") {
		t.Errorf("got %q", f.Reason)
	}
}

func TestSignInDoesNotWaitForTheNextPage(t *testing.T) {
	site := testsite.Start(t, testsite.Options{})
	tr := newTrial(t, site)
	tr.succeed(t)
	site.Handle("/welcome", http.HandlerFunc(hang))
	tr.succeed(t)
}

func TestGuestSessionIsNoSignIn(t *testing.T) {
	site := testsite.Start(t, testsite.Options{})
	guest, _ := site.SignInAs(t, testsite.OtherUser).Get("better-auth.session_token")
	site.Handle("/{$}", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Set-Cookie", guest.Name+"="+guest.Value)
		site.Forward(w, r)
	}))
	tr := newTrial(t, site)
	if who := tr.browser.Check(t.Context(), subjectOf(tr.Site, tr.succeed(t)), true).Identity.Email; who != site.User {
		t.Errorf("signed in as %s", who)
	}
}

func BenchmarkSignIn(b *testing.B) {
	tr := newTrial(b, testsite.Start(b, testsite.Options{}))
	tr.succeed(b)
	for b.Loop() {
		if err := tr.browser.SignIn(b.Context(), tr.Attempt).Failure; err != nil {
			b.Fatal(err)
		}
	}
}

// callingPage is a login page whose script runs before and after a sign-in by better-auth.
func callingPage(before, after string) http.HandlerFunc {
	return html(`<title>Log in</title><form><input type="email"><input type="password"><button>Log in</button></form><script>
	  const post = (route, body) => fetch("/api/auth" + route, {
	    method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body),
	  });
	  ` + before + `;
	  const [email, password] = document.forms[0];
	  document.forms[0].onsubmit = async (event) => {
	    event.preventDefault();
	    if (!(await post("/sign-in/email", { email: email.value, password: password.value })).ok) return;
	    ` + after + `;
	  };</script>`)
}

func TestAPageThatSignsGuestsIn(t *testing.T) {
	app := testsite.Start(t, testsite.Options{Anonymous: true})
	app.Handle("/login", callingPage(`post("/sign-in/anonymous", {})`, `location = "/welcome"`))
	tr := newTrial(t, app)
	for range 2 {
		tr.succeed(t)
		if who := tr.outcome.Proof.Identity.Email; who != app.User {
			t.Errorf("signed in as %s", who)
		}
	}
	tr.Password = session.NewSecret("wrong")
	tr.fail(t, session.CausePasswordRefused)
}

func TestThePageFinishesItsOwnCalls(t *testing.T) {
	app := testsite.Start(t, testsite.Options{Organization: true})
	app.Handle("/login", callingPage("", `location = "/welcome"`))
	app.Handle("/slow", delayed(html("")))
	app.Handle("/welcome", html(`<title>Notes</title><h1>Notes</h1><script>
	  fetch("/slow?delay=500").then(() => fetch("/api/auth/organization/set-active", {
	    method: "POST", headers: { "content-type": "application/json" }, body: '{"organizationSlug":"acme"}',
	  }))</script>`))
	tr := newTrial(t, app)
	for _, signIn := range []string{"first", "second"} {
		token, _ := tr.succeed(t).Get("better-auth.session_token")
		request := httptest.NewRequest(http.MethodGet, app.URL+"/api/auth/organization/get-active-member", nil)
		request.Header.Set("Cookie", token.Name+"="+token.Value)
		answer := httptest.NewRecorder()
		app.Forward(answer, request)
		if answer.Code != http.StatusOK {
			t.Errorf("after the %s sign-in, the organization's route answers %d", signIn, answer.Code)
		}
	}
}

func TestALaterSignInBeginsAtTheForm(t *testing.T) {
	app := testsite.Start(t, testsite.Options{})
	tr := newTrial(t, app)
	tr.succeed(t)
	tr.succeed(t)
	if tr.steps[0] != "opened /login" || tr.outcome.Recipe != nil {
		t.Errorf("it %s first, and learned %v", tr.steps[0], tr.outcome.Recipe)
	}

	moved := *tr.Recipe
	moved.FormURL = app.URL + "/gone"
	tr.Recipe = &moved
	tr.succeed(t)
	if tr.Recipe.FormURL != app.URL+"/login" {
		t.Errorf("the form is now thought to be at %s", tr.Recipe.FormURL)
	}
}

func TestAVisitThatCannotHelpStartsNoBrowser(t *testing.T) {
	config := &site.Site{Name: "notes", URL: &url.URL{Scheme: "http", Host: "127.0.0.1"}}
	attempt := site.Attempt{Subject: site.Subject{Site: config, Recipe: &site.Recipe{Kind: site.KindBetterAuth}}}
	browser := &auth.Browser{Path: filepath.Join(t.TempDir(), "none")}
	expectCause(t, browser.Visit(t.Context(), attempt).Failure, session.CauseNoPassword)
}

func TestAWaitForTheCodeDoesNotUseUpTheAttempt(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, testsite.Start(t, testsite.Options{TOTP: true}))
	fresh := tr.Code
	tr.Code = func(ctx context.Context) (session.Secret, error) {
		select {
		case <-time.After(51 * time.Second): // An attempt has 50, and a key's period may be 60.
			return fresh(ctx)
		case <-ctx.Done():
			return session.Secret{}, ctx.Err()
		}
	}
	tr.succeed(t)
}

func TestHTTPBasic(t *testing.T) {
	var wrong atomic.Int32
	tr := serveClassic(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, password, sent := r.BasicAuth()
		if user == "ada" && password == testsite.DefaultPassword {
			html("<title>Files</title><h1>Files</h1>")(w, r)
			return
		}
		if sent {
			wrong.Add(1)
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="files"`)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	tr.Site.CheckURL = nil
	tr.succeed(t)
	tr.succeed(t)
	tr.Password = session.NewSecret("wrong")
	tr.fail(t, session.CausePasswordRefused)
	tr.visits = true
	tr.fail(t, session.CauseNoPassword)
	if charged := tr.charges.Load(); charged != 3 || wrong.Load() != 1 {
		t.Errorf("%d passwords were charged, and the wrong one was sent %d times", charged, wrong.Load())
	}
}

func TestAUserFieldThatAStyleSheetHides(t *testing.T) {
	form := strings.Replace(postedForm, "<form", `<link rel=stylesheet href="/late.css"><form`, 1)
	app := &classicSite{cookie: "sid", form: form, onSuccess: "/home"}
	routes := http.NewServeMux()
	routes.Handle("/", app)
	routes.HandleFunc("/late.css", func(w http.ResponseWriter, _ *http.Request) {
		time.Sleep(300 * time.Millisecond)
		w.Header().Set("Content-Type", "text/css")
		_, _ = io.WriteString(w, "input:not([type=password]) { display: none }")
	})
	tr := serveClassic(t, routes)
	tr.Site.User = ""
	tr.succeed(t)
}

func TestAPageThatBelievesWhatItHasStored(t *testing.T) {
	const believer = `<script>if (localStorage.getItem("name")) document.body.textContent = "Hello"</script>`
	app := &classicSite{cookie: "sid", form: postedForm + believer, onSuccess: "/home"}
	tr := serveClassic(t, app)
	tr.Recipe = &site.Recipe{Carriers: []session.Place{{Area: session.AreaCookie, Name: "sid"}}}
	name := session.Item{Origin: session.Origin(tr.Site.URL), Area: session.AreaLocal, Key: "name", Value: "ada"}
	tr.Storage = session.NewStorage(name)
	tr.succeed(t)
	if sent := app.passwords.Load(); sent != 1 {
		t.Errorf("%d passwords were sent", sent)
	}
}
