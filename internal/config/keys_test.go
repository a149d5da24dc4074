package config

import (
	"encoding/pem"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

const urlLine = "url = 'https://a.test/app'\n"

func parse(t *testing.T, text string) *site.Site {
	t.Helper()
	s, err := Parse("notes", "/sites/notes.toml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

const headers = urlLine + `origins = ["https://api.a.test"]
[[header]]
name = "X-XSRF-Token"
cookie = "XSRF-TOKEN"
writes_only = true
[[header]]
name = "Authorization"
prefix = "Bearer "
origin = "https://API.a.test:443/"
storage = "auth"
field = "user.a/b.0"
[[header]]
name = "Authorization"
session_storage = "auth"
field = "/a.b"
[[header]]
name = "X-Here"
meta = "csrf"
[[header]]
name = "X-There"
meta = "csrf"
page = "/home"
[[header]]
name = "X-Route"
json = "https://api.a.test/csrf"
field = "token"
`

func TestHeaders(t *testing.T) {
	const own, api = "https://a.test", "https://api.a.test"
	want := []session.Header{
		{
			Name: "X-XSRF-Token", Origin: own, WritesOnly: true,
			From: session.Place{Area: session.AreaCookie, Name: "XSRF-TOKEN", Unescape: true},
		},
		{
			Name: "Authorization", Prefix: "Bearer ", Origin: api,
			From: session.Place{Area: session.AreaLocal, Name: "auth", Field: "/user/a~1b/0"},
		},
		{Name: "Authorization", Origin: own, From: session.Place{Area: session.AreaSession, Name: "auth", Field: "/a.b"}},
		{Name: "X-Here", Origin: own, From: session.Place{Area: session.AreaMeta, Name: "csrf", URL: own + "/app"}},
		{Name: "X-There", Origin: own, From: session.Place{Area: session.AreaMeta, Name: "csrf", URL: own + "/home"}},
		{Name: "X-Route", Origin: own, From: session.Place{Area: session.AreaJSON, URL: api + "/csrf", Field: "/token"}},
	}
	got := parse(t, headers).Headers
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("\n got %+v\nwant %+v", got, want)
	}
	if value := got[1].From.Extract(`{"user": {"a/b": ["found"]}}`); value != "found" {
		t.Errorf("the field leads to %q", value)
	}
}

func TestTrustFor(t *testing.T) {
	for text, want := range map[string]time.Duration{"0": 0, `"0"`: 0, `"0s"`: 0, `" 1M30S "`: 90 * time.Second} {
		if got := parse(t, urlLine+"trust_for = "+text).TrustFor; got == nil || *got != want {
			t.Errorf("%s: %v", text, got)
		}
	}
	if got := parse(t, urlLine).TrustFor; got != nil {
		t.Errorf("with none set, it is %v", got)
	}
}

func TestSundayAsSeven(t *testing.T) {
	for field, want := range map[string]string{
		"7": "0", "0,7": "0", "1,7": "01", "5-7": "056", "fri-7": "056", "Sat-Sun": "06", "0-7": "0123456",
		"1-7/2": "0135", "2-7/2": "246", "7-7": "0", "1-2,6-7": "0126", "*/7": "0", "sun-tue": "012",
	} {
		schedule := parse(t, urlLine+"schedule = '7 7 * * "+field+"'").Schedule
		sunday := time.Date(2027, time.January, 3, 0, 0, 0, 0, time.Local)
		var days []byte
		for at := schedule.Next(sunday); at.Before(sunday.AddDate(0, 0, 7)); at = schedule.Next(at) {
			days = append(days, '0'+byte(at.Weekday()))
		}
		if got := string(days); got != want {
			t.Errorf("%s is days %s, want %s", field, got, want)
		}
	}
}

func TestMistakesInAddressesAndHeaders(t *testing.T) {
	const header = "[[header]]\nname = 'X'\n"
	const sink = "[[sink]]\npath = 'a'\nformat = 'json'\n"
	for text, want := range map[string]string{
		"user =\u00a0'a'":                     "f:2: the line has a no-break space",
		"user = “a”":                          "f:2: the line has curly quotes",
		"trust_for = 5":                       "f:2: trust_for: write a time",
		"trust_for = '-1s'":                   "f:2: trust_for: write a time",
		"trust_for = ['1s']":                  "f:2: trust_for: the value has the wrong type; write text",
		"allow_http = 'yes'":                  "f:2: allow_http: the value has the wrong type; write true",
		"origins = ['http://api.test']":       "f:2: origins: plain HTTP",
		"origins = ['https://api.test/v1']":   "f:2: origins: write each as one origin",
		"logout_url = 'https://b.test/out'":   "f:2: logout_url: it must be on https://a.test or one of origins",
		"schedule = '0 0 * * 8'":              "f:2: schedule: ",
		"schedule = '0 0 * * 7-1'":            "f:2: schedule: ",
		"ca_file = 'nowhere'":                 "f:2: ca_file: open nowhere: no such file",
		"ca_file = 'keys_test.go'":            "f:2: ca_file: keys_test.go holds no certificate",
		"[fields]\ncheck_url = '/me'":         "f:3: fields.check_url: it is one of the site's own keys",
		"[fields]\npin = 7":                   "f:3: fields.pin: the value has the wrong type; write text",
		header:                                "f:2: header.1: it needs exactly one source",
		header + "cookie='a'\nmeta='b'":       "f:2: header.1: it needs exactly one source",
		header + "value = 'hunter2'":          "f:4: header.value: there is no such key; a site file holds no secret",
		header + "json = '/t'":                "f:4: header.1.json: it needs field",
		header + "json = '//b.test/t'":        "f:4: header.1.json: it must be on",
		header + "cookie='a'\npage='/'":       "f:5: header.1.page: it goes only with meta",
		header + "cookie='a'\nfield='a..b'":   "f:5: header.1.field: write it as",
		header + "prefix = \"a\\nb\"":         "f:4: header.1.prefix: ",
		header + "origin = 'https://b.test'":  "f:4: header.1.origin: it must be on",
		"[[header]]\nname = 'a b'":            "f:3: header.1.name: write a header's name",
		"[[header]]\nname = 'COOKIE'":         "f:3: header.1.name: COOKIE cannot be set",
		"[[header]]\nname = 'Host'":           "f:3: header.1.name: Host cannot be set",
		"[[header]]\nname = 'Content-Length'": "f:3: header.1.name: Content-Length cannot be set",

		header + "cookie='a'\n" + header + "cookie='b'":       "f:6: header.2.name: an earlier [[header]]",
		sink + header + "cookie='a'\n[[sink]]\npath='b/'":     "f:9: sink.2.path: it must name a file",
		sink + header + "cookie='a'\n[[header]]\nname='Host'": "f:9: header.2.name: ",
	} {
		_, err := Parse("notes", "f", []byte(urlLine+text))
		if !errors.Is(err, session.ErrBadConfig) || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q:\n got %v\nwant %s", text, err, want)
		}
	}
}

// someCertificate returns one in DER and in PEM.
func someCertificate() (der []byte, text string) {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	der = server.Certificate().Raw
	return der, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}

func TestCAFileHoweverItWasSaved(t *testing.T) {
	der, clean := someCertificate()
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	key := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: []byte("hunter2")}))
	path := filepath.Join(t.TempDir(), "ca")
	for name, text := range map[string]string{
		"clean": clean, "DER": string(der), "UTF-16": utf16, "with its key and a comment": "# ours\n" + key + clean,
		"BOM and CRLF": "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"indented":     "  " + strings.ReplaceAll(clean, "\n", " \n\n  "),
	} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := parse(t, urlLine+fmt.Sprintf("ca_file = %q", path)).Roots; got != clean {
			t.Errorf("%s: %q", name, got)
		}
	}
}

