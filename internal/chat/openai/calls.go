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

// call is a call that the model made, checked.
type call struct {
	id        string
	tool      *tool
	arguments string // a compact JSON object
}

// parse splits a model's whole answer into prose and calls. If any call is not
// whole, declared and valid it returns none, and an error written for the model.
// Text between and after the calls is dropped.
func (ts *toolset) parse(answer string, n nonce) (prose string, calls []call, err error) {
	prose, rest := cutAtMarker(answer, n.marker())
	for rest != "" {
		if len(calls) == maxCalls {
			return prose, nil, fmt.Errorf("there are more than %d calls", maxCalls)
		}
		next, after, err := ts.readCall(rest, n)
		if err != nil {
			return prose, nil, fmt.Errorf("call %d %w", len(calls)+1, err)
		}
		calls = append(calls, next)
		var between string
		between, rest = cutAtMarker(after, n.marker())
		// Calls that follow a result of the model's own making rest on that result.
		inventedResult := strings.Contains(between, "<"+n.tag(resultBlock))
		if ts.single || inventedResult {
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
func (ts *toolset) readCall(text string, n nonce) (c call, rest string, err error) {
	text, ok := strings.CutPrefix(strings.TrimLeft(text, " "), n.marker()+">")
	if !ok {
		return c, "", errors.New("has something other than > after its opening tag's name")
	}
	dec := jsontext.NewDecoder(strings.NewReader(text))
	raw, err := dec.ReadValue()
	if err != nil {
		return c, "", fmt.Errorf("is not valid JSON: %s", syntaxFault(err))
	}
	if _, err := checkJSON(raw); err != nil {
		return c, "", err
	}
	rest, closed := strings.CutPrefix(strings.TrimSpace(text[dec.InputOffset():]), n.closer())
	if !closed {
		// The opening tag has proved where the call came from, so a plain closing tag will do.
		rest, closed = strings.CutPrefix(rest, "</tool_call>")
	}
	if !closed {
		return c, "", errors.New("has no closing tag right after its JSON object")
	}
	c, err = ts.checkCall(raw)
	return c, rest, err
}

func (ts *toolset) checkCall(raw jsontext.Value) (call, error) {
	var written struct {
		Name      string         `json:"name"`
		Arguments jsontext.Value `json:"arguments"`
	}
	// Arguments under another key must not pass for no arguments.
	if json.Unmarshal(raw, &written, json.RejectUnknownMembers(true)) != nil {
		return call{}, errors.New(`is not an object with "name" and "arguments" and nothing else`)
	}
	t := ts.byName[written.Name]
	if t == nil {
		return call{}, fmt.Errorf("names %.140q, which is not a tool that may be called", written.Name)
	}
	arguments := written.Arguments
	if isAbsent(arguments) {
		arguments = jsontext.Value("{}")
	}
	if arguments.Kind() != '{' || arguments.Compact() != nil {
		return call{}, fmt.Errorf("to %s has arguments that are not a JSON object", written.Name)
	}
	if err := t.schema.Validate(arguments); err != nil {
		trimmed := withoutNulls(arguments, t.schema.Required())
		if len(trimmed) == len(arguments) || t.schema.Validate(trimmed) != nil {
			fault := clip(err.Error())
			return call{}, fmt.Errorf("to %s has arguments that do not fit its schema: %s", written.Name, fault)
		}
		arguments = trimmed
	}
	return call{id: newID("call_"), tool: t, arguments: string(arguments)}, nil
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
		err = dec.SkipValue()
		if keep {
			kept = append(kept, strings.TrimPrefix(string(object[start:dec.InputOffset()]), ","))
		}
	}
	return jsontext.Value("{" + strings.Join(kept, ",") + "}")
}
