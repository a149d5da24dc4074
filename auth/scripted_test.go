package auth_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/internal/testing/testsite"
	"github.com/signedin/signedin/session"
)

// serveUnknown returns a trial that knows only the URL of h.
func serveUnknown(t *testing.T, h http.Handler) *trial {
	return newTrialAt(t, &site.Site{Name: "app", URL: serveOrigin(t, h), AuthPath: "/api/auth", User: "ada"})
}

const importedID = "4f9a1c77e2b3d8a05f6c"

func importedJar() session.Jar {
	return session.NewJar(session.Cookie{Name: "sid", Value: importedID, Domain: "127.0.0.1", HostOnly: true, Path: "/"})
}

func TestAPageThatSendsThePasswordAsHTTPBasic(t *testing.T) {
	const page = `<form><input name=username><input name=password type=password><button>Log in</button></form><script>
	  document.forms[0].onsubmit = async (event) => {
	    event.preventDefault();
	    const pair = btoa(event.target.username.value + ":" + event.target.password.value);
	    document.cookie = "m=" + encodeURIComponent(encodeURIComponent(pair));
	    localStorage.credentials = pair;
	    const get = (path) => fetch(path, { headers: { Authorization: "Basic " + pair } });
	    if (!(await get("/api/whoami")).ok) return document.body.append("Wrong password");
	    await get("/api/queues");
	    document.body.innerHTML = "<h1>Queues</h1><button>Log out</button>";
	  };</script>`
	var wrong atomic.Int32
	routes := http.NewServeMux()
	routes.Handle("/{$}", html(page))
	routes.HandleFunc("/api/{name}", func(w http.ResponseWriter, r *http.Request) {
		_, password, sent := r.BasicAuth()
		if password == testsite.DefaultPassword {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, `{"username":"ada"}`)
			return
		}
		if sent {
			wrong.Add(1)
		}
		w.WriteHeader(http.StatusUnauthorized)
	})
	tr := serveUnknown(t, routes)
	tr.succeed(t)
	held := tr.outcome.Credential
	if items := held.Storage.Items(); held.Jar.Len() > 0 || len(items) != 1 || items[0].Area != session.AreaPassword {
		t.Errorf("%d cookies and %d items are held, and the password must be in memory alone", held.Jar.Len(), len(items))
	}

	tr.Password = session.NewSecret("not the one")
	tr.fail(t, session.CausePasswordRefused)
	if !tr.outcome.Credential.IsEmpty() || wrong.Load() != 1 {
		t.Errorf("a wrong password was kept, or sent %d times", wrong.Load())
	}
}

func TestSignOutPressesThePagesOwnControl(t *testing.T) {
	const script = `<script>
	  const bye = () => fetch("/?reconnect=1", { method: "POST" });
	  const trap = () => fetch("/trap");
	</script><p>Signed in as ada</p><article><button onclick="trap()">Sign out</button></article>
	<button onclick="trap()">Sign out everywhere</button>`
	type page struct {
		html string
		ends bool
	}
	together(t, map[string]page{
		"in a closed menu": {`<ul hidden><li><a href="#out" onclick="bye()">Sign out</a></ul>`, true},
		"in a menu that is drawn on opening, and then confirmed": {`
		  <button aria-haspopup="menu" aria-label="Account" onclick="this.after(item.content)"></button>
		  <template id="item"><div role="menuitem" onclick="ask.show()">Log out</div></template>
		  <dialog id="ask">Really log out? <button onclick="trap()">No</button><button onclick="bye()">Yes</button></dialog>`,
			true},
		"behind the user's name": {`<a href="#" id="logoutButton" onclick="this.after(item.content)">ada</a>
		  <template id="item"><button onclick="bye()">Logout</button></template>`, true},
		"one for each device": {`<p><button onclick="trap()">Sign out</button><button onclick="trap()">Sign out</button>
		  <button onclick="trap()">Sign out</button>`, false},
	}, func(t *testing.T, p page) {
		var ended atomic.Bool
		routes := http.NewServeMux()
		routes.HandleFunc("/trap", func(http.ResponseWriter, *http.Request) { t.Error("the wrong control was pressed") })
		routes.HandleFunc("/{$}", func(w http.ResponseWriter, r *http.Request) {
			switch {
			case cookieValue(r, "sid") != importedID || ended.Load():
				w.WriteHeader(http.StatusUnauthorized)
			case r.URL.RawQuery == "reconnect=1":
				ended.Store(true)
			default:
				html(script+p.html)(w, r)
			}
		})
		tr := serveUnknown(t, routes)
		tr.Jar = importedJar()
		got, err := tr.browser.SignOut(t.Context(), tr.Subject)
		if got != p.ends || ended.Load() != p.ends || err != nil {
			t.Errorf("got %t, %v; the site ended the session: %t", got, err, ended.Load())
		}
	})
}

