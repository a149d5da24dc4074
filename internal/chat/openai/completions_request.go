package openai

import (
	"context"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/signedin/signedin/internal/chat/schema"
)

// completionRequest is the body of POST /chat/completions. A field that is not
// here is ignored.
type completionRequest struct {
	Model         string              `json:"model"`
	Messages      []completionMessage `json:"messages"`
	Stream        bool                `json:"stream"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
	Effort string   `json:"reasoning_effort"`
	Stop   stopList `json:"stop"`
	Format struct {
		Type       string     `json:"type"`
		JSONSchema formatSpec `json:"json_schema"`
	} `json:"response_format"`
	Tools      []completionTool `json:"tools"`
	ToolChoice jsontext.Value   `json:"tool_choice"`
	Parallel   *bool            `json:"parallel_tool_calls"`

	// These are refused, since an answer that ignored them would mislead.
	N          *int             `json:"n"`
	Logprobs   bool             `json:"logprobs"`
	Modalities []string         `json:"modalities"`
	Audio      *struct{}        `json:"audio"`
	WebSearch  *struct{}        `json:"web_search_options"`
	Functions  []jsontext.Value `json:"functions"`
}

type completionTool struct {
	Type     string       `json:"type"`
	Function functionSpec `json:"function"`
}

func parseCompletion(ctx context.Context, body []byte) (*job, error) {
	var req completionRequest
	if err := json.Unmarshal(body, &req, lenient()); err != nil {
		return nil, wrongType("", err)
	}
	if err := req.refuseUnsupported(); err != nil {
		return nil, err
	}
	j := &job{
		model: req.Model, effort: req.Effort, stream: req.Stream,
		wire: newCompletionWire(req.StreamOptions.IncludeUsage),
	}
	if err := j.addMessages(req.Messages); err != nil {
		return nil, err
	}
	var schemas schema.Compiler
	var err error
	j.stops, err = req.Stop.check()
	if err != nil {
		return nil, err
	}
	j.tools, err = req.toolset(ctx, &schemas)
	if err != nil {
		return nil, err
	}
	params := formatParams{kind: "response_format.type", schema: "response_format.json_schema.schema"}
	j.format, err = newFormat(ctx, &schemas, req.Format.Type, req.Format.JSONSchema, params)
	if err != nil {
		return nil, err
	}
	return j, nil
}

func (r *completionRequest) refuseUnsupported() error {
	switch {
	case r.N != nil && *r.N != 1:
		return badParam("n", "only one choice can be made for a request")
	case r.Logprobs:
		return badParam("logprobs", "the site gives no probabilities")
	case slices.ContainsFunc(r.Modalities, func(m string) bool { return m != "text" }):
		return badParam("modalities", "the site answers in text only")
	case r.Audio != nil:
		return badParam("audio", "the site answers in text only")
	case r.WebSearch != nil:
		return badParam("web_search_options", "the site's agent cannot be told to search")
	case len(r.Functions) > 0:
		return badParam("functions", "use tools in place of this deprecated field")
	}
	return nil
}

func (r *completionRequest) toolset(ctx context.Context, schemas *schema.Compiler) (*toolset, error) {
	ts := newToolset(r.Parallel)
	for i, spec := range r.Tools {
		param := fmt.Sprintf("tools.[%d]", i)
		if spec.Type != "function" {
			return nil, badParam(param+".type", "%.40q is not supported, only function", spec.Type)
		}
		if err := ts.add(ctx, schemas, tool{functionSpec: spec.Function}, param+".function"); err != nil {
			return nil, err
		}
	}
	choice, err := r.toolChoice()
	if err != nil {
		return nil, err
	}
	return ts.narrow(choice)
}

func (r *completionRequest) toolChoice() (toolChoice, error) {
	var spec struct {
		completionTool
		Allowed struct {
			Mode  string           `json:"mode"`
			Tools []completionTool `json:"tools"`
		} `json:"allowed_tools"`
	}
	if err := decodeToolChoice(r.ToolChoice, &spec.Type, &spec); err != nil {
		return toolChoice{}, err
	}
	choice := toolChoice{kind: spec.Type, named: spec.Function.Name}
	choice.mode = spec.Allowed.Mode
	choice.modeParam = "tool_choice.allowed_tools.mode"
	for _, allowed := range spec.Allowed.Tools {
		choice.allowed = append(choice.allowed, allowed.Function.Name)
	}
	return choice, nil
}
