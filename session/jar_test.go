package session

import (
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/publicsuffix"
	"pgregory.net/rapid"
)

func TestHeader(t *testing.T) {
	jar := set(Jar{}, notes, "host=1", "wide=2; Domain=example.com", "api=3; Path=/api", "dir=4; Path=/api/v1/", "tls=5; Secure", "bare")
	jar = set(jar, "http://127.0.0.1", "local=6; Secure")
	for address, want := range map[string]string{
		notes:                              "host=1; wide=2; tls=5; bare",
		"https://NOTES.example.com:443/x":  "host=1; wide=2; tls=5; bare",
		"https://notes.example.com:8443/x": "wide=2",
		"http://notes.example.com/":        "host=1; wide=2; bare",
		notes + "/api":                     "api=3; host=1; wide=2; tls=5; bare",
		notes + "/api/v1":                  "api=3; host=1; wide=2; tls=5; bare",
		notes + "/api/v1/me":               "dir=4; api=3; host=1; wide=2; tls=5; bare",
		notes + "/apix":                    "host=1; wide=2; tls=5; bare",
		notes + "/api%2Fx":                 "host=1; wide=2; tls=5; bare",
		"https://deep.notes.example.com":   "wide=2",
		"https://example.com":              "wide=2",
		"https://notexample.com":           "",
		"https://example.com.other.test":   "",
		"http://127.0.0.1":                 "local=6",
		"http://localhost":                 "",
	} {
		if got := jar.Header(parseURL(address), now); got != want {
			t.Errorf("%s gets %q, want %q", address, got, want)
		}
	}
	for _, host := range []string{"127.0.0.1", "::ffff:127.0.0.1"} {
		if (Cookie{Domain: "0.0.1"}).MatchesHost(host) {
			t.Errorf("%s is taken for a subdomain", host)
		}
	}
}

func TestMerge(t *testing.T) {
	for _, tt := range []struct{ name, lines, want string }{
		{"a replacement keeps its place", "a=1|b=2|a=3", "a=3 b=2"},
		{"set, then deleted", "a=1|a=; Max-Age=0", ""},
		{"deleted, then set", "a=1|b=2|a=; Max-Age=0|a=3", "b=2 a=3"},
		{"each scope has its own", "a=1|a=2; Path=/x|a=3; Domain=notes.example.com|a=4; Partitioned", "a=1 a=2 a=3 a=4"},
		{"a deletion of another scope", "a=1|a=; Max-Age=0; Path=/x", "a=1"},
		{"names have case", "a=1|A=2", "a=1 A=2"},
		{"a bad line spoils no other", "a=1; Domain=com|b=2", "b=2"},
	} {
		if got := pairs(set(Jar{}, notes, strings.Split(tt.lines, "|")...)); got != tt.want {
			t.Errorf("%s: got %q, want %q", tt.name, got, tt.want)
		}
	}
}

func TestTheSitesCookieReplacesEveryGuess(t *testing.T) {
	guess := func(name, value string) Cookie {
		return Cookie{Name: name, Value: value, Domain: "notes.example.com", HostOnly: true, Path: "/", Guessed: true}
	}
	jar := NewJar(guess("a", "1"), guess("b", "2"), guess("a", "3"))
	if got := pairs(set(jar, notes, "a=4; Domain=example.com; Path=/")); got != "a=4 b=2" {
		t.Errorf("after the site's own: %s", got)
	}
	if got := pairs(set(jar, notes, "a=; Domain=example.com; Max-Age=0")); got != "b=2" {
		t.Errorf("after a deletion: %s", got)
	}
	if got := pairs(set(jar, "https://sso.other.example", "a=4")); got != "a=1 b=2 a=3 a=4" {
		t.Errorf("after another host's: %s", got)
	}
}

func TestAFullJarKeepsTheSession(t *testing.T) {
	jar := set(Jar{}, notes, "sid=1")
	for i := range MaxCookies + 5 {
		jar = set(jar, notes, fmt.Sprintf("ad%d=x", i))
	}
	jar = set(jar, notes, "sid=2")
	if c, _ := jar.Get("sid"); jar.Len() != MaxCookies || c.Value != "2" {
		t.Errorf("%d cookies, sid=%s", jar.Len(), c.Value)
	}
}

