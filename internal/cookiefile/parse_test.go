package cookiefile

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

const notes = "https://notes.example.com"

var now = time.Date(2026, time.May, 1, 0, 0, 0, 0, time.UTC)

// samples gives each sample's format. All hold the same three cookies of the site.
var samples = map[string]string{
	"cookies.txt": "netscape", "playwright.json": "playwright", "cookie-editor.json": "cookie-editor", "signedin.json": "json",
	"header.txt": "header", "curl-bash.txt": "curl", "curl-cmd.txt": "curl", "curl-firefox.txt": "curl", "curl-firefox-windows.txt": "curl",
	"fetch-node.txt": "fetch", "requests.har": "har",
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func siteAt(address string, loginOrigins ...string) *site.Site {
	site := &site.Site{Name: "notes", URL: must(url.Parse(address))}
	for _, origin := range loginOrigins {
		site.LoginOrigins = append(site.LoginOrigins, must(url.Parse(origin)))
	}
	return site
}

func sample(name string) string { return string(must(os.ReadFile(filepath.Join("testdata", name)))) }

func parse(text string) (Import, error) { return Parse(strings.NewReader(text), siteAt(notes), now) }

// describe spells out each cookie, leaving off the site's host and the path "/".
func describe(jar session.Jar) string {
	var all []string
	for _, c := range jar.Cookies() {
		text := c.Name + "=" + c.Value
		add := func(when bool, word string) {
			if when {
				text += " " + word
			}
		}
		add(dottedDomain(c) != "notes.example.com", dottedDomain(c))
		add(c.Path != "/", c.Path)
		add(!c.Expires.IsZero(), c.Expires.Format(time.RFC3339Nano))
		add(c.Secure && !c.Guessed, "secure")
		add(c.HTTPOnly, "httponly")
		add(c.SameSite != "", string(c.SameSite))
		add(c.Partition != "", c.Partition)
		all = append(all, text)
	}
	return strings.Join(all, " | ")
}

func TestSamplesHoweverSaved(t *testing.T) {
	const want = `__Secure-app.session_token=Zm9v.YmFy+/x%3D; prefs={"theme":"dark, wide","n":"it's 100%!"}; city=Zürich`
	spellings := map[string]func(string) string{
		"as is": func(s string) string { return s },
		"BOM":   func(s string) string { return "\ufeff" + s },
		"CRLF":  strings.NewReplacer("\n", "\r\n").Replace,
		"CR":    strings.NewReplacer("\n", "\r").Replace,
		"UTF-16": func(s string) string {
			return must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s))
		},
		"no line end":     strings.TrimSpace,
		"padded":          func(s string) string { return "\n \n" + s + "\n\n" },
		"indented":        func(s string) string { return "  " + strings.ReplaceAll(s, "\n", "\n  ") },
		"trailing blanks": strings.NewReplacer("\n", " \n").Replace,
		"fenced":          func(s string) string { return "```text\n" + s + "```\n" },
		"comment":         func(s string) string { return "// exported today\n" + s },
	}
	for name, format := range samples {
		for spelling, respell := range spellings {
			got, err := parse(respell(sample(name)))
			if header := got.Jar.Header(siteAt(notes).URL, now); err != nil || header != want || got.Format != format || got.Warnings != nil {
				t.Errorf("%s, %s: %s as %q, %q, %v", name, spelling, header, got.Format, got.Warnings, err)
			}
		}
	}
}

// txt writes cookies.txt lines with | for a tab and @ for the site's host.
func txt(lines ...string) string {
	return strings.NewReplacer("|", "\t", "@", "notes.example.com").Replace(strings.Join(lines, "\n"))
}

