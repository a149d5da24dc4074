// Package cookiefile reads and writes the forms in which other tools keep a
// session: cookies, web storage and recorded requests. Names and values are kept
// byte for byte. Its errors are of type *session.Error, and neither they nor its
// warnings quote the input.
package cookiefile

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"iter"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

const (
	// MaxInput is the most bytes that Parse takes. JSON is streamed, so a HAR file
	// of this size takes little memory.
	MaxInput = 256 << 20
	// maxText limits what is held in memory whole: any other format, or one value in JSON.
	maxText = 8 << 20
	// headSize is how much of the input is looked at to tell whether it is JSON.
	headSize = 16 << 10
)

// The formats. Export writes the first four.
const (
	formatHeader       = "header"
	formatNetscape     = "netscape"
	formatPlaywright   = "playwright"
	formatJSON         = "json"
	formatCookieEditor = "cookie-editor"
	formatCurl         = "curl"
	formatFetch        = "fetch"
	formatHAR          = "har"
)

const formatsHint = `give a cookies.txt, a Playwright storage state, a Cookie-Editor export, a HAR file, ` +
	`a Cookie header or a "Copy as cURL" command`

// Import is what Parse found.
type Import struct {
	site.Credential
	Format   string   // one of Formats, "cookie-editor", "curl", "fetch" or "har"
	Warnings []string // lower-case clauses for a person
}

// Parse reads a session in any format that it knows, and returns the unexpired
// cookies, the web storage and the credential headers that app keeps. It skips
// a bad line with a warning, and fails if nothing is left.
func Parse(r io.Reader, app *site.Site, now time.Time) (Import, error) {
	col := newCollector(app, now)
	decoded := transform.NewReader(limited(r), unicode.BOMOverride(transform.Nop))
	if err := col.read(bufio.NewReaderSize(decoded, headSize)); err != nil {
		return Import{}, err
	}
	return col.result()
}

func (col *collector) read(in *bufio.Reader) error {
	peeked, err := in.Peek(headSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return unreadable(err)
	}
	head := string(peeked)
	if err := checkIsText(head); err != nil {
		return err
	}
	first, from := firstLine(head)
	if strings.HasPrefix(first, "[") || strings.HasPrefix(first, "{") {
		preamble := head[:len(head)-len(from)]
		_, _ = in.Discard(len(preamble)) // it is in the buffer
		return col.readJSON(in, 1+strings.Count(preamble, "\n"))
	}

	text, err := readText(in)
	if err != nil {
		return err
	}
	first, from = firstLine(text)
	switch {
	case first == "":
		return badInput("the input is empty").WithHint(formatsHint)
	case isCurl(first):
		return col.readCurl(from)
	case isFetch(first):
		return col.readFetch(from)
	case isPowerShell(first):
		return badInput(`the input is from "Copy as PowerShell", which is not read`).
			WithHint(`choose "Copy as cURL" in the same menu`)
	case isNetscape(text):
		col.readNetscape(text)
		return nil
	}
	return col.readHeader(text)
}

// checkIsText goes by the zero bytes that begin UTF-16, archives and databases.
func checkIsText(head string) error {
	const signature = 16 // bytes
	switch strings.IndexByte(head[:min(len(head), signature)], 0) {
	case -1:
		return nil
	case 0, 1:
		return badInput("the input looks like UTF-16 with no byte order mark").WithHint("save it as UTF-8")
	}
	return badInput("the input is not text, but perhaps an archive or a database").WithHint(formatsHint)
}

func isPowerShell(line string) bool {
	return strings.HasPrefix(line, "$session = New-Object") || strings.HasPrefix(line, "Invoke-WebRequest ")
}

// CheckSize refuses an input of that many bytes if it is over MaxInput.
func CheckSize(size int64) error {
	if size > MaxInput {
		return tooLarge("the input", MaxInput)
	}
	return nil
}

// limited fails once r has given more than MaxInput.
func limited(r io.Reader) io.Reader {
	var size int64
	return readerFunc(func(p []byte) (int, error) {
		n, err := r.Read(p)
		size += int64(n)
		if err != nil && !errors.Is(err, io.EOF) {
			return n, unreadable(err)
		}
		return n, cmp.Or(CheckSize(size), err)
	})
}

func readText(r io.Reader) (string, error) {
	var text strings.Builder
	if _, err := io.Copy(&text, io.LimitReader(r, maxText+1)); err != nil {
		return "", unreadable(err)
	}
	if text.Len() > maxText {
		return "", tooLarge("the input, which is not JSON,", maxText)
	}
	return text.String(), nil
}

func unreadable(err error) error {
	if ours, ok := errors.AsType[*session.Error](err); ok {
		return ours
	}
	return badInput("cannot read the input: %v", err)
}

func tooLarge(what string, limit int) error {
	return session.Errorf(session.ErrTooLarge, "%s is over %d MiB", what, limit>>20).
		WithHint("export only this site's cookies or requests")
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
			line, text = cutLine(text)
			if isContent(line) && !yield(n, line) {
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
