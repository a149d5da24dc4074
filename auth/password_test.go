package auth_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/signedin/signedin/internal/testing/testsite"
	"github.com/signedin/signedin/session"
)

const keptToken = "9d4e71c0b2a85f36e1c7"

// serveKeeper serves a page that runs script once the password has been typed. Its API takes the header authorization.
func serveKeeper(t *testing.T, script, authorization string, emptyPasswords *atomic.Int32) *trial {
	page := `<form><input name=username><input name=password type=password><button>Log in</button></form><script>
	  const login = (password) => fetch("/login", { method: "POST", body: password });
	  if (localStorage.remembered) login(JSON.parse(localStorage.remembered).password);
	  document.forms[0].onsubmit = async (event) => {
	    event.preventDefault();
	    const password = event.target.password.value;
	    let token, header;
	    ` + script + `
	    await fetch("/api/me", { headers: { Authorization: header ?? "Bearer " + token } });
	    document.body.innerHTML = "<h1>Notes</h1><button>Log out</button>";
	  };</script>`
	routes := http.NewServeMux()
	routes.Handle("/{$}", html(page))
	routes.HandleFunc("POST /login", func(w http.ResponseWriter, r *http.Request) {
		if sent, _ := io.ReadAll(r.Body); len(sent) == 0 {
			emptyPasswords.Add(1)
		}
		fmt.Fprint(w, keptToken)
	})
	routes.HandleFunc("/api/me", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != authorization {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"username":"ada"}`)
	})
	return serveUnknown(t, routes)
}

// storable returns all that could be stored or exported of the last sign-in.
func (tr *trial) storable() string {
	held := tr.outcome.Credential
	cookies, _ := json.Marshal(held.Jar.Reveal())
	items, _ := json.Marshal(held.Storage.Reveal())
	return string(cookies) + string(items)
}

func TestAPasswordThatThePageKeepsIsLeftOut(t *testing.T) {
	const script = `token = await (await login(password)).text();
	  localStorage.user = JSON.stringify({ name: "ada", again: password, token });
	  localStorage.remembered = JSON.stringify({ name: "ada", password });
	  localStorage.theme = "dark";
	  sessionStorage.copy = btoa(password);
	  document.cookie = "copy=" + encodeURIComponent("ada|" + password);`
	for _, password := range []string{`Quo"te %41+9`, "Correct-horse-9"} {
		var emptyPasswords atomic.Int32
		tr := serveKeeper(t, script, "Bearer "+keptToken, &emptyPasswords)
		tr.Password = session.NewSecret(password)
		tr.succeed(t)
		got := tr.storable()
		leaks := strings.Contains(got, password[:3]) || strings.Contains(got, "copy")
		if leaks || !strings.Contains(got, "dark") || tr.Holding(tr.outcome.Credential).Token() != keptToken {
			t.Errorf("it kept %s", got)
		}

		tr.Credential = tr.outcome.Credential
		tr.succeed(t)
		if emptyPasswords.Load() > 0 {
			t.Error("the page was left to sign in with an empty password")
		}
	}
}

func TestACommonWordAsThePasswordCostsNoOtherValue(t *testing.T) {
	const script = `token = localStorage.token = await (await login(password)).text();
	  localStorage.role = "administrator";
	  document.cookie = "my_pass=" + password;`
	tr := serveKeeper(t, script, "Bearer "+keptToken, new(atomic.Int32))
	tr.Password = session.NewSecret("administrator")
	tr.succeed(t)
	if got := tr.storable(); !strings.Contains(got, "role") || strings.Contains(got, "my_pass") {
		t.Errorf("it kept %s", got)
	}
}

func TestAPasswordThatIsThePagesTokenStaysInMemory(t *testing.T) {
	for script, header := range map[string]string{
		`localStorage.key = password; header = "Bearer " + password;`: "Bearer " + testsite.DefaultPassword,
		`localStorage.key = btoa(password); header = "Basic " + localStorage.key;`: "Basic " +
			base64.StdEncoding.EncodeToString([]byte(testsite.DefaultPassword)),
	} {
		const tryIt = `await fetch("/api/me", { headers: { Authorization: header } });`
		tr := serveKeeper(t, script+tryIt, header, new(atomic.Int32))
		tr.succeed(t)
		if got := tr.storable(); got != "[]null" || tr.Holding(tr.outcome.Credential).Token() != "" {
			t.Errorf("it kept %s", got)
		}
	}
}

func TestAPasswordThatSignsInByAHeaderIsNotSentAgain(t *testing.T) {
	const page = `<form><input name=username><input name=password type=password><button>Log in</button></form><script>
	  document.forms[0].onsubmit = async (event) => {
	    event.preventDefault();
	    await fetch("/api/version", { headers: { "X-Authorization": "Basic " + btoa("ada:" + event.target.password.value) } });
	    await fetch("/api/status");
	    event.target.hidden = true;
	    document.body.append("Downloads");
	  };</script>`
	var passwords atomic.Int32
	routes := http.NewServeMux()
	routes.Handle("/{$}", html(page))
	routes.HandleFunc("/api/", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch {
		case r.Header.Get("X-Authorization") != "":
			passwords.Add(1)
			w.Header().Set("Set-Cookie", "sid="+keptToken+"; Path=/; HttpOnly")
		case cookieValue(r, "sid") != keptToken:
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, `{"queued":3}`)
	})
	serveUnknown(t, routes).succeed(t)
	if passwords.Load() != 1 {
		t.Errorf("the password was sent %d times", passwords.Load())
	}
}
