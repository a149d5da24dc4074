package openai

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/signedin/signedin/session"
)

// MaxRequest bounds a request's body, images included.
const MaxRequest = 32 << 20

// The limits on any JSON that is read: a request, with the schemas in it, and
// what the model writes.
const (
	maxDepth  = 64
	maxTokens = 250_000
)

// request is the body of POST /chat/completions. A field that is not here is
// ignored.
type request struct {
	Model         string    `json:"model"`
	Messages      []message `json:"messages"`
	Stream        bool      `json:"stream"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
	Effort     string         `json:"reasoning_effort"`
	Stop       stopList       `json:"stop"`
	Format     formatSpec     `json:"response_format"`
	Tools      []toolSpec     `json:"tools"`
	ToolChoice jsontext.Value `json:"tool_choice"`
	Parallel   *bool          `json:"parallel_tool_calls"`

	// These are refused, since an answer that ignored them would mislead.
	N          *int             `json:"n"`
	Logprobs   bool             `json:"logprobs"`
	Modalities []string         `json:"modalities"`
	Audio      *struct{}        `json:"audio"`
	WebSearch  *struct{}        `json:"web_search_options"`
	Functions  []jsontext.Value `json:"functions"`
}

// job is a request that has been checked, and can be sent to the site.
type job struct {
	model, effort string
	messages      []message
	images        []image
	tools         *toolset // nil if no call may be made
	format        *format  // nil for plain text
	stops         []string
	stream, usage bool
}

func readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	tooLarge := session.Errorf(session.ErrTooLarge, "the request is over the limit of %d MiB", MaxRequest>>20)
	if r.ContentLength > MaxRequest {
		return nil, tooLarge
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, MaxRequest))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, tooLarge
	} else if err != nil {
		return nil, session.Errorf(session.ErrBadRequest, "cannot read the request: %v", err)
	}
	return body, nil
}

// parseRequest does every check that needs no word from the site.
func parseRequest(body []byte) (*job, error) {
	body = bytes.TrimPrefix(body, []byte("\uFEFF"))
	if err := checkJSON(body, lenient()); err != nil {
		return nil, session.Errorf(session.ErrBadRequest, "the request %v", err)
	}
	var req request
	if err := json.Unmarshal(body, &req, lenient()); err != nil {
		return nil, wrongType("", err)
	}
	if err := req.refuseUnsupported(); err != nil {
		return nil, err
	}
	j := &job{
		model: req.Model, effort: req.Effort, messages: req.Messages,
		stream: req.Stream, usage: req.StreamOptions.IncludeUsage,
	}
	var schemas compiler
	var err error
	if err = checkHistory(j.messages); err != nil {
		return nil, err
	}
	if j.stops, err = req.Stop.check(); err != nil {
		return nil, err
	}
	if j.images, err = takeImages(j.messages); err != nil {
		return nil, err
	}
	if j.tools, err = newToolset(&req, &schemas); err != nil {
		return nil, err
	}
	if j.format, err = newFormat(req.Format, &schemas); err != nil {
		return nil, err
	}
	return j, nil
}

func (r *request) refuseUnsupported() error {
	switch {
	case r.N != nil && *r.N != 1:
		return badParam("n", "only one choice can be made for a request")
	case r.Logprobs:
		return badParam("logprobs", "the site gives no probabilities")
	case slices.ContainsFunc(r.Modalities, func(m string) bool { return m != "text" }):
		return badParam("modalities", "the site answers in text only")
	case r.Audio != nil:
		return badParam("audio", "the site answers in text only")
	case r.WebSearch != nil:
		return badParam("web_search_options", "the site's agent cannot be told to search")
	case len(r.Functions) > 0:
		return badParam("functions", "use tools in place of this deprecated field")
	}
	return nil
}

// lenient lets a request hold what JavaScript makes of a string that was cut
// through an emoji.
func lenient() json.Options { return jsontext.AllowInvalidUTF8(true) }

// checkJSON checks that data is one JSON value within the limits, with no key
// twice in an object. Its error reads on from a subject, such as "the request".
func checkJSON(data []byte, options ...json.Options) error {
	dec := jsontext.NewDecoder(bytes.NewBuffer(data), options...)
	for tokens := 1; ; tokens++ {
		_, err := dec.ReadToken()
		switch {
		case err != nil:
			return fmt.Errorf("is not valid JSON: %s", syntaxFault(err))
		case dec.StackDepth() > maxDepth:
			return fmt.Errorf("is nested more than %d deep", maxDepth)
		case tokens > maxTokens:
			return fmt.Errorf("has more than %d JSON tokens", maxTokens)
		case dec.StackDepth() == 0:
			if _, err := dec.ReadToken(); !errors.Is(err, io.EOF) {
				return errors.New("is not valid JSON: more follows the first value")
			}
			return nil
		}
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