func TestAPageWhoseWorkerMakesEveryCall(t *testing.T) {
	const token = "7c1e9b04d2a86f35e0b7"
	const page = `<form><input name=password type=password><button>Sign in</button></form><script>
	  const worker = new Worker("/worker.js");
	  document.forms[0].onsubmit = (event) => {
	    event.preventDefault();
	    worker.postMessage(event.target.password.value);
	  };
	  worker.onmessage = ({ data }) => data ? (document.body.innerHTML = "<h1>Budgets</h1>") : document.body.append("No");
	  </script>`
	const script = `onmessage = async ({ data }) => {
	    const answer = await fetch("/login", { method: "POST", body: data });
	    if (answer.ok) await fetch("/validate", { headers: { "X-App-Token": await answer.text() } });
	    postMessage(answer.ok);
	  };`
	routes := http.NewServeMux()
	routes.Handle("/{$}", html(page))
	routes.HandleFunc("/worker.js", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/javascript")
		fmt.Fprint(w, script)
	})
	routes.HandleFunc("POST /login", func(w http.ResponseWriter, r *http.Request) {
		if sent, _ := io.ReadAll(r.Body); string(sent) != testsite.DefaultPassword {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		fmt.Fprint(w, token)
	})
	routes.HandleFunc("/validate", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-App-Token") != token {
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	for _, path := range []string{"", testsite.Chrome(t)} {
		tr := serveUnknown(t, routes)
		tr.browser.Path = path
		tr.succeed(t)
		if tr.Holding(tr.outcome.Credential).Token() != token {
			t.Error("the token is not the worker's")
		}
		tr.Password = session.NewSecret("not the one")
		tr.fail(t, session.CausePasswordRefused)
	}
}

func TestAVisitRenewsOnAPageThatWaitsForA401(t *testing.T) {
	const page = `<script>
	  const get = () => fetch("/api/me", { headers: { Authorization: "Bearer " + localStorage.token } });
	  onload = async () => {
	    if (!(await get()).ok) localStorage.token = (await (await fetch("/auth/token", { method: "POST" })).json()).token;
	    if ((await get()).ok) document.body.innerHTML = "<h1>Notes</h1><button>Log out</button>";
	  };</script><body>`
	const first, second = "7c1e9b04d2a86f35e0b7", "e5d2f8a1b6c3907d4e21"
	routes := http.NewServeMux()
	routes.Handle("/{$}", html(page))
	routes.HandleFunc("POST /auth/token", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"token":%q}`, second)
	})
	routes.HandleFunc("/api/me", func(w http.ResponseWriter, r *http.Request) {
		if sent := r.Header.Get("Authorization"); sent != "Bearer "+first && sent != "Bearer "+second {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"username":"ada"}`)
	})
	// Without a refresh token, a 401 could only make the page sign out.
	for cookie, want := range map[string]string{"app_refresh": second, "visitor": first} {
		tr := serveUnknown(t, routes)
		tr.Jar = session.NewJar(session.ParseSetCookies([]string{cookie + "=9a8b7c6d5e4f3a2b; Path=/auth"}, tr.at("/"), time.Now())...)
		tr.Storage = session.NewStorage(
			session.Item{Origin: session.Origin(tr.Site.URL), Area: session.AreaLocal, Key: "token", Value: first})
		tr.Recipe = tr.browser.Check(t.Context(), tr.Subject, true).Recipe
		tr.visits, tr.Live = true, true
		tr.succeed(t)
		if got := tr.Holding(tr.outcome.Credential).Token(); got != want || (tr.Recipe.Renewal != nil) != (want == second) {
			t.Errorf("with the cookie %s, the token is %s and the renewal %v", cookie, got, tr.Recipe.Renewal)
		}
	}
}

