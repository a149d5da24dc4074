package session

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func throughJSON(jar Jar) (Jar, error) {
	data, err := json.Marshal(jar.Reveal())
	if err != nil {
		return Jar{}, err
	}
	return decodeJar(data)
}

func decodeJar(data []byte) (Jar, error) {
	var plain []PlainCookie
	if err := json.Unmarshal(data, &plain); err != nil {
		return Jar{}, err
	}
	return JarOf(plain)
}

func TestPlainFormKeepsEveryByte(t *testing.T) {
	text := rapid.Custom(func(t *rapid.T) string {
		return strings.Join(rapid.SliceOf(rapid.SampledFrom([]string{"a", " ", `"`, `\`, "%3D", "<", "é", "\u2028", "\xff", "\xc3"})).Draw(t, ""), "")
	})
	cookie := rapid.Custom(func(t *rapid.T) Cookie {
		flag := func() bool { return rapid.Bool().Draw(t, "flag") }
		return Cookie{
			Name: text.Draw(t, "name"), Value: text.Draw(t, "value") + "=", Domain: "example.com", Path: "/api",
			HostOnly: flag(), Secure: flag(), HTTPOnly: flag(), Guessed: flag(),
			Expires:   rapid.SampledFrom([]time.Time{{}, longAgo, now.Add(1).In(time.FixedZone("", -3600))}).Draw(t, "expires"),
			SameSite:  rapid.SampledFrom([]SameSite{"", SameSiteLax, SameSiteStrict, SameSiteNone}).Draw(t, "SameSite"),
			Partition: rapid.SampledFrom([]string{"", "https://example.com"}).Draw(t, "partition"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		jar := NewJar(rapid.SliceOf(cookie).Draw(t, "cookies")...)
		if got, err := throughJSON(jar); err != nil || !got.Equal(jar) {
			t.Fatalf("%v\ngot  %+v\nwant %+v", err, got.Reveal(), jar.Reveal())
		}
	})
}

func TestJarOf(t *testing.T) {
	if data, err := json.Marshal(Jar{}.Reveal()); err != nil || string(data) != "[]" {
		t.Errorf("an empty jar is %s, %v", data, err)
	}
	got, err := decodeJar([]byte(`[{"name":"a","value":"1","domain":".Example.com","same_site":"lax"}]`))
	if want := NewJar(Cookie{Name: "a", Value: "1", Domain: "example.com", Path: "/", SameSite: SameSiteLax}); err != nil || !got.Equal(want) {
		t.Errorf("got %+v, %v", got.Reveal(), err)
	}
	_, err = JarOf([]PlainCookie{{Name: "a", Domain: "x"}, {Name: "canary", Value: "canary\n", Domain: "x"}})
	if err == nil || !strings.HasPrefix(err.Error(), "cookie 2: ") || strings.Contains(err.Error(), "canary") {
		t.Errorf("a bad cookie: %v", err)
	}
	if _, err := JarOf(make([]PlainCookie, MaxCookies+1)); err == nil || !strings.Contains(err.Error(), "over the limit") {
		t.Errorf("too many: %v", err)
	}
}

func FuzzPlainCookies(f *testing.F) {
	f.Add([]byte(`[{"name":"a","value":"1","domain":".example.com","path":"/","expires":"2026-05-01T00:00:00+02:00"},{"raw":"YT3/","domain":"notes.example.com"}]`))
	f.Add([]byte(`[{"name":"a","domain":"..x"}]`))
	f.Add([]byte(`[{"name":"a","domain":"x","expires":"9999-12-31T23:59:59-05:00"}]`))
	f.Fuzz(func(t *testing.T, data []byte) {
		jar, err := decodeJar(data)
		if err != nil {
			return
		}
		if again, err := throughJSON(jar); err != nil || !again.Equal(jar) {
			t.Fatalf("%+v came back as %+v, %v", jar.Reveal(), again.Reveal(), err)
		}
		if header := jar.Header(parseURL(notes), now); strings.ContainsAny(header, "\r\n\x00") {
			t.Fatalf("header %q", header)
		}
	})
}
