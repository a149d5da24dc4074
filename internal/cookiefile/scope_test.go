package cookiefile

import (
	"net/url"
	"strings"
	"testing"

	"github.com/signedin/signedin/session"
)

func TestHeader(t *testing.T) {
	const api = "https://api.example.com"
	wordPress := []string{
		"auth=1; Path=/wp-admin; HttpOnly", "auth=1; Path=/wp-content/plugins; HttpOnly", "sid=2; Path=/; HttpOnly",
	}
	for _, tt := range []struct {
		name, site, check, target string
		cookies                   []string
		want                      string // the header, or part of the error
	}{
		{"an admin cookie", "/", "", "", wordPress, "auth=1; sid=2"},
		{"a probe on the admin pages", "/", "/wp-admin/profile.php", "", wordPress, "auth=1; sid=2"},
		{"a probe on the front page", "/", "/", "", wordPress, "auth=1; sid=2"},
		{"a path", "/", "", "/", wordPress, "sid=2"},
		{"a path with no slash", "/blog/", "", "wp-admin/?a=1", wordPress, "auth=1; sid=2"},
		{"a carrier under url", "/", "", "", []string{"theme=1", "sid=2; Path=/app"}, "sid=2; theme=1"},
		{"a carrier beside url", "/ui/", "", "", []string{"theme=1; Path=/ui", "sid=2; Path=/api"}, "sid=2"},
		{"no known carrier", "/", "", "", []string{"a=1; Path=/app"}, "a=1"},
		{"the probe decides", "/", "/b/me", "", []string{"sid=1; Path=/a", "sid=2; Path=/b"}, "sid=2"},
		{"another app's cookie of that name", "/", "", "", []string{"sid=1", "sid=2; Path=/forum; HttpOnly"}, "sid=1"},
		{"another app's cookie", "/app/", "", "", []string{"sid=1", "b=2; Path=/forum; HttpOnly"}, "sid=1"},
		{"another origin", "/", "", api + "/v1", []string{"a=1", "sid=2; Domain=example.com"}, "sid=2"},
		{"not the site's", "/", "", "https://www.example.com/", []string{"sid=2; Domain=example.com"}, "is not a path"},
		{"none there", "/", "", "/x", []string{"sid=1; Path=/app"}, "is sent to " + notes + "/x"},
		{"none at all", "/", "", "", nil, "has no cookies"},
	} {
		s := &session.Session{
			URL: siteAt(notes + tt.site).URL, Origins: []*url.URL{siteAt(api).URL},
			Jar:      session.NewJar(session.ParseSetCookies(tt.cookies, siteAt(notes).URL, now)...),
			Carriers: []session.Place{{Area: session.AreaCookie, Name: "sid"}},
		}
		if tt.check != "" {
			s.CheckURL = siteAt(notes + tt.check).URL
		}
		got, err := Header(s, tt.target, now)
		failsSo := err != nil && strings.Contains(err.Error(), tt.want)
		if got != tt.want && !failsSo {
			t.Errorf("%s: got %q, %v", tt.name, got, err)
		}
	}
}

func TestExportedStorage(t *testing.T) {
	s := sampleSession()
	s.UserAgent = "signedin/1"
	s.Storage = session.NewStorage(
		session.Item{Origin: notes, Area: session.AreaLocal, Key: "a", Value: `{"t":"<é>"}`},
		session.Item{Origin: notes, Area: session.AreaSession, Key: "b", Value: "2"},
		session.Item{Origin: notes, Area: session.AreaMemory, Key: "Authorization", Value: "Bearer 3"},
		session.Item{Origin: notes, Area: session.AreaPassword, Key: "Authorization", Value: "Basic canary"},
	)
	want := map[string]string{
		"playwright": `local a={"t":"<é>"}`,
		"json":       `local a={"t":"<é>"} | session b=2 | memory Authorization=Bearer 3`,
	}
	for _, format := range Formats() {
		text := string(must(Export(format, s, now)))
		got := must(parse(text))
		if describeItems(got.Storage) != want[format] || strings.Contains(text, "canary") {
			t.Errorf("%s:\n%s", format, text)
		}
		if (got.UserAgent == s.UserAgent) != (format == "json") {
			t.Errorf("%s gave the User-Agent %q", format, got.UserAgent)
		}
	}
}
