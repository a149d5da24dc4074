package openai

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/signedin/signedin/internal/chat/schema"
	"github.com/signedin/signedin/internal/lazy"
)

const maxTools = 512

// toolName is compiled on first use, so that the commands do not pay for it.
var toolName = lazy.Regexp(`^[\w.:-]{1,128}$`)

func checkToolName(name, param string) error {
	if !toolName().MatchString(name) {
		return badParam(param, "%.140q is not 1 to 128 letters, digits, or any of _ - . :", name)
	}
	return nil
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
	namespace string         // empty for a tool that is in none
	freeform  bool           // the client wants one text, and not arguments
	schema    *schema.Schema // nil takes any object
}

// fullName is the name by which the model knows a tool.
func fullName(namespace, name string) string {
	if namespace == "" {
		return name
	}
	return namespace + "." + name
}

func (t *tool) fullName() string { return fullName(t.namespace, t.Name) }

// namespace is a group of tools, as it is shown to the model.
type namespace struct {
	Prefix      string `json:"prefix"`
	Description string `json:"description"`
}

// toolset is what the model may call in this turn.
type toolset struct {
	tools      []*tool
	byName     map[string]*tool // by full name
	namespaces []namespace
	required   bool // a reply without a call is a fault
	single     bool // at most one call
}

// newToolset takes the request's parallel_tool_calls, which may be absent.
func newToolset(parallel *bool) *toolset {
	return &toolset{byName: map[string]*tool{}, single: parallel != nil && !*parallel}
}

// add checks t and compiles its schema. param is the object that holds its name and parameters.
func (ts *toolset) add(ctx context.Context, schemas *schema.Compiler, t tool, param string) error {
	if len(ts.tools) == maxTools {
		return badParam("tools", "the request is over the limit of %d tools", maxTools)
	}
	if err := checkToolName(t.Name, param+".name"); err != nil {
		return err
	}
	if ts.byName[t.fullName()] != nil {
		return badParam(param+".name", "%q is the name of two tools", t.fullName())
	}
	compiled, err := schemas.CompileParameters(ctx, t.Parameters, t.Description)
	if err != nil {
		return badSchema(param+".parameters", err)
	}
	t.schema = compiled
	ts.tools = append(ts.tools, &t)
	ts.byName[t.fullName()] = &t
	return nil
}

// toolChoice is a request's tool_choice.
type toolChoice struct {
	kind  string
	named string // for the kind "function"
	// These are for the kind "allowed_tools".
	mode, modeParam string
	allowed         []string
}

// decodeToolChoice reads a tool_choice into kind if it is a string or absent, and else into object.
func decodeToolChoice[T any](raw jsontext.Value, kind *string, object *T) error {
	var err error
	switch raw.Kind() {
	case 0, 'n':
		*kind = "auto"
	case '"':
		err = json.Unmarshal(raw, kind, lenient())
	default:
		err = json.Unmarshal(raw, object, lenient())
	}
	if err != nil {
		return wrongType("tool_choice", err)
	}
	return nil
}

// narrow applies choice to the set. It returns nil if that allows no call.
func (ts *toolset) narrow(choice toolChoice) (*toolset, error) {
	var err error
	switch choice.kind {
	case "none":
		return nil, nil
	case "auto":
	case "required":
		ts.required = true
	case "function":
		ts.required = true
		ts.single = true
		err = ts.keep([]string{choice.named})
	case "allowed_tools":
		if choice.mode != "auto" && choice.mode != "required" {
			return nil, badParam(choice.modeParam, "%.40q is not auto or required", choice.mode)
		}
		ts.required = choice.mode == "required"
		err = ts.keep(choice.allowed)
	default:
		err = badParam("tool_choice", "%.40q is not one of none, auto, required, function, allowed_tools", choice.kind)
	}
	switch {
	case err != nil:
		return nil, err
	case len(ts.tools) > 0:
		return ts, nil
	case ts.required:
		return nil, badParam("tool_choice", "a call is required, and there is no tool to call")
	}
	return nil, nil
}

func (ts *toolset) keep(names []string) error {
	kept := map[string]*tool{}
	for _, name := range names {
		if ts.byName[name] == nil {
			return badParam("tool_choice", "%.140q is not the name of a function in tools", name)
		}
		kept[name] = ts.byName[name]
	}
	ts.byName = kept
	ts.tools = slices.DeleteFunc(ts.tools, func(t *tool) bool { return kept[t.fullName()] == nil })
	return nil
}
