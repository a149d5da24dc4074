package cookiefile

import (
	"bytes"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/signedin/signedin/internal/testing/seed"
	"github.com/signedin/signedin/session"
)

func TestMain(m *testing.M) {
	seed.Rapid()
	os.Exit(m.Run())
}

func sampleSession() *session.Session {
	return &session.Session{
		URL: siteAt(notes).URL, Revision: "rev", ExpiresAt: now.Add(48 * time.Hour),
		Jar: session.NewJar(
			session.Cookie{Name: "sid", Value: "a&b%3D", Domain: "example.com", Path: "/", Secure: true, HTTPOnly: true},
			session.Cookie{Name: "v", Value: "2", Domain: "notes.example.com", HostOnly: true, Path: "/api", Expires: now.Add(48 * time.Hour), SameSite: session.SameSiteStrict},
			session.Cookie{Name: "old", Value: "3", Domain: "example.com", Path: "/", Expires: now},
		),
	}
}

func TestExport(t *testing.T) {
	want := map[string]string{
		"header": "sid=a&b%3D",
		"netscape": txt("# Netscape HTTP Cookie File# Written by signedin. Anyone who can read it is signed in." +
			".example.com|TRUE|/|TRUE|4102444741|sid|a&b%3D@|FALSE|/api|FALSE|1777766400|v|2"),
		"playwright": `{"cookies": [` +
			`{"name": "sid","value": "a&b%3D","domain": ".example.com","path": "/","expires": -1,"httpOnly": true,"secure": true,"sameSite": "Lax"},` +
			`{"name": "v","value": "2","domain": "notes.example.com","path": "/api","expires": 1777766400,"httpOnly": false,"secure": false,"sameSite": "Strict"}` +
			`],"origins": []}`,
		"json": `{"url": "https://notes.example.com","revision": "rev","expires_at": "2026-05-03T00:00:00Z","cookies": [` +
			`{"name": "sid","value": "a&b%3D","domain": "example.com","host_only": false,"path": "/","secure": true,"http_only": true},` +
			`{"name": "v","value": "2","domain": "notes.example.com","host_only": true,"path": "/api","expires": "2026-05-03T00:00:00Z","secure": false,"http_only": false,"same_site": "Strict"}]}`,
	}
	for _, format := range Formats() {
		got := must(Export(format, sampleSession(), now))
		if flat := strings.NewReplacer("\n", "", "  ", "").Replace(string(got)); flat != want[format] || !bytes.HasSuffix(got, []byte("\n")) {
			t.Errorf("%s:\n%s", format, got)
		}
		if later := must(Export(format, sampleSession(), now.Add(25*time.Hour))); !bytes.Equal(got, later) {
			t.Errorf("%s changed with the time:\n%s", format, later)
		}
	}
	if _, err := Export("xml", sampleSession(), now); !errors.Is(err, session.ErrBadRequest) {
		t.Errorf("unknown format: %v", err)
	}
}

func cookieText(t *rapid.T, alphabet string) string {
	return strings.TrimSpace(rapid.StringOfN(rapid.RuneFrom([]rune(alphabet)), 0, 12, -1).Draw(t, "text"))
}

func randomJar(t *rapid.T) session.Jar {
	cookies := make([]session.Cookie, rapid.IntRange(1, 5).Draw(t, "cookies"))
	for i := range cookies {
		cookies[i] = session.Cookie{
			Name: fmt.Sprint("n", i, cookieText(t, "a.-_[]#")), Value: cookieText(t, "a3D %=\"'\\^$`!,{}#/&<é世"),
			Domain: "notes.example.com", HostOnly: rapid.Bool().Draw(t, "host only"), Path: "/",
			Secure: rapid.Bool().Draw(t, "secure"), HTTPOnly: rapid.Bool().Draw(t, "HttpOnly"), SameSite: session.SameSiteLax,
			Expires: rapid.SampledFrom([]time.Time{{}, now.Add(time.Second), now.Add(maxLife)}).Draw(t, "expires"),
		}
	}
	return session.NewJar(cookies...)
}

