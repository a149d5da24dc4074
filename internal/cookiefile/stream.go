package cookiefile

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/signedin/signedin/session"
)

// maxString is the number of characters after which a JSON string is cut off.
// What is left is still too large to be kept, so no cut value is ever imported.
const maxString = 4 * session.MaxItemBytes

// jsonStream walks a JSON document in memory that does not grow with it.
type jsonStream struct {
	*jsontext.Decoder
	source  io.Reader
	clipper clipper
	passed  int64 // bytes given to the decoder
	line    int   // the line on which those end
}

// newJSONStream reads source, which begins on that line of the input.
func newJSONStream(source io.Reader, line int) *jsonStream {
	s := &jsonStream{source: source, line: line}
	s.Decoder = jsontext.NewDecoder(readerFunc(s.feed),
		jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	return s
}

type readerFunc func(p []byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func (s *jsonStream) feed(p []byte) (n int, err error) {
	if s.passed-s.InputOffset() > maxText {
		return 0, tooLarge("one value in the JSON", maxText)
	}
	for n == 0 && err == nil {
		n, err = s.source.Read(p)
		n = s.clipper.clip(p[:n])
	}
	s.passed += int64(n)
	s.line += bytes.Count(p[:n], []byte("\n"))
	return n, err
}

// members calls visit with each name of the object that comes next, and visit
// must take that member's value. Any other kind of value is skipped.
func (s *jsonStream) members(visit func(name string) error) error {
	return s.within('{', '}', func() error {
		name, err := s.ReadToken()
		if err != nil {
			return err
		}
		return visit(name.String())
	})
}

// member is members for an object of which one name matters.
func (s *jsonStream) member(wanted string, visit func() error) error {
	return s.members(func(name string) error {
		if name != wanted {
			return s.SkipValue()
		}
		return visit()
	})
}

// elements is members for an array. It numbers them from 1.
func (s *jsonStream) elements(visit func(n int) error) error {
	n := 0
	return s.within('[', ']', func() error {
		n++
		return visit(n)
	})
}

// values is elements for values that are small enough to be read whole.
func (s *jsonStream) values(take func(n int, value []byte)) error {
	return s.elements(func(n int) error {
		value, err := s.ReadValue()
		if err == nil {
			take(n, value)
		}
		return err
	})
}

func (s *jsonStream) within(opener, closer jsontext.Kind, visit func() error) error {
	if s.PeekKind() != opener {
		return s.SkipValue()
	}
	_, err := s.ReadToken()
	for err == nil && s.PeekKind() != closer {
		err = visit()
	}
	if err == nil {
		_, err = s.ReadToken()
	}
	return err
}

// text returns the string that comes next, or "" after skipping any other value.
func (s *jsonStream) text() (string, error) {
	if s.PeekKind() != '"' {
		return "", s.SkipValue()
	}
	token, err := s.ReadToken()
	if err != nil {
		return "", err
	}
	return token.String(), nil
}

// end checks that only blank lines and comments follow the document.
func (s *jsonStream) end() error {
	line := s.lineAt(s.InputOffset())
	rest, err := readText(io.MultiReader(bytes.NewReader(s.UnreadBuffer()), s.source))
	if err != nil {
		return err
	}
	if first, from := firstLine(rest); first != "" {
		return invalidJSON(line + strings.Count(rest[:len(rest)-len(from)], "\n"))
	}
	return nil
}

// explain replaces an error of the decoder, whose own message quotes the input.
func (s *jsonStream) explain(err error) error {
	if ours, ok := errors.AsType[*session.Error](err); ok {
		return ours
	}
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok || errors.Is(err, io.ErrUnexpectedEOF) {
		return invalidJSON(s.line)
	}
	return invalidJSON(s.lineAt(syntax.ByteOffset))
}

// lineAt returns the line of an offset that the decoder has not gone past.
func (s *jsonStream) lineAt(offset int64) int {
	unread := s.UnreadBuffer()
	before := min(max(offset-s.InputOffset(), 0), int64(len(unread)))
	return s.line - bytes.Count(unread[before:], []byte("\n"))
}

func invalidJSON(line int) error {
	return badInput("line %d: the JSON is not valid, or is cut short", line).
		WithHint("export it again, and copy all of the text")
}

// clipper cuts the long strings in a stream of JSON down to maxString. A HAR
// file holds each download as one string, which a decoder would keep whole.
type clipper struct {
	inString  bool
	length    int  // of the current string so far
	escaped   bool // the last byte was a backslash that begins an escape
	hexDigits int  // how many a \u escape still lacks
	dropping  bool
}

// clip moves the bytes that stay to the front of p, and counts them.
func (c *clipper) clip(p []byte) int {
	n := 0
	for _, b := range p {
		if c.keeps(b) {
			p[n] = b
			n++
		}
	}
	return n
}

func (c *clipper) keeps(b byte) bool {
	switch {
	case !c.inString:
		c.inString = b == '"'
	case c.escaped:
		c.escaped = false
		if b == 'u' {
			c.hexDigits = 4
		}
	case b == '"':
		*c = clipper{}
	case c.hexDigits > 0:
		c.hexDigits--
	default:
		c.length++
		c.dropping = c.length > maxString
		c.escaped = b == '\\'
	}
	return !c.dropping
}
