package site_test

import (
	"net/url"
	"testing"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

func TestWhatIsNamedLikeAPasswordIsNotKept(t *testing.T) {
	s := &site.Site{URL: &url.URL{Scheme: "https", Host: "app.test"}}
	for _, c := range []struct{ key, value, want string }{
		{"password", "hunter2", ""},
		{"user", `{"Password":"hunter2","token":"t"}`, `{"Password":"","token":"t"}`},
		{"state", `{"login":"{\"pwd\":1234}"}`, `{"login":"{\"pwd\":\"\"}"}`},
		{"user", `{"passwordChangedAt": "today"}`, `{"passwordChangedAt": "today"}`},
		{"method", "password", "password"},
	} {
		item := session.Item{Origin: "https://app.test", Area: session.AreaLocal, Key: c.key, Value: c.value}
		kept := site.Credential{Storage: session.NewStorage(item)}.Kept(s)
		if got := (session.Place{Area: session.AreaLocal, Name: c.key}).Find(kept.Jar, kept.Storage); got != c.want {
			t.Errorf("%s is kept as %q, want %q", c.value, got, c.want)
		}
	}
}
