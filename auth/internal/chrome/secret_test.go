package chrome

import (
	"encoding/json"
	"net/url"
	"testing"
	"unicode/utf8"
)

func FuzzHolds(f *testing.F) {
	for _, secret := range []string{"plain", `p&ss "wörd"+1`, "100%25", `\u0041\n`, "<🔑>", "a b+c"} {
		f.Add(secret)
	}
	f.Fuzz(func(t *testing.T, secret string) {
		if !utf8.ValidString(secret) {
			return // a page's strings are text
		}
		encoded, _ := json.Marshal(map[string]string{"p": secret})
		for _, body := range []string{
			"p=" + secret, "p=" + url.QueryEscape(secret), "/" + url.PathEscape(secret),
			string(encoded), "form=" + url.QueryEscape(string(encoded)),
		} {
			if !holds(body, secret) {
				t.Errorf("%q is not found in %q", secret, body)
			}
		}
	})
}
