package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

const whole = `# Every key.
url = "https://Notes.example.com:443/app"
login_url = "/login"
auth_path = "id/"
schedule = "30 2 * * *"
user = "ada@example.com"
password_file = "notes.pw"
totp_command = ["./code", "notes"]
sign_ins_per_hour = 2
login_origins = ["https://sso.example.com/"]
check_url = "me"
token_cookie = "sid"
protocol = "conol"

[selectors]
submit = "#go"

[[sink]]
path = "/run/cookies.txt"
format = "netscape"

[hooks]
on_renewed = ["true"]

[models]
Quick = "flash"
`

func summary(s *site.Site) string {
	return fmt.Sprintln(s.URL, s.LoginURL, s.AuthPath, s.User, s.Password.File, s.TOTP.Command, s.SignInsPerHour, s.LoginOrigins,
		s.CheckURL, s.TokenCookie, s.Protocol, s.Selectors.Submit, s.Sinks, s.Hooks.OnRenewed, s.Models)
}

func TestEveryKeyHoweverTheFileWasSaved(t *testing.T) {
	const want = "https://notes.example.com/app https://notes.example.com/login /id ada@example.com /sites/notes.pw [/sites/code notes] 2 " +
		"[https://sso.example.com/] https://notes.example.com/me sid conol #go [{/run/cookies.txt netscape}] [true] map[Quick:flash]\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(whole)
	for name, text := range map[string]string{
		"clean": whole, "BOM and CRLF": "\ufeff" + strings.ReplaceAll(whole, "\n", "\r\n"), "UTF-16": utf16,
		"blank lines and indents": strings.ReplaceAll(whole, "\n", " \n\n\t"), "no last line end": strings.TrimSpace(whole),
		"letter case": strings.NewReplacer("url =", "URL =", "[hooks]", "[Hooks]", "netscape", "Netscape", "conol", "Conol").Replace(whole),
	} {
		if site, err := Parse("notes", "/sites/notes.toml", []byte(text)); err != nil || summary(site) != want {
			t.Errorf("%s: %v\n%v", name, err, site)
		}
	}
}

func TestDefaults(t *testing.T) {
	site, err := Parse("notes", "notes.toml", []byte(`url = "http://localhost:3000"`))
	if err != nil {
		t.Fatal(err)
	}
	if site.AuthPath != "/api/auth" || site.SignInsPerHour != 4 || site.Schedule != nil || site.Password.IsSet() {
		t.Errorf("%+v", site)
	}
}

