package openai

import (
	"net/http"
	"strings"

	"github.com/signedin/signedin/internal/chat/conol"
	"github.com/signedin/signedin/session"
)

// responseEvent has the fields of every event in a stream.
type responseEvent struct {
	Type     string    `json:"type"`
	Sequence int       `json:"sequence_number"`
	Response *response `json:"response,omitzero"`

	OutputIndex  *int        `json:"output_index,omitzero"`
	Item         *outputItem `json:"item,omitzero"`
	ItemID       string      `json:"item_id,omitzero"`
	ContentIndex *int        `json:"content_index,omitzero"`
	SummaryIndex *int        `json:"summary_index,omitzero"`
	Part         *outputPart `json:"part,omitzero"`

	Delta     *string    `json:"delta,omitzero"`
	Text      *string    `json:"text,omitzero"`
	Logprobs  []struct{} `json:"logprobs,omitzero"`
	Name      string     `json:"name,omitzero"`
	Arguments *string    `json:"arguments,omitzero"`
	Input     *string    `json:"input,omitzero"`

	// OpenAI documents an error's fields on the event, and sends them nested. Clients read either.
	Code    session.Code `json:"code,omitzero"`
	Message string       `json:"message,omitzero"`
	Error   *Error       `json:"error,omitzero"`
}

// responseWire answers in the shape of the Responses API. In a stream, each
// item is done before the next is added.
type responseWire struct {
	response response
	sequence int
	open     *openItem // nil between items
	// lateThinking came after the message began. It waits for the message's end,
	// since clients take only the last message for the answer.
	lateThinking strings.Builder
}

// openItem is a message or a reasoning item that is being streamed.
type openItem struct {
	kind conol.Kind
	item outputItem
	text strings.Builder
}

func newResponseWire(settings responseSettings) *responseWire {
	return &responseWire{response: newResponse(settings)}
}

func (rw *responseWire) whole(w http.ResponseWriter, r *reply) {
	resp := &rw.response
	if r.thinking != "" {
		resp.Output = append(resp.Output, newTextItem(conol.Thinking).withText(conol.Thinking, r.thinking))
	}
	if r.prose != "" {
		resp.Output = append(resp.Output, newTextItem(conol.Answer).withText(conol.Answer, r.prose))
	}
	for _, call := range r.calls {
		resp.Output = append(resp.Output, newCallItem(call))
	}
	resp.complete(r)
	writeJSON(w, http.StatusOK, resp)
}

func (rw *responseWire) send(out *frames, name string, e responseEvent) {
	e.Type = name
	e.Sequence = rw.sequence
	rw.sequence++
	sendEvent(out, name, e)
}

// begin sends the events that open a stream, unless they have been sent.
func (rw *responseWire) begin(out *frames, model string) {
	rw.response.Model = model
	if rw.sequence == 0 {
		rw.send(out, "response.created", responseEvent{Response: &rw.response})
		rw.send(out, "response.in_progress", responseEvent{Response: &rw.response})
	}
}

func (rw *responseWire) text(out *frames, model string, d conol.Delta) {
	rw.begin(out, model)
	inMessage := rw.open != nil && rw.open.kind == conol.Answer
	if inMessage && d.Kind == conol.Thinking {
		rw.lateThinking.WriteString(d.Text)
		return
	}
	if rw.open == nil || rw.open.kind != d.Kind {
		rw.closeText(out)
		rw.openText(out, d.Kind)
	}
	rw.open.text.WriteString(d.Text)
	rw.sendOfText(out, "delta", responseEvent{Delta: &d.Text})
}

// idle sends an event, since a client's limit on silence may not count comments.
func (rw *responseWire) idle(out *frames, model string) {
	rw.begin(out, model)
	rw.send(out, "keepalive", responseEvent{})
}

func (rw *responseWire) finish(out *frames, r *reply) {
	rw.begin(out, r.model)
	rw.closeText(out)
	if late := rw.lateThinking.String(); late != "" {
		rw.text(out, r.model, conol.Delta{Kind: conol.Thinking, Text: late})
		rw.closeText(out)
	}
	for _, call := range r.calls {
		rw.sendCall(out, newCallItem(call))
	}
	rw.response.complete(r)
	rw.send(out, "response.completed", responseEvent{Response: &rw.response})
}

