package openai

import (
	"cmp"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/signedin/signedin/internal/chat/conol"
	"github.com/signedin/signedin/session"
)

// The statuses of a response and of its items.
const (
	inProgress = "in_progress"
	completed  = "completed"
	failed     = "failed"
)

// reasoningPrefix starts the id of a reasoning item.
const reasoningPrefix = "rs_"

// response is the answer of the Responses API.
type response struct {
	ID        string         `json:"id"`
	Object    string         `json:"object"`
	CreatedAt int64          `json:"created_at"`
	Status    string         `json:"status"`
	Model     string         `json:"model"`
	Output    []outputItem   `json:"output"`
	Usage     *responseUsage `json:"usage"`
	Error     *responseError `json:"error"`
	responseSettings

	// These never change, and typed clients expect them.
	Store       bool      `json:"store"`
	Previous    *string   `json:"previous_response_id"`
	Incomplete  *struct{} `json:"incomplete_details"`
	Temperature *float64  `json:"temperature"`
	TopP        *float64  `json:"top_p"`
}

func newResponse(settings responseSettings) response {
	settings.Parallel = cmp.Or(settings.Parallel, new(true))
	settings.Text.Format.Type = cmp.Or(settings.Text.Format.Type, "text")
	if isAbsent(settings.ToolChoice) {
		settings.ToolChoice = jsontext.Value(`"auto"`)
	}
	return response{
		ID: newID("resp_"), Object: "response", CreatedAt: time.Now().Unix(), Status: inProgress,
		responseSettings: settings,
	}
}

func (resp *response) complete(r *reply) {
	resp.Status = completed
	resp.Model = r.model
	if r.contextTokens > 0 {
		resp.Usage = &responseUsage{InputTokens: r.contextTokens, TotalTokens: r.contextTokens}
	}
}

// responseUsage carries the same one number as Usage.
type responseUsage struct {
	InputTokens  int `json:"input_tokens"`
	InputDetails struct {
		Cached int `json:"cached_tokens"`
	} `json:"input_tokens_details"`
	OutputTokens  int `json:"output_tokens"`
	OutputDetails struct {
		Reasoning int `json:"reasoning_tokens"`
	} `json:"output_tokens_details"`
	TotalTokens int `json:"total_tokens"`
}

type responseError struct {
	Code    session.Code `json:"code"`
	Message string       `json:"message"`
}

// outputItem is reasoning, a message or a call. An empty list differs from a
// nil one here: only nil leaves the field out.
type outputItem struct {
	ID     string `json:"id"`
	Type   string `json:"type"`
	Status string `json:"status,omitzero"`

	Summary []outputPart `json:"summary,omitzero"`

	Role    string       `json:"role,omitzero"`
	Content []outputPart `json:"content,omitzero"`

	CallID    string  `json:"call_id,omitzero"`
	Namespace string  `json:"namespace,omitzero"`
	Name      string  `json:"name,omitzero"`
	Arguments *string `json:"arguments,omitzero"`
	Input     *string `json:"input,omitzero"`
}

type outputPart struct {
	Type        string     `json:"type"`
	Text        string     `json:"text"`
	Annotations []struct{} `json:"annotations,omitzero"`
	Logprobs    []struct{} `json:"logprobs,omitzero"`
}

func newOutputPart(kind conol.Kind, text string) outputPart {
	if kind == conol.Thinking {
		return outputPart{Type: "summary_text", Text: text}
	}
	return outputPart{Type: "output_text", Text: text, Annotations: []struct{}{}, Logprobs: []struct{}{}}
}

// newTextItem returns a message or a reasoning item that has no text yet.
func newTextItem(kind conol.Kind) outputItem {
	if kind == conol.Thinking {
		return outputItem{ID: newID(reasoningPrefix), Type: "reasoning", Summary: []outputPart{}}
	}
	return outputItem{
		ID: newID("msg_"), Type: "message", Status: inProgress, Role: "assistant", Content: []outputPart{},
	}
}

// withText returns an item from newTextItem, finished.
func (item outputItem) withText(kind conol.Kind, text string) outputItem {
	parts := []outputPart{newOutputPart(kind, text)}
	if kind == conol.Thinking {
		item.Summary = parts
		return item
	}
	item.Content = parts
	item.Status = completed
	return item
}

func newCallItem(c call) outputItem {
	item := outputItem{Status: completed, CallID: c.id, Namespace: c.tool.namespace, Name: c.tool.Name}
	if c.tool.freeform {
		item.ID = newID("ctc_")
		item.Type = "custom_tool_call"
		item.Input = new(freeformInput(c))
		return item
	}
	item.ID = newID("fc_")
	item.Type = "function_call"
	item.Arguments = &c.arguments
	return item
}
