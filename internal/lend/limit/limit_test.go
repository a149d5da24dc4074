package limit

import (
	"errors"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"
	"testing"

	"github.com/signedin/signedin/session"
)

var (
	home = &url.URL{Scheme: "https", Host: "app.test"}
	api  = &url.URL{Scheme: "https", Host: "api.test"}
)

// ask reads "METHOD TARGET [BODY]". A target that begins with api's origin goes there.
func ask(line string, headers ...string) Request {
	method, rest, _ := strings.Cut(line, " ")
	target, body, _ := strings.Cut(rest, " ")
	r := Request{Origin: home, AtHome: true}
	if onAPI, ok := strings.CutPrefix(target, api.String()); ok {
		r, target = Request{Origin: api}, onAPI
	}
	var query string
	r.Path, query, _ = strings.Cut(target, "?")
	r.Request = &http.Request{
		Method: method, URL: &url.URL{RawQuery: query}, Header: http.Header{},
		Body: io.NopCloser(strings.NewReader(body)), ContentLength: int64(len(body)),
	}
	for ; len(headers) > 1; headers = headers[2:] {
		r.Header.Set(headers[0], headers[1])
	}
	return r
}

func expect(t *testing.T, allow func(Request) error, open, closed []string) {
	t.Helper()
	for _, line := range open {
		if err := allow(ask(line)); err != nil {
			t.Errorf("%.100s is refused: %v", line, err)
		}
	}
	for _, line := range closed {
		if err := allow(ask(line)); !errors.Is(err, session.ErrForbidden) {
			t.Errorf("%.100s is allowed (%v)", line, err)
		}
	}
}

func TestPrefixAllowsWholeSegmentsUnderIt(t *testing.T) {
	limits, err := Limits{Paths: []string{"/api/notes/", "/café", "HTTPS://API.test:443/v1"}}.Clean()
	if err != nil {
		t.Fatal(err)
	}
	expect(t, limits.Allow, []string{
		"GET /api/notes", "PUT /api/notes/", "GET /api/%6Eotes/1?next=../x", "GET /api/notes/a%2Fb", "GET /caf%C3%A9/x",
		"GET /api/notes/main...dev", "GET /api/notes/1;v=2", "GET /api/notes/100%25", "GET https://api.test/v1/x",
	}, []string{
		"GET /", "GET /api", "GET /api/notes2", "GET /api/notes.json", "GET /api/NOTES", "GET /x/api/notes",
		"GET //api/notes", "GET /api%2Fnotes", "GET /api/notes/..", "GET /api/notes/%2e%2E/admin",
		"GET /api/notes/%252e%252e/admin", "GET /api/notes/..;/admin", `GET /api/notes/x\..\..\admin`,
		"GET /api/notes/x%2F..%2F..%2Fadmin", "GET /api/notes/.%09./admin", "GET /api/notes/%EF%BC%8E%EF%BC%8E/admin",
		"GET /api/notes/%E2%80%A5/admin", "GET /api/notes/%c0%ae%c0%ae/admin", "GET /api/notes/%u002e%u002e/admin",
		"GET /api/notes/%25252525252e%25252525252e/admin", "GET /v1/x", "GET https://api.test/api/notes",
	})
}

func TestBadPrefixIsRefused(t *testing.T) {
	for _, prefix := range []string{
		"", "api", "/a?b=c", "/a/*", "/a/../b", "/a/./b", "/a//b", "https://", "https://u@api.test/",
		"https://api.test?x",
		"/" + strings.Repeat("a", maxPathBytes),
	} {
		if _, err := (Limits{Paths: []string{prefix}}).Clean(); !errors.Is(err, session.ErrBadRequest) {
			t.Errorf("%q: %v", prefix, err)
		}
	}
}

func TestReadOnly(t *testing.T) {
	allow := Limits{ReadOnly: true}.Allow
	expect(t, allow, []string{"GET /x", "HEAD /x", "GET /x?method=list&payment_method=post"}, []string{
		"POST /x", "get /x", "OPTIONS /x", "TRACE /x", "GET /x _method=PUT", "GET /x?_method=DELETE",
		"GET /x?a=1;%5FMETHOD=PUT", "GET /x?.method=PUT", "GET /x?$httpMethod=PUT",
	})
	for _, name := range []string{"Upgrade", "X-HTTP-Method-Override", "X-HTTP-Method", "X_Method_Override"} {
		if allow(ask("GET /x", name, "websocket")) == nil {
			t.Errorf("%s is allowed", name)
		}
	}
}

// resolved returns what servers make of p that decode it up to three times,
// with and without taking a backslash for a slash.
func resolved(p string) (paths []string) {
	for range 4 {
		paths = append(paths, path.Clean("/"+p)+"/", path.Clean("/"+strings.ReplaceAll(p, `\`, "/"))+"/")
		plain, err := url.PathUnescape(p)
		if err != nil {
			break
		}
		p = plain
	}
	return paths
}

func FuzzAllowedPathStaysUnderItsPrefix(f *testing.F) {
	f.Add("/api/notes/x/%2e%2e/%2e./admin")
	f.Add(`/api/notes/x\y;z/1`)
	f.Fuzz(func(t *testing.T, p string) {
		r := ask("GET /")
		r.Path = p
		if (Limits{Paths: []string{"/api/notes"}}).Allow(r) != nil {
			return
		}
		for _, seen := range resolved(p) {
			if !strings.HasPrefix(unescape(seen), "/api/notes/") {
				t.Fatalf("%q is allowed, and may mean %q", p, seen)
			}
		}
	})
}

func FuzzCleanPrefixAllowsItself(f *testing.F) {
	f.Add("/a/b%20c/")
	f.Add("https://API.test:443")
	f.Fuzz(func(t *testing.T, prefix string) {
		limits, err := Limits{Paths: []string{prefix}}.Clean()
		if err != nil {
			return
		}
		origin, p := SplitPrefix(limits.Paths[0])
		r := ask("GET /")
		r.Path = p
		if origin == "" && limits.Allow(r) != nil {
			t.Fatalf("%q does not allow %q", prefix, p)
		}
	})
}