func TestMistakesNameTheLineAndKey(t *testing.T) {
	const url = "url = 'https://a.test'\n"
	for text, want := range map[string]string{
		"":                                          "f: url: it is required",
		"url = ' '":                                 "f:1: url: it is required",
		"\nurl = 'a.test'":                          "f:2: url: write a whole address",
		"url = 'http://a.test'":                     "f:1: url: plain HTTP shows",
		"url = 'https://u:hunter2@a.test'":          "f:1: url: take the user name",
		"url = 'https://bücher.test'":               "f:1: url: write the host in its ASCII form",
		"url = https://a.test":                      "f:1: ",
		url + url:                                   "f:2: url: ",
		url + "password = 'hunter2'":                "f:2: password: there is no such key; a site file holds no secret",
		url + "password = hunter2":                  "f:2: ",
		url + "pasword_file = 'x'":                  "f:2: pasword_file: there is no such key",
		url + "[hooks]\nuser = 'x'":                 "f:3: hooks.user: there is no such key; the site's own keys go above",
		url + "password_command = 'echo hunter2'":   "f:2: password_command: the value has the wrong type; write a list",
		url + "user = 7":                            "f:2: user: the value has the wrong type; write text in quotes",
		url + "sign_ins_per_hour = '4'":             "f:2: sign_ins_per_hour: the value has the wrong type; write a whole number",
		url + "sign_ins_per_hour = 0":               "f:2: sign_ins_per_hour: it must be from 1",
		url + "totp_file = 'x'":                     "f:2: totp_file: it needs password_file",
		url + "password_command = []":               "f:2: password_command: it names no program",
		url + "totp_file='x'\ntotp_command=['y']":   "f:3: totp_command: set either",
		url + "schedule = 'TZ=UTC'":                 "f:2: schedule: it has a time zone and no times",
		url + "schedule = '0 0 30 2 *'":             "f:2: schedule: that time never comes",
		url + "schedule = '@every -5m'":             "f:2: schedule: the interval must be 1s or more",
		url + "schedule = 'hourly'":                 "f:2: schedule: ",
		url + "check_url = '//b.test/me'":           "f:2: check_url: it must be on https://a.test",
		url + "login_origins = ['https://*.test']":  "f:2: login_origins: write each as one origin",
		url + "login_origins = ['http://sso.test']": "f:2: login_origins: plain HTTP",
		url + "auth_path = 'https://a.test/auth'":   "f:2: auth_path: write only a path",
		url + "protocol = 'openai'":                 "f:2: protocol: ",
		url + "[models]\na = 'b'":                   "f:2: models: it needs protocol",

		url + "user='a'\npassword_file='p'\nlogin_url='https://sso.test'": "f:4: login_url: it is on https://sso.test",
		url + "[[sink]]\npath='a'\nformat='json'\n[[sink]]\npath='b'":     "f:5: sink.2.format: it must be one of",
		url + "user='a'\npassword_file='p'\n[[sink]]\npath='p'":           "f:5: sink.1.path: it would overwrite",
		url + "#" + strings.Repeat("x", MaxFileBytes):                     "f: the file is over 256 KiB",
		url + "x = " + strings.Repeat("[", 100_000):                       "f:2: ",
	} {
		_, err := Parse("notes", "f", []byte(text))
		if !errors.Is(err, session.ErrBadConfig) || !strings.HasPrefix(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.80q:\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestCredentialComesBeforeAFile(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("CREDENTIALS_DIRECTORY", dir)
	if err := os.WriteFile(filepath.Join(dir, "pw"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	site, err := Parse("notes", "/sites/notes.toml", []byte("url='https://a.test'\nuser='a'\npassword_file='pw'\ntotp_file='totp'"))
	if err != nil || !site.Password.Credential || site.Password.File != filepath.Join(dir, "pw") || site.TOTP.File != "/sites/totp" {
		t.Errorf("%+v, %v", site, err)
	}
}

func TestLoadKeepsGoodFilesApartFromBad(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"good.toml", "Upper.TOML", "two words.toml", ".#good.toml", "good.toml~", "good.pw"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(`url = "https://a.test"`), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Mkdir(filepath.Join(dir, "folder.toml"), 0o700); err != nil {
		t.Fatal(err)
	}
	sites, broken, err := Load(dir)
	if err != nil || len(sites) != 2 || len(broken) != 2 || broken["two words"] == nil || broken["folder"] == nil {
		t.Errorf("%d sites, %v, %v", len(sites), broken, err)
	}
}

func FuzzSiteFile(f *testing.F) {
	f.Add(whole)
	f.Add(headers)
	f.Add("url='https://a.test'\ntrust_for=0\nschedule='0 0 * * 1-7/2'")
	f.Add("url='https://a.test'\nschedule='CRON_TZ=UTC\t@every 1s'")
	f.Fuzz(func(t *testing.T, text string) {
		site, err := Parse("notes", "/sites/notes.toml", []byte(text))
		if err != nil {
			if !errors.Is(err, session.ErrBadConfig) {
				t.Fatalf("%#v", err)
			}
			return
		}
		if now := time.Now(); site.Schedule != nil && !site.Schedule.Next(now).After(now) {
			t.Fatalf("accepted the schedule of %+v", site)
		}
		if isExposed(site.URL) && !strings.Contains(strings.ToLower(text), "allow_http") {
			t.Fatalf("accepted %+v", site)
		}
	})
}

// Whatever is given to "add" comes back as it was given, or is refused.
func FuzzCreate(f *testing.F) {
	f.Add("a\"b\\c\n'é\u2028")
	f.Fuzz(func(t *testing.T, word string) {
		dir := t.TempDir()
		if _, _, err := Create(dir, "notes", File{URL: "https://a.test", User: "a", PasswordCommand: []string{"echo", word}}); err != nil {
			return
		}
		if sites, broken, _ := Load(dir); len(sites) != 1 || sites[0].Password.Command[1] != word {
			t.Fatalf("%v %v", sites, broken)
		}
	})
}
