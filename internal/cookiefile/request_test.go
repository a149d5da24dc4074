package cookiefile

import (
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"github.com/signedin/signedin/session"
)

// describeItems spells out each item, leaving off the site's own origin.
func describeItems(storage session.Storage) string {
	var all []string
	for _, item := range storage.Items() {
		text := fmt.Sprintf("%s %s=%s %s", item.Area, item.Key, item.Value, strings.TrimPrefix(item.Origin, notes))
		all = append(all, strings.TrimSpace(text))
	}
	return strings.Join(all, " | ")
}

// har returns a HAR file. Each entry is a URL and then header lines, of which Set-Cookie is the answer's.
func har(entries ...[]string) string {
	var all []string
	for _, entry := range entries {
		var sent, got []header
		for _, line := range entry[1:] {
			name, value, _ := strings.Cut(line, ": ")
			if name == "Set-Cookie" {
				got = append(got, header{Name: name, Value: value})
			} else {
				sent = append(sent, header{Name: name, Value: value})
			}
		}
		all = append(all, fmt.Sprintf(`{"response":{"headers":%s},"request":{"headers":%s,"url":%q}}`,
			must(json.Marshal(got)), must(json.Marshal(sent)), entry[0]))
	}
	return `{"log":{"entries":[` + strings.Join(all, ",") + `]}}`
}

func TestRequests(t *testing.T) {
	const api = "https://api.example.com"
	const bearer = "memory Authorization=Bearer t"
	app := siteAt(notes)
	app.Origins = []*url.URL{must(url.Parse(api))}
	for _, tt := range []struct{ name, input, cookies, items, warning string }{
		{"cURL", txt("curl https://@/x -H 'authorization: Bearer t' -H 'authority: @' -A Mozilla"), "", bearer, ""},
		{"--oauth2-bearer", txt("curl --oauth2-bearer t @"), "", bearer, ""},
		{"one header", "Authorization: Bearer t", "", bearer, ""},
		{"a padded token", "authorization:Bearer dA==", "", "memory Authorization=Bearer dA==", ""},
		{"a colon in a cookie's name", "auth:user=1; b=2", "auth:user=1 | b=2", "", ""},
		{"other names", "x-api-key: 1\nX-Auth: 2\nX-XSRF-TOKEN: 3\nX-Auth-Password: 4\nProxy-Authorization: Bearer 5",
			"", "memory X-Api-Key=1 | memory X-Auth=2", ""},
		{"HTTP/2", ":authority: api.example.com\n:path: /?a=1\ncookie: a=1\nauthorization: Bearer t",
			"a=1 api.example.com", bearer + " " + api, ""},
		{"a password beside cookies", "Authorization: Basic canary\nCookie: a=1", "a=1", "", "password_file"},
		{"Firefox's fetch", txt(`await fetch("https://@/", {`, `"credentials": "include",`,
			`"headers": {"User-Agent": "Mozilla/5.0", "Authorization": "Bearer t"}, "method": "GET"});`), "", bearer, ""},
		{"all as fetch", txt(`fetch("https://@/", {"headers": {"cookie": "a=1"}, "body": "fetch(x"}); ;`,
			`fetch("https://@/logo"); fetch("https://other.example/", {"headers": {"cookie": "a=3", "x-token": "3"}});`),
			"a=1", "", ""},
		{"what sanitizing leaves", har([]string{notes, "X-Session-Id: 1"}), "", "memory X-Session-Id=1", "sanitized"},
		{"each origin's own", har(
			[]string{notes, "Cookie: a=1"},
			[]string{api + "/v1", "Cookie: a=2", "Authorization: Bearer old"},
			[]string{api + "/v1", "Authorization: Bearer t"},
			[]string{api + ":8443/", "Authorization: Bearer other", "Set-Cookie: a=other"},
			[]string{"https://other.example/", "Cookie: a=3", "Authorization: Bearer other"},
		), "a=1 | a=2 api.example.com", bearer + " " + api, ""},
		{"a later request lacks a path's cookie", har(
			[]string{notes + "/admin/", "Cookie: admin=1; a=1"}, []string{notes + "/", "Cookie: a=2"},
		), "admin=1 | a=2", "", ""},
		{"the last answer rotates", har(
			[]string{notes, "Cookie: a=1; gone=1", "Set-Cookie: a=2; HttpOnly\ngone=; Max-Age=0"},
		), "a=2 httponly", "", ""},
		{"a known scope stays", har(
			[]string{notes, "Set-Cookie: a=1; Path=/x; Domain=example.com"}, []string{notes + "/x/y", "Cookie: a=1"},
		), "a=1 .example.com /x", "", ""},
		{"localStorage", txt(`{"origins":[{"localStorage":[{"name":"k","value":"v"}],"origin":"https://@"},`,
			`{"origin":"https://other.example","localStorage":[{"name":"k","value":"x"}]}],"cookies":[]}`), "", "local k=v", ""},
		{"a cache", txt(`{"origins":[{"origin":"https://@","localStorage":[{"name":"k","value":"v"},`,
			`{"name":"cache","value":"`+strings.Repeat(`\u0000`, maxString+9)+`"}]}]}`), "", "local k=v", "over the limits: 1"},
		{"a password in our own JSON", txt(`{"storage":[{"origin":"https://@","area":"password","key":"a","value":"canary"},`,
			`{"origin":"https://@","area":"local","key":"k","value":"v"}]}`), "", "local k=v", "storage item 1"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			got, err := Parse(strings.NewReader(tt.input), app, now)
			if err != nil || describe(got.Jar) != tt.cookies || describeItems(got.Storage) != tt.items {
				t.Errorf("got %q and %q, %v", describe(got.Jar), describeItems(got.Storage), err)
			}
			warnings := strings.Join(got.Warnings, "; ")
			if !strings.Contains(warnings, tt.warning) || (warnings == "") != (tt.warning == "") || got.UserAgent != "" {
				t.Errorf("warnings %q, User-Agent %q", warnings, got.UserAgent)
			}
		})
	}
}