func TestParse(t *testing.T) {
	const in2026 = "2026-05-28T20:26:40"
	for _, tt := range []struct{ name, input, want, warnings string }{
		{"attributes", txt("#HttpOnly_.Example.com|TRUE|/api|TRUE|1780000000|a|1"), "a=1 .example.com /api " + in2026 + "Z secure httponly", ""},
		{"ways to say session", txt("@|FALSE|/|FALSE|0|a|1", "@|FALSE|/|FALSE||b|2", "@|FALSE|/|FALSE|-1|c|3"), "a=1 | b=2 | c=3", ""},
		{"the flag or the dot", txt("example.com|true|/|false|0|a|1", ".example.com|false|/|FALSE|0|b|2"), "a=1 .example.com | b=2 .example.com", ""},
		{"six fields", txt("@|FALSE|/|FALSE|0|a", "@|FALSE|/|FALSE|0|b|"), "a= | b=", ""},
		{"wget's port", txt("@:8443|FALSE|/|FALSE|0|a|1"), "a=1", ""},
		{"tabs became spaces", txt("@   FALSE /  FALSE   0       a    x  y"), "a=x  y", ""},
		{"fractional expiry", txt("@|FALSE|/|FALSE|1780000000.25|a|1"), "a=1 " + in2026 + ".25Z", ""},
		{"17-digit expiry", txt("@|FALSE|/|FALSE|13424473600000000|a|1"), "a=1 2027-06-05T00:00:00Z", ""},
		{"not UTF-8", txt("@|FALSE|/|FALSE|0|a|caf\xe9"), "a=caf\xe9", ""},
		{"not UTF-8 after a BOM", "\ufeffa=caf\xe9", "a=caf\xe9", ""},
		{"a prefix implies Secure", txt("@|FALSE|/|FALSE|0|__Host-a|1"), "__Host-a=1 secure", ""},
		{"look-alike hosts", txt("x@|FALSE|/|FALSE|0|a|1", "example.com|FALSE|/|FALSE|0|b|2", ".ample.com|TRUE|/|FALSE|0|c|3", "@|FALSE|/|FALSE|0|d|4"), "d=4", ""},
		{"bad lines", txt("canary", "", "@|FALSE|/|FALSE|NaN|a|canary", "@|FALSE|/|FALSE|0|a|canary;", "@|FALSE|/|FALSE|0|b|2"), "b=2", "line 1: it does not, line 3: it does not, line 4: the cookie's value"},
		{"one expired", txt("@|FALSE|/|FALSE|5|a|1", "@|FALSE|/|FALSE|0|b|2"), "b=2", "left out as expired: 1"},
		{"the later copy wins", txt("@|FALSE|/|FALSE|0|a|1", "@|FALSE|/|FALSE|0|a|2"), "a=2", "line 2: it replaces"},

		{"hostOnly outranks the dot", `[{"name":"a","value":"1","domain":"example.com","hostOnly":false}]`, "a=1 .example.com", ""},
		{"SameSite", txt(`[{"name":"a","domain":"@","sameSite":"no_restriction"},{"name":"b","domain":"@","sameSite":"unspecified"},{"name":"c","domain":"@","sameSite":"strict"}]`), "a= None | b= | c= Strict", ""},
		{"session outranks a date", txt(`[{"name":"a","domain":"@","session":true,"expirationDate":5}]`), "a=", ""},
		{"Selenium", txt(`[{"name":"a","domain":"@","expiry":1780000000}]`), "a= " + in2026 + "Z", ""},
		{"milliseconds", txt(`[{"name":"a","domain":"@","expires":1780000000000}]`), "a= " + in2026 + "Z", ""},
		{"no name", txt(`[{"value":"canary","domain":"@"},{"name":"","value":"1","domain":"@"}]`), "=1", "cookie 1: it lacks"},
		{"origins first", txt(`{"origins":[{"cookies":[1]}],"cookies":[{"name":"a","domain":"@","expires":1780000000.5}]}`), "a= " + in2026 + ".5Z", ""},
		{"partitions", txt(`[{"name":"a","domain":"@","partitionKey":"https://example.com"},{"name":"b","domain":"@","partitionKey":{"topLevelSite":"https://other.example"}},{"name":"c","domain":"@","partitionKey":null}]`), "a= https://example.com | c=", ""},
		{"bad entries", txt(`["canary",{"name":"a","value":7,"domain":"@"},{"name":"canary"},{"name":"b","value":"canary` + "\xe9" + `","domain":"@"},{"name":"c","domain":"@"}]`), "c=", "cookie 1: it lacks, cookie 2: it lacks, cookie 3: it lacks, cookie 4: it is not UTF-8"},

		{"header quirks", `COOKIE:a="x y";b=%3D=;;x[0]=1; a=2; bare;`, `a="x y" | b=%3D= | x[0]=1 | a=2 | =bare`, ""},
		{"a console's quotes", `'a=1; b=2'`, "a=1 | b=2", ""},
		{"one pair a line", "a=1;\nb=2", "a=1 | b=2", ""},
		{"a whole request", "GET /?q=1 HTTP/2\nHost: notes.example.com:443\nAccept: text/html;q=0.9\nCookie: a=1\ncookie: b=2\n\nbody=1", "a=1 | b=2", ""},
		{"a cookie named curl", "curl=1", "curl=1", ""},
		{"a control character", "a=canary\x01; b=2", "b=2", "line 1: the cookie's value"},

		{"URL last", txt(`$ curl -sS -e https://other.example --cookie a=1 -H'cookie: b=2' -bc=3 @/x`), "a=1 | b=2 | c=3", ""},
		{"--url", `curl.exe --url "https://user:pw@notes.example.com:8443" --header "Cookie: a=\"1\"\\"`, `a="1"\`, ""},
		{"nothing is expanded", txt("curl https://@ -b \"a=$HOME$(id)`id`\""), "a=$HOME$(id)`id`", ""},
		{"bash's apostrophe", txt(`curl https://@ -b 'a=it'\''s^"'`), `a=it's^"`, ""},
		{"older cmd.exe", txt(`curl "https://@/" ^`, `  -H "cookie: a=x^%^3D"`), "a=x%3D", ""},
		{"copy all", txt(`curl 'https://@/' -b 'a=1' ;`, `curl 'https://@/' -b 'a=2' ;`, `curl 'https://@/logo' ;`, `curl 'https://other.example' -b 'a=3'`), "a=2", ""},
		{"a bad cookie in a command", txt(`curl https://@ -b $'a=1; b=canary\n'`), "a=1", "cookie 2: the cookie's value"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			got, err := parse(tt.input)
			if err != nil || describe(got.Jar) != tt.want {
				t.Errorf("got %q, %v\nwant %q", describe(got.Jar), err, tt.want)
			}
			want := slices.DeleteFunc(strings.Split(tt.warnings, ", "), func(s string) bool { return s == "" })
			if !slices.EqualFunc(got.Warnings, want, strings.HasPrefix) || strings.Contains(fmt.Sprint(got.Warnings), "canary") {
				t.Errorf("warnings %q, want %q", got.Warnings, want)
			}
		})
	}
}

