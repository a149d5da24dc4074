package replay

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
	"time"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

func TestWhatARenewalLeaves(t *testing.T) {
	for _, c := range []struct {
		status               int
		cookie, answer, want string
	}{
		{200, "", `{"access":"a2","refresh":"r2"}`, `<nil> {"a":"a2","r":"r2","x":1} c=1; copy=a2`},
		{200, "c=2", `{"data":{"access":"a2"}}`, `<nil> {"a":"a2","r":"r\u00261","x":1} c=2; copy=a2`},
		{503, "c=2", "", `site_down {"a":"a1","r":"r&1","x":1} c=2; copy=a1`},
		{401, "c=; Max-Age=0", `{"access":"no"}`, `not_signed_in {"a":"a1","r":"r&1","x":1} c=1; copy=a1`},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			if string(body) != "grant_type=refresh_token&refresh_token=r%261" || r.Header.Get("Authorization") != "" {
				t.Errorf("the site got %s with %v", body, r.Header)
			}
			w.Header().Set("Set-Cookie", c.cookie)
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.answer)
		}))
		defer server.Close()
		u, _ := url.Parse(server.URL)
		stored := func(field string) session.Place {
			return session.Place{Area: session.AreaLocal, Name: "k", Field: field}
		}
		given := func(field string) session.Place { return session.Place{Area: session.AreaJSON, Field: field} }
		recipe := &site.Recipe{
			Headers: []session.Header{{Name: "Authorization", Origin: server.URL, From: stored("/a")}},
			Renewal: &site.Request{
				Method: http.MethodPost, URL: server.URL + "/token", Body: "grant_type=refresh_token&refresh_token=",
				Blanks: []site.Blank{{Field: "refresh_token", From: stored("/r")}},
				Results: []site.Result{
					{From: given("/access"), To: stored("/a")},
					{From: given("/access"), To: session.Place{Area: session.AreaCookie, Name: "copy"}},
					{From: given("/refresh"), To: stored("/r")},
				},
			},
		}
		item := session.Item{Origin: server.URL, Area: session.AreaLocal, Key: "k", Value: `{"a":"a1","r":"r&1","x":1}`}
		jar := session.NewJar(session.ParseSetCookies([]string{"c=1", "copy=a1"}, u, time.Now())...)
		old := site.Credential{Jar: jar, Storage: session.NewStorage(item)}

		left, failure := Renew(t.Context(), site.Subject{Site: &site.Site{URL: u}, Recipe: recipe, Credential: old})
		cause := "<nil>"
		if failure != nil {
			cause = string(failure.Cause)
		}
		if got := cause + " " + stored("").Find(left.Jar, left.Storage) + " " + left.Jar.Header(u, time.Now()); got != c.want {
			t.Errorf("after %d: got %s, want %s", c.status, got, c.want)
		}
	}
}
