// Package cookiefile reads and writes the cookie formats of other tools. Names
// and values are kept byte for byte. Its errors are of type *session.Error,
// and neither they nor its warnings quote the input.
package cookiefile

import (
	"io"
	"iter"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// MaxInput is the most bytes that Parse takes.
const MaxInput = 8 << 20

// The formats. The last two are only read.
const (
	formatHeader       = "header"
	formatNetscape     = "netscape"
	formatPlaywright   = "playwright"
	formatJSON         = "json"
	formatCookieEditor = "cookie-editor"
	formatCurl         = "curl"
)

const formatsHint = `give a cookies.txt, a Playwright storage state, a Cookie-Editor export, a Cookie header or a "Copy as cURL" command`

// Import is what Parse found.
type Import struct {
	site.Credential
	Format   string   // one of Formats, "cookie-editor" or "curl"
	Warnings []string // lower-case clauses for a person
}

// Parse reads cookies in any format that it knows, and returns the unexpired
// ones that site keeps. It skips a bad line with a warning, and fails if no
// cookie is left.
func Parse(r io.Reader, site *site.Site, now time.Time) (Import, error) {
	text, err := readText(r)
	if err != nil {
		return Import{}, err
	}
	col := &collector{site: site, now: now, index: map[cookieKey]int{}}
	switch first, rest := firstLine(text); {
	case first == "":
		err = badInput("the input is empty").WithHint(formatsHint)
	case first[0] == '[' || first[0] == '{':
		err = col.readJSON(text, len(text)-len(rest))
	case isCurl(first):
		err = col.readCurl(rest)
	case isNetscape(text):
		col.readNetscape(text)
	default:
		err = col.readHeader(text)
	}
	if err != nil {
		return Import{}, err
	}
	return col.result()
}

func readText(r io.Reader) (string, error) {
	raw, err := io.ReadAll(io.LimitReader(r, MaxInput+1))
	if len(raw) > MaxInput {
		return "", session.Errorf(session.ErrTooLarge, "the input is over %d MiB", MaxInput>>20).
			WithHint("export only this site's cookies")
	}
	if err == nil {
		raw, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	}
	if err != nil {
		return "", badInput("cannot read the input: %v", err)
	}
	return string(raw), nil
}

func badInput(format string, args ...any) *session.Error {
	return session.Errorf(session.ErrBadRequest, format, args...)
}

// lines yields each line that is neither blank nor a comment, with its number
// and without its indent or line end.
func lines(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for n := 1; text != ""; n++ {
			var line string
			if line, text = cutLine(text); isContent(line) && !yield(n, line) {
				return
			}
		}
	}
}

func cutLine(text string) (line, rest string) {
	end := strings.IndexAny(text, "\r\n")
	if end < 0 {
		return strings.TrimLeft(text, " \t"), ""
	}
	return strings.TrimLeft(text[:end], " \t"), strings.TrimPrefix(strings.TrimPrefix(text[end:], "\r"), "\n")
}

// isContent is false for a blank line, a comment and a Markdown fence.
func isContent(line string) bool {
	if line == "" || strings.HasPrefix(line, "//") || strings.HasPrefix(line, "```") {
		return false
	}
	return line[0] != '#' || strings.HasPrefix(line, httpOnlyPrefix)
}

// firstLine returns the first of lines, and text from that line on.
func firstLine(text string) (line, from string) {
	for text != "" {
		line, rest := cutLine(text)
		if isContent(line) {
			return line, text
		}
		text = rest
	}
	return "", ""
}
