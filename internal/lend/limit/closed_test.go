package limit

import (
	"io"
	"net/url"
	"strings"
	"testing"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

func closedBy(recipe site.Recipe) *Closed {
	return NewClosed(&site.Site{Name: "notes", URL: home, Origins: []*url.URL{api}, AuthPath: "/api/auth"}, &recipe)
}

func TestAuthPathIsClosedInAnySpelling(t *testing.T) {
	var closed []string
	for _, p := range []string{
		"/api/auth", "/api/auth/", "/API/Auth/x", "//api///auth/x", "/api/./auth/x", "/x/../api/auth/x",
		"/api/x/../auth/x",
		"/api/x/%2e%2E/auth", "/api%2Fauth/x", "/api%252fauth/x", "/%2525252525252561pi/auth", `/api\auth\x`,
		"/api;v=1/auth;/x", "/api/x/..;/auth", "/api/au%09th/x", "/api/auth./x", "/api/auth%20/x", "/api/auth%3Fx",
		"/en/api/auth/x", "/api/x%2Fy/../auth", "/%25zz/%2561pi/auth", "/ap%C4%B1/auth", "/api%EF%BC%8Fauth",
		"https://api.test/api/auth/x",
	} {
		closed = append(closed, "GET "+p)
	}
	expect(t, closedBy(site.Recipe{}).Allow, []string{
		"GET /", "GET /api", "GET /api/authors", "GET /api/notes/auth", "GET /auth/api", "GET /a/../b", "GET /100%25",
		"GET /api/me;v=1",
	}, closed)
}

func TestLearnedRoutesAreClosedAndTheAppIsNot(t *testing.T) {
	request := func(method, address string) *site.Request { return &site.Request{Method: method, URL: address} }
	for name, c := range map[string]struct {
		recipe       site.Recipe
		open, closed []string
	}{
		"paths of their own": {
			site.Recipe{
				LoginURL: "/enter", SignInURL: "/account", AuthURL: "https://api.test/id",
				SignOut: request("POST", "/en/user/logout"), Renewal: request("POST", "https://api.test/auth/refresh"),
			},
			[]string{"GET /", "GET /account", "POST /user/settings", "GET /repo/src/user/logout", "GET /enterprise"},
			[]string{
				"GET /enter?next=/", "POST /account a=b", "GET /account?_method=POST", "GET /user/logout/",
				"POST /de/user/logout",
				"GET /user/logout.json", "GET /x/../user/%6Cogout", "POST https://api.test/auth/refresh",
				"GET https://api.test/id/get-session",
			},
		},
		"a base that is a whole origin": {
			site.Recipe{AuthURL: "https://api.test"}, []string{"GET /x"}, []string{"GET https://api.test/get-session"},
		},
		"a provider's address": {site.Recipe{LoginURL: "https://id.test/login"}, []string{"GET /login"}, nil},
		"a title in the query": {
			site.Recipe{SignOut: request("POST", "/index.php?title=Special:UserLogout&returnto=Main+Page")},
			[]string{"GET /", "GET /index.php?title=Main_Page",
				"POST /index.php?title=X&action=submit text=how+to+logout"},
			[]string{
				"GET /index.php?a=b&title=special%3Auserlogout", "GET /?title=X&title=Special:UserLogout",
				"GET /wiki/Special:UserLogout", "POST /index.php title=Special:UserLogout",
			},
		},
		"one script": {
			site.Recipe{SignInURL: "/doku.php?id=start",
				SignOut: request("GET", "/doku.php?id=start&do=logout&sectok=1f")},
			[]string{"GET /doku.php?id=start", "GET /doku.php?id=logout",
				"POST /doku.php?id=start do=save&wikitext=login+here"},
			[]string{
				"GET /doku.php?id=other&do=logout", "GET /start?do[logout]=1", "POST /doku.php do=logout",
				"POST /doku.php?id=other u=ada&p=guess", "POST /doku.php a=" + strings.Repeat("b", maxInspected),
			},
		},
		"a script of its own": {
			site.Recipe{
				SignOut: request("GET", "/wp-login.php?action=logout&_wpnonce=1"),
				Renewal: request("GET", "/prolonger.php"),
			},
			[]string{"GET /wp-admin/", "GET /index.php"},
			[]string{"GET /wp-login.php", "GET /wp-login.php/x", "GET /prolonger.php?x=1"},
		},
		"a query in another language": {
			site.Recipe{SignOut: request("GET", "/?seite=abmelden&t=0123456789abcdef01234567")},
			[]string{"GET /", "GET /?seite=start"}, []string{"GET /index.php?seite=abmelden&t=2"},
		},
		"the front page": {
			site.Recipe{LoginURL: "/", SignInURL: "/", SignOut: request("POST", "/")},
			[]string{"GET /", "GET /?page=2", "POST /notes", "POST / title=hello&csrf=1"},
			[]string{"POST /", "POST / csrf=1", "POST / name=ada&password=x", "POST / action=Sign+out",
				"POST /?logout=1 a=b"},
		},
		"GraphQL": {
			site.Recipe{SignOut: request("POST", "/graphql")},
			[]string{`POST /graphql {"query":"{ viewer { login } }"}`},
			[]string{`POST /graphql {"query":"mutation X {\n  bye: logout }"}`,
				`POST /graphql {"variables":{"password":"x"}}`},
		},
		"one address for every call": {
			site.Recipe{SignInURL: "/admin-api", SignInShared: true},
			[]string{`POST /admin-api {"query":"mutation{createZone{id}}"}`},
			[]string{`POST /admin-api {"query":"mutation{logout{success}}"}`, `POST /admin-api {"password":"x"}`},
		},
		"a renewal that its body names": {
			site.Recipe{Renewal: &site.Request{Method: "POST", URL: "/api",
				Body: `{"query":"mutation { renewSession }"}`}},
			[]string{`POST /api {"query":"mutation { addNote }"}`},
			[]string{`POST /api {"query":"mutation{renewSession{id}}"}`},
		},
		"a route that gives a bearer token": {
			site.Recipe{Headers: []session.Header{
				{Name: "Authorization", From: session.Place{Area: session.AreaJSON, URL: "/api/key"}},
				{Name: "X-CSRF-Token", From: session.Place{Area: session.AreaJSON, URL: "/api/csrf"}},
			}},
			[]string{"GET /api/csrf"}, []string{"GET /api/key"},
		},
	} {
		t.Run(name, func(t *testing.T) { expect(t, closedBy(c.recipe).Allow, c.open, c.closed) })
	}
}

func TestInspectedBodyIsPutBack(t *testing.T) {
	closed := closedBy(site.Recipe{SignInURL: "/"})
	for name, allowed := range map[string]bool{"title": true, "password": false} {
		body := "--b\r\nContent-Disposition: form-data; name=\"" + name + "\"\r\n\r\nx\r\n--b--\r\n"
		r := ask("POST / "+body, "Content-Type", "multipart/form-data; boundary=b")
		if err := closed.Allow(r); (err == nil) != allowed {
			t.Errorf("%s: %v", name, err)
		}
		if got, _ := io.ReadAll(r.Body); string(got) != body {
			t.Errorf("the body is now %q", got)
		}
	}
}

func FuzzClosedRoutes(f *testing.F) {
	f.Add("/api/x/%2e%2e/auth/get-session", "a=b", "")
	f.Add("/user/;x/../logout", "do=%6Cogout", `{"a":"b"}`)
	closed := closedBy(site.Recipe{
		LoginURL: "/index.php?do=login", SignInURL: "/", SignOut: &site.Request{Method: "POST", URL: "/user/logout"},
	})
	f.Fuzz(func(t *testing.T, p, query, body string) {
		r := ask("POST / " + body)
		r.Path, r.URL.RawQuery = p, query
		if closed.Allow(r) != nil {
			return
		}
		if r.URL.Query().Get("do") == "login" {
			t.Fatalf("the query %q is open", query)
		}
		for _, seen := range resolved(p) {
			seen = strings.ToLower(seen)
			if strings.HasPrefix(seen, "/api/auth/") || seen == "/user/logout/" {
				t.Fatalf("%q is open", p)
			}
		}
	})
}
