package conol

import (
	"bufio"
	"bytes"
	"errors"
	"hash/maphash"
	"io"
	"strings"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	// maxEvent bounds one line of the stream, which can hold the whole prompt,
	// and the whole answer twice.
	maxEvent = 32 << 20
	// maxObjects bounds its opening braces: an object takes far more room
	// decoded than it does on the wire.
	maxObjects = 1 << 20
)

var errEventTooLarge = errors.New("an event is over the limit of 32 MiB or a million objects")

// The types of event that are acted on. The last is this package's own.
const (
	eventHistory = "history_delta"
	eventDone    = "done"
	eventError   = "error"
	eventGarbled = "garbled"
)

type event struct {
	Type   string  `json:"type"`
	From   int     `json:"from"` // the position of the first stage
	Stages []stage `json:"stages"`
	Usage  struct {
		Tokens float64 `json:"usedTokens"`
		Model  string  `json:"modelId"`
	} `json:"contextUsage"`
	reason string // of an error
	hash   uint64 // of the line
}

type stage struct {
	ID      string     `json:"id"`
	LogFrom int        `json:"logFrom"` // the position of the first log entry
	Logs    []snapshot `json:"logs"`
	Preview []snapshot `json:"preview"`
}

// snapshot is one entry of the chat, with all of its text so far.
type snapshot struct {
	Role string  `json:"role"`
	Type string  `json:"type"`
	Text content `json:"content"`
}

// content is the text of a string, a part or an array of them.
type content string

func (c *content) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() != '[' {
		text, err := readPart(dec)
		*c = content(text)
		return err
	}
	if _, err := dec.ReadToken(); err != nil {
		return err
	}
	var texts []string
	for dec.PeekKind() != ']' {
		text, err := readPart(dec)
		if err != nil {
			return err
		}
		if text != "" {
			texts = append(texts, text)
		}
	}
	*c = content(strings.Join(texts, ""))
	_, err := dec.ReadToken()
	return err
}

func readPart(dec *jsontext.Decoder) (string, error) {
	var part struct {
		Type string `json:"type"`
		Text string `json:"text"`
	}
	var err error
	switch dec.PeekKind() {
	case '"':
		err = json.UnmarshalDecode(dec, &part.Text)
	case '{':
		err = json.UnmarshalDecode(dec, &part)
	default:
		err = dec.SkipValue()
	}
	if part.Type != "" && part.Type != "text" {
		return "", err
	}
	return part.Text, err
}

// eventReader reads one event a line, from SSE "data:" lines or bare JSON.
type eventReader struct {
	in      *bufio.Reader
	seed    maphash.Seed
	line    []byte
	midLine *atomic.Bool // set while part of a line has come and the rest has not
}

func newEventReader(r io.Reader, seed maphash.Seed, midLine *atomic.Bool) *eventReader {
	return &eventReader{in: bufio.NewReaderSize(r, 32<<10), seed: seed, midLine: midLine}
}

// next returns io.EOF only if the stream ended between events.
func (r *eventReader) next() (event, error) {
	for {
		line, err := r.readLine()
		if err != nil && (!errors.Is(err, io.EOF) || len(line) == 0) {
			return event{}, err
		}
		if len(line) > maxObjects && bytes.Count(line, []byte("{")) > maxObjects {
			return event{}, errEventTooLarge
		}
		ev, ok := parseEvent(line)
		if err != nil && ev.Type == eventGarbled {
			return event{}, io.ErrUnexpectedEOF
		}
		if ok {
			ev.hash = maphash.Bytes(r.seed, line)
			return ev, nil
		}
	}
}

// readLine returns a slice that the next call overwrites.
func (r *eventReader) readLine() ([]byte, error) {
	if _, err := r.in.Peek(1); err != nil {
		return nil, err
	}
	r.midLine.Store(true)
	defer r.midLine.Store(false)
	r.line = r.line[:0]
	for {
		piece, err := r.in.ReadSlice('\n')
		if len(r.line)+len(piece) > maxEvent {
			return nil, errEventTooLarge
		}
		r.line = append(r.line, piece...)
		if !errors.Is(err, bufio.ErrBufferFull) {
			return r.line, err
		}
	}
}

// parseEvent reports false for a line that holds no event: a blank, a comment
// or another SSE field.
func parseEvent(line []byte) (event, bool) {
	for _, prefix := range []string{"\uFEFF", "data:", "message\t"} {
		line = bytes.TrimPrefix(line, []byte(prefix))
	}
	line = bytes.TrimSpace(line)
	if string(line) == "[DONE]" {
		return event{Type: eventDone}, true
	}
	if len(line) == 0 || line[0] != '{' {
		return event{}, false
	}
	var ev event
	if decode(line, &ev) == nil && ev.Type != eventError {
		return ev, true
	}
	// Another type of event may use the same field names in its own way.
	var other struct {
		Type string `json:"type"`
		complaint
	}
	if decode(line, &other) != nil || other.Type == eventHistory {
		return event{Type: eventGarbled}, true
	}
	return event{Type: other.Type, reason: other.reason()}, true
}
