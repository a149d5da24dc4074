package auth_test

import (
	"crypto/rand"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/internal/testing/testsite"
	"github.com/signedin/signedin/session"
)

const postedForm = `<form method="post"><input name="user"><input name="pass" type="password"><input type="submit" value="Log in"></form>`

// classicSite is a site with a posted form, redirects and a cookie named sid.
type classicSite struct {
	cookie    string
	promote   bool   // a visitor's cookie becomes the session, unchanged
	refusal   int    // the status of a wrong password; 303 goes back to the form
	code      string // asked for after the password
	form      string
	onSuccess string

	sessions  sync.Map
	passwords atomic.Int32
}

func (c *classicSite) signedIn(r *http.Request) bool {
	cookie, err := r.Cookie(c.cookie)
	if err != nil {
		return false
	}
	_, ok := c.sessions.Load(cookie.Value)
	return ok
}

func (c *classicSite) admit(w http.ResponseWriter, r *http.Request, to string) {
	cookie, err := r.Cookie(c.cookie)
	if err != nil || !c.promote {
		cookie = &http.Cookie{Name: c.cookie, Value: rand.Text(), Path: "/", HttpOnly: true}
		http.SetCookie(w, cookie)
	}
	c.sessions.Store(cookie.Value, true)
	http.Redirect(w, r, to, http.StatusSeeOther)
}

func (c *classicSite) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch route := r.Method + " " + r.URL.Path; {
	case route == "GET /door" && c.signedIn(r):
		http.Redirect(w, r, c.onSuccess, http.StatusSeeOther)
	case route == "GET /door":
		if _, err := r.Cookie(c.cookie); err != nil {
			http.SetCookie(w, &http.Cookie{Name: c.cookie, Value: rand.Text(), Path: "/", HttpOnly: true})
		}
		html(c.form)(w, r)
	case route == "POST /door" && r.FormValue("otp") != "":
		if r.FormValue("otp") == c.code {
			c.admit(w, r, c.onSuccess)
		}
	case route == "POST /door":
		c.passwords.Add(1)
		http.SetCookie(w, &http.Cookie{Name: "csrf", Value: rand.Text()})
		switch {
		case r.FormValue("pass") != testsite.DefaultPassword:
			w.Header().Set("Location", "/door")
			w.Header().Set("Content-Type", "text/html")
			w.WriteHeader(c.refusal)
			_, _ = w.Write([]byte(c.form))
		case c.code != "":
			html(`<form method="post"><input name="otp" inputmode="numeric"><button>Verify</button></form>`)(w, r)
		default:
			c.admit(w, r, c.onSuccess)
		}
	case c.signedIn(r):
		html(`<h1>Home</h1><a href="/out">Log out</a>`)(w, r)
	case route == "GET /me":
		w.WriteHeader(http.StatusUnauthorized)
	case route == "GET /":
		http.Redirect(w, r, "/door", http.StatusFound)
	default:
		http.NotFound(w, r)
	}
}

// serveClassic returns a trial whose site is h, with /me as its check_url.
func serveClassic(t *testing.T, h http.Handler) *trial {
	tr := newTrialAt(t, &site.Site{Name: "classic", URL: serveOrigin(t, h), AuthPath: "/api/auth", User: "ada"})
	tr.Site.CheckURL = tr.at("/me")
	return tr
}

func TestSignInToAClassicSite(t *testing.T) {
	const scripted = `<script>
	  document.forms[0].onsubmit = async (event) => {
	    event.preventDefault();
	    await fetch("/door", { method: "POST", body: new FormData(event.target), redirect: "manual" });
	  };</script>`
	together(t, map[string]*classicSite{
		"form shown again":   {refusal: 200, form: postedForm},
		"promoted session":   {refusal: 303, form: postedForm, promote: true},
		"code":               {refusal: 422, form: postedForm, code: "123456"},
		"posted by a script": {refusal: 401, form: postedForm + scripted},
	}, func(t *testing.T, site *classicSite) {
		site.cookie, site.onSuccess = "sid", "/home"
		tr := serveClassic(t, site)
		tr.Code = fixedCode(site.code, nil)
		tr.succeed(t)
		tr.Password = session.NewSecret("wrong & =")
		tr.fail(t, session.CausePasswordRefused)
		if sent, charged := site.passwords.Load(), tr.charges.Load(); sent != 2 || charged != 2 {
			t.Errorf("two attempts sent %d passwords and charged %d", sent, charged)
		}
	})
}

func TestSignInThroughAProvider(t *testing.T) {
	provider := &classicSite{cookie: "provider", form: postedForm}
	providerURL := serveOrigin(t, provider)
	providerURL.Host = "localhost:" + providerURL.Port() // cookies do not tell ports apart

	app := &classicSite{cookie: "sid", form: `<a href="/start">Sign in with SSO</a>`}
	routes := http.NewServeMux()
	routes.Handle("/", app)
	routes.Handle("/start", http.RedirectHandler(providerURL.String()+"/door", http.StatusFound))
	routes.HandleFunc("/callback", func(w http.ResponseWriter, r *http.Request) { app.admit(w, r, "/home") })
	tr := serveClassic(t, routes)
	provider.onSuccess = tr.at("/callback").String()
	tr.Site.LoginOrigins = []*url.URL{providerURL}
	first := tr.succeed(t)

	// The provider remembers the person, so the second time needs no password.
	tr.Jar, tr.Password = subjectOf(tr.Site, first).WithoutSession(time.Now()).Jar, session.Secret{}
	old, _ := first.Get("sid")
	if sid, _ := tr.succeed(t).Get("sid"); sid.Value == old.Value {
		t.Error("the second sign-in gave the first session")
	}
	if sent, charged := provider.passwords.Load(), tr.charges.Load(); sent != 1 || charged != 1 {
		t.Errorf("%d passwords were sent and %d charged, want 1", sent, charged)
	}
}
