package openai

import (
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

type formatSpec struct {
	Type       string `json:"type"`
	JSONSchema struct {
		Description string         `json:"description,omitzero"`
		Schema      jsontext.Value `json:"schema,omitempty"`
	} `json:"json_schema"`
}

// format is a response_format that asks for JSON.
type format struct {
	formatSpec
	schema *schema // nil takes any object
}

// newFormat returns nil for plain text.
func newFormat(spec formatSpec, schemas *compiler) (*format, error) {
	switch spec.Type {
	case "", "text":
		return nil, nil
	case "json_object":
		return &format{}, nil
	case "json_schema":
		s, err := schemas.compile(spec.JSONSchema.Schema, nil)
		if err != nil {
			return nil, badParam("response_format.json_schema.schema", "%v", err)
		}
		return &format{spec, s}, nil
	}
	return nil, badParam("response_format.type", "%.40q is not one of text, json_object, json_schema", spec.Type)
}

// extract returns the JSON that text is, less a code fence around it.
func (f *format) extract(text string) (string, error) {
	text = strings.TrimSpace(text)
	if first, rest, _ := strings.Cut(text, "\n"); fenceOf(first) != "" {
		text = strings.TrimSpace(strings.TrimRight(rest, first[:1]))
	}
	data := []byte(text)
	if err := checkJSON(data); err != nil {
		return "", fmt.Errorf("the reply %w", err)
	}
	if f.schema == nil && text[0] != '{' {
		return "", errors.New("the reply is not a JSON object")
	}
	if err := f.schema.validate(data); err != nil {
		return "", fmt.Errorf("the reply does not fit the schema: %w", err)
	}
	return text, nil
}
