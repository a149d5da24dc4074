package chrome_test

import (
	"fmt"
	"net/http"
	"net/url"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/signedin/signedin/auth/internal/chrome"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// basicGate serves a page to ada, and counts the passwords that it is sent.
func basicGate(t *testing.T, passwords *atomic.Int32) *url.URL {
	return serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, password, sent := r.BasicAuth()
		if sent {
			passwords.Add(1)
		}
		if password != "rïght:1" {
			w.Header().Set("WWW-Authenticate", `Basic realm="app"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		page("in")(w, r)
	}))
}

func TestBasicPrompt(t *testing.T) {
	const header = "password:Authorization=Basic YWRhOnLDr2dodDox"
	for name, c := range map[string]struct {
		password          string
		foreign           bool
		answered, refused bool
		status            int
		held              string
	}{
		"right":          {password: "rïght:1", answered: true, status: 200, held: header},
		"wrong":          {password: "wrong", answered: true, refused: true, status: 401},
		"declined":       {status: 401},
		"another origin": {password: "rïght:1", foreign: true, status: 401},
	} {
		t.Run(name, func(t *testing.T) {
			var passwords atomic.Int32
			gate := basicGate(t, &passwords)
			config := &site.Site{URL: gate}
			if c.foreign {
				config = &site.Site{URL: serve(t, page("")), LoginOrigins: []*url.URL{gate}}
			}
			browser := start(t, chrome.Options{Site: config})
			browser.OnBasicAuth(func(string) (string, string, bool) { return "ada", c.password, c.password != "" })
			must(t, browser.Navigate(t.Context(), gate.String()))
			eventually(t, "the page", func() bool { return browser.Status().Page.Status != 0 })

			status := browser.Status()
			want := chrome.Prompt{Origin: gate.String(), Scheme: "basic", Answered: c.answered, Refused: c.refused}
			if status.Prompt != want || status.Page.Status != c.status || status.Page.Error != "" {
				t.Errorf("got %+v and %+v", status.Prompt, status.Page)
			}
			if got := storageOf(t.Context(), t, browser); got != c.held {
				t.Errorf("it holds %q", got)
			}
			if c.status == 200 {
				return
			}
			must(t, browser.Navigate(t.Context(), gate.String()+"/again"))
			if sent := passwords.Load(); sent > 1 || (sent == 1) != c.answered {
				t.Errorf("%d passwords were sent", sent)
			}
		})
	}
}

func TestASeedAnswersItsBasicPrompt(t *testing.T) {
	gate := basicGate(t, new(atomic.Int32))
	c := start(t, chrome.Options{Site: &site.Site{URL: gate}})
	item := session.Item{Origin: gate.String(), Area: session.AreaPassword, Key: "Authorization", Value: "Basic YWRhOnLDr2dodDox"}
	must(t, c.Seed(t.Context(), site.Credential{Storage: session.NewStorage(item)}))
	must(t, c.Navigate(t.Context(), gate.String()+"/"))
	if got := awaitAnswer(t, c, "/").Status; got != http.StatusOK {
		t.Errorf("got %d", got)
	}
}

func TestProxyPassword(t *testing.T) {
	// The proxy plays the site too, which asks for a password of its own under /private.
	var leaked atomic.Bool
	proxy := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			leaked.Store(true)
		}
		_, password, _ := (&http.Request{Header: http.Header{"Authorization": r.Header["Proxy-Authorization"]}}).BasicAuth()
		switch {
		case password != "c@nary":
			w.Header().Set("Proxy-Authenticate", `Basic realm="office"`)
			w.WriteHeader(http.StatusProxyAuthRequired)
		case r.URL.Path == "/private":
			w.Header().Set("WWW-Authenticate", `Basic realm="office"`)
			w.WriteHeader(http.StatusUnauthorized)
		default:
			page(`<script>fetch("/private")</script>`)(w, r)
		}
	}))
	app := &url.URL{Scheme: "http", Host: "app.test"}
	open := func(t *testing.T, scheme string, user *url.Userinfo) *chrome.Chrome {
		through := chrome.Proxy{URL: &url.URL{Scheme: "http", Host: proxy.Host, User: user}}
		c := start(t, chrome.Options{Site: &site.Site{URL: app}, Proxy: through})
		must(t, c.Navigate(t.Context(), scheme+"://app.test/"))
		return c
	}

	c := open(t, "http", url.UserPassword("ada", "c@nary"))
	if got := awaitAnswer(t, c, "/private").Status; got != http.StatusUnauthorized || leaked.Load() {
		t.Errorf("the site answered %d, and was sent a password: %t", got, leaked.Load())
	}
	arguments, err := exec.Command("ps", "-axww", "-o", "args=").Output()
	must(t, err)
	for line := range strings.Lines(string(arguments)) {
		if strings.Contains(line, proxy.Host) && strings.Contains(line, "nary@") {
			t.Errorf("the password is among the arguments: %s", line)
		}
	}
	for _, scheme := range []string{"http", "https"} {
		for _, user := range []*url.Userinfo{nil, url.UserPassword("ada", "wrong")} {
			t.Run(fmt.Sprint(scheme, " as ", user), func(t *testing.T) {
				c := open(t, scheme, user)
				if f := c.SetupFailure(c.Status().Page); f == nil || !strings.Contains(f.Reason, "proxy") {
					t.Errorf("got %v for %+v", f, c.Status().Page)
				}
			})
		}
	}
}

func TestImagesLoadWithoutTheSite(t *testing.T) {
	mux := http.NewServeMux()
	mux.Handle("/{$}", page(`<img src="/logo.png" onload="fetch('/loaded')">`))
	mux.HandleFunc("/logo.png", func(http.ResponseWriter, *http.Request) { t.Error("the site was asked for an image") })
	app := serve(t, mux)
	c := start(t, chrome.Options{Site: &site.Site{URL: app}})
	must(t, c.Navigate(t.Context(), app.String()))
	awaitAnswer(t, c, "/loaded")
}

func TestWorkersSendTheSameUserAgent(t *testing.T) {
	agents := make(chan string, 8)
	mux := http.NewServeMux()
	mux.Handle("/{$}", page(`<script>navigator.serviceWorker.register("/worker.js"); new Worker("/worker.js")</script>`))
	mux.HandleFunc("/worker.js", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/javascript")
		fmt.Fprint(w, `fetch("/call")`)
	})
	mux.HandleFunc("/call", func(_ http.ResponseWriter, r *http.Request) { agents <- r.UserAgent() })
	app := serve(t, mux)
	c := start(t, chrome.Options{Site: &site.Site{URL: app}})
	must(t, c.Navigate(t.Context(), app.String()))
	held, err := c.Credential(t.Context())
	must(t, err)
	eventually(t, "both workers' requests", func() bool { return len(agents) >= 2 })
	for i := range 2 {
		if got := <-agents; got != held.UserAgent {
			t.Errorf("request %d says %q", i, got)
		}
	}
}
