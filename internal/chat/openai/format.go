package openai

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/signedin/signedin/internal/chat/schema"
)

// formatSpec describes the JSON that a client asks for. It is also how that is shown to the model.
type formatSpec struct {
	Description string         `json:"description,omitzero"`
	Schema      jsontext.Value `json:"schema,omitzero"`
}

// format asks for an answer in JSON.
type format struct {
	formatSpec
	schema *schema.Schema // nil takes any object
}

// formatParams name the fields of a request that hold a format's kind and its schema.
type formatParams struct{ kind, schema string }

// newFormat returns nil for plain text.
func newFormat(
	ctx context.Context, c *schema.Compiler, kind string, spec formatSpec, at formatParams,
) (*format, error) {
	switch kind {
	case "", "text":
		return nil, nil
	case "json_object":
		return &format{}, nil
	case "json_schema":
		compiled, err := c.Compile(ctx, spec.Schema)
		if err != nil {
			return nil, badSchema(at.schema, err)
		}
		return &format{spec, compiled}, nil
	}
	return nil, badParam(at.kind, "%.40q is not one of text, json_object, json_schema", kind)
}

// extract returns the JSON that text is, less a code fence around it.
func (f *format) extract(text string) (string, error) {
	text = strings.TrimSpace(text)
	if first, rest, _ := strings.Cut(text, "\n"); fenceOf(first) != "" {
		text = strings.TrimSpace(strings.TrimRight(rest, first[:1]))
	}
	data := []byte(text)
	if _, err := checkJSON(data); err != nil {
		return "", fmt.Errorf("the reply %w", err)
	}
	if f.schema == nil && text[0] != '{' {
		return "", errors.New("the reply is not a JSON object")
	}
	if err := f.schema.Validate(data); err != nil {
		return "", fmt.Errorf("the reply does not fit the schema: %s", clip(err.Error()))
	}
	return text, nil
}
