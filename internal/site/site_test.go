package site

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/signedin/signedin/session"
)

const notes = "https://notes.example.com"

var now = time.Date(2026, time.May, 1, 0, 0, 0, 0, time.UTC)

func parseURL(address string) *url.URL {
	u, err := url.Parse(address)
	if err != nil {
		panic(err)
	}
	return u
}

func set(jar session.Jar, address string, lines ...string) session.Jar {
	return jar.Merge(session.ParseSetCookies(lines, parseURL(address), now), now)
}

func names(jar session.Jar) string {
	var all []string
	for _, c := range jar.Cookies() {
		all = append(all, c.Name)
	}
	return strings.Join(all, " ")
}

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

func TestWhichCookiesGoWhere(t *testing.T) {
	jar := set(session.Jar{}, notes, "sid=1", "a.session_data.0=", "a.trust_device=", "renamed=", "consent=; Domain=example.com", "brief=; Max-Age=1")
	jar = set(jar, "https://sso.other.example:8443", "sso.session_token=")
	jar = set(jar, notes+":9443", "listed-provider=")
	jar = set(jar, notes+":9444", "unlisted-provider=")
	jar = set(jar, "https://api.example.com", "api=")
	jar = set(jar, "https://shop.example.com", "cart=")
	app := siteWithSSO()
	app.Origins, app.LoginOrigins = []*url.URL{parseURL("https://api.example.com")}, append(app.LoginOrigins, parseURL(notes+":9443"))

	recipe := &Recipe{Carriers: []session.Place{{Area: session.AreaCookie, Name: "sid"}}, Withheld: []string{"renamed"}}
	known := Subject{Site: app, Recipe: recipe, Credential: Credential{Jar: jar}.Kept(app)}
	unknown, later := Subject{Site: app, Recipe: &Recipe{}, Credential: known.Credential}, now.Add(time.Minute)
	for _, tt := range []struct {
		name string
		got  Credential
		want string
	}{
		{"kept", known.Credential, "sid a.session_data.0 a.trust_device renamed consent brief sso.session_token listed-provider api"},
		{"lent", known.Lent(), "sid a.session_data.0 consent brief api"},
		{"seed", known.WithoutSession(later), "a.trust_device renamed consent sso.session_token listed-provider api"},
		{"seed when any could be the session", unknown.WithoutSession(later), "a.trust_device sso.session_token listed-provider"},
	} {
		if got := names(tt.got.Jar); got != tt.want {
			t.Errorf("%s: %s", tt.name, got)
		}
	}
}

func TestPartitionIsTheApps(t *testing.T) {
	app := &Site{URL: parseURL(notes)}
	got := app.ParseSetCookies([]string{"a=1; Secure; Partitioned"}, parseURL("https://api.other.example"), now)
	if got[0].Partition != "https://example.com" {
		t.Errorf("it is under %s", got[0].Partition)
	}
}

func TestWhoMayBeTheUser(t *testing.T) {
	ada := Identity{Email: "Ada@example.com", Username: "ada"}
	for _, tt := range []struct {
		owner Owner
		user  string
		want  bool
	}{
		{Owner{Identity: ada}, "ada@example.com", true},
		{Owner{Identity: ada}, "ADA", true},
		{Owner{Identity: ada}, "", true},
		{Owner{Identity: ada}, "grace", false},
		{Owner{Identity: ada}, "grace@example.com", false},
		{Owner{Identity: ada, Typed: "lovelace"}, "lovelace", true},
		{Owner{Typed: "ada"}, "grace", false},
		{Owner{Identity: Identity{Email: ada.Email}}, "lovelace", true},
		{Owner{}, "grace", true},
	} {
		if got := tt.owner.MayBe(tt.user); got != tt.want {
			t.Errorf("%+v as %q: %v", tt.owner, tt.user, got)
		}
	}
}

func TestModelShowsNoSecret(t *testing.T) {
	c := Credential{Jar: set(session.Jar{}, notes, "canary=canary"), Storage: session.NewStorage(session.Item{Value: "canary"})}
	record := Record{Live: Held{Credential: c}, Candidate: c, Seed: c, Aside: []Aside{{Held: Held{Credential: c}}}}
	attempt := Attempt{Subject: Subject{Credential: c}, Password: session.NewSecret("canary")}
	grant, _ := json.Marshal(Grant{KeyHash: [32]byte{231}})
	shown := fmt.Sprintf("%+v %#v %+v %#v %s", record, record, attempt, attempt, grant)
	if strings.Contains(shown, "canary") || strings.Contains(string(grant), "231") {
		t.Errorf("shown: %s", shown)
	}
	if _, err := json.Marshal(record); err == nil {
		t.Error("a record can be encoded")
	}
}

func TestRole(t *testing.T) {
	for name, want := range map[string]Role{
		"__Secure-better-auth.session_token":   RoleToken,
		"app-session_token":                    RoleToken,
		"better-auth.session_token_multi-abc1": RoleCompanion,
		"better-auth.session_data":             RoleCache,
		"better-auth.session_data.12":          RoleCache,
		"better-auth.account_data.0":           RoleCompanion,
		"better-auth.dont_remember":            RoleCompanion,
		"better-auth.two_factor":               RoleCompanion,
		"app.trust_device":                     RoleTrustDevice,
		"better-auth.better-auth-passkey":      RoleOther,
		"":                                     RoleOther,
	} {
		if got := RoleOf(session.Cookie{Name: name}); got != want {
			t.Errorf("%q has role %d, want %d", name, got, want)
		}
	}
}
