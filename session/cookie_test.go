package session

import (
	"strings"
	"testing"
	"time"
)

func TestParseSetCookie(t *testing.T) {
	june := time.Date(2026, time.June, 9, 10, 18, 14, 0, time.UTC)
	value := func(name, value string) func(*Cookie) { return func(c *Cookie) { c.Name, c.Value = name, value } }
	expires := func(at time.Time) func(*Cookie) { return func(c *Cookie) { c.Expires = at } }
	plain := func(*Cookie) {}
	for line, change := range map[string]func(*Cookie){
		"a=1":                 plain,
		" a = 1 ;; Unknown=x": plain,
		"a=Zm9v.YmFy+/x%3D":   value("a", "Zm9v.YmFy+/x%3D"),
		`a={"k":"v, w\\"}`:    value("a", `{"k":"v, w\\"}`),
		`a="x y"`:             value("a", `"x y"`),
		"x[0]:y=b=c=":         value("x[0]:y", "b=c="),
		"caf\xe9=\xff世":       value("caf\xe9", "\xff世"),
		"a=":                  value("a", ""),
		"bare":                value("", "bare"),

		"a=1; SECURE; httponly; samesite=lax": func(c *Cookie) { c.Secure, c.HTTPOnly, c.SameSite = true, true, SameSiteLax },
		"a=1; SameSite=sometimes":             plain,
		"a=1; Partitioned":                    func(c *Cookie) { c.Partition = "https://example.com" },
		"a=1; Domain=.Example.COM":            func(c *Cookie) { c.Domain, c.HostOnly = "example.com", false },
		"a=1; Domain=notes.example.com":       func(c *Cookie) { c.HostOnly = false },
		"a=1; Domain=":                        plain,
		"a=1; Path=/x; Path=/":                func(c *Cookie) { c.Path = "/" },
		"a=1; Path=/x; Path=relative":         plain,

		"a=1; Max-Age=60":                                  expires(now.Add(time.Minute)),
		"a=1; Max-Age=0":                                   expires(longAgo),
		"a=1; Max-Age=-99999999999999999999":               expires(longAgo),
		"a=1; Max-Age=99999999999999999999":                expires(now.Add(maxCookieLife)),
		"a=1; Max-Age=soon":                                plain,
		"a=1; Max-Age=60; Max-Age=soon":                    expires(now.Add(time.Minute)),
		"a=1; Max-Age=60; Expires=9 Jun 2026 10:18:14 GMT": expires(now.Add(time.Minute)),

		"a=1; Expires=Tue, 09 Jun 2026 10:18:14 GMT":               expires(june),
		"a=1; Expires=Tuesday, 09-Jun-26 10:18:14 GMT":             expires(june),
		"a=1; Expires=Tue Jun  9 10:18:14 2026":                    expires(june),
		"a=1; Expires=Tue, 09 Jun 2026 10:18:14 -0000":             expires(june),
		"a=1; Expires=tue, 9 JUNE 2026 10:18:14":                   expires(june),
		"a=1; Expires=Tue Jun 09 2026 10:18:14 GMT+0000 (UTC)":     expires(june),
		"a=1; Expires=Tue, 09 Jun 2026 10:18:14 GMT; Expires=junk": expires(june),
		"a=1; Expires=Thu, 01-Jan-70 00:00:00 GMT":                 expires(longAgo),
		"a=1; Expires=Mon, 01 Jan 0001 00:00:00 GMT":               expires(longAgo),
		"a=1; Expires=Fri, 31 Dec 9999 23:59:59 GMT":               expires(now.Add(maxCookieLife)),
		"a=1; Expires=Sat, 31 Feb 2026 10:18:14 GMT":               plain,
		"a=1; Expires=Tue, 09 Jun 2026 10:61:14 GMT":               plain,
		"a=1; Expires=Tue, 09 Jun 2026":                            plain,
		"a=1; Expires=0":                                           plain,
	} {
		want := Cookie{Name: "a", Value: "1", Domain: "notes.example.com", HostOnly: true, Path: "/api", Port: 8443}
		change(&want)
		if got, ok := ParseSetCookie(line, parseURL("https://Notes.example.com:8443/api/me?to=/x/y"), now); !ok || got != want {
			t.Errorf("%q: %v\ngot  %+v\nwant %+v", line, ok, NewJar(got).Reveal(), NewJar(want).Reveal())
		}
	}
}

