package openai

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net/http"

	"github.com/go-json-experiment/json"

	"github.com/signedin/signedin/session"
)

// The functions in this file are the client's side, for "signedin ask". They
// read what Handler writes, and not what any other server might.

// Question returns the body of a request with one user message.
func Question(prompt, model, effort string, stream bool) []byte {
	type userMessage struct {
		Role    string `json:"role"`
		Content string `json:"content"`
	}
	return encode(struct {
		Model    string        `json:"model"`
		Messages []userMessage `json:"messages"`
		Effort   string        `json:"reasoning_effort,omitzero"`
		Stream   bool          `json:"stream"`
	}{model, []userMessage{{"user", prompt}}, effort, stream})
}

// ReadAnswer calls each with a whole answer, or with every chunk of a stream,
// and with its JSON. A failure that the server reports is a *session.Error.
func ReadAnswer(resp *http.Response, each func(Completion, []byte) error) error {
	whole := resp.Header.Get("Content-Type") != "text/event-stream"
	in := bufio.NewReader(resp.Body)
	for {
		line, err := in.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		if err != nil {
			return session.Errorf(session.ErrUnavailable, "the daemon's answer is incomplete: %v", err)
		}
		data, isEvent := bytes.CutPrefix(line, []byte("data: "))
		if !whole && !isEvent {
			continue
		}
		if string(data) == "[DONE]\n" {
			return nil
		}
		var f struct {
			Completion
			ErrorBody
		}
		err = json.Unmarshal(data, &f)
		recognised := f.Error != nil || f.Object != ""
		if err != nil || !recognised {
			return session.Errorf(session.ErrInternal, "the daemon answered %s, and not in OpenAI's shape", resp.Status)
		}
		if f.Error != nil {
			return f.Error.Err()
		}
		if err := each(f.Completion, data); err != nil || whole {
			return err
		}
	}
}
