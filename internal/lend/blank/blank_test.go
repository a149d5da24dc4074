package blank

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"github.com/signedin/signedin/internal/testing/seed"
	"github.com/signedin/signedin/session"
)

func TestMain(m *testing.M) {
	seed.Rapid()
	os.Exit(m.Run())
}

func TestWhatIsBlanked(t *testing.T) {
	const jwt = "eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9.eyJzdWIiOiIxIn0.c2lnbmF0dXJlLW9mLXRoZS1qd3Q"
	s := &session.Session{
		Carriers: []session.Place{{Area: session.AreaCookie, Name: "sid"}},
		Headers:  []session.Header{{Name: "X-Auth-Token", From: session.Place{Area: session.AreaJSON, URL: "/key"}}},
		Jar: session.NewJar(
			session.Cookie{Name: "sid", Value: "Zk3PqXv81LmNa0TyBc7RwE5u.c2ln%2Fbm%2B0%3D"},
			session.Cookie{Name: "keep", Value: "remember-0123456789", HTTPOnly: true},
			session.Cookie{Name: "_csrf", Value: "form-token-0123456789abcdef", HTTPOnly: true},
			session.Cookie{Name: "who", Value: "ada%40example.test", HTTPOnly: true},
			session.Cookie{Name: "back", Value: "%2Fuser%2Fsettings", HTTPOnly: true},
			session.Cookie{Name: "lang", Value: "en-US", HTTPOnly: true},
			session.Cookie{Name: "workspace", Value: "workspace-0123456789abcdef"},
		),
		Storage: session.NewStorage(
			session.Item{Key: "state",
				Value: `{"auth":"{\"refresh_token\":\"refresh-0123456789abcdef\"}","a":"` + jwt + `"}`},
			session.Item{Key: "cache", Value: `{"id":"document-0123456789abcdef"}`},
			session.Item{Area: session.AreaPassword, Key: "Authorization", Value: "Basic YWRhOkNvcnJlY3QtaG9yc2U="},
		),
	}
	sent := &http.Request{Header: http.Header{"X-Auth-Token": {"fetched-token"}, "Cookie": {"sid=replaced-since-then"}}}
	names := []string{"Ada@example.test"}
	secrets := Of(names, s).WithSent(sent, s, names)
	for _, secret := range []string{
		"Zk3PqXv81LmNa0TyBc7RwE5u.c2ln%2Fbm%2B0%3D", "Zk3PqXv81LmNa0TyBc7RwE5u.c2ln/bm+0=", "Zk3PqXv81LmNa0TyBc7RwE5u",
		`Zk3PqXv81LmNa0TyBc7RwE5u.c2ln\/bm+0=`, "remember-0123456789", "refresh-0123456789abcdef", jwt,
		"YWRhOkNvcnJlY3QtaG9yc2U=", "fetched-token", "replaced-since-then",
	} {
		if got := secrets.Text("<" + secret + ">"); got != "<"+strings.Repeat("*", len(secret))+">" {
			t.Errorf("%s gave %s", secret, got)
		}
	}
	for _, text := range []string{
		"form-token-0123456789abcdef", "ada@example.test", "/user/settings", "lang=en-US", "workspace-0123456789abcdef",
		"document-0123456789abcdef", "eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9.another",
	} {
		if got := secrets.Text(text); got != text {
			t.Errorf("%s gave %s", text, got)
		}
	}
}

// With two letters, secrets overlap themselves and each other, and are cut at every place.
func TestStreamIsBlankedAsTheWholeTextIs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.StringMatching(`[ab]{2,9}`), 1, 3).Draw(t, "secrets")
		chunks := rapid.SliceOf(rapid.StringMatching(`[ab]{1,12}`)).Draw(t, "chunks")
		text := strings.Join(chunks, "")
		want := []byte(text)
		for i := range text {
			for _, value := range values {
				if strings.HasPrefix(text[i:], value) {
					fill(want[i : i+len(value)])
				}
			}
		}
		var parts []io.Reader
		for _, chunk := range chunks {
			parts = append(parts, strings.NewReader(chunk))
		}
		if err := iotest.TestReader(secretsOf(values...).Reader(io.MultiReader(parts...)), want); err != nil {
			t.Fatal(err)
		}
	})
}

func TestBrokenStreamKeepsBackHalfASecret(t *testing.T) {
	src := io.MultiReader(strings.NewReader("data: 1\n\nsecret-va"), iotest.ErrReader(io.ErrUnexpectedEOF))
	got, err := io.ReadAll(secretsOf("secret-value").Reader(src))
	if string(got) != "data: 1\n\n" || err == nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func BenchmarkReader(b *testing.B) {
	page := bytes.Repeat([]byte(`<li class="item"><a href="/notes/1234">Some note's title, and more</a></li>`), 14000)
	cookie := session.Cookie{Name: "sid", Value: "ek3PqXv81LmNa0TyBc7RwE5u.c2lnbmF0dXJlLW9mLXRoZS1q%2Fbm%3D",
		HTTPOnly: true}
	secrets := Of(nil, &session.Session{Jar: session.NewJar(cookie)})
	b.SetBytes(int64(len(page)))
	for b.Loop() {
		_, _ = io.Copy(io.Discard, secrets.Reader(bytes.NewReader(page)))
	}
}
