package openai

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/signedin/signedin/internal/chat/conol"
	"github.com/signedin/signedin/internal/chat/memory"
	"github.com/signedin/signedin/internal/testing/conoltest"
	"github.com/signedin/signedin/internal/testing/seed"
	"github.com/signedin/signedin/session"
)

func TestMain(m *testing.M) {
	seed.Rapid()
	os.Exit(m.Run())
}

// rig is a handler in front of a stand-in.
type rig struct {
	*conoltest.Server
	t      *testing.T
	client *http.Client
	stream bool
	budget *memory.Budget
}

func routes(h *Handler) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/chat/completions", h.ChatCompletions)
	mux.HandleFunc("/models", h.Models)
	mux.HandleFunc("/models/{id...}", func(w http.ResponseWriter, r *http.Request) { h.Model(w, r, r.PathValue("id")) })
	mux.HandleFunc("/responses", h.Responses)
	return mux
}

func newRig(t *testing.T, options conoltest.Options, stream bool) *rig {
	site, budget := conoltest.New(options), new(memory.Budget)
	h := NewHandler(conol.New(conol.Site{Name: "conol", URL: conoltest.URL(), Transport: conoltest.Serve(t, site).Transport}), budget)
	return &rig{site, t, conoltest.Serve(t, routes(h)), stream, budget}
}

// bothWays runs a test streamed and whole, each on a clock of its own.
func bothWays(t *testing.T, name string, f func(t *testing.T, start func(conoltest.Options) *rig)) {
	t.Helper()
	for way, stream := range map[string]bool{"whole": false, "streamed": true} {
		t.Run(strings.TrimPrefix(name+"/"+way, "/"), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f(t, func(options conoltest.Options) *rig { return newRig(t, options, stream) })
			})
		})
	}
}

// seen is an answer as a client puts it together.
type seen struct {
	status             int
	header             http.Header
	body               string
	model              string
	content, reasoning string
	calls              []ToolCall
	finish             string
	usage              *Usage
	err                *Error
}

const hello = `"messages":[{"role":"user","content":"Name a prime."}]`

func (r *rig) open(path, body string) *http.Response {
	r.t.Helper()
	resp, err := r.client.Post("http://127.0.0.1"+path, "application/json", strings.NewReader(body))
	if err != nil {
		r.t.Fatal(err)
	}
	return resp
}

// chat sends a request with the given members, and holds the answer to the wire's rules.
func (r *rig) chat(members ...string) seen {
	r.t.Helper()
	if r.stream {
		members = append(members, `"stream":true`)
	}
	return r.post("/chat/completions", "{"+strings.Join(members, ",")+"}")
}

func (r *rig) post(path, body string) seen {
	r.t.Helper()
	resp := r.open(path, body)
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	if err != nil {
		r.t.Fatal(err)
	}
	s := seen{status: resp.StatusCode, header: resp.Header, body: string(data)}
	if resp.Header.Get("Content-Type") == "text/event-stream" {
		s.readStream(r.t)
		return s
	}
	whole := parseFrame(r.t, data)
	if s.err, s.model, s.usage = whole.Error, whole.Model, whole.Usage; whole.Object == "chat.completion" {
		m := whole.Choices[0].Message
		s.content, s.reasoning, s.calls, s.finish = *cmp.Or(m.Content, new("")), m.Reasoning, m.ToolCalls, *whole.Choices[0].FinishReason
	}
	return s
}

type frame struct {
	Completion
	ErrorBody
}

func parseFrame(t *testing.T, data []byte) frame {
	t.Helper()
	var f frame
	if err := json.NewDecoder(bytes.NewReader(data)).Decode(&f); err != nil {
		t.Fatalf("%v in %q", err, data)
	}
	return f
}

