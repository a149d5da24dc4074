// Package openai serves OpenAI's Chat Completions API on top of a Conol site.
//
// The site takes a prompt and gives text. Roles, tools and response formats
// are written into the prompt, and what comes back is checked before any of it
// is passed on as a call or as JSON. No tool is run here.
package openai

import (
	"context"
	"net/http"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/signedin/signedin/internal/chat/conol"
	"github.com/signedin/signedin/session"
)

// Handler serves the routes of one site. It keeps no state of its own.
type Handler struct {
	site *conol.Client
}

// NewHandler returns the handler for c's site.
func NewHandler(c *conol.Client) *Handler { return &Handler{site: c} }

// ChatCompletions serves POST /chat/completions.
func (h *Handler) ChatCompletions(w http.ResponseWriter, r *http.Request) {
	body, err := readBody(w, r)
	if err != nil {
		WriteError(w, err)
		return
	}
	j, err := parseRequest(body)
	if err != nil {
		WriteError(w, err)
		return
	}
	x := &exchange{job: j, site: h.site}
	if j.stream {
		answerInChunks(r.Context(), w, x)
	} else {
		answerWhole(r.Context(), w, x)
	}
}

func answerInChunks(ctx context.Context, w http.ResponseWriter, x *exchange) {
	s := newStream(w)
	defer s.close()
	x.out = s
	if r, err := x.run(ctx); err != nil {
		s.fail(err)
	} else {
		s.finish(r, x.usage)
	}
}

func answerWhole(ctx context.Context, w http.ResponseWriter, x *exchange) {
	r, err := x.run(ctx)
	if err != nil {
		WriteError(w, err)
		return
	}
	m := &Message{Role: "assistant", Reasoning: r.thinking, ToolCalls: r.calls}
	if r.prose != "" || len(r.calls) == 0 {
		m.Content = &r.prose
	}
	c := newCompletion("chat.completion")
	c.Model, c.Choices, c.Usage = r.model, []Choice{{Message: m, FinishReason: r.finishReason()}}, r.usage()
	writeJSON(w, http.StatusOK, c)
}

// Models serves GET /models.
func (h *Handler) Models(w http.ResponseWriter, r *http.Request) {
	names, err := h.site.Models(r.Context())
	if err != nil {
		WriteError(w, err)
		return
	}
	list := modelList{Object: "list"}
	for _, name := range names {
		list.Data = append(list.Data, modelCard{ID: name, Object: "model", OwnedBy: h.site.Name()})
	}
	writeJSON(w, http.StatusOK, list)
}

// Model serves GET /models/ID.
func (h *Handler) Model(w http.ResponseWriter, r *http.Request, id string) {
	names, err := h.site.Models(r.Context())
	if err != nil {
		WriteError(w, err)
		return
	}
	if !slices.Contains(names, id) {
		WriteError(w, session.Errorf(conol.ErrUnknownModel, "%s: the site has no model %.100q", h.site.Name(), id))
		return
	}
	writeJSON(w, http.StatusOK, modelCard{ID: id, Object: "model", OwnedBy: h.site.Name()})
}

// Responses tells a client of the Responses API how to reach Chat Completions.
func (h *Handler) Responses(w http.ResponseWriter, _ *http.Request) {
	WriteError(w, session.Errorf(session.ErrNotFound, "%s: the Responses API is not served here, only Chat Completions", h.site.Name()).
		WithHint("use chat.completions in OpenAI's SDKs, openai.chat(MODEL) in the AI SDK, or useResponsesApi: false in Continue; in LangChain, name the model by an alias such as cog-fast"))
}

func writeJSON[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	// A failed write means that the client has gone.
	_, _ = w.Write(append(encode(body), '\n'))
}

// encode is for this package's own types, which always encode.
func encode[T any](v T) []byte {
	data, _ := json.Marshal(v, jsontext.AllowInvalidUTF8(true))
	return data
}
