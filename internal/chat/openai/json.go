package openai

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/signedin/signedin/session"
)

// The limits on any JSON that is read: a request, with the schemas in it, and
// what the model writes.
const (
	maxDepth  = 64
	maxTokens = 250_000
)

// lenient lets a request hold what JavaScript makes of a string that was cut
// through an emoji.
func lenient() json.Options { return jsontext.AllowInvalidUTF8(true) }

// checkJSON checks that data is one JSON value within the limits, with no key
// twice in an object, and counts its tokens. Its error reads on from a subject,
// such as "the request".
func checkJSON(data []byte, options ...json.Options) (int, error) {
	dec := jsontext.NewDecoder(bytes.NewBuffer(data), options...)
	for tokens := 1; ; tokens++ {
		_, err := dec.ReadToken()
		switch {
		case err != nil:
			return 0, fmt.Errorf("is not valid JSON: %s", syntaxFault(err))
		case dec.StackDepth() > maxDepth:
			return 0, fmt.Errorf("is nested more than %d deep", maxDepth)
		case tokens > maxTokens:
			return 0, fmt.Errorf("has more than %d JSON tokens", maxTokens)
		case dec.StackDepth() > 0:
			continue
		}
		_, err = dec.ReadToken()
		if !errors.Is(err, io.EOF) {
			return 0, errors.New("is not valid JSON: more follows the first value")
		}
		return tokens, nil
	}
}

func syntaxFault(err error) string {
	if errors.Is(err, io.EOF) {
		return "it is empty"
	}
	return clip(strings.TrimPrefix(err.Error(), "jsontext: "))
}

// clip shortens text that came from a client or a model to fit in a message.
func clip(s string) string {
	const most = 400
	if len(s) <= most {
		return s
	}
	// A validator's verdict comes after the value that it quotes.
	return strings.ToValidUTF8(s[:most/2]+" … "+s[len(s)-most/2:], "")
}

// wrongType names the field, under parent, that could not be decoded.
func wrongType(parent string, err error) error {
	var path []string
	if parent != "" {
		path = append(path, parent)
	}
	if e, ok := errors.AsType[*json.SemanticError](err); ok {
		for step := range e.JSONPointer.Tokens() {
			if _, err := strconv.Atoi(step); err == nil {
				step = "[" + step + "]"
			}
			path = append(path, step)
		}
	}
	if len(path) == 0 {
		return session.Errorf(session.ErrBadRequest, "the request is not a JSON object")
	}
	return badParam(clip(strings.Join(path, ".")), "the value has the wrong type")
}

// oneOrMany decodes an array, or a string that stands for an array of one.
func oneOrMany[T any](dec *jsontext.Decoder, many *[]T, one func(string) T) error {
	if dec.PeekKind() != '"' {
		return json.UnmarshalDecode(dec, many)
	}
	var s string
	err := json.UnmarshalDecode(dec, &s)
	*many = []T{one(s)}
	return err
}

// isAbsent reports a field that is missing or null.
func isAbsent(raw jsontext.Value) bool { return raw.Kind() == 0 || raw.Kind() == 'n' }

// encode is for this package's own types, which always encode.
func encode[T any](v T) []byte {
	data, _ := json.Marshal(v, lenient())
	return data
}
