package openai

import (
	"context"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/signedin/signedin/internal/chat/schema"
)

// responseTool is a function, a custom tool, a namespace of those, or a tool that OpenAI hosts.
type responseTool struct {
	Type        string         `json:"type"`
	Name        string         `json:"name,omitzero"`
	Description string         `json:"description,omitzero"`
	Parameters  jsontext.Value `json:"parameters,omitzero"`
	Strict      *bool          `json:"strict,omitzero"` // only repeated in the answer
	Format      jsontext.Value `json:"format,omitzero"` // of a custom tool's text
	Tools       []responseTool `json:"tools,omitzero"`  // of a namespace
}

// isIgnoredTool reports the tools that are left out and not refused. Codex
// offers them by default, and the model can do without them.
func isIgnoredTool(kind string) bool {
	return strings.HasPrefix(kind, "web_search") || kind == "tool_search"
}

func (r *responseRequest) toolset(ctx context.Context, schemas *schema.Compiler) (*toolset, error) {
	ts := newToolset(r.Parallel)
	if err := ts.addAll(ctx, schemas, r.Tools, "", "tools"); err != nil {
		return nil, err
	}
	for i, item := range r.Input {
		if item.Type != toolsItem {
			continue
		}
		if err := ts.addAll(ctx, schemas, item.Tools, "", fmt.Sprintf("input.[%d].tools", i)); err != nil {
			return nil, err
		}
	}
	choice, err := r.toolChoice()
	if err != nil {
		return nil, err
	}
	return ts.narrow(choice)
}

// addAll adds a list of tools. within is the name of their namespace, if any.
func (ts *toolset) addAll(
	ctx context.Context, schemas *schema.Compiler, list []responseTool, within, param string,
) error {
	for i, spec := range list {
		at := fmt.Sprintf("%s.[%d]", param, i)
		var err error
		switch {
		case spec.Type == "function":
			function := functionSpec{Name: spec.Name, Description: spec.Description, Parameters: spec.Parameters}
			err = ts.add(ctx, schemas, tool{functionSpec: function, namespace: within}, at)
		case spec.Type == "custom":
			err = ts.add(ctx, schemas, tool{functionSpec: spec.asFunction(), namespace: within, freeform: true}, at)
		case spec.Type == "namespace" && within == "":
			err = ts.addNamespace(ctx, schemas, spec, at)
		case !isIgnoredTool(spec.Type):
			err = badParam(at+".type", "%.40q is not supported, only function, custom and namespace", spec.Type)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (ts *toolset) addNamespace(ctx context.Context, schemas *schema.Compiler, spec responseTool, param string) error {
	if err := checkToolName(spec.Name, param+".name"); err != nil {
		return err
	}
	if spec.Description != "" {
		ts.namespaces = append(ts.namespaces, namespace{Prefix: fullName(spec.Name, ""), Description: spec.Description})
	}
	return ts.addAll(ctx, schemas, spec.Tools, spec.Name, param+".tools")
}

// freeformArguments carry a custom tool's text, so that the model calls it as it does any function.
type freeformArguments struct {
	Input string `json:"input"`
}

const freeformSchema = `{"type":"object","properties":{"input":{"type":"string"}},` +
	`"required":["input"],"additionalProperties":false}`

// asFunction describes a custom tool as a function. Its grammar is shown to the model, and not checked.
func (t responseTool) asFunction() functionSpec {
	description := t.Description + "\nWhatever is said above, give this tool's raw text as the string argument input."
	if !isAbsent(t.Format) {
		description += " The format of that text: " + string(t.Format)
	}
	return functionSpec{Name: t.Name, Description: description, Parameters: jsontext.Value(freeformSchema)}
}

// freeformInput returns the text of a call to a custom tool.
func freeformInput(c call) string {
	var arguments freeformArguments
	_ = json.Unmarshal([]byte(c.arguments), &arguments) // They have been held to freeformSchema.
	return arguments.Input
}

func (r *responseRequest) toolChoice() (toolChoice, error) {
	type reference struct {
		Type      string `json:"type"`
		Namespace string `json:"namespace"`
		Name      string `json:"name"`
	}
	var spec struct {
		reference
		Mode  string      `json:"mode"`
		Tools []reference `json:"tools"`
	}
	if err := decodeToolChoice(r.ToolChoice, &spec.Type, &spec); err != nil {
		return toolChoice{}, err
	}
	choice := toolChoice{kind: spec.Type, named: fullName(spec.Namespace, spec.Name)}
	if spec.Type == "custom" {
		choice.kind = "function"
	}
	choice.mode = spec.Mode
	choice.modeParam = "tool_choice.mode"
	for _, allowed := range spec.Tools {
		if !isIgnoredTool(allowed.Type) {
			choice.allowed = append(choice.allowed, fullName(allowed.Namespace, allowed.Name))
		}
	}
	return choice, nil
}
