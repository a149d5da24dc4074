package trace

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

func TestAHeaderIsTracedToItsSource(t *testing.T) {
	bearer := func(s *scene) { s.call("GET /api/me", "{}", "Authorization", "Bearer "+secret) }
	const ajax, marker = "X-Requested-With", "XMLHttpRequest"
	for name, c := range map[string]struct {
		want string
		play func(*scene)
	}{
		"a key": {"Authorization: Bearer session(t)", func(s *scene) {
			s.store(session.AreaSession, "t", secret)
			bearer(s)
		}},
		"an API that is asked for JSON": {"Accept: fixed(application/json, */*;q=0.8) under [/api/]", func(s *scene) {
			s.call("GET /api/me", "{}", "Accept", "application/json, text/plain, */*")
			s.call("GET /notes/1", "{}", "Accept", "application/json")
			s.call("GET /rest/me", "{}", "Accept", "*/*")
		}},
		"JSON in JSON": {"Authorization: Bearer local(state/auth/token)", func(s *scene) {
			s.store(session.AreaLocal, "state", `{"auth":"{\"token\":\"`+secret+`\"}"}`)
			bearer(s)
		}},
		"a key that holds the token": {"Authorization: memory(Authorization)", func(s *scene) {
			s.store(session.AreaLocal, "cache-"+secret, secret)
			bearer(s)
		}},
		"a token that was renewed and not used": {"Authorization: Bearer local(t)", func(s *scene) {
			s.signIn("POST /login", `{"token":"`+secret+`"}`)
			bearer(s)
			s.call("POST /auth/refresh", `{"token":"`+other+`"}`)
			s.store(session.AreaLocal, "t", other)
		}},
		"two APIs": {"Authorization: Bearer local(b) under [/files/]; Authorization: Bearer local(a)", func(s *scene) {
			s.store(session.AreaLocal, "a", secret)
			s.store(session.AreaLocal, "b", other)
			s.call("GET /files/1", "{}", "Authorization", "Bearer "+other)
			bearer(s)
		}},
		"a route": {"Authorization: Bearer json(/a/token)/session", func(s *scene) {
			s.call("GET /session?_=1800000000000", `{"a":{"token":"`+secret+`"}}`)
			bearer(s)
		}},
		"a route with a code in it": {"Authorization: memory(Authorization)", func(s *scene) {
			s.call("GET /session?code="+other, `{"token":"`+secret+`"}`)
			bearer(s)
		}},
		"a refusal's header": {
			"X-Csrf: header(X-Csrf)/rpc on writes; X-Csrf: memory(X-Csrf) on writes", func(s *scene) {
				refused := s.call("POST /rpc", "")
				refused.Status, refused.HoldsSecret = http.StatusConflict, true
				refused.Header.Set("X-Csrf", secret)
				s.call("POST /rpc", "{}", "X-Csrf", secret)
			},
		},
		"the header of a write that worked": {"X-Token: memory(X-Token)", func(s *scene) {
			s.call("POST /open", "{}").Header.Set("X-Token", secret)
			s.call("POST /rpc", "{}", "X-Token", secret)
		}},
		"an escaped cookie": {"X-Xsrf-Token: cookie(x) on writes", func(s *scene) {
			s.cookie("x=" + secret + "%3D")
			s.call("POST /a", "{}", "X-XSRF-TOKEN", secret+"=")
		}},
		"a cookie under another path": {"X-Csrf: cookie(x)/app on writes", func(s *scene) {
			s.cookie("x=" + secret + "; Path=/app")
			s.call("POST /a", "{}", "X-CSRF", secret)
		}},
		"a meta tag": {"X-Nonce: meta(n)/home on writes; X-Nonce: meta(n)/home under [/rest/]", func(s *scene) {
			s.call("GET /home", `<meta name=n content=`+secret+`>`)
			s.call("GET /rest/me", "{}", "X-Nonce", secret)
		}},
		"a user's number beside the token": {"X-User-Id: local(id)", func(s *scene) {
			s.store(session.AreaLocal, "id", secret)
			s.call("GET /a", "{}", "X-User-Id", secret)
		}},
		"a password": {"Authorization: password(Authorization)", func(s *scene) {
			s.call("GET /a", "{}", "Authorization", "Basic "+secret)
		}},
		"an import": {"X-Key: memory(X-Key)", func(s *scene) { s.store(session.AreaMemory, "X-Key", secret) }},
		"a marker on an API": {"X-Requested-With: fixed(XMLHttpRequest) under [/api/]", func(s *scene) {
			s.call("GET /api/a", "{}", ajax, marker)
			s.call("GET /issues", "{}", ajax, marker)
		}},
		"a marker that changes the answer": {"", func(s *scene) {
			s.call("GET /api/a", "{}", "X-Partial", "true").Header.Set("Vary", "Accept, X-Partial")
		}},
		"no credentials": {"", func(s *scene) {
			for i := range 3 {
				s.call("GET /api/a", "{}", "X-Request-Id", secret, "Traceparent", secret, "Api-Version", "v2",
					"X-Once-Token", fmt.Sprint(secret, i), "Authorization", "Bearer null")
			}
		}},
		"a guest's token, and another site's": {"", func(s *scene) {
			bearer(s)
			s.signIn("POST /login", "{}")
			s.call("GET https://maps.test/a", "{}", "X-Api-Key", other)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, nil)
			c.play(s)
			headers, _ := Headers(s.site, s.seen)
			equal(t, s.describe(headers), c.want)
			s.learn(t)
		})
	}
}

