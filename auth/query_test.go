package auth

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/signedin/signedin/auth/internal/sight"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// startRPC serves one page to everyone, and answers only the POST with that body.
func startRPC(t *testing.T, path, body string, member, stranger http.HandlerFunc) *mockApp {
	app := startMock(t)
	app.takesPosts = path
	app.route("/", shows(shellPage), shows(shellPage))
	only := func(answer http.HandlerFunc) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			sent, _ := io.ReadAll(r.Body)
			if string(sent) != body || r.Header.Get("Content-Type") != "application/json" {
				t.Errorf("learning sent %s %s as %q", r.Method, sent, r.Header.Get("Content-Type"))
			}
			answer(w, r)
		}
	}
	app.route(path, only(member), only(stranger))
	return app
}

func (app *mockApp) afterPosting(jar session.Jar, bodies ...string) sight.Sighting {
	seen := app.sighting(jar, shellPage)
	for _, body := range bodies {
		seen.Exchanges = append(seen.Exchanges, sight.Exchange{
			Method: http.MethodPost, URL: app.at(app.takesPosts), Status: http.StatusOK,
			Sent: http.Header{"Content-Type": {"application/json"}}, SentBody: []byte(body),
		})
	}
	return seen
}

var unrepeatableCalls = []string{
	`{"query":"mutation { markSeen }"}`,
	`{"query":"query A { me } mutation B { wipe }","operationName":"B"}`,
	`{"query":"delete from notes"}`,
	`{"query":"{ user(name: \"ada\") { id } }"}`,
	`{"query":"{ me(key: \"canary9f8e7d6c5b\") { id } }"}`,
	`{"query":"query($token: String) { me }","variables":{"token":"canary"}}`,
	`{"method":"notes.delete_list"}`,
	`{"method":"auth.get_token"}`,
	`{"method":"web.get_events"}`,
	`{"method":"guests.checkIn"}`,
	`{"method":"web.connect"}`,
	`{"method":"user.get","params":["` + liveID[4:24] + `"]}`,
}

func TestLearnsFromAQueryWhereNoGetTells(t *testing.T) {
	for name, tt := range map[string]struct {
		path, body, member string
		stranger           http.HandlerFunc
	}{
		"GraphQL": {
			"/graphql", `{"query":"query Me { me { username } }"}`,
			`{"data":{"me":{"username":"ada"}}}`, shows(`{"data":{"me":null}}`),
		},
		"GraphQL's errors": {
			"/graphql", `{"query":"{ notes { id } }"}`,
			`{"data":{"notes":[]}}`, shows(`{"data":null,"errors":[{"message":"no"}]}`),
		},
		"a page that names itself": {
			"/rpc", `{"method":"user.get_preferences","params":[{"client":"3f2b8c1e-7a44-4d09-b6e5-91c0d2a7f5e3"}]}`,
			`{"result":{"name":"ada"}}`, shows(`{"error":"no"}`),
		},
		"JSON-RPC": {
			"/json", `{"method":"auth.check_session","params":[],"id":3}`,
			`{"result":true,"error":null}`, shows(`{"result":false,"error":null}`),
		},
	} {
		t.Run(name, func(t *testing.T) {
			app := startRPC(t, tt.path, tt.body, shows(tt.member), tt.stranger)
			jar := app.jar(liveID)
			expectOutcome(t, app.judge(app.afterPosting(jar, unrepeatableCalls...)), "setup: nothing that")
			expectOutcome(t, app.judge(app.afterPosting(jar, append(unrepeatableCalls, tt.body)...)), "alive")
			if stored, _ := json.Marshal(app.recipe); strings.Contains(string(stored), "canary") {
				t.Errorf("the recipe holds too much: %s", stored)
			}
			app.says(jar, "alive")
			app.revoke()
			app.says(jar, "signed out")
		})
	}
}

func TestAProcedureMayBeNamedByItsPath(t *testing.T) {
	app := startRPC(t, "/api/auth.info", `{}`, shows(`{"user":{"username":"ada"}}`), noisy(401, ""))
	got := app.judge(app.afterPosting(app.jar(liveID), `{}`))
	if !got.Alive || got.Identity != (site.Identity{Username: "ada"}) {
		t.Errorf("got %+v", got)
	}
}

func TestNoQueryIsRepeatedWhereAGetTells(t *testing.T) {
	const query = `{"query":"{ me { username } }"}`
	unasked := func(http.ResponseWriter, *http.Request) { t.Error("learning sent the query") }
	app := startRPC(t, "/graphql", query, unasked, unasked)
	app.route("/", shows(membersPage), shows(guestsPage))
	expectOutcome(t, app.judge(app.afterPosting(app.jar(liveID), query)), "alive")
}

func TestAPublicQueryBehindACSRFCookieIsNoProbe(t *testing.T) {
	const query, guard = `{"query":"{ news { id } }"}`, "csrftoken=9d8c7b6a5f4e3d2c1b0a"
	app := startRPC(t, "/graphql", query, shows(`{"data":{"news":[]}}`), noisy(403, ""))
	app.admit(hasCookies(guard))
	expectOutcome(t, app.judge(app.afterPosting(app.jar(liveID, guard), query)), "setup: nothing that")
}