func (rw *responseWire) fail(out *frames, model string, e *Error) {
	rw.begin(out, model)
	rw.send(out, "error", responseEvent{Code: e.Code, Message: e.Message, Error: e})
	rw.response.Status = failed
	rw.response.Error = &responseError{Code: finalCode, Message: e.Message}
	if e.Code == conol.ErrNoCredit {
		rw.response.Error.Code = e.Code // This is one of OpenAI's codes, and final too.
	}
	rw.send(out, "response.failed", responseEvent{Response: &rw.response})
}

// finalCode is the code of a failed response. After any code but a few of
// OpenAI's own, Codex sends the request five more times, and pays for each.
const finalCode session.Code = "invalid_prompt"

// retriesAnyStatus is true because of Codex, which does so even after a 424.
func (rw *responseWire) retriesAnyStatus() bool { return true }

// sendOfItem sends an event about the item that is next in the output.
func (rw *responseWire) sendOfItem(out *frames, name string, e responseEvent) {
	e.OutputIndex = new(len(rw.response.Output))
	rw.send(out, name, e)
}

func (rw *responseWire) closeItem(out *frames, item outputItem) {
	rw.sendOfItem(out, "response.output_item.done", responseEvent{Item: &item})
	rw.response.Output = append(rw.response.Output, item)
}

func (rw *responseWire) openText(out *frames, kind conol.Kind) {
	rw.open = &openItem{kind: kind, item: newTextItem(kind)}
	rw.sendOfItem(out, "response.output_item.added", responseEvent{Item: &rw.open.item})
	rw.sendOfPart(out, "added", "")
}

// closeText ends the open item, if there is one.
func (rw *responseWire) closeText(out *frames) {
	if rw.open == nil {
		return
	}
	text := rw.open.text.String()
	rw.sendOfText(out, "done", responseEvent{Text: &text})
	rw.sendOfPart(out, "done", text)
	rw.closeItem(out, rw.open.item.withText(rw.open.kind, text))
	rw.open = nil
}

// sendOfPart sends a step in the life of the open item's one part.
func (rw *responseWire) sendOfPart(out *frames, step, text string) {
	e := responseEvent{ItemID: rw.open.item.ID, Part: new(newOutputPart(rw.open.kind, text))}
	if rw.open.kind == conol.Thinking {
		e.SummaryIndex = new(0)
		rw.sendOfItem(out, "response.reasoning_summary_part."+step, e)
		return
	}
	e.ContentIndex = new(0)
	rw.sendOfItem(out, "response.content_part."+step, e)
}

// sendOfText sends a step in the life of that part's text.
func (rw *responseWire) sendOfText(out *frames, step string, e responseEvent) {
	e.ItemID = rw.open.item.ID
	if rw.open.kind == conol.Thinking {
		e.SummaryIndex = new(0)
		rw.sendOfItem(out, "response.reasoning_summary_text."+step, e)
		return
	}
	e.ContentIndex = new(0)
	e.Logprobs = []struct{}{}
	rw.sendOfItem(out, "response.output_text."+step, e)
}

// sendCall sends a call that is already whole, with all of it in one delta.
func (rw *responseWire) sendCall(out *frames, item outputItem) {
	empty := item
	empty.Status = inProgress
	delta := responseEvent{ItemID: item.ID}
	done := responseEvent{ItemID: item.ID, Arguments: item.Arguments, Input: item.Input}
	var events string
	if item.Input != nil {
		events = "response.custom_tool_call_input"
		empty.Input = new("")
		delta.Delta = item.Input
	} else {
		events = "response.function_call_arguments"
		empty.Arguments = new("")
		delta.Delta = item.Arguments
		done.Name = item.Name
	}
	rw.sendOfItem(out, "response.output_item.added", responseEvent{Item: &empty})
	rw.sendOfItem(out, events+".delta", delta)
	rw.sendOfItem(out, events+".done", done)
	rw.closeItem(out, item)
}