func FuzzCAFile(f *testing.F) {
	der, text := someCertificate()
	f.Add(der)
	f.Add([]byte(text))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, found := range certificatesIn(data) {
			if len(found) > len(data) {
				t.Fatalf("%d bytes came of %d", len(found), len(data))
			}
		}
	})
}

func TestCreateWritesEveryTopLevelKey(t *testing.T) {
	dir, budget := t.TempDir(), 2
	_, roots := someCertificate()
	if err := os.WriteFile(filepath.Join(dir, "ca"), []byte(roots), 0o600); err != nil {
		t.Fatal(err)
	}
	made, _, err := Create(dir, "notes", File{
		URL: "http://nas.test", Origins: []string{"http://nas.test:81"}, CAFile: "ca", AllowHTTP: true,
		PasswordFile: "pw", TOTPCommand: []string{"code"}, SignInsPerHour: &budget, LoginURL: "/in",
		LoginOrigins: []string{"http://sso.test"}, Provider: "Single sign-on", Choose: "Work", PlainLogin: true,
		Fields:   map[string]string{`user["a.b"]`: "x", "Company": ""},
		Schedule: "@every 5m", TrustFor: "0", AuthPath: "/id", CheckURL: "http://nas.test:81/me",
		SignedInText: "Sign out", LogoutURL: "http://nas.test:81/out", TokenCookie: "sid", Protocol: "conol",
	})
	if err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprintln(made.Origins, made.Roots == roots, made.Provider, made.Choose, made.PlainLogin, made.Fields,
		made.TrustFor, made.CheckURL, made.SignedInText, made.LogoutURL)
	const want = `[http://nas.test:81] true Single sign-on Work true map[Company: user["a.b"]:x] ` +
		"0s http://nas.test:81/me Sign out http://nas.test:81/out\n"
	if got != want {
		t.Errorf("\n got %swant %s", got, want)
	}
	if sites, broken, _ := Load(dir); len(sites) != 1 || !reflect.DeepEqual(sites[0], made) {
		t.Errorf("made %+v, and read back %+v, %v", made, sites, broken)
	}
}
