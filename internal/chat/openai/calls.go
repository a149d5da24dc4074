package openai

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// maxCalls bounds the calls of one turn.
const maxCalls = 128

// parse splits a model's whole answer into prose and calls. If any call is not
// whole, declared and valid it returns none, and an error written for the model.
// Text between and after the calls is dropped.
func (ts *toolset) parse(answer string, n nonce) (prose string, calls []ToolCall, err error) {
	prose, rest := cutAtMarker(answer, n.marker())
	for rest != "" {
		if len(calls) == maxCalls {
			return prose, nil, fmt.Errorf("there are more than %d calls", maxCalls)
		}
		var f Function
		if f, rest, err = ts.readCall(rest, n); err != nil {
			return prose, nil, fmt.Errorf("call %d %w", len(calls)+1, err)
		}
		calls = append(calls, ToolCall{ID: newID("call_"), Type: "function", Function: f})
		var between string
		// Calls that follow a result of the model's own making rest on that result.
		if between, rest = cutAtMarker(rest, n.marker()); ts.single || strings.Contains(between, "<"+n.tag("result")) {
			break
		}
	}
	if ts.required && len(calls) == 0 {
		return prose, nil, errors.New("there is no tool call, and one is required")
	}
	return prose, calls, nil
}

// readCall reads the call that text starts with. Its end is where its JSON
// ends, so that a closing tag inside a string is only text.
func (ts *toolset) readCall(text string, n nonce) (f Function, rest string, err error) {
	text, ok := strings.CutPrefix(strings.TrimLeft(text, " "), n.marker()+">")
	if !ok {
		return f, "", errors.New("has something other than > after its opening tag's name")
	}
	dec := jsontext.NewDecoder(strings.NewReader(text))
	raw, err := dec.ReadValue()
	if err != nil {
		return f, "", fmt.Errorf("is not valid JSON: %s", syntaxFault(err))
	}
	if err := checkJSON(raw); err != nil {
		return f, "", err
	}
	rest = strings.TrimSpace(text[dec.InputOffset():])
	// The opening tag has proved where the call came from.
	if rest, ok = strings.CutPrefix(rest, n.closer()); !ok {
		if rest, ok = strings.CutPrefix(rest, "</tool_call>"); !ok {
			return f, "", errors.New("has no closing tag right after its JSON object")
		}
	}
	f, err = ts.checkCall(raw)
	return f, rest, err
}

func (ts *toolset) checkCall(raw jsontext.Value) (Function, error) {
	var call struct {
		Name      string         `json:"name"`
		Arguments jsontext.Value `json:"arguments"`
	}
	// Arguments under another key must not pass for no arguments.
	if json.Unmarshal(raw, &call, json.RejectUnknownMembers(true)) != nil {
		return Function{}, errors.New(`is not an object with "name" and "arguments" and nothing else`)
	}
	t := ts.find(call.Name)
	if t == nil {
		return Function{}, fmt.Errorf("names %.140q, which is not a tool that may be called", call.Name)
	}
	arguments := call.Arguments
	if kind := arguments.Kind(); kind == 0 || kind == 'n' {
		arguments = jsontext.Value("{}")
	}
	if arguments.Kind() != '{' || arguments.Compact() != nil {
		return Function{}, fmt.Errorf("to %s has arguments that are not a JSON object", t.Name)
	}
	if err := t.schema.validate(arguments); err != nil {
		trimmed := withoutNulls(arguments, t.schema.resolved.Schema().Required)
		if len(trimmed) == len(arguments) || t.schema.validate(trimmed) != nil {
			return Function{}, fmt.Errorf("to %s has arguments that do not fit its schema: %w", t.Name, err)
		}
		arguments = trimmed
	}
	return Function{Name: t.Name, Arguments: string(arguments)}, nil
}

// withoutNulls drops the null members of a compact object that are not
// required. Models often write null for an argument that they mean to leave out.
func withoutNulls(object jsontext.Value, required []string) jsontext.Value {
	required = slices.Sorted(slices.Values(required))
	var kept []string
	dec := jsontext.NewDecoder(strings.NewReader(string(object)))
	_, err := dec.ReadToken()
	for err == nil && dec.PeekKind() == '"' {
		start := dec.InputOffset()
		name, _ := dec.ReadToken() // SkipValue repeats its error
		_, needed := slices.BinarySearch(required, name.String())
		keep := needed || dec.PeekKind() != 'n'
		if err = dec.SkipValue(); keep {
			kept = append(kept, strings.TrimPrefix(string(object[start:dec.InputOffset()]), ","))
		}
	}
	return jsontext.Value("{" + strings.Join(kept, ",") + "}")
}