func TestParseRefuses(t *testing.T) {
	for _, tt := range []struct{ input, want string }{
		{"", "is empty"},
		{"# Netscape HTTP Cookie File\n", "is empty"},
		{"canary", "line 1: it is not in a known format"},
		{"Set-Cookie: canary=1; Path=/", "line 1: it is not in a known format"},
		{`<html lang="canary">`, "line 1: it is not in a known format"},
		{"# HTTP Cookie File\ncanary=1", "line 2: it does not have the seven fields"},
		{"GET / HTTP/1.1\nHost: canary.example\nCookie: a=1", "a host other than notes.example.com"},
		{txt("canary.example|FALSE|/|FALSE|0|a|1"), "only other sites' cookies"},
		{txt("@|FALSE|/|FALSE|5|a|canary"), "has expired"},
		{"a=" + strings.Repeat("canary", 2000), "line 1: the cookie is over"},
		{"[]", "holds no cookie"},
		{`{"data":"canary","cookies":null}`, "no list of cookies"},
		{"\n[\n{\"name\": canary}]", "line 3: the JSON is not valid"},
		{txt(`[{"name":"a","domain":"@"},`, `{"name":"canary`), "line 2: the JSON is not valid"},
		{txt(`[{"name":"a","domain":"@"}]`, `canary`), "line 2: the JSON is not valid"},
		{txt(`{"cookies":[{"name":"a","domain":"@"}]`), "line 1: the JSON is not valid"},
		{strings.Repeat("[", 1<<20), "the JSON is not valid"},
		{txt("curl https://canary.example/https://@ -H 'Referer: https://@' -b a=1"), "a host other than"},
		{txt("curl https://@.canary.example -b a=1"), "a host other than"},
		{"curl https://notes.example.com@canary.example -b a=1", "a host other than"},
		{txt("curl https://@ -b testdata/cookies.txt"), "holds no cookie"},
		{txt("curl https://@ -b 'a=canary"), "inside a quote"},
		{"curl -b a=canary", "no URL"},
		{txt("curl https://@ -H 'Authorization: Basic canary'"), "only a password"},
		{txt("curl https://@ -u ada:canary"), "only a password"},
		{"Authorization: basic canary==", "only a password"},
		{txt("curl https://@ -H 'Authorization: Bearer null' -H 'X-CSRF-Token: canary'"), "holds no cookie or token"},
		{txt("curl https://@:8443 -H 'Authorization: Bearer canary'"), "holds no cookie or token"},
		{txt(`await fetch("https://@/", {"credentials": "include", "headers": {}});`), `"Copy as fetch" leaves the cookies out`},
		{txt(`fetch("https://@/", {"headers": {"cookie": "a=canary`), "the fetch call is cut short"},
		{txt(`{"log":{"entries":[{"request":{"url":"https://@/","headers":[]}}]}}`), "a sanitized export"},
		{`{"log":{"entries":[{"request":{"url":"https://canary.example/"}}]}}`, "a host other than"},
		{"$session = New-Object Microsoft.PowerShell.Commands.WebRequestSession\n$canary", "Copy as PowerShell"},
		{"a\x00=\x001\x00", "UTF-16 with no byte order mark"},
		{"\x00a\x00=\x001", "UTF-16 with no byte order mark"},
		{"SQLite format 3\x00canary", "not text"},
	} {
		_, err := parse(tt.input)
		e, ok := errors.AsType[*session.Error](err)
		if !ok || e.Code != session.ErrBadRequest || !strings.Contains(e.Message, tt.want) || e.Hint == "" || strings.Contains(e.Message+e.Hint, "canary") {
			t.Errorf("%.60q: got %#v, want %q", tt.input, err, tt.want)
		}
	}
}

