package auth_test

import (
	"testing"

	"github.com/signedin/signedin/internal/testsite"
)

func TestSignInUnderEachSetting(t *testing.T) {
	together(t, map[string]testsite.Options{
		"defaults":      {},
		"secure names":  {SecureCookies: true, Passkey: true, RateLimit: true},
		"chunked cache": {ChunkedCookies: true, CustomSession: true},
		"stateless":     {Stateless: true},
		"own names":     {CookiePrefix: "app", TokenCookieName: "sid", BasePath: "/auth"},
		"code":          {TOTP: true},
		"hard password": {Password: ` "q' \n\\ ąčiū <b>&amp; ${x} %41+ 密码 🔑 é` + "e\u0301 "},
	}, func(t *testing.T, options testsite.Options) {
		tr := newTrial(t, testsite.Start(t, options))
		jar := tr.succeed(t)
		tr.expectPasswords(t, 1)
		if _, ok := jar.Get("__Secure-better-auth.better-auth-passkey"); ok != options.Passkey {
			t.Errorf("has the passkey cookie: %t", ok)
		}
	})
}

func BenchmarkSignIn(b *testing.B) {
	tr := newTrial(b, testsite.Start(b, testsite.Options{}))
	tr.Site.LoginURL = tr.at("/login")
	for b.Loop() {
		if _, err := tr.browser.SignIn(b.Context(), tr.Attempt); err != nil {
			b.Fatal(err)
		}
	}
}