func TestAFormThatWouldPutThePasswordInTheAddressIsHeldBack(t *testing.T) {
	together(t, map[string]string{"empty": `method=""`, "unknown": `method="put"`}, func(t *testing.T, method string) {
		// The script takes the form over only after the first submit.
		page := `<form ` + method + `><input name=username><input name=password type=password><button>Log in</button></form>
		  <script>document.forms[0].addEventListener("submit", () => setTimeout(() => {
		    document.forms[0].onsubmit = (event) => {
		      event.preventDefault();
		      fetch("/door", { method: "POST", body: event.target.password.value });
		    };
		  }));</script>`
		tr := serveUnknown(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Query().Has("password") {
				t.Error("the password was put in the address")
			}
			if r.Method == http.MethodPost {
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			html(page)(w, r)
		}))
		tr.fail(t, session.CausePasswordRefused)
	})
}

func TestAnImportIsNotDoubtedForAFormThatIsHidden(t *testing.T) {
	const page = `<div hidden><form><input name=username><input type=password><button>Sign in</button></form></div>
	  <script>fetch("/api/keys")</script><h1>Keys</h1>`
	for way, alive := range map[string]bool{"": true, `<button onclick="0">Log in</button>`: false} {
		routes := http.NewServeMux()
		routes.Handle("/{$}", html(page+way))
		routes.HandleFunc("/api/keys", func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			if cookieValue(r, "sid") != importedID {
				w.WriteHeader(http.StatusUnauthorized)
			}
			fmt.Fprint(w, `{"keys":[]}`)
		})
		tr := serveUnknown(t, routes)
		tr.Jar = importedJar()
		if check := tr.browser.Check(t.Context(), tr.Subject, true); check.Alive != alive {
			t.Errorf("beside %q, alive is %t: %v", way, check.Alive, check.Failure)
		}
	}
}

func TestASignOutIsSeenWhereItsCookieGetsAnAnswerOfItsOwn(t *testing.T) {
	var ended atomic.Bool
	routes := http.NewServeMux()
	routes.HandleFunc("/logout", func(http.ResponseWriter, *http.Request) { ended.Store(true) })
	routes.HandleFunc("/{$}", func(w http.ResponseWriter, r *http.Request) {
		switch {
		case cookieValue(r, "sid") != importedID:
			w.WriteHeader(http.StatusForbidden)
		case ended.Load():
			html(`<a href="/login">Log in</a>`)(w, r)
		default:
			html(`<p>Signed in as ada</p><a href="/logout">Log out</a>`)(w, r)
		}
	})
	tr := serveUnknown(t, routes)
	tr.Jar = importedJar()
	if got, err := tr.browser.SignOut(t.Context(), tr.Subject); !got || err != nil {
		t.Errorf("got %t, %v; the site ended the session: %t", got, err, ended.Load())
	}
}

func TestASiteIsLearnedFromThePageAfterItsGreeting(t *testing.T) {
	const form = `<form><input name=password type=password><button>Sign in</button></form><script>
	  document.forms[0].onsubmit = async (event) => {
	    event.preventDefault();
	    await fetch("/connect", { method: "POST", body: event.target.password.value });
	    document.body.innerHTML = "Welcome";
	    setTimeout(() => location.reload(), 900);
	  };</script>`
	const home = `<a href=/logout>Log out</a><script>fetch("/api/list", { headers: { "X-Requested-With": "app" } })</script>`
	routes := http.NewServeMux()
	routes.HandleFunc("POST /connect", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Set-Cookie", "sid="+importedID+"; Path=/; HttpOnly")
	})
	routes.HandleFunc("/api/list", func(http.ResponseWriter, *http.Request) {})
	routes.HandleFunc("/{$}", func(w http.ResponseWriter, r *http.Request) {
		if cookieValue(r, "sid") == importedID {
			html(home)(w, r)
		} else {
			html(form)(w, r)
		}
	})
	tr := serveUnknown(t, routes)
	tr.succeed(t)
	if got := fmt.Sprint(tr.outcome.Recipe.Headers); !strings.Contains(got, "X-Requested-With") {
		t.Errorf("it learned the headers %s", got)
	}
}
