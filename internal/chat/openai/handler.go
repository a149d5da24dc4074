// Package openai serves OpenAI's Chat Completions and Responses APIs on top of
// a Conol site.
//
// The site takes a prompt and gives text. Roles, tools and response formats
// are written into the prompt, and what comes back is checked before any of it
// is passed on as a call or as JSON. No tool is run here.
//
// The two APIs are only wire formats, in the files named after them. Each reads
// its request into a job, and writes a reply in its own shape.
package openai

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/signedin/signedin/internal/chat/conol"
	"github.com/signedin/signedin/internal/chat/memory"
)

// clientTimeout is how long a client may take to send its request, or leave a
// part of the answer unread. Meanwhile it holds memory that others may need.
const clientTimeout = time.Minute

// Handler serves the routes of one site. It keeps no state of its own.
type Handler struct {
	site   *conol.Client
	budget *memory.Budget
}

// NewHandler returns the handler for c's site. All handlers of a process should share one budget.
func NewHandler(c *conol.Client, budget *memory.Budget) *Handler {
	return &Handler{site: c, budget: budget}
}

// job is a request that has been checked, and can be sent to the site.
type job struct {
	conversation
	model, effort string
	tools         *toolset // nil if no call may be made
	format        *format  // nil for plain text
	stops         []string
	stream        bool
	wire          wire
}

// parser reads one API's request, and does every check that needs no word from the site.
type parser func(ctx context.Context, body []byte) (*job, error)

// wire writes the answer to one request in the shape of its API: whole, or as
// a stream's events. Its methods are never called at the same time.
type wire interface {
	whole(w http.ResponseWriter, r *reply)

	// text adds a piece of prose or thinking, which is not empty.
	text(out *frames, model string, d conol.Delta)
	// idle shows the client that a silent stream is alive.
	idle(out *frames, model string)
	// finish adds r's calls and ends the stream. All its text has been given.
	finish(out *frames, r *reply)
	// fail ends the stream with an error.
	fail(out *frames, model string, e *Error)
	// retriesAnyStatus reports that a client of this API sends a streamed request
	// again whatever status it fails with.
	retriesAnyStatus() bool
}

// ChatCompletions serves POST /chat/completions.
func (h *Handler) ChatCompletions(w http.ResponseWriter, r *http.Request) {
	h.answer(w, r, parseCompletion)
}

// Responses serves POST /responses.
func (h *Handler) Responses(w http.ResponseWriter, r *http.Request) {
	h.answer(w, r, parseResponse)
}

func (h *Handler) answer(w http.ResponseWriter, r *http.Request, parse parser) {
	ctx, claim, err := h.budget.Open(r.Context())
	if err != nil {
		discardBody(w, r)
		WriteError(w, err)
		return
	}
	defer claim.Close()

	x := &exchange{site: h.site, claim: claim}
	x.job, err = readJob(ctx, w, r, &x.request, parse)
	switch {
	case err != nil:
		WriteError(w, err)
	case x.stream:
		answerInEvents(ctx, w, x)
	default:
		answerWhole(ctx, w, x)
	}
}

func answerInEvents(ctx context.Context, w http.ResponseWriter, x *exchange) {
	s := newStream(w, x.job)
	defer s.close()
	x.out = s
	r, err := x.run(ctx)
	if err != nil {
		s.fail(err)
		return
	}
	s.finish(r)
}

func answerWhole(ctx context.Context, w http.ResponseWriter, x *exchange) {
	r, err := x.run(ctx)
	if err != nil {
		WriteError(w, err)
		return
	}
	x.wire.whole(w, r)
}

func writeJSON[T any](w http.ResponseWriter, status int, body T) {
	// The server clears the deadline when the request ends.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(clientTimeout))
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	// A failed write means that the client has gone.
	_ = json.MarshalWrite(w, body, lenient())
	_, _ = io.WriteString(w, "\n")
}
