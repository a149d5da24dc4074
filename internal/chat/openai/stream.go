package openai

import (
	"cmp"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/signedin/signedin/internal/chat/conol"
)

const keepAliveEvery = 10 * time.Second

// stream sends an answer while it is being written. It sends nothing before
// there is something to say or a keep-alive is due, so that an early failure
// still gets an HTTP status.
type stream struct {
	mu        sync.Mutex // The keep-alive has its own goroutine.
	w         http.ResponseWriter
	wire      wire
	out       *frames
	model     string
	sent      [2]strings.Builder // by conol.Kind
	keepAlive *time.Timer        // nil until a chat has started
	begun     bool               // the status has been sent
	closed    bool
}

func newStream(w http.ResponseWriter, j *job) *stream {
	return &stream{w: w, wire: j.wire, out: newFrames(w), model: cmp.Or(j.model, conol.DefaultModel)}
}

func (s *stream) started(model string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.model = model
	s.keepAlive = time.AfterFunc(keepAliveEvery, s.idle)
}

func (s *stream) idle() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.send(func() { s.wire.idle(s.out, s.model) })
	}
}

func (s *stream) text(model string, d conol.Delta) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.model = model
	s.sent[d.Kind].WriteString(d.Text)
	s.send(func() { s.wire.text(s.out, model, d) })
	return s.out.err
}

// finish sends what is left of r, and ends the stream.
func (s *stream) finish(r *reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	rest := []conol.Delta{{Kind: conol.Thinking, Text: remainder(s.sent[conol.Thinking].String(), r.thinking)}}
	// Prose that led up to a faulty call serves for the repaired one too.
	if sent := s.sent[conol.Answer].String(); len(r.calls) == 0 || strings.HasPrefix(r.prose, sent) {
		rest = append(rest, conol.Delta{Kind: conol.Answer, Text: remainder(sent, r.prose)})
	}
	s.send(func() {
		for _, d := range rest {
			if d.Text != "" {
				s.wire.text(s.out, r.model, d)
			}
		}
		s.wire.finish(s.out, r)
	})
}

// fail ends the stream with err: as an event if a status has been sent, or would
// make the client pay again, and else as a status.
func (s *stream) fail(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	wouldPayAgain := isBilled(err) && s.wire.retriesAnyStatus()
	if !s.begun && !wouldPayAgain {
		WriteError(s.w, err)
		return
	}
	s.send(func() { s.wire.fail(s.out, s.model, describeInStream(err)) })
}

// close must be called before the handler returns.
func (s *stream) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	if s.keepAlive != nil {
		s.keepAlive.Stop()
	}
	// The runtime can keep a stopped timer for seconds, and with it this stream.
	// By then the memory of the request and its answer has been promised to another.
	s.w, s.wire, s.out = nil, nil, nil
	s.sent = [2]strings.Builder{}
}

// send gets the frames that write adds to the client. The caller holds the lock.
func (s *stream) send(write func()) {
	if !s.begun {
		s.begun = true
		s.w.Header().Set("Content-Type", "text/event-stream")
		s.w.Header().Set("Cache-Control", "no-store")
		s.w.Header().Set("X-Accel-Buffering", "no")
	}
	// Not every ResponseWriter has deadlines, and one without them still works.
	control := http.NewResponseController(s.w)
	_ = control.SetWriteDeadline(time.Now().Add(clientTimeout))
	write()
	if s.out.err == nil {
		s.out.err = control.Flush()
	}
	_ = control.SetWriteDeadline(time.Time{})
	if !s.closed {
		s.keepAlive.Reset(keepAliveEvery)
	}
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
