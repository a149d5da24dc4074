package testsite_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/signedin/signedin/internal/testing/testsite"
	"github.com/signedin/signedin/session"
)

func alive(site *testsite.Site, jar session.Jar) bool {
	r := httptest.NewRequest(http.MethodGet, "/", nil)
	r.Header.Set("Cookie", jar.Header(site.Config().URL, time.Now()))
	return site.SignedIn(r)
}

func TestOptionsReachBetterAuth(t *testing.T) {
	for cookie, options := range map[string]testsite.Options{
		"better-auth.session_token":       {TOTP: true, Bearer: true, Password: `"\ü`},
		"better-auth.session_data.1":      {ChunkedCookies: true, CustomSession: true},
		"better-auth.better-auth-passkey": {Passkey: true, RateLimit: true},
		"__Secure-app.session_token":      {SecureCookies: true, CookiePrefix: "app", BasePath: "/auth"},
		"sid":                             {TokenCookieName: "sid", DeferRefresh: true},
		"better-auth.session_data":        {Stateless: true},
	} {
		t.Run(cookie, func(t *testing.T) {
			t.Parallel()
			site := testsite.Start(t, options)
			jar := site.SignIn(t)
			if _, ok := jar.Get(cookie); !ok || !alive(site, jar) {
				t.Fatalf("has the cookie: %t; alive: %t", ok, alive(site, jar))
			}
			site.ForgetSessions(t)
			if got := alive(site, jar); got != options.Stateless {
				t.Errorf("alive after a restart: %t", got)
			}
			site.Revoke(t)
			if alive(site, jar) {
				t.Error("alive after Revoke")
			}
			if site.Passwords() != 0 || site.Checks() != 0 {
				t.Errorf("counted %d passwords and %d checks of its own", site.Passwords(), site.Checks())
			}
		})
	}
}

func TestProxyCountsAndIntercepts(t *testing.T) {
	site := testsite.Start(t, testsite.Options{})
	signIn := func(email string) int {
		body := `{"email":"` + email + `","password":"` + site.Password + `"}`
		resp, err := http.Post(site.URL+"/api/auth/sign-in/email", "application/json", strings.NewReader(body))
		if err != nil {
			t.Fatal(err)
		}
		resp.Body.Close()
		return resp.StatusCode
	}
	site.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(http.StatusServiceUnavailable)
		return true
	})
	got := []int{signIn(site.User)}
	site.Intercept(nil)
	got = append(got, signIn(site.User), signIn(testsite.OtherUser), signIn(testsite.UnverifiedUser), signIn(testsite.BannedUser))
	if want := []int{503, 200, 200, 403, 403}; !slices.Equal(got, want) || site.Passwords() != len(want) {
		t.Errorf("got statuses %v and %d passwords, want %v", got, site.Passwords(), want)
	}
}
