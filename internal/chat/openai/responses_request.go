package openai

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/signedin/signedin/internal/chat/schema"
)

// responseSettings are the fields of a request that its answer repeats.
type responseSettings struct {
	Instructions *string `json:"instructions"`
	Reasoning    struct {
		Effort string `json:"effort,omitzero"`
	} `json:"reasoning"`
	Text struct {
		Format struct {
			Type string `json:"type"`
			Name string `json:"name,omitzero"`
			formatSpec
		} `json:"format"`
	} `json:"text"`
	Tools      []responseTool `json:"tools"`
	ToolChoice jsontext.Value `json:"tool_choice"`
	Parallel   *bool          `json:"parallel_tool_calls"`
	Metadata   jsontext.Value `json:"metadata"`
}

// responseRequest is the body of POST /responses. A field that is not here is ignored.
type responseRequest struct {
	responseSettings
	Model  string     `json:"model"`
	Input  inputItems `json:"input"`
	Stream bool       `json:"stream"`

	// These are refused, since an answer that ignored them would mislead.
	Previous     string         `json:"previous_response_id"`
	Conversation jsontext.Value `json:"conversation"`
	Prompt       *struct{}      `json:"prompt"`
	Background   bool           `json:"background"`
	TopLogprobs  int            `json:"top_logprobs"`
	Include      []string       `json:"include"`
}

func parseResponse(ctx context.Context, body []byte) (*job, error) {
	var req responseRequest
	if err := json.Unmarshal(body, &req, lenient()); err != nil {
		return nil, wrongType("", err)
	}
	if err := req.refuseUnsupported(); err != nil {
		return nil, err
	}
	j := &job{
		model: req.Model, effort: req.Reasoning.Effort, stream: req.Stream,
		wire: newResponseWire(req.responseSettings),
	}
	if req.Instructions != nil && *req.Instructions != "" {
		j.add(block{kind: systemBlock, text: *req.Instructions})
	}
	if err := j.addItems(req.Input); err != nil {
		return nil, err
	}
	var schemas schema.Compiler
	var err error
	j.tools, err = req.toolset(ctx, &schemas)
	if err != nil {
		return nil, err
	}
	params := formatParams{kind: "text.format.type", schema: "text.format.schema"}
	j.format, err = newFormat(ctx, &schemas, req.Text.Format.Type, req.Text.Format.formatSpec, params)
	if err != nil {
		return nil, err
	}
	return j, nil
}

func (r *responseRequest) refuseUnsupported() error {
	const notStored = "nothing is stored here, so send the whole conversation in input"
	switch {
	case r.Previous != "":
		return badParam("previous_response_id", notStored)
	case !isAbsent(r.Conversation):
		return badParam("conversation", notStored)
	case r.Prompt != nil:
		return badParam("prompt", "no prompt is stored here, so send its text in instructions")
	case r.Background:
		return badParam("background", "nothing is stored here, so the answer could not be fetched later")
	case r.TopLogprobs > 0:
		return badParam("top_logprobs", "the site gives no probabilities")
	case slices.Contains(r.Include, "message.output_text.logprobs"):
		return badParam("include", "the site gives no probabilities")
	}
	return nil
}
