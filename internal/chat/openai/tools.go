package openai

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	maxTools    = 512
	maxToolName = 128
)

type toolSpec struct {
	Type     string       `json:"type"`
	Function functionSpec `json:"function"`
}

// functionSpec is also how a tool is shown to the model. "strict" is not read,
// since arguments are always held to their schema.
type functionSpec struct {
	Name        string         `json:"name"`
	Description string         `json:"description,omitzero"`
	Parameters  jsontext.Value `json:"parameters,omitempty"`
}

type tool struct {
	functionSpec
	schema *schema // nil takes any object
}

// toolset is what the model may call in this turn.
type toolset struct {
	tools    []tool
	required bool // a reply without a call is a fault
	single   bool // at most one call
}

func (ts *toolset) find(name string) *tool {
	if i := slices.IndexFunc(ts.tools, func(t tool) bool { return t.Name == name }); i >= 0 {
		return &ts.tools[i]
	}
	return nil
}

// newToolset returns nil if the request allows no call.
func newToolset(req *request, schemas *compiler) (*toolset, error) {
	if len(req.Tools) > maxTools {
		return nil, badParam("tools", "%d tools are over the limit of %d", len(req.Tools), maxTools)
	}
	ts := &toolset{single: req.Parallel != nil && !*req.Parallel}
	for i, spec := range req.Tools {
		param, f := fmt.Sprintf("tools.[%d]", i), spec.Function
		switch {
		case spec.Type != "function":
			return nil, badParam(param+".type", "%.40q is not supported, only function", spec.Type)
		case !validName(f.Name):
			return nil, badParam(param+".function.name", "%.140q is not 1 to %d letters, digits, or any of _ - . :", f.Name, maxToolName)
		case ts.find(f.Name) != nil:
			return nil, badParam(param+".function.name", "%q is the name of two tools", f.Name)
		}
		s, err := schemas.compile(f.Parameters, &f)
		if err != nil {
			return nil, badParam(param+".function.parameters", "%v", err)
		}
		ts.tools = append(ts.tools, tool{f, s})
	}
	if err := ts.choose(req.ToolChoice); err != nil {
		return nil, err
	}
	if len(ts.tools) > 0 {
		return ts, nil
	}
	if ts.required {
		return nil, badParam("tool_choice", "a call is required, and there is no tool to call")
	}
	return nil, nil
}

func validName(name string) bool {
	return name != "" && len(name) <= maxToolName && !strings.ContainsFunc(name, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune("_-.:", r)
	})
}

// choose narrows the set as tool_choice says.
func (ts *toolset) choose(raw jsontext.Value) error {
	var choice struct {
		toolSpec
		Allowed struct {
			Mode  string     `json:"mode"`
			Tools []toolSpec `json:"tools"`
		} `json:"allowed_tools"`
	}
	var err error
	switch raw.Kind() {
	case 0, 'n':
		return nil
	case '"':
		err = json.Unmarshal(raw, &choice.Type, lenient())
	default:
		err = json.Unmarshal(raw, &choice, lenient())
	}
	if err != nil {
		return wrongType("tool_choice", err)
	}
	switch choice.Type {
	case "none":
		ts.tools = nil
	case "auto":
	case "required":
		ts.required = true
	case "function":
		ts.required, ts.single = true, true
		return ts.keep([]toolSpec{choice.toolSpec})
	case "allowed_tools":
		if ts.required = choice.Allowed.Mode == "required"; !ts.required && choice.Allowed.Mode != "auto" {
			return badParam("tool_choice.allowed_tools.mode", "%.40q is not auto or required", choice.Allowed.Mode)
		}
		return ts.keep(choice.Allowed.Tools)
	default:
		return badParam("tool_choice", "%.40q is not one of none, auto, required, function, allowed_tools", choice.Type)
	}
	return nil
}

func (ts *toolset) keep(allowed []toolSpec) error {
	names := map[string]bool{}
	for _, spec := range allowed {
		if name := spec.Function.Name; !names[name] && ts.find(name) == nil {
			return badParam("tool_choice", "%.140q is not the name of a function in tools", name)
		}
		names[spec.Function.Name] = true
	}
	ts.tools = slices.DeleteFunc(ts.tools, func(t tool) bool { return !names[t.Name] })
	return nil
}
