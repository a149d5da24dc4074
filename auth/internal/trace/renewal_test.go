package trace

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

func (s *scene) describeRequest(r *site.Request) string {
	if r == nil {
		return "none"
	}
	var text strings.Builder
	text.WriteString(r.Method + " " + r.URL[len(session.Origin(s.site.URL)):] + " " + r.Body + s.describe(r.Headers))
	for _, blank := range r.Blanks {
		fmt.Fprintf(&text, ", %s from %s", blank.Field, s.place(blank.From))
	}
	for _, result := range r.Results {
		fmt.Fprintf(&text, ", %s to %s%s", result.From.Field, result.Prefix, s.place(result.To))
	}
	return text.String()
}

func TestWhichRequestIsTheRenewal(t *testing.T) {
	const used, form = "c4nary3used555", "application/x-www-form-urlencoded"
	tokens := `{"access":"` + secret + `","refresh":"` + other + `"}`
	stored := func(s *scene) {
		s.store(session.AreaLocal, "k", tokens)
		s.call("GET /me", "{}", "Authorization", "Bearer "+secret)
	}
	const results = ", /access to local(k/access), /refresh to local(k/refresh)"
	for name, c := range map[string]struct {
		want string
		play func(*scene)
	}{
		"refused before the sign-in": {`POST /auth/refresh {"mode":"session"}`, func(s *scene) {
			s.call(`POST /auth/refresh {"mode":"session"}`, "{}").Status = http.StatusBadRequest
			s.signIn("POST /auth/login", "{}")
		}},
		"into memory": {"POST /refresh , /access to Bearer memory(Authorization)", func(s *scene) {
			s.call("POST /refresh", tokens)
			s.call("GET /me", "{}", "Authorization", "Bearer "+secret)
		}},
		"a form": {
			"POST /oauth/token grant_type=refresh_token&refresh_token=, refresh_token from local(k/refresh)" + results,
			func(s *scene) {
				s.call("POST /oauth/token grant_type=refresh_token&refresh_token="+used, tokens, "Content-Type", form)
				stored(s)
			},
		},
		"a header": {"GET /auth/renew Authorization: Bearer local(k/refresh)" + results, func(s *scene) {
			s.call("GET /auth/renew", tokens, "Authorization", "Bearer "+used)
			stored(s)
		}},
		"the exchange of a code": {"none", func(s *scene) {
			s.call("POST /oauth/token grant_type=authorization_code&code="+used, tokens, "Content-Type", form)
			stored(s)
		}},
		"a password that a person typed": {"none", func(s *scene) {
			s.call(`POST /auth/token {"user":"ada","pass":"c4nary"}`, tokens)
			stored(s)
		}},
		"a write that happens to set the cookie": {"none", func(s *scene) {
			s.call("POST /session/seen", "{}").Header.Set("Set-Cookie", "sid=2")
			s.call("POST /feeds/refresh", "{}").Header.Set("Set-Cookie", "sid=3")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, nil)
			c.play(s)
			equal(t, s.describeRequest(s.learn(t).Renewal), c.want)
		})
	}
}
