package chrome_test

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/signedin/signedin/auth/internal/chrome"
	"github.com/signedin/signedin/auth/internal/sight"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/internal/testing/testsite"
	"github.com/signedin/signedin/internal/version"
	"github.com/signedin/signedin/session"
)

func serve(t *testing.T, h http.Handler) *url.URL {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return &url.URL{Scheme: "http", Host: server.Listener.Addr().String()}
}

func page(html string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		fmt.Fprint(w, html)
	}
}

func start(t *testing.T, options chrome.Options) *chrome.Chrome {
	t.Helper()
	testsite.NeedBrowser(t)
	var err error
	options.Path, err = chrome.Find(options.Path, options.Window)
	must(t, err)
	options.WorkDir = t.TempDir()
	c, err := chrome.Start(t.Context(), options)
	must(t, err)
	t.Cleanup(func() { must(t, c.Close()) })
	return c
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// awaitAnswer returns the first answered exchange at path.
func awaitAnswer(t *testing.T, c *chrome.Chrome, path string) sight.Exchange {
	t.Helper()
	var found sight.Exchange
	eventually(t, "an answer from "+path, func() bool {
		all := c.Exchanges()
		i := slices.IndexFunc(all, func(x sight.Exchange) bool { return x.URL.Path == path && x.Status != 0 })
		if i >= 0 {
			found = all[i]
		}
		return i >= 0
	})
	return found
}

func storageOf(ctx context.Context, t *testing.T, c *chrome.Chrome) string {
	t.Helper()
	held, err := c.Credential(ctx)
	must(t, err)
	var items []string
	for _, i := range held.Storage.Items() {
		items = append(items, fmt.Sprintf("%s:%s=%s", i.Area, i.Key, i.Value))
	}
	slices.Sort(items)
	return strings.Join(items, " ")
}

func TestStorageIsSeededOnceAndOutlastsThePage(t *testing.T) {
	provider := serve(t, page(`<script>localStorage.there = 1; fetch("/hang"); setTimeout(() => { for (;;); }, 100)</script>`))
	provider.Host = "localhost:" + provider.Port()
	mux := http.NewServeMux()
	mux.Handle("/", page(`<script>
		sessionStorage.saw += "," + localStorage.token
		if (localStorage.token) { localStorage.removeItem("token"); location.reload() }
		else { localStorage.big = "x".repeat(70000); localStorage.last = "é"; location = "`+provider.String()+`" }
	</script>`))
	app := serve(t, mux)
	c := start(t, chrome.Options{Site: &site.Site{URL: app, LoginOrigins: []*url.URL{provider}}})
	must(t, c.Seed(t.Context(), site.Credential{Storage: session.NewStorage(
		session.Item{Origin: app.String(), Area: session.AreaLocal, Key: "token", Value: "t1"},
		session.Item{Origin: app.String(), Area: session.AreaSession, Key: "saw", Value: "seed"},
		session.Item{Origin: provider.String(), Area: session.AreaLocal, Key: "sso", Value: "s"},
	)}))
	if len(c.Exchanges()) > 0 || c.Status().Sent > 0 {
		t.Error("the seeding shows as traffic")
	}
	must(t, c.Navigate(t.Context(), app.String()))
	const want = "local:last=é local:sso=s local:there=1 session:saw=seed,t1,undefined"
	eventually(t, want, func() bool { return storageOf(t.Context(), t, c) == want })
	eventually(t, "the page to hang", func() bool {
		_, err := c.Sight(t.Context())
		return err != nil
	})
	if got := storageOf(t.Context(), t, c); got != want {
		t.Errorf("while the page hangs: got %s", got)
	}
}

func TestCookiesKeepTheirPortAndPartition(t *testing.T) {
	app := serve(t, page(`<script>localStorage.old = 1; fetch("/ready")</script>`))
	api := &url.URL{Scheme: "https", Host: "api.test"}
	c := start(t, chrome.Options{Site: &site.Site{URL: app, Origins: []*url.URL{api}}})
	cookies := []session.Cookie{
		{Name: "known", Value: "1", Domain: "127.0.0.1", HostOnly: true, Path: "/", Port: session.PortOf(app)},
		{Name: "unknown", Value: "2", Domain: "127.0.0.1", HostOnly: true, Path: "/"},
		{Name: "apart", Value: "3", Domain: "api.test", Path: "/", Secure: true, Port: 443, Partition: "http://127.0.0.1"},
	}
	must(t, c.Seed(t.Context(), site.Credential{Jar: session.NewJar(cookies...)}))
	held, err := c.Credential(t.Context())
	must(t, err)
	if !slices.Equal(held.Jar.Cookies(), cookies) {
		t.Fatalf("got %+v", held.Jar.Reveal())
	}

	must(t, c.Navigate(t.Context(), app.String()))
	awaitAnswer(t, c, "/ready")
	for i := range cookies {
		cookies[i].Expires = time.Unix(1, 0)
	}
	must(t, c.Apply(t.Context(), site.Changes{Cookies: session.NewJar(cookies...), Storage: session.NewStorage(
		session.Item{Origin: app.String(), Area: session.AreaLocal, Key: "old"},
		session.Item{Origin: app.String(), Area: session.AreaLocal, Key: "new", Value: "2"},
	)}))
	seen, err := c.Sight(t.Context())
	must(t, err)
	if got := storageOf(t.Context(), t, c); got != "local:new=2" || seen.Credential.Jar.Len() > 0 {
		t.Errorf("after the changes: %s and %d cookies", got, seen.Credential.Jar.Len())
	}
}

func TestSight(t *testing.T) {
	const password = `p&ss "wörd"+1`
	mux := http.NewServeMux()
	mux.Handle("/{$}", page(`<script>(async () => {
		await fetch("/before", {method: "POST", body: "hello"})
		const answer = await fetch("/login", {method: "POST", body: JSON.stringify({p: 'p&ss "wörd"+1'})})
		await answer.json()
		location = "/hop"
	})()</script>`))
	mux.HandleFunc("/login", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"token":"t1"}`)
	})
	mux.Handle("/hop", http.RedirectHandler("/hop2", http.StatusFound))
	mux.HandleFunc("/hop2", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Set-Cookie", "sid=1")
		http.Redirect(w, r, "/home", http.StatusFound)
	})
	mux.Handle("/home", page(`<body><script src="/app.js"></script>`))
	mux.HandleFunc("/app.js", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `document.body.append("made" + " later"); fetch("/me", {headers: {Authorization: "Bearer t1"}})`)
	})
	mux.HandleFunc("/me", func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.UserAgent()) })
	app := serve(t, mux)

	for _, agent := range []string{"", "signedin/0.0.1 Older"} {
		c := start(t, chrome.Options{Site: &site.Site{URL: app}, Bodies: true, UserAgent: agent})
		c.ExpectSecret(password)
		must(t, c.Navigate(t.Context(), app.String()))
		awaitAnswer(t, c, "/me")
		var seen sight.Sighting
		eventually(t, "the last body", func() bool {
			seen, _ = c.Sight(t.Context())
			return seen.Exchanges[len(seen.Exchanges)-1].Body != nil
		})
		var got []string
		for _, x := range seen.Exchanges {
			got = append(got, fmt.Sprintf("%s %s %d document=%t secret=%t before=%t %s%s",
				x.Method, x.URL.Path, x.Status, x.Document, x.HoldsSecret, x.BeforeSecret, x.SentBody, x.Header.Get("Set-Cookie")))
		}
		want := []string{
			"GET / 200 document=true secret=false before=true ",
			"POST /before 404 document=false secret=false before=true hello",
			"POST /login 200 document=false secret=true before=false ",
			"GET /hop 302 document=true secret=false before=false ",
			"GET /hop2 302 document=true secret=false before=false sid=1",
			"GET /home 200 document=true secret=false before=false ",
			"GET /me 200 document=false secret=false before=false ",
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got\n%s", strings.Join(got, "\n"))
		}
		first, login, me := seen.Exchanges[0], seen.Exchanges[2], seen.Exchanges[6]
		if len(first.Body) == 0 || string(login.Body) != `{"token":"t1"}` {
			t.Errorf("the bodies of the page that was left: %q and %q", first.Body, login.Body)
		}
		if got := fmt.Sprint(me.Sent); got != "map[Accept:[*/*] Authorization:[Bearer t1]]" {
			t.Errorf("the page's headers: %s", got)
		}
		sent := string(me.Body)
		if sent != seen.Credential.UserAgent || !strings.HasPrefix(sent, cmp.Or(agent, version.UserAgent()+" Mozilla/")) {
			t.Errorf("sent %q, and holds %q", sent, seen.Credential.UserAgent)
		}
		if seen.URL.Path != "/home" || !strings.Contains(string(seen.HTML), "made later") {
			t.Errorf("the document is %s: %s", seen.URL, seen.HTML)
		}
		if !slices.Equal(seen.Scripts, []string{app.String() + "/app.js"}) {
			t.Errorf("the scripts are %q", seen.Scripts)
		}
	}
}

func TestTheFirstPostStandsInForAHashedSecret(t *testing.T) {
	app := serve(t, page(`<script>
		fetch("/admin").then(() => fetch("/hashed", {method: "POST", body: "21232f"})).then(() => fetch("/next", {method: "POST"}))
	</script>`))
	c := start(t, chrome.Options{Site: &site.Site{URL: app}})
	c.ExpectSecret("admin")
	must(t, c.Navigate(t.Context(), app.String()))
	awaitAnswer(t, c, "/next")
	for _, x := range c.Exchanges() {
		if x.HoldsSecret != (x.URL.Path == "/hashed") || x.SentBody != nil || x.Body != nil {
			t.Errorf("%s: secret %t, sent %q, got %q", x.URL.Path, x.HoldsSecret, x.SentBody, x.Body)
		}
	}
}
