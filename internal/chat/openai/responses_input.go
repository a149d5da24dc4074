package openai

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// toolsItem is the type of an item that declares tools. Codex sends its own so for some models.
const toolsItem = "additional_tools"

// inputItem has the fields of every type of item that is read.
type inputItem struct {
	Type      string         `json:"type"`
	ID        string         `json:"id"`
	Role      string         `json:"role"`
	Content   inputParts     `json:"content"`
	CallID    string         `json:"call_id"`
	Namespace string         `json:"namespace"`
	Name      string         `json:"name"`
	Arguments string         `json:"arguments"`
	Input     string         `json:"input"`
	Output    inputParts     `json:"output"`
	Tools     []responseTool `json:"tools"`
}

// kind returns the item's type, which a message and a reference may leave out.
func (item *inputItem) kind() string {
	switch {
	case item.Type != "":
		return item.Type
	case item.Role == "" && item.ID != "":
		return "item_reference"
	}
	return "message"
}

type inputItems []*inputItem

func (items *inputItems) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	return oneOrMany(dec, (*[]*inputItem)(items), func(text string) *inputItem {
		return &inputItem{Role: "user", Content: inputParts{textPart(text)}}
	})
}

type inputPart struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	Refusal  string `json:"refusal"`
	ImageURL string `json:"image_url"`
}

func textPart(text string) inputPart { return inputPart{Type: "input_text", Text: text} }

type inputParts []inputPart

func (p *inputParts) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	return oneOrMany(dec, (*[]inputPart)(p), textPart)
}

func (c *conversation) addItems(items inputItems) error {
	if len(items) == 0 {
		return badParam("input", "a text or at least one item is needed")
	}
	for i, item := range items {
		param := fmt.Sprintf("input.[%d]", i)
		if item == nil {
			return badParam(param, "an item must be an object")
		}
		if err := c.addItem(item, param); err != nil {
			return err
		}
	}
	if err := c.checkNotEmpty("input"); err != nil {
		return err
	}
	// In this API, other items may come between a call and its result.
	return c.endRound("an output item with its call_id")
}

func (c *conversation) addItem(item *inputItem, param string) error {
	switch item.kind() {
	case "message":
		return c.addMessageItem(item, param)
	case "function_call":
		return c.addCallItem(item, item.Arguments, param)
	case "custom_tool_call":
		return c.addCallItem(item, string(encode(freeformArguments{item.Input})), param)
	case "function_call_output", "custom_tool_call_output":
		text, err := c.partsText(item.Output, param+".output")
		if err != nil {
			return err
		}
		return c.addResult(item.CallID, text, param+".call_id")
	case "reasoning", toolsItem:
		return nil
	case "item_reference":
		if strings.HasPrefix(item.ID, reasoningPrefix) {
			return nil // Reasoning is left out in any case, so nothing is lost.
		}
		return badParam(param, "nothing is stored here, so send the item itself and not a reference to it; "+
			"in the AI SDK, set providerOptions: { openai: { store: false } }")
	}
	return badParam(param+".type", "%.40q is not supported, only messages, calls and their outputs", item.Type)
}

func (c *conversation) addMessageItem(item *inputItem, param string) error {
	kind, known := speakerBlock(item.Role)
	if !known {
		return badParam(param+".role", "%.40q is not one of system, developer, user, assistant", item.Role)
	}
	text, err := c.partsText(item.Content, param+".content")
	if err != nil {
		return err
	}
	c.add(block{kind: kind, text: text})
	return nil
}

func (c *conversation) addCallItem(item *inputItem, arguments, param string) error {
	if item.Name == "" {
		item.Namespace = "" // A namespace alone is not the name of a tool.
	}
	return c.addCall(pastCall{
		id: item.CallID, tool: fullName(item.Namespace, item.Name), arguments: arguments,
		idParam: param + ".call_id", toolParam: param + ".name", param: param,
	})
}

// partsText joins parts, with a note in place of each image.
func (c *conversation) partsText(parts inputParts, param string) (string, error) {
	var texts []string
	for i, p := range parts {
		switch p.Type {
		case "input_text", "output_text", "text", "refusal":
			texts = append(texts, p.Text, p.Refusal)
		case "input_image":
			note, err := c.attach(p.ImageURL, fmt.Sprintf("%s.[%d].image_url", param, i))
			if err != nil {
				return "", err
			}
			texts = append(texts, note)
		default:
			at := fmt.Sprintf("%s.[%d].type", param, i)
			return "", badParam(at, "%.40q is not supported, only text and input_image", p.Type)
		}
	}
	return joinParts(texts), nil
}
