package openai

import (
	"net/http"
	"time"

	"github.com/signedin/signedin/internal/chat/conol"
)

// completionWire answers in the shape of Chat Completions.
type completionWire struct {
	id        string
	created   int64
	withUsage bool // a stream ends with a chunk of usage
	begun     bool // the chunk with the role has been sent
}

func newCompletionWire(withUsage bool) *completionWire {
	return &completionWire{id: newID("chatcmpl-"), created: time.Now().Unix(), withUsage: withUsage}
}

func (c *completionWire) completion(object, model string, choices ...Choice) Completion {
	return Completion{ID: c.id, Object: object, Created: c.created, Model: model, Choices: choices}
}

func (c *completionWire) whole(w http.ResponseWriter, r *reply) {
	m := &Message{Role: "assistant", Reasoning: r.thinking}
	for _, call := range r.calls {
		m.ToolCalls = append(m.ToolCalls, toolCallOf(call))
	}
	if r.prose != "" || len(r.calls) == 0 {
		m.Content = &r.prose
	}
	answer := c.completion("chat.completion", r.model, Choice{Message: m, FinishReason: finishReasonOf(r)})
	answer.Usage = usageOf(r)
	writeJSON(w, http.StatusOK, answer)
}

const chunkObject = "chat.completion.chunk"

// chunk sends choice, after the role if this is the first.
func (c *completionWire) chunk(out *frames, model string, choice Choice) {
	if !c.begun {
		c.begun = true
		c.chunk(out, model, Choice{Delta: &Delta{Role: "assistant", Content: new("")}})
	}
	sendEvent(out, "", c.completion(chunkObject, model, choice))
}

func (c *completionWire) text(out *frames, model string, d conol.Delta) {
	delta := &Delta{Content: &d.Text}
	if d.Kind == conol.Thinking {
		delta = &Delta{Reasoning: d.Text}
	}
	c.chunk(out, model, Choice{Delta: delta})
}

// idle sends a comment, since some clients take an empty delta for the end of a call.
func (c *completionWire) idle(out *frames, _ string) { out.write(": keep-alive\n\n") }

func (c *completionWire) finish(out *frames, r *reply) {
	for i, call := range r.calls {
		c.chunk(out, r.model, Choice{Delta: &Delta{ToolCalls: []IndexedCall{{i, toolCallOf(call)}}}})
	}
	c.chunk(out, r.model, Choice{Delta: &Delta{}, FinishReason: finishReasonOf(r)})
	if usage := usageOf(r); c.withUsage && usage != nil {
		last := c.completion(chunkObject, r.model)
		last.Usage = usage
		sendEvent(out, "", last)
	}
	out.write("data: [DONE]\n\n")
}

func (c *completionWire) fail(out *frames, _ string, e *Error) { sendEvent(out, "", ErrorBody{e}) }

func (c *completionWire) retriesAnyStatus() bool { return false }

func toolCallOf(c call) ToolCall {
	return ToolCall{ID: c.id, Type: "function", Function: Function{Name: c.tool.Name, Arguments: c.arguments}}
}

func finishReasonOf(r *reply) *string {
	if len(r.calls) > 0 {
		return new("tool_calls")
	}
	return new("stop")
}

func usageOf(r *reply) *Usage {
	if r.contextTokens == 0 {
		return nil
	}
	return &Usage{PromptTokens: r.contextTokens, TotalTokens: r.contextTokens}
}
