package trace

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/signedin/signedin/internal/page"
	"github.com/signedin/signedin/internal/testing/seed"
	"github.com/signedin/signedin/session"
)

func TestTheGuardOfWritesIsFoundByConvention(t *testing.T) {
	for _, c := range []struct{ cookie, page, script, want string }{
		{"csrftoken=T", `<input type=hidden name=csrfmiddlewaretoken value=T>`, "", "X-CSRFToken: cookie(csrftoken)"},
		{"app_csrftoken_80=T", "", "", "X-CSRFToken: cookie(app_csrftoken_80)"},
		{"csrftoken=T; HttpOnly", `<input type=hidden name=csrfmiddlewaretoken value=T>`, "",
			"X-CSRFToken: input(csrfmiddlewaretoken)/"},
		{"XSRF-TOKEN=T", `<meta name=csrf-token content=T>`, "", "X-XSRF-TOKEN: cookie(XSRF-TOKEN)"},
		{"XSRF-TOKEN=T", `<meta name=_csrf content=T><meta name=_csrf_header content=X-CSRF-TOKEN>`, "",
			"X-CSRF-TOKEN: meta(_csrf)/"},
		{"_xsrf=T", "", "", "X-XSRFToken: cookie(_xsrf)"},
		{"_csrf=T", `<meta name=csrf-param content=authenticity_token><meta name=csrf-token content=T>`, "",
			"X-CSRF-Token: meta(csrf-token)/"},
		{"", `<input type=hidden name=csrf_token value=T>`, "",
			"X-CSRF-Token: input(csrf_token)/; X-CSRFToken: input(csrf_token)/"},
		{"", `<head data-crumb-header="Build-Crumb" data-crumb-value="T">`, "", `Build-Crumb: text(value=")/`},
		{"", `<script>csrf = "T"</script><script src=app.js></script>`, `h["X-Own-Csrf"]=csrf`,
			`X-CSRF-Token: text(csrf = ")/; X-CSRFToken: text(csrf = ")/; X-Own-Csrf: text(csrf = ")/`},
		{"", `<script>nonce = "T"</script><script src=app.js></script>`, `h["X-Own-Nonce"]=n`,
			`X-Own-Nonce: text(nonce = ")/`},
		{"", `<script>a = {nonce: "T", b_nonce: "1234567890"}; h["X-Own-Nonce"]</script>`, "", ""},
		{"", `<script nonce="T">nonce = "T"; h["X-Own-Nonce"]</script>`, "", ""},
		{"auth.csrf-token=T; HttpOnly", `<p>csrf = "T"`, "", ""},
	} {
		fill := strings.NewReplacer("=T", "="+secret, `"T"`, `"`+secret+`"`).Replace
		s := newScene(t, map[string]string{"/": fill(c.page), "/app.js": c.script})
		s.cookie(fill(c.cookie))
		headers := s.learn(t).Headers
		equal(t, strings.ReplaceAll(s.describe(headers), " on writes", ""), c.want)
		if slices.ContainsFunc(headers, func(h session.Header) bool { return !h.WritesOnly }) {
			t.Errorf("%s goes with reads", c.want)
		}
	}
}

func TestTheGuardOfASignInIsKept(t *testing.T) {
	s := newScene(t, nil)
	s.call("GET /csrf", `{"token":"`+secret+`"}`)
	s.call("POST /hello", "{}", "Csrf-Token", secret)
	s.signIn("POST /login", "{}")
	want := "X-CSRF-Token: json(/token)/csrf on writes; Csrf-Token: json(/token)/csrf on writes"
	equal(t, s.describe(s.learn(t).Headers), want)
}

func TestANonceGoesToItsAPIOnlyIfThatTakesIt(t *testing.T) {
	for accepted, want := range map[string]string{
		secret: `X-Own-Nonce: text(route=/","nonce":")/admin/ under [/index.php?route= /?route=]`,
		other:  "",
	} {
		s := serveScene(t, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "text/html")
			w.Header().Set("Access-Control-Allow-Headers", "Authorization, X-Own-Nonce")
			switch nonce := r.Header.Get("X-Own-Nonce"); {
			case nonce != "" && nonce != accepted:
				w.WriteHeader(http.StatusForbidden)
			case r.URL.Path == "/admin/":
				fmt.Fprintf(w, `<script>a={"nonce":%q}</script>`, other)
				fmt.Fprintf(w, `<script>b={"root":"\/index.php?route=\/","nonce":%q}</script>`, secret)
			default:
				fmt.Fprint(w, `<a href="/admin/">Dashboard</a>`)
			}
		})
		s.cookie("sid=1; Path=/admin")
		equal(t, s.describe(s.learn(t).Headers), want)
	}
}

func TestAnyTokenInBase64IsFound(t *testing.T) {
	r := rand.New(rand.NewPCG(seed.Value(), 0))
	for range 2000 {
		raw := make([]byte, 32<<r.IntN(2))
		for i := range raw {
			raw[i] = byte(r.Uint32())
		}
		body := []byte(`<meta name="csrf-token" content="` + base64.StdEncoding.EncodeToString(raw) + `">`)
		if len(tokenIn(memberPage{url: &url.URL{}, body: body, doc: page.Parse(body)})) == 0 {
			t.Fatalf("no token in %s", body)
		}
	}
}