func TestMemoryFollowsANewSignIn(t *testing.T) {
	s := newScene(t, nil)
	s.call("GET /me", "{}", "Authorization", "Bearer "+secret)
	r := s.learn(t)
	held := func() string { return r.Headers[0].From.Find(session.Jar{}, Memory(r, s.seen)) }

	s.seen.Exchanges, s.seen.Settled = nil, true
	equal(t, held(), "")
	s.signIn("POST /login", `{"accessToken":"`+other+`"}`)
	equal(t, held(), "Bearer "+other)
	s.call("GET /me", "{}", "Authorization", "Token "+other)
	equal(t, held(), "Token "+other)
}

func TestAnUnlistedOriginIsNoted(t *testing.T) {
	s := newScene(t, nil)
	s.site.Origins = []*url.URL{{Scheme: "https", Host: "files.test"}}
	s.call("GET https://api.test/me", "{}", "Authorization", "Bearer "+secret)
	s.call("POST https://metrics.test/", "{}", "X-Api-Key", other)
	origins, line := Unlisted(s.site, s.seen)
	equal(t, fmt.Sprint(origins, line), `[https://api.test]origins = ["https://files.test", "https://api.test"]`)
}

func TestExpiryBesideAToken(t *testing.T) {
	for item, want := range map[string]time.Time{
		`{"t":"x","expires_at":1800000000}`:            time.Unix(1800000000, 0),
		`{"t":"x","expiresAt":1800000000000}`:          time.Unix(1800000000, 0),
		`{"t":"x","expiresAt":"2027-01-15T08:00:00Z"}`: time.Unix(1800000000, 0),
		`{"t":"x","expires_in":3600,"expires_at":60}`:  {},
	} {
		s := newScene(t, nil)
		s.store(session.AreaLocal, "k", item)
		r := &site.Recipe{Carriers: []session.Place{{Area: session.AreaLocal, Name: "k", Field: "/t"}}}
		if got := Expiry(site.Subject{Site: s.site, Recipe: r, Credential: s.seen.Credential}); !got.Equal(want) {
			t.Errorf("%s expires at %v", item, got)
		}
	}
}

func TestAValueFromALandingPageThatCannotBeAskedForAgain(t *testing.T) {
	const app = `<script>app.set_env({"task":"mail","request_token":"` + secret + `"})</script>`
	s := newScene(t, map[string]string{"/": app})
	s.store(session.AreaLocal, "t", other)
	s.signIn("POST /?_task=login", "")
	s.call("GET /?_task=mail&_token="+secret, app)
	s.call("GET /?_action=list", "{}", "Authorization", "Bearer "+other, "X-Mail-Request", secret)
	s.call("GET /?_action=count", "{}", "Authorization", "Bearer "+other, "X-Mail-Request", secret)
	got := s.describe(s.learn(t).Headers)
	if !strings.Contains(got, `X-Mail-Request: text(token":")/ on writes`) || strings.Contains(got, "memory") {
		t.Errorf("got %s", got)
	}
}

func TestASignInAddressThatTakesOtherCallsIsShared(t *testing.T) {
	for later, want := range map[string]bool{"POST /admin-api {}": true, "POST /notes {}": false, "GET /admin-api": false} {
		s := newScene(t, nil)
		s.signIn("POST /admin-api", "{}")
		s.call(later, "{}")
		if got := s.learn(t).SignInShared; got != want {
			t.Errorf("after %s, it is shared: %t", later, got)
		}
	}
}
