package openai

import (
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/signedin/signedin/internal/chat/conol"
)

const (
	keepAliveEvery = 10 * time.Second
	// writeTimeout is how long a client may leave a frame unread.
	writeTimeout = time.Minute
)

// stream writes an answer as server-sent events. It sends nothing before there
// is something to say or a keep-alive is due, so that an early failure still
// gets an HTTP status.
type stream struct {
	head Completion // what every chunk shares; the first chunk sets the model
	sent [2]strings.Builder

	mu        sync.Mutex // makes frames whole; the keep-alive has its own goroutine
	w         http.ResponseWriter
	keepAlive *time.Timer
	begun     bool // the status has been sent
	closed    bool
	err       error // of the first write that failed
}

func newStream(w http.ResponseWriter) *stream {
	return &stream{w: w, head: newCompletion("chat.completion.chunk")}
}

func newCompletion(object string) Completion {
	return Completion{ID: newID("chatcmpl-"), Object: object, Created: time.Now().Unix()}
}

func (s *stream) started() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.keepAlive = time.AfterFunc(keepAliveEvery, func() { _ = s.write([]byte(": keep-alive\n\n")) })
}

// write sends whole frames. After a failure it does nothing, and repeats the error.
func (s *stream) write(frames []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed || s.err != nil {
		return s.err
	}
	if !s.begun {
		s.begun = true
		s.w.Header().Set("Content-Type", "text/event-stream")
		s.w.Header().Set("Cache-Control", "no-store")
		s.w.Header().Set("X-Accel-Buffering", "no")
	}
	// Not every ResponseWriter has deadlines, and one without them still works.
	control := http.NewResponseController(s.w)
	_ = control.SetWriteDeadline(time.Now().Add(writeTimeout))
	if _, s.err = s.w.Write(frames); s.err == nil {
		s.err = control.Flush()
	}
	_ = control.SetWriteDeadline(time.Time{})
	s.keepAlive.Reset(keepAliveEvery)
	return s.err
}

// closeUnlessBegun keeps a keep-alive from sending a status, if none has been sent.
func (s *stream) closeUnlessBegun() (begun bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = s.closed || !s.begun
	return s.begun
}

// close must be called before the handler returns.
func (s *stream) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	if s.keepAlive != nil {
		s.keepAlive.Stop()
	}
}

func appendFrame[T any](frames []byte, v T) []byte {
	return append(append(append(frames, "data: "...), encode(v)...), "\n\n"...)
}

// appendChunk adds a chunk to frames, after the role if this is the first.
func (s *stream) appendChunk(frames []byte, model string, choice Choice) []byte {
	if s.head.Model == "" {
		s.head.Model = model
		frames = s.appendChunk(frames, model, Choice{Delta: &Delta{Role: "assistant", Content: new("")}})
	}
	chunk := s.head
	chunk.Choices = []Choice{choice}
	return appendFrame(frames, chunk)
}

func (s *stream) appendText(frames []byte, model string, d conol.Delta) []byte {
	if d.Text == "" {
		return frames
	}
	s.sent[d.Kind].WriteString(d.Text)
	delta := &Delta{Content: &d.Text}
	if d.Kind == conol.Thinking {
		delta = &Delta{Reasoning: d.Text}
	}
	return s.appendChunk(frames, model, Choice{Delta: delta})
}

func (s *stream) text(model string, d conol.Delta) error {
	return s.write(s.appendText(nil, model, d))
}

// finish sends what is left of r, and ends the stream.
func (s *stream) finish(r *reply, withUsage bool) {
	var frames []byte
	frames = s.appendText(frames, r.model, conol.Delta{Kind: conol.Thinking, Text: remainder(s.sent[conol.Thinking].String(), r.thinking)})
	// Prose that led up to a faulty call serves for the repaired one too.
	if sent := s.sent[conol.Answer].String(); len(r.calls) == 0 || strings.HasPrefix(r.prose, sent) {
		frames = s.appendText(frames, r.model, conol.Delta{Kind: conol.Answer, Text: remainder(sent, r.prose)})
	}
	for i, call := range r.calls {
		frames = s.appendChunk(frames, r.model, Choice{Delta: &Delta{ToolCalls: []IndexedCall{{i, call}}}})
	}
	frames = s.appendChunk(frames, r.model, Choice{Delta: &Delta{}, FinishReason: r.finishReason()})
	if last := s.head; withUsage && r.usage() != nil {
		last.Usage = r.usage()
		frames = appendFrame(frames, last)
	}
	_ = s.write(append(frames, "data: [DONE]\n\n"...)) // the client has gone
}

// fail ends the stream with err: as a status if none has been sent, else as an event.
func (s *stream) fail(err error) {
	if !s.closeUnlessBegun() {
		WriteError(s.w, err)
		return
	}
	_, object := describe(err)
	_ = s.write(appendFrame(nil, ErrorBody{object})) // the client has gone
}

// remainder returns what to send after sent, now that the final text is known.
// A stream cannot take text back. So if the site rewrote some, the final text
// follows as a new paragraph, from the first line that changed.
func remainder(sent, final string) string {
	if rest, ok := strings.CutPrefix(final, sent); ok {
		return rest
	}
	same := 0
	for same < min(len(sent), len(final)) && sent[same] == final[same] {
		same++
	}
	rest := final[strings.LastIndexByte(final[:same], '\n')+1:]
	if strings.HasSuffix(sent, rest) {
		return ""
	}
	return "\n\n" + rest
}