func TestExportThenImport(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := &session.Session{URL: siteAt(notes).URL, Jar: randomJar(t)}
		for _, format := range Formats() {
			got, err := parse(string(must(Export(format, s, now))))
			same := got.Jar.Header(s.URL, now) == s.Jar.Header(s.URL, now)
			switch format {
			case "netscape":
				for i, c := range got.Jar.Cookies() {
					want := s.Jar.Cookies()[i]
					want.HTTPOnly, want.SameSite = false, ""
					same = same && c == want
				}
			case "playwright", "json":
				same = got.Jar.Equal(s.Jar)
			}
			if err != nil || !same || got.Format != format || got.Warnings != nil {
				t.Fatalf("%s: %v, %q\ngot  %s\nwant %s", format, err, got.Warnings, describe(got.Jar), describe(s.Jar))
			}
		}
	})
}

func TestAnyValueSurvivesAnyQuoting(t *testing.T) {
	quotings := map[string]func(string) string{
		"sh": func(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" },
		"bash": func(s string) string {
			return "$'" + strings.NewReplacer(`\`, `\\`, "'", `\'`, "!", `\u0021`).Replace(s) + "'"
		},
		"cmd.exe": func(s string) string {
			return `^"` + strings.NewReplacer(`\`, `^\^\`, `"`, `^\^"`, "%3", "^%^3", "%", "^%", "^", "^^", "&", "^&", "$", "^$").Replace(s) + `^"`
		},
	}
	rapid.Check(t, func(t *rapid.T) {
		u := siteAt(notes).URL
		want := randomJar(t).Header(u, now)
		for name, quote := range quotings {
			command := "curl " + quote(notes+"/") + " -H " + quote("cookie: "+want)
			if got, err := parse(command); err != nil || got.Jar.Header(u, now) != want {
				t.Fatalf("%s: %s gave %s, %v", name, command, describe(got.Jar), err)
			}
		}
	})
}

func TestNoExportLeavesTheTokenOut(t *testing.T) {
	u := &url.URL{Scheme: "https", Host: "app.test"}
	jar := session.NewJar(session.Cookie{Name: "theme", Value: "dark", Domain: u.Host, HostOnly: true, Path: "/"})
	for area, want := range map[session.Area]string{
		session.AreaCookie: "header netscape playwright json", session.AreaLocal: "playwright json",
		session.AreaSession: "json", session.AreaMemory: "json", session.AreaPassword: "",
	} {
		s := &session.Session{URL: u, Jar: jar, Carriers: []session.Place{{Area: area, Name: "theme"}}}
		written := slices.DeleteFunc(Formats(), func(format string) bool {
			_, err := Export(format, s, time.Now())
			return err != nil
		})
		if got := strings.Join(written, " "); got != want {
			t.Errorf("a token in %s is exported as %q, want %q", area, got, want)
		}
	}
}

func TestARefreshCookieIsEnoughForPlaywrightAlone(t *testing.T) {
	u := &url.URL{Scheme: "https", Host: "app.test"}
	s := &session.Session{
		URL:      u,
		Jar:      session.NewJar(session.Cookie{Name: "refresh", Value: "r1", Domain: u.Host, HostOnly: true, Path: "/", HTTPOnly: true}),
		Carriers: []session.Place{{Area: session.AreaMemory, Name: "Authorization"}},
	}
	if out, err := Export(formatPlaywright, s, time.Now()); err != nil || !bytes.Contains(out, []byte(`"r1"`)) {
		t.Errorf("playwright gave %s, %v; want the refresh cookie", out, err)
	}
	if out, err := Export(formatNetscape, s, time.Now()); err == nil {
		t.Errorf("netscape gave %s, with which curl is a stranger", out)
	}
}
