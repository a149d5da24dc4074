package openai

import (
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// frames writes server-sent events. After a write fails it does nothing.
type frames struct {
	w io.Writer
	// encoder keeps its buffer between events, several of which can hold the whole answer.
	encoder *jsontext.Encoder
	err     error
}

func newFrames(w io.Writer) *frames {
	return &frames{w: w, encoder: jsontext.NewEncoder(w, lenient())}
}

func (f *frames) write(text string) {
	if f.err == nil {
		_, f.err = io.WriteString(f.w, text)
	}
}

// sendEvent sends v as one line of JSON. The event's name may be empty.
func sendEvent[T any](f *frames, name string, v T) {
	if name != "" {
		f.write("event: " + name + "\n")
	}
	f.write("data: ")
	if f.err == nil {
		f.err = json.MarshalEncode(f.encoder, v) // This ends the line too.
	}
	f.write("\n")
}
