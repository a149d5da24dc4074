package site_test

import (
	"testing"

	"github.com/signedin/signedin/internal/config"
)

// The spellings are those that 0.1.0 hashed. Any change to them lifts stops that users have stored.
func TestSettingsAreSpelledAsTheFirstReleaseDid(t *testing.T) {
	for text, want := range map[string]string{
		`url = "https://a.test"`: `["https://a.test" "<nil> <nil> [] false []" "/api/auth" "" "" ` +
			`"{\"\" \"\" \"\" \"\" \"\" \"\" \"\" \"\" \"\" \"\"}"]`,

		`url = "https://A.test:443/app"
		login_url = "/in"
		check_url = "me"
		login_origins = ["https://sso.test", "https://id.test/"]
		auth_path = "id/"
		user = "Ada"
		password_file = "pw"
		totp_command = ["code", "a b"]
		token_cookie = "sid"
		[selectors]
		consent = "a"
		open = "b"
		user = "c"
		next = "d"
		password = "e"
		remember = "f"
		submit = "g"
		code = "h"
		trust = "i"
		verify = '"j"'`: `["https://a.test/app" ` +
			`"https://a.test/in https://a.test/me [https://sso.test https://id.test/] true [code a b]" "/id" "Ada" "sid" ` +
			`"{\"a\" \"b\" \"c\" \"d\" \"e\" \"f\" \"g\" \"h\" \"i\" \"\\\"j\\\"\"}"]`,
	} {
		s, err := config.Parse("notes", "/sites/notes.toml", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		if got := s.Settings(); got != want {
			t.Errorf("\n got %s\nwant %s", got, want)
		}
	}
}
