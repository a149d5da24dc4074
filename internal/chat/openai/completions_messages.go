package openai

import (
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
)

type completionMessage struct {
	Role         string          `json:"role"`
	Name         string          `json:"name"`
	Content      completionParts `json:"content"`
	Refusal      string          `json:"refusal"`
	ToolCalls    []ToolCall      `json:"tool_calls"`
	ToolCallID   string          `json:"tool_call_id"`
	FunctionCall *Function       `json:"function_call"` // deprecated, with the role "function"
}

type completionPart struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	Refusal  string `json:"refusal"`
	ImageURL struct {
		URL string `json:"url"`
	} `json:"image_url"`
}

type completionParts []completionPart

func (p *completionParts) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	return oneOrMany(dec, (*[]completionPart)(p), func(text string) completionPart {
		return completionPart{Type: "text", Text: text}
	})
}

// toolMessage is what Chat Completions calls a result.
const toolMessage = "a tool message with its tool_call_id"

func (c *conversation) addMessages(messages []completionMessage) error {
	if len(messages) == 0 {
		return badParam("messages", "at least one message is needed")
	}
	for i := range messages {
		if err := c.addMessage(&messages[i], fmt.Sprintf("messages.[%d]", i)); err != nil {
			return err
		}
	}
	if err := c.checkNotEmpty("messages"); err != nil {
		return err
	}
	return c.endRound(toolMessage)
}

func (c *conversation) addMessage(m *completionMessage, param string) error {
	text, err := c.messageText(m, param)
	if err != nil {
		return err
	}
	if m.Role == "tool" {
		return c.addResult(m.ToolCallID, text, param+".tool_call_id")
	}
	kind, known := speakerBlock(m.Role)
	if m.Role == "function" {
		kind = resultBlock
	} else if !known {
		return badParam(param+".role", "%.40q is not one of system, developer, user, assistant, tool", m.Role)
	}
	// In this API, the results come straight after their calls.
	if err := c.endRound(toolMessage); err != nil {
		return err
	}
	c.add(block{kind: kind, name: m.Name, text: text})
	if kind == assistantBlock {
		return c.addMessageCalls(m, param+".tool_calls")
	}
	if len(m.ToolCalls) > 0 {
		return badParam(param+".tool_calls", "only an assistant message can hold calls")
	}
	return nil
}

func (c *conversation) addMessageCalls(m *completionMessage, param string) error {
	for i, call := range m.ToolCalls {
		at := fmt.Sprintf("%s.[%d]", param, i)
		err := c.addCall(pastCall{
			id: call.ID, tool: call.Function.Name, arguments: call.Function.Arguments,
			idParam: at + ".id", toolParam: at + ".function.name", param: param,
		})
		if err != nil {
			return err
		}
	}
	if f := m.FunctionCall; f != nil {
		c.add(block{kind: ranBlock, name: f.Name, text: f.Arguments})
	}
	return nil
}

// messageText returns m's content, with a note in place of each image.
func (c *conversation) messageText(m *completionMessage, param string) (string, error) {
	var texts []string
	for i, p := range m.Content {
		switch p.Type {
		case "text", "refusal":
			texts = append(texts, p.Text, p.Refusal)
		case "image_url":
			note, err := c.attach(p.ImageURL.URL, fmt.Sprintf("%s.content.[%d].image_url.url", param, i))
			if err != nil {
				return "", err
			}
			texts = append(texts, note)
		default:
			at := fmt.Sprintf("%s.content.[%d].type", param, i)
			return "", badParam(at, "%.40q is not supported, only text and image_url", p.Type)
		}
	}
	return joinParts(append(texts, m.Refusal)), nil
}