func TestGuessedScope(t *testing.T) {
	for address, secure := range map[string]bool{"https://Notes.example.com/app": true, "http://[::1]:8080": false} {
		site := siteAt(address)
		want := session.Cookie{Name: "a", Value: "1", Domain: strings.ToLower(site.URL.Hostname()), HostOnly: true, Path: "/", Secure: secure, Guessed: true}
		want.GuessedFor = site.URL.Path
		for _, input := range []string{"a=1", "curl " + address + " -b a=1"} {
			if got := must(Parse(strings.NewReader(input), site, now)); !got.Jar.Equal(session.NewJar(want)) {
				t.Errorf("%s at %s: %+v", input, address, got.Jar.Reveal())
			}
		}
	}
}

func TestLoginOrigins(t *testing.T) {
	site := siteAt(notes, "https://sso.other.example", "https://absent.example")
	got := must(Parse(strings.NewReader(sample("cookies.txt")), site, now))
	if _, ok := got.Jar.Get("id"); !ok || len(got.Warnings) != 1 || !strings.Contains(got.Warnings[0], "no cookie for absent.example") {
		t.Errorf("got %s, %q", describe(got.Jar), got.Warnings)
	}
}

// repeated reads as unit over and over.
func repeated(unit string) io.Reader {
	block, at := strings.Repeat(unit, 1+(32<<10)/len(unit)), 0
	return readerFunc(func(p []byte) (int, error) {
		n := copy(p, block[at:])
		at = (at + n) % len(block)
		return n, nil
	})
}

func TestLimits(t *testing.T) {
	for _, tt := range []struct{ start, unit, want string }{
		{"", "x", "not JSON, is over 8 MiB"},
		{"[", " ", "one value in the JSON is over 8 MiB"},
		{`[{"name":[`, "1,", "one value in the JSON is over 8 MiB"},
		{`{"log":"`, "x", "the input is over 256 MiB"},
	} {
		_, err := Parse(io.MultiReader(strings.NewReader(tt.start), repeated(tt.unit)), siteAt(notes), now)
		if !errors.Is(err, session.ErrTooLarge) || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%q and then %q without end: %v", tt.start, tt.unit, err)
		}
	}
	if _, err := parse("a=1\n" + strings.Repeat("#", maxText-4)); err != nil {
		t.Errorf("input at the limit: %v", err)
	}
	if got := must(parse(strings.Repeat("a=1;", session.MaxCookies))); got.Jar.Len() != session.MaxCookies {
		t.Errorf("kept %d cookies", got.Jar.Len())
	}
	if _, err := parse(strings.Repeat("a=1;", session.MaxCookies+1)); !errors.Is(err, session.ErrTooLarge) {
		t.Errorf("too many cookies: %v", err)
	}
	if got := must(parse(strings.Repeat("junk\n", 5000) + "a=1")); len(got.Warnings) != 11 || got.Warnings[10] != "and 4990 more" {
		t.Errorf("warnings %q", got.Warnings)
	}
	if _, err := Parse(iotest.ErrReader(os.ErrClosed), siteAt(notes), now); !errors.Is(err, session.ErrBadRequest) {
		t.Errorf("failed read: %v", err)
	}
}

