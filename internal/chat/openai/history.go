package openai

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// message is one turn of a request's history. Reasoning that a client sends
// back is left out, as OpenAI does.
type message struct {
	Role         string     `json:"role"`
	Name         string     `json:"name"`
	Content      parts      `json:"content"`
	Refusal      string     `json:"refusal"`
	ToolCalls    []ToolCall `json:"tool_calls"`
	ToolCallID   string     `json:"tool_call_id"`
	FunctionCall *Function  `json:"function_call"` // deprecated, with the role "function"
}

type parts []part

type part struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	Refusal  string `json:"refusal"`
	ImageURL struct {
		URL string `json:"url"`
	} `json:"image_url"`
	image int // its number in the request, from 1
}

func (p *parts) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	return oneOrMany(dec, (*[]part)(p), func(text string) part { return part{Type: "text", Text: text} })
}

// text returns the message's content, with a note in place of each image.
func (m *message) text() string {
	var texts []string
	for _, p := range m.Content {
		if p.image > 0 {
			texts = append(texts, fmt.Sprintf("[attached image %d]", p.image))
		} else if text := p.Text + p.Refusal; text != "" {
			texts = append(texts, text)
		}
	}
	if m.Refusal != "" {
		texts = append(texts, m.Refusal)
	}
	return strings.Join(texts, "\n")
}

func messageParam(i int, field string) string { return fmt.Sprintf("messages.[%d].%s", i, field) }

// checkHistory refuses a history that the model could not continue, and gives
// each result the name of its tool. The arguments of old calls are not checked:
// a client could never get past one that is malformed.
func checkHistory(messages []message) error {
	if len(messages) == 0 {
		return badParam("messages", "at least one message is needed")
	}
	var open round
	blank := true
	for i := range messages {
		m := &messages[i]
		var err error
		switch m.Role {
		case "tool":
			err = open.answer(i, m)
		case "system", "developer", "user", "assistant", "function":
			if err = open.finish(); err == nil {
				open, err = newRound(i, m)
			}
		default:
			err = badParam(messageParam(i, "role"), "%.40q is not one of system, developer, user, assistant, tool", m.Role)
		}
		if err != nil {
			return err
		}
		for k, p := range m.Content {
			if p.Type != "text" && p.Type != "refusal" && p.Type != "image_url" {
				return badParam(messageParam(i, fmt.Sprintf("content.[%d].type", k)), "%.40q is not supported, only text and image_url", p.Type)
			}
			blank = blank && p.Type == "text" && strings.TrimSpace(p.Text) == ""
		}
		blank = blank && len(m.ToolCalls) == 0
	}
	if blank {
		return badParam("messages", "every message is empty")
	}
	return open.finish()
}

// round is a message's calls, and which of them have been answered.
type round struct {
	at       int
	calls    []ToolCall
	index    map[string]int
	answered []bool
}

func newRound(at int, m *message) (round, error) {
	if len(m.ToolCalls) == 0 {
		return round{}, nil
	}
	if m.Role != "assistant" {
		return round{}, badParam(messageParam(at, "tool_calls"), "only an assistant message can hold calls")
	}
	r := round{at, m.ToolCalls, map[string]int{}, make([]bool, len(m.ToolCalls))}
	for k, call := range m.ToolCalls {
		param := messageParam(at, fmt.Sprintf("tool_calls.[%d]", k))
		switch _, again := r.index[call.ID]; {
		case call.ID == "":
			return round{}, badParam(param+".id", "a call needs an id")
		case again:
			return round{}, badParam(param+".id", "%.100q is the id of two calls", call.ID)
		case call.Function.Name == "":
			return round{}, badParam(param+".function.name", "a call needs the name of a function")
		}
		r.index[call.ID] = k
	}
	return r, nil
}

func (r *round) answer(at int, m *message) error {
	k, known := r.index[m.ToolCallID]
	switch param := messageParam(at, "tool_call_id"); {
	case !known:
		return badParam(param, "%.100q is not the id of a call in the assistant message before it", m.ToolCallID)
	case r.answered[k]:
		return badParam(param, "%.100q has been answered already", m.ToolCallID)
	}
	r.answered[k], m.Name = true, r.calls[k].Function.Name
	return nil
}

func (r *round) finish() error {
	if !slices.Contains(r.answered, false) {
		return nil
	}
	var missing []string
	for k, call := range r.calls {
		if !r.answered[k] && len(missing) < maxCalls {
			missing = append(missing, fmt.Sprintf("%.100q", call.ID))
		}
	}
	return badParam(messageParam(r.at, "tool_calls"),
		"each call must be followed by a tool message with its tool_call_id; these have none: %s", strings.Join(missing, ", "))
}
