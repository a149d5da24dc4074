package auth_test

import (
	"fmt"
	"image/color"
	"image/png"
	"net/http"
	"strings"
	"testing"

	"github.com/signedin/signedin/session"
)

// refusing returns a site that shows its form, and answers any password with status and page.
func refusing(status int, page string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			html(postedForm)(w, r)
			return
		}
		w.Header().Set("Content-Type", "text/html")
		w.WriteHeader(status)
		fmt.Fprint(w, strings.ReplaceAll(page, "{{typed}}", r.FormValue("pass")))
	}
}

func TestARefusalIsReadFromThePage(t *testing.T) {
	type refusal struct {
		status     int
		page, says string
		cause      session.Cause
		maybe      bool
	}
	alert := func(text string) string { return `<p class="error">` + text + `</p>` + postedForm }
	together(t, map[string]refusal{
		"500 that says so":  {500, "<p>Wrong user name or password.</p>", "Wrong user name", session.CausePasswordRefused, false},
		"500 that does not": {500, "<h1>Internal Server Error</h1>", "500", session.CauseSiteDown, true},
		"503":               {503, "<h1>Busy</h1>", "503", session.CauseSiteDown, false},
		"echo":              {200, alert("No\x1b[2J such password: {{typed}}"), `"No [2J such password: [secret]"`, session.CausePasswordRefused, false},
		"locked":            {200, alert("This account is locked."), "locked", session.CauseAccount, false},
		"bare text":         {200, `Invalid user name and/or password, try <a href="/">again</a>`, "Invalid user", session.CausePasswordRefused, false},
		"form token":        {403, alert("Wrong token."), "Wrong token", session.CauseNotSignedIn, false},
		"stale":             {200, alert("Cookies are blocked."), "Cookies are blocked", session.CauseNotSignedIn, false},
	}, func(t *testing.T, c refusal) {
		f := serveClassic(t, refusing(c.status, c.page)).fail(t, c.cause)
		expectSaid(t, f, c.says)
		if f.MaybeRefused != c.maybe {
			t.Errorf("MaybeRefused is %t", f.MaybeRefused)
		}
	})
}

func TestALostSessionIsNotBlamedOnThePassword(t *testing.T) {
	routes := http.NewServeMux()
	routes.Handle("GET /login", html(postedForm))
	routes.Handle("/", http.RedirectHandler("/login", http.StatusFound))
	routes.HandleFunc("POST /login", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Set-Cookie", "sid=1; Domain=elsewhere.test")
		http.Redirect(w, r, "/home", http.StatusSeeOther)
	})
	serveClassic(t, routes).fail(t, session.CauseNotSignedIn)
}

func TestARedirectToTheRealAddressNamesTheLine(t *testing.T) {
	for name, twin := range map[string]string{"www": "http://www.app.localhost:", "https": "https://app.localhost:"} {
		t.Run(name, func(t *testing.T) {
			tr := serveClassic(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				host, port, _ := strings.Cut(r.Host, ":")
				if host == "app.localhost" {
					http.Redirect(w, r, twin+port+"/login", http.StatusMovedPermanently)
					return
				}
				html(postedForm)(w, r)
			}))
			port := tr.Site.URL.Port()
			tr.Site.URL.Host, tr.Site.CheckURL = "app.localhost:"+port, nil
			expectSaid(t, tr.fail(t, session.CauseForeignOrigin), `url = "`+twin+port+`"`)
		})
	}
}

func TestAnotherAppOnTheOriginGetsNoPassword(t *testing.T) {
	routes := http.NewServeMux()
	routes.Handle("/login", html(postedForm))
	routes.Handle("/sync/{$}", html(`<body style="background:#0f0"><h1>This app has a headline, a link and no form</h1><a href="/login">Elsewhere</a>`))
	routes.Handle("/sync/login", http.RedirectHandler("/login", http.StatusFound))
	tr := serveClassic(t, routes)
	tr.Site.URL, tr.Site.CheckURL = tr.at("/sync/"), nil
	f := tr.fail(t, session.CauseNoForm)
	if tr.charges.Load() != 0 {
		t.Error("the password was typed")
	}
	picture, err := png.Decode(strings.NewReader(readFile(t, f.Screenshot)))
	if err != nil {
		t.Fatal(err)
	}
	if got := color.RGBAModel.Convert(picture.At(600, 400)); got != (color.RGBA{G: 255, A: 255}) {
		t.Errorf("the screenshot is %v, and so not of the app", got)
	}
}