// padded returns about size bytes in each format, nearly all of it of no use to the site.
func padded(size int) map[string]string {
	fill := func(head, unit, tail string) string {
		return head + strings.Repeat(unit, (size-len(head)-len(tail))/len(unit)) + tail
	}
	const entry = `{"name":"id","value":"0123456789abcdef0123456789abcdef","domain":".other.example","path":"/","expires":1780000000.5,"httpOnly":true,"secure":true,"sameSite":"Lax"},`
	return map[string]string{
		"netscape":   fill("", txt(".other.example|TRUE|/|TRUE|1780000000|id|0123456789abcdef0123456789abcdef\n"), txt("@|FALSE|/|FALSE|0|a|1")),
		"playwright": fill(`{"cookies":[`, entry, txt(`{"name":"a","value":"1","domain":"@"}]}`)),
		"header":     fill("", "Accept: text/html;q=0.9\n", "Cookie: a=1"),
		"curl":       fill("", "curl ^\"https://other.example/^\" -b ^\"id=0123456789abcdef^%^3D^\" &\n", txt("curl https://@ -b a=1")),
	}
}

func TestAWholeBrowser(t *testing.T) {
	for format, input := range padded(1 << 20) {
		if got, err := parse(input); err != nil || describe(got.Jar) != "a=1" || got.Format != format || got.Warnings != nil {
			t.Errorf("%s: %s as %s, %q, %v", format, describe(got.Jar), got.Format, got.Warnings, err)
		}
	}
}

func BenchmarkParse(b *testing.B) {
	for _, size := range []int{1 << 10, 1 << 20, maxText} {
		for format, input := range padded(size) {
			b.Run(fmt.Sprintf("%s/%d KiB", format, size>>10), func(b *testing.B) {
				b.SetBytes(int64(len(input)))
				b.ReportAllocs()
				for b.Loop() {
					must(parse(input))
				}
			})
		}
	}
}

func fuzzFrom(f *testing.F, formats ...string) {
	for name, format := range samples {
		if slices.Contains(formats, format) {
			f.Add(sample(name))
		}
	}
	f.Fuzz(func(t *testing.T, input string) {
		got, err := parse(input)
		if err != nil {
			if _, ok := errors.AsType[*session.Error](err); !ok {
				t.Fatalf("%v is no *session.Error", err)
			}
			return
		}
		// The daemon must take whatever an import hands it.
		again, err := session.JarOf(got.Jar.Reveal())
		usable := got.Jar.Unexpired(now).Filter(siteAt(notes).Keeps)
		if err != nil || !again.Equal(got.Jar) || !usable.Equal(got.Jar) || got.IsEmpty() {
			t.Fatalf("kept %q: %v", describe(got.Jar), err)
		}
		storage, err := session.StorageOf(got.Storage.Reveal())
		if err != nil || !storage.Filter(siteAt(notes).KeepsItem).Equal(got.Storage) {
			t.Fatalf("kept %+v: %v", got.Storage.Reveal(), err)
		}
	})
}

func FuzzNetscape(f *testing.F) { fuzzFrom(f, "netscape") }
func FuzzHeader(f *testing.F)   { fuzzFrom(f, "header") }
func FuzzFetch(f *testing.F)    { fuzzFrom(f, "fetch") }
func FuzzCurl(f *testing.F)     { fuzzFrom(f, "curl") }

func FuzzJSON(f *testing.F) {
	f.Add(txt(`{"cookies":[{"name":"a","domain":"@","expires":2e9,"partitionKey":{}}]}`))
	f.Add(txt(`[{"name":"","raw":"YT3/","domain":"@","host_only":true}]`))
	f.Add(txt(`{"origins":[{"origin":"https://@","localStorage":[{"name":"a","value":"1"}]}]}`))
	f.Add(txt(`{"storage":[{"origin":"https://@","area":"memory","key":"a","value":"1"}]}`))
	fuzzFrom(f, "playwright", "cookie-editor", "json")
}

func FuzzHAR(f *testing.F) {
	f.Add(har([]string{notes, "Cookie: a=1", "X-Token: 1", "Set-Cookie: a=2; Path=/x"}, []string{notes + "/x", "Cookie: a=3"}))
	fuzzFrom(f)
}
