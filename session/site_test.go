package session

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"testing"
	"time"
)

func siteWithSSO() *Site {
	return &Site{URL: parseURL(notes), LoginOrigins: []*url.URL{parseURL("https://SSO.other.example:8443")}}
}

func TestMayTypeAt(t *testing.T) {
	for address, want := range map[string]bool{
		notes + "/login?next=/":            true,
		"HTTPS://Notes.Example.com:443":    true,
		"https://sso.other.example:8443/x": true,
		"https://sso.other.example":        false,
		"http://notes.example.com":         false,
		"http://notes.example.com:443":     false,
		notes + ":80":                      false,
		notes + ":4443":                    false,
		notes + ".other.example":           false,
		notes + "@other.example":           false,
		"https://a.notes.example.com":      false,
		"https://example.com":              false,
		"blob:" + notes + "/1":             false,
		"about:blank":                      false,
	} {
		if got := siteWithSSO().MayTypeAt(parseURL(address)); got != want {
			t.Errorf("%s: %v", address, got)
		}
	}
}

func TestOrigin(t *testing.T) {
	for address, want := range map[string]string{
		"https://user@Notes.example.com:443/x?y": notes,
		"http://localhost:80":                    "http://localhost",
		"http://[::1]:8080/":                     "http://[::1]:8080",
	} {
		if got := Origin(parseURL(address)); got != want {
			t.Errorf("%s has origin %s", address, got)
		}
	}
}

func TestIsLoopback(t *testing.T) {
	for host, want := range map[string]bool{
		"localhost": true, "127.0.0.1": true, "127.9.9.9": true, "::1": true,
		"": false, "0.0.0.0": false, "192.0.2.1": false, "127.0.0.1.example.com": false, "localhost.example.com": false,
	} {
		if IsLoopback(host) != want {
			t.Errorf("%q: %v", host, !want)
		}
	}
}

func TestWhichCookiesGoWhere(t *testing.T) {
	jar := set(Jar{}, notes, "sid=", "a.session_data.0=", "a.dont_remember=", "a.trust_device=", "consent=; Domain=example.com", "brief=; Max-Age=1")
	jar = set(jar, "https://sso.other.example", "sso.session_token=")
	jar = set(jar, "https://shop.example.com", "cart=")
	site, later := siteWithSSO(), now.Add(time.Minute)
	for _, tt := range []struct {
		name string
		got  Jar
		want string
	}{
		{"kept", jar.Filter(site.Keeps), "sid= a.session_data.0= a.dont_remember= a.trust_device= consent= brief= sso.session_token="},
		{"lent", jar.Filter(site.Lends), "sid= a.session_data.0= a.dont_remember= consent= brief="},
		{"seed", site.Seed(jar, "sid", later), "a.trust_device= consent= sso.session_token="},
		{"seed when any could be the session", site.Seed(jar, "", later), "a.trust_device= sso.session_token="},
	} {
		if got := pairs(tt.got); got != tt.want {
			t.Errorf("%s: %s", tt.name, got)
		}
	}
}

func TestIsLoginPage(t *testing.T) {
	for path, want := range map[string]bool{
		"/anmelden/?next=/": true, "/login": true, "/users/sign_in": true, "/Account/LogOn.aspx": true, "/wp-login.php": true,
		"/oauth2/authorize": true, "/sessions/new": true,
		"": false, "/": false, "/maintenance": false, "/login/history": false, "/authors": false, "/x?to=/login": false,
	} {
		if IsLoginPage(parseURL(notes+path), parseURL(notes+"/anmelden")) != want {
			t.Errorf("%s: %v", path, !want)
		}
	}
	if u := parseURL("https://other.example/anmelden"); IsLoginPage(u, parseURL(notes+"/anmelden")) || IsLoginPage(u, nil) {
		t.Error("another origin's page of the same name counts")
	}
}

func TestRevision(t *testing.T) {
	first, second := NewRevision(), NewRevision()
	if rotated := first.Rotated(second); rotated == first || !rotated.SameSignIn(first) {
		t.Errorf("%s rotated to %s", first, rotated)
	}
	if first.SameSignIn(second) || first.SameSignIn("") || Revision("").SameSignIn("") {
		t.Error("different sign-ins count as one")
	}
}

func TestErrorCodes(t *testing.T) {
	err := fmt.Errorf("notes: %w", Errorf(ErrNeedsLogin, "signed out").WithHint("run %q", "login"))
	if e := AsError(err, ErrInternal); !errors.Is(err, ErrNeedsLogin) || errors.Is(err, ErrTimeout) || e.Hint != `run "login"` {
		t.Errorf("got %#v", e)
	}
	if e := AsError(io.EOF, ErrUpstream); e.Code != ErrUpstream || e.Message != "EOF" {
		t.Errorf("got %#v", e)
	}
}
