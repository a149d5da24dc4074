package conol

import (
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// snapshot is one entry of the chat, with all of its text so far.
type snapshot struct {
	Role string
	Type string
	Text content
}

// UnmarshalJSONFrom leaves out the user's turn where it can. Every event may
// repeat it, and it holds the whole prompt.
func (s *snapshot) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() != '{' {
		return json.UnmarshalDecode(dec, new(struct{})) // This takes null, and refuses the rest.
	}
	if _, err := dec.ReadToken(); err != nil {
		return err
	}
	for dec.PeekKind() != '}' {
		if err := s.readMember(dec); err != nil {
			return err
		}
	}
	_, err := dec.ReadToken()
	return err
}

func (s *snapshot) readMember(dec *jsontext.Decoder) error {
	token, err := dec.ReadToken()
	if err != nil {
		return err
	}
	switch name := token.String(); {
	case name == "role":
		return json.UnmarshalDecode(dec, &s.Role)
	case name == "type":
		return json.UnmarshalDecode(dec, &s.Type)
	case name == "content" && s.Role != "user":
		return json.UnmarshalDecode(dec, &s.Text)
	}
	return dec.SkipValue()
}

// content is the text of a string, a part or an array of them.
type content string

func (c *content) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() != '[' {
		text, err := readPart(dec)
		*c = content(text)
		return err
	}
	if _, err := dec.ReadToken(); err != nil {
		return err
	}
	var joined strings.Builder
	for dec.PeekKind() != ']' {
		text, err := readPart(dec)
		if err != nil {
			return err
		}
		if joined.Len() == 0 && dec.PeekKind() == ']' {
			*c = content(text) // A lone part, which is the usual case, is not copied.
			break
		}
		joined.WriteString(text)
		*c = content(joined.String())
	}
	_, err := dec.ReadToken()
	return err
}

func readPart(dec *jsontext.Decoder) (string, error) {
	var part struct {
		Type string `json:"type"`
		Text string `json:"text"`
	}
	var err error
	switch dec.PeekKind() {
	case '"':
		err = json.UnmarshalDecode(dec, &part.Text)
	case '{':
		err = json.UnmarshalDecode(dec, &part)
	default:
		err = dec.SkipValue()
	}
	if part.Type != "" && part.Type != "text" {
		return "", err
	}
	return part.Text, err
}
