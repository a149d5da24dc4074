package conol

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"hash/maphash"
	"io"
	"sync/atomic"

	"github.com/signedin/signedin/internal/chat/memory"
)

// maxEvent bounds one line of the stream, which can hold the whole prompt, and
// the whole answer twice.
const maxEvent = 32 << 20

var errEventTooLarge = errors.New("an event is over the limit of 32 MiB or 250,000 objects")

// The types of event that are acted on. The last is this package's own.
const (
	eventHistory = "history_delta"
	eventDone    = "done"
	eventError   = "error"
	eventGarbled = "garbled"
)

type event struct {
	Type    string  `json:"type"`
	From    int     `json:"from"`    // the position of the first stage
	LogFrom int     `json:"logFrom"` // the position of that stage's first log entry
	Stages  []stage `json:"stages"`
	Usage   struct {
		Tokens float64 `json:"usedTokens"`
		Model  string  `json:"modelId"`
	} `json:"contextUsage"`
	reason string // of an error
	hash   uint64 // of the line
}

type stage struct {
	ID      string     `json:"id"`
	Logs    []snapshot `json:"logs"`
	Preview []snapshot `json:"preview"`
}

// eventReader reads one event a line, from SSE "data:" lines or bare JSON.
type eventReader struct {
	in      *bufio.Reader
	seed    maphash.Seed
	line    []byte
	hold    memory.Hold  // for the largest line so far, and its event
	midLine *atomic.Bool // set while part of a line has come and the rest has not
}

func newEventReader(r io.Reader, seed maphash.Seed, midLine *atomic.Bool) *eventReader {
	return &eventReader{in: bufio.NewReaderSize(r, 32<<10), seed: seed, midLine: midLine}
}

// next returns io.EOF only if the stream ended between events.
func (r *eventReader) next(ctx context.Context) (event, error) {
	for {
		line, err := r.readLine(ctx)
		unended := errors.Is(err, io.EOF) && len(line) > 0
		if err != nil && !unended {
			return event{}, err
		}
		ev, ok := parseEvent(line)
		if unended && ev.Type == eventGarbled {
			return event{}, io.ErrUnexpectedEOF
		}
		if ok {
			ev.hash = maphash.Bytes(r.seed, line)
			return ev, nil
		}
	}
}

// readLine returns a line that there is room to decode. The next call overwrites it.
func (r *eventReader) readLine(ctx context.Context) ([]byte, error) {
	if _, err := r.in.Peek(1); err != nil {
		return nil, err
	}
	r.midLine.Store(true)
	defer r.midLine.Store(false)
	r.line = r.line[:0]
	readErr := bufio.ErrBufferFull
	for errors.Is(readErr, bufio.ErrBufferFull) {
		var piece []byte
		piece, readErr = r.in.ReadSlice('\n')
		if err := r.extendLine(ctx, piece); err != nil {
			return nil, err
		}
	}
	objects := countObjects(r.line)
	if objects > maxObjects {
		return nil, errEventTooLarge
	}
	if err := r.hold.Grow(ctx, memory.ToDecode(r.line, objects)); err != nil {
		return nil, err
	}
	return r.line, readErr
}

func (r *eventReader) extendLine(ctx context.Context, piece []byte) error {
	size := len(r.line) + len(piece)
	if size > maxEvent {
		return errEventTooLarge
	}
	if err := r.hold.Grow(ctx, memory.Copies*size); err != nil {
		return err
	}
	if size > cap(r.line) {
		// Doubling leaves a quarter of the garbage that append's smaller steps would.
		r.line = append(make([]byte, 0, min(2*size, maxEvent)), r.line...)
	}
	r.line = append(r.line, piece...)
	return nil
}

// close gives back the reader's memory.
func (r *eventReader) close() {
	r.line = nil
	r.hold.Release()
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