func TestWhatReplacesAGuess(t *testing.T) {
	for _, tt := range []struct{ site, path, want string }{
		{"/", "/", "sid=new"},
		{"/", "/forum", "sid=old | sid=new /forum"},
		{"/app/", "/", "sid=new"},
		{"/app/", "/app", "sid=new /app"},
		{"/app", "/app/", "sid=new /app/"},
		{"/app", "/app/forum", "sid=old | sid=new /app/forum"},
		{"/app", "/forum", "sid=old | sid=new /forum"},
	} {
		app := siteAt(notes + tt.site)
		guessed := must(Parse(strings.NewReader("sid=old"), app, now)).Jar
		set := app.ParseSetCookies([]string{"sid=new; Path=" + tt.path}, app.URL, now)
		if got := describe(must(session.JarOf(guessed.Reveal())).Merge(set, now)); got != tt.want {
			t.Errorf("a site at %s, a cookie for %s: %s", tt.site, tt.path, got)
		}
	}
}

func TestALargeHARTakesLittleMemory(t *testing.T) {
	const download = 64 << 20
	input := io.MultiReader(
		strings.NewReader(`{"log":{"entries":[{"response":{"content":{"text":"`),
		io.LimitReader(repeated(`ab\"\u00e9\\cdef`), download),
		strings.NewReader(txt(`"}},"request":{"url":"https://@/","headers":[{"name":"Cookie","value":"a=1"}]}}]}}`)),
	)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	got, err := Parse(input, siteAt(notes), now)
	runtime.ReadMemStats(&after)
	if err != nil || describe(got.Jar) != "a=1" {
		t.Errorf("got %q, %v", describe(got.Jar), err)
	}
	if used := after.TotalAlloc - before.TotalAlloc; used > download/8 {
		t.Errorf("allocated %d MiB", used>>20)
	}
}

// A string that is cut at any point stays valid, and a prefix of what it was.
func TestClippingKeepsJSONValid(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.RuneFrom([]rune("au\"\\\n\x00<"))).Draw(t, "text")
		room := rapid.IntRange(0, 8).Draw(t, "room")
		c := clipper{inString: true, length: maxString - room}
		rest := []byte(string(must(json.Marshal(text))[1:]) + `,"next"]`)
		var got []string
		err := json.Unmarshal(append([]byte(`["`), rest[:c.clip(rest)]...), &got)
		if err != nil || got[0] != text[:min(room, len(text))] || got[1] != "next" {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}

func TestInputThatTrickles(t *testing.T) {
	for name := range samples {
		text := sample(name) + strings.Repeat("\n", headSize)
		got, err := Parse(iotest.OneByteReader(strings.NewReader(text)), siteAt(notes), now)
		if err != nil || !got.Equal(must(parse(text)).Credential) {
			t.Errorf("%s: %s, %v", name, describe(got.Jar), err)
		}
	}
}