func (s *seen) readStream(t *testing.T) {
	t.Helper()
	frames := slices.DeleteFunc(strings.Split(strings.TrimSuffix(s.body, "\n\n"), "\n\n"), func(f string) bool { return f == ": keep-alive" })
	var first Completion
	for i, text := range frames {
		data, ok := strings.CutPrefix(text, "data: ")
		if !ok || strings.Contains(data, "\n") {
			t.Fatalf("frame %d is %q", i, text)
		}
		last := i == len(frames)-1
		if data == "[DONE]" && last && s.finish != "" {
			return
		}
		f := parseFrame(t, []byte(data))
		if s.err = f.Error; s.err != nil && last && s.finish == "" {
			return
		}
		if i == 0 {
			first = f.Completion
		}
		s.model = f.Model
		if f.ID != first.ID || f.ID == "" || f.Created != first.Created || f.Model == "" || f.Object != "chat.completion.chunk" {
			t.Fatalf("frame %d does not belong with the first: %s", i, data)
		}
		if s.usage = f.Usage; s.usage != nil && s.finish != "" && strings.Contains(data, `"choices":[]`) {
			continue
		}
		if len(f.Choices) != 1 || s.finish != "" || s.usage != nil || !strings.Contains(data, `"choices":[{"index":0,`) || !s.add(f.Choices[0], i == 0, data) {
			t.Fatalf("frame %d breaks the rules: %s", i, data)
		}
	}
	t.Fatalf("the stream has no end:\n%s", s.body)
}

// add takes in a chunk, and reports whether it holds exactly one thing.
func (s *seen) add(c Choice, first bool, data string) bool {
	d, things := c.Delta, len(c.Delta.ToolCalls)
	content, finish := *cmp.Or(d.Content, new("")), *cmp.Or(c.FinishReason, new(""))
	for _, text := range []string{d.Role, content, d.Reasoning, finish} {
		things += min(len(text), 1)
	}
	s.content, s.reasoning, s.finish = s.content+content, s.reasoning+d.Reasoning, finish
	for _, call := range d.ToolCalls {
		if call.Index != len(s.calls) || !strings.Contains(data, `"tool_calls":[{"index":`) {
			return false
		}
		s.calls = append(s.calls, call.ToolCall)
	}
	return things == 1 && first == (d.Role == "assistant")
}

// want checks a good answer. Each call is a name followed by its arguments.
func (s seen) want(t *testing.T, content string, calls ...string) {
	t.Helper()
	var got []string
	ids := map[string]bool{"": true}
	for _, call := range s.calls {
		if got = append(got, call.Function.Name+call.Function.Arguments); ids[call.ID] || call.Type != "function" {
			t.Errorf("bad id or type in %+v", call)
		}
		ids[call.ID] = true
	}
	finish := "stop"
	if len(calls) > 0 {
		finish = "tool_calls"
	}
	if s.err != nil || s.content != content || !slices.Equal(got, calls) || s.finish != finish {
		t.Errorf("got %q, calls %q, finish %q, error %+v\nwant %q, calls %q", s.content, got, s.finish, s.err, content, calls)
	}
}

// wantError checks a failure. One in mid-stream has no status to check.
func (s seen) wantError(t *testing.T, status int, code session.Code, text string) {
	t.Helper()
	if s.header.Get("Content-Type") == "text/event-stream" {
		status = http.StatusOK
	}
	if s.err == nil || s.status != status || s.err.Code != code || !strings.Contains(s.err.Message, text) || len(s.calls) > 0 {
		t.Errorf("got %d %.600s\nwant %d, code %s and the text %q", s.status, s.body, status, code, text)
	}
}

func (r *rig) wantChats(n int) []conoltest.Chat {
	r.t.Helper()
	chats := r.Chats()
	if len(chats) != n {
		r.t.Fatalf("%d chats were created, want %d", len(chats), n)
	}
	return chats
}

// writes scripts a model that writes text, with «» for the tags of a call.
func writes(text string) func(conoltest.Chat) conoltest.Reply {
	return func(c conoltest.Chat) conoltest.Reply { return conoltest.Reply{Text: withTags(c, text)} }
}

func withTags(c conoltest.Chat, text string) string {
	opening, closing := c.Tags()
	return strings.NewReplacer("«", opening, "»", closing, "‹", strings.TrimSuffix(opening, ">")).Replace(text)
}

func quoted(s string) string { return string(encode(s)) }