func TestExpiry(t *testing.T) {
	u, end := parseURL(notes), now.Add(time.Minute)
	jar := set(Jar{}, notes, "a=1; Max-Age=60", "b=2").Merge(ParseSetCookies([]string{"c=3"}, u, end), end)
	if got := jar.Header(u, end.Add(-1)); got != "a=1; b=2; c=3" {
		t.Errorf("just before: %s", got)
	}
	if got := jar.Header(u, end); got != "b=2; c=3" || pairs(jar.Unexpired(end)) != "b=2 c=3" {
		t.Errorf("at the expiry: %s", got)
	}
	if got := jar.WithExpiry(isA, end.Add(time.Hour)).Header(u, end); got != "a=1; b=2; c=3" {
		t.Errorf("moved: %s", got)
	}
	if !jar.WithExpiry(isA, end.In(time.FixedZone("", 3600))).Equal(jar) || jar.WithExpiry(isA, now).Equal(jar) {
		t.Error("Equal does not compare expiries as instants")
	}
}

// The standard library's jar is the model, on cookies that it does not damage.
func TestJarAgreesWithNetHTTP(t *testing.T) {
	pick := func(t *rapid.T, from ...string) string { return rapid.SampledFrom(from).Draw(t, "") }
	address := func(t *rapid.T) string {
		return pick(t, "https://", "http://") + pick(t, "notes.example.com", "a.notes.example.com", "sso.example.com", "other.com") + pick(t, "", "/a", "/a/", "/a/b/c", "/ab")
	}
	rapid.Check(t, func(t *rapid.T) {
		model, _ := cookiejar.New(&cookiejar.Options{PublicSuffixList: publicsuffix.List})
		var jar Jar
		for i := range rapid.IntRange(1, 25).Draw(t, "steps") {
			// The model, unlike browsers, lets a domain cookie replace a host-only one.
			line := fmt.Sprintf(pick(t, "h=%d", "g=%d", "d=%d; Domain=example.com", "d=%d; Domain=.notes.example.com", "d=%d; Domain=com"), i) +
				pick(t, "", "; Path=/", "; Path=/a", "; Path=/a/") + pick(t, "", "; Secure") + pick(t, "", "; Max-Age=9999", "; Max-Age=0")
			from, old, before := address(t), jar, slices.Clone(jar.Cookies())
			c, _ := http.ParseSetCookie(line)
			model.SetCookies(parseURL(from), []*http.Cookie{c})
			if jar = set(jar, from, line); !slices.Equal(old.Cookies(), before) {
				t.Fatal("Merge changed the old jar")
			}

			to := parseURL(address(t))
			var want []string
			for _, c := range model.Cookies(to) {
				want = append(want, c.String())
			}
			if got := jar.Header(to, now); got != strings.Join(want, "; ") {
				t.Fatalf("%s gets %q, want %q", to, got, want)
			}
		}
	})
}

func benchmarkJars(b *testing.B, run func(*testing.B, Jar)) {
	for _, size := range []int{5, 150} {
		var jar Jar
		for i := range size {
			jar = set(jar, notes, fmt.Sprintf("cookie%d=%040d; Max-Age=3600%s", i, i, []string{"", "; Domain=example.com"}[i%2]))
		}
		b.Run(fmt.Sprint(size, " cookies"), func(b *testing.B) {
			b.ReportAllocs()
			run(b, jar)
		})
	}
}

func BenchmarkHeader(b *testing.B) {
	u := parseURL(notes + "/api/me")
	benchmarkJars(b, func(b *testing.B, jar Jar) {
		for b.Loop() {
			jar.Header(u, now)
		}
	})
}

func BenchmarkMerge(b *testing.B) {
	changes := ParseSetCookies([]string{"cookie4=rotated"}, parseURL(notes), now)
	benchmarkJars(b, func(b *testing.B, jar Jar) {
		for b.Loop() {
			jar.Merge(changes, now)
		}
	})
}

func isA(c Cookie) bool { return c.Name == "a" }

func TestEachPortOfAHostHasItsOwnCookies(t *testing.T) {
	jar := set(set(Jar{}, "http://localhost:3000", "sid=app"), "http://localhost:4000", "sid=provider")
	jar = set(jar, "http://localhost", "plain=1")
	for address, want := range map[string]string{
		"http://localhost:3000": "sid=app", "http://localhost:4000": "sid=provider", "https://localhost": "plain=1",
	} {
		if got := jar.Header(parseURL(address), now); got != want {
			t.Errorf("%s gets %q", address, got)
		}
	}
}

func TestGuessedCookieIsNotReplacedByOneForPartOfTheSite(t *testing.T) {
	pasted := NewJar(Cookie{Name: "sid", Value: "session", Domain: "notes.example.com", HostOnly: true, Path: "/", Guessed: true})
	if got := set(pasted, notes, "sid=forum; Path=/forum").Header(parseURL(notes+"/me"), now); got != "sid=session" {
		t.Errorf("after a cookie for /forum: %s", got)
	}
	if got := pairs(set(pasted, notes, "sid=next; Path=/; Domain=example.com")); got != "sid=next" {
		t.Errorf("after one for the whole site: %s", got)
	}
}