func TestSetCookieThatBrowsersIgnore(t *testing.T) {
	for _, tt := range []struct{ from, line string }{
		{notes, ""},
		{notes, "=; Path=/"},
		{notes, "a=1\r\nX: y"},
		{notes, "a\x00=1"},
		{notes, "a=" + strings.Repeat("x", MaxCookieBytes)},
		{notes, "a=1; Domain=other.example"},
		{notes, "a=1; Domain=ample.com"},
		{notes, "a=1; Domain=deep.notes.example.com"},
		{notes, "a=1; Domain=com"},
		{"https://ada.github.io", "a=1; Domain=github.io"},
		{"https://notes.co.uk", "a=1; Domain=.co.uk"},
		{"http://127.0.0.1", "a=1; Domain=0.0.1"},
	} {
		if _, ok := ParseSetCookie(tt.line, parseURL(tt.from), now); ok {
			t.Errorf("%s may set %.40q", tt.from, tt.line)
		}
	}
}

func TestHostsWithNoSubdomains(t *testing.T) {
	for _, origin := range []string{"http://localhost", "http://127.0.0.1", "http://[::1]", "https://github.io"} {
		u := parseURL(origin + ":8080")
		c, ok := ParseSetCookie("a=1; Partitioned; Domain="+u.Hostname(), u, now)
		if !ok || !c.HostOnly || c.Domain != u.Hostname() || c.Path != "/" || c.Partition != origin {
			t.Errorf("%s: %v, %+v", origin, ok, NewJar(c).Reveal())
		}
	}
}

func TestValidateNamesTheFaultOnly(t *testing.T) {
	for words, spoil := range map[string]func(*Cookie){
		"no name":  func(c *Cookie) { c.Name, c.Value = "", "" },
		"is over":  func(c *Cookie) { c.Value = strings.Repeat("canary", MaxCookieBytes) },
		"'s name":  func(c *Cookie) { c.Name += "=" },
		"'s value": func(c *Cookie) { c.Value += ";" },
		"domain":   func(c *Cookie) { c.Domain += "\t" },
		"path":     func(c *Cookie) { c.Path = "canary" },
		"expiry":   func(c *Cookie) { c.Expires = now.AddDate(9000, 0, 0) },
	} {
		c := Cookie{Name: "canary", Value: "canary", Domain: "canary", Path: "/canary"}
		spoil(&c)
		if err := c.Validate(); err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "canary") {
			t.Errorf("got %v, want %q", err, words)
		}
	}
}

func TestPrefixesAreHeldToTheirRules(t *testing.T) {
	for line, want := range map[string]bool{
		"__Secure-a=1; Secure": true, "__Secure-a=1": false, "__SECURE-a=1": false, "=__Secure-a; Secure": false,
		"__Host-a=1; Secure; Path=/": true, "__Host-a=1; Path=/": false, "__host-a=1; Secure; Path=/x": false,
		"__Host-a=1; Secure; Path=/; Domain=notes.example.com": false,
	} {
		if _, got := ParseSetCookie(line, parseURL(notes), now); got != want {
			t.Errorf("%s: taken is %v", line, got)
		}
	}
}

func FuzzSetCookie(f *testing.F) {
	f.Add("__Secure-a=b%3D; Max-Age=60; Path=/api; Domain=.example.com; HttpOnly; Secure; SameSite=Lax; Partitioned")
	f.Add(`a={"k":1}; Expires=Tue, 09-Jun-26 10:18:14 GMT`)
	f.Fuzz(func(t *testing.T, line string) {
		c, ok := ParseSetCookie(line, parseURL(notes), now)
		if !ok {
			return
		}
		if c.Validate() != nil || !c.MatchesHost("notes.example.com") || c.MatchesHost("other.com") || c.Expires.After(now.Add(maxCookieLife)) {
			t.Fatalf("took %+v", NewJar(c).Reveal())
		}
		pair, _, _ := strings.Cut(line, ";")
		if !strings.HasPrefix(trimBlank(pair), c.Name) || !strings.HasSuffix(trimBlank(pair), c.Value) {
			t.Fatalf("altered the pair to %q=%q", c.Name, c.Value)
		}
	})
}
