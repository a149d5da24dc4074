package main

import (
	"cmp"
	"flag"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/spf13/cobra/doc"
	"pgregory.net/rapid"

	"github.com/signedin/signedin/internal/testing/seed"
	"github.com/signedin/signedin/internal/version"
)

// The generator lives in a test so that the program does not link it.
var manualDir = flag.String("manual", "", "keep the man page in this `folder`")

func TestMain(m *testing.M) {
	seed.Rapid()
	os.Exit(m.Run())
}

func TestManual(t *testing.T) {
	dir := cmp.Or(*manualDir, t.TempDir())
	header := &doc.GenManHeader{Section: "1", Source: "signedin " + version.Number, Manual: "signedin manual"}
	if err := doc.GenManTree(command(nil), header, dir); err != nil {
		t.Fatal(err)
	}
	page, err := os.ReadFile(filepath.Join(dir, "signedin-mcp.1"))
	if err != nil || !strings.Contains(string(page), "allow-writes") {
		t.Errorf("%s (%v)", page, err)
	}
}

var pageURL = &url.URL{Scheme: "https", Host: "app.test", Path: "/notes/1"}

func TestHTMLBecomesReadableText(t *testing.T) {
	got, err := readable(`<title>Notes</title><style>p{}</style><script>alert(1)</script>
		<h2> My <b>note</b>s </h2><ul><li></li><li><div><a href="2?x=1#top"> Next <div>one</div></a></div>
		<li><a href="https://other.test/" aria-label=Other><svg></svg></a>, <a href="javascript:go()">go</a></ul>
		<table><tr><th>Name<th>Size<tr><td><p>a &amp; b<td>3</table><pre>x
  y</pre><form method=post><input type=hidden name=csrf value=t><label>Mail <input name=mail value=a@b></label>
		<input type=password name=pw value=secret><select name=n><option value=1>One<option selected>Two</select>
		<input type=checkbox name=ok checked><button>Save</button></form>`, pageURL, true)
	want := "Title: Notes\n\n## My notes\n\n- [Next one](/notes/2?x=1)\n- [Other](https://other.test/), go\n\n" +
		"| Name | Size\n| a & b | 3\n\n```\nx\n  y\n```\n{form POST /notes/1}\n" +
		`{hidden csrf="t"} Mail {text mail="a@b"} {password pw} ` +
		`{select n="Two" (1: One; Two)} {checkbox ok checked} {button Save}`
	if got != want || err != nil {
		t.Errorf("got (%v)\n%s\nwant\n%s", err, got, want)
	}
}

func firstPage(contentType, body string) string {
	resp := &http.Response{
		StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {contentType}}, ContentLength: -1,
		Body: io.NopCloser(strings.NewReader(body)), Request: &http.Request{URL: pageURL},
	}
	text, _ := readAnswer(resp, nil, rendering{}).page(1)
	return text
}

func TestEachKindOfBody(t *testing.T) {
	lateAccent := strings.Repeat("a", 2000) + "é."
	for _, c := range []struct{ contentType, body, want string }{
		{"application/json", `{"a": "<b>"}`, "\n\n" + `{"a": "<b>"}`},
		{"text/html", `{"a": "<b>"}`, "\n\n" + `{"a": "<b>"}`},
		{"application/json", `"` + lateAccent + `"`, lateAccent},
		{"text/plain; charset=iso-8859-1", "caf\xe9", "\n\ncafé"},
		{"text/html", "<meta charset=windows-1251><p>\xe4\xe0</p>", "\n\nда"},
		{"text/csv", "\xef\xbb\xbfa,b\r\n", "\n\na,b\r\n"},
		{"text/plain", "BMW", "\n\nBMW"},
		{"application/octet-stream", "a log", "\n\na log"},
		{"application/pdf", "%PDF-1.7" + strings.Repeat("x", 992), "binary, of 1000 bytes,"},
		{"text/html", strings.Repeat("<div>", 5000), "nested too deeply"},
		{"text/plain", strings.Repeat("x", maxBodyBytes+1), "over 8 MiB"},
	} {
		if got := firstPage(c.contentType, c.body); !strings.Contains(got, c.want) {
			t.Errorf("%s, %.40q: got %.300q", c.contentType, c.body, got)
		}
	}
}

func TestPagesAreWholeAndFitTogether(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		piece := rapid.StringOfN(rapid.RuneFrom([]rune("aé語🙂\n")), 1, 9, -1).Draw(t, "piece")
		text := strings.Repeat(piece, rapid.IntRange(0, pageBytes).Draw(t, "count"))
		pages := paginate(text)
		for _, page := range pages {
			if len(page) > pageBytes || !utf8.ValidString(page) {
				t.Fatalf("a page of %d bytes is too long, or is cut inside a character", len(page))
			}
		}
		if strings.Join(pages, "") != text {
			t.Fatal("the pages are not the text")
		}
	})
}

func FuzzAnswer(f *testing.F) {
	f.Add("text/html", `<table><tr><td><a href="x"><h1>a</a><select><option>b</table><base href=%>`)
	f.Add("text/plain;\ncharset=utf-16", "\xff\xfea\x00")
	f.Fuzz(func(t *testing.T, contentType, body string) {
		text := firstPage(contentType, body)
		if !utf8.ValidString(text) || !strings.HasPrefix(text, "Status: 200 OK\n") {
			t.Fatalf("got %q", text)
		}
	})
}
