package openai

import (
	"errors"
	"fmt"
	"io"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/signedin/signedin/internal/chat/memory"
	"github.com/signedin/signedin/internal/testing/conoltest"
	"github.com/signedin/signedin/session"
)

func history(messages ...string) string {
	return `"messages":[{"role":"user","content":"Go."},` + strings.Join(messages, ",") + "]"
}

func called(ids ...string) string {
	var calls []string
	for _, id := range ids {
		calls = append(calls, `{"id":"`+id+`","type":"function","function":{"name":"now","arguments":"{}"}}`)
	}
	return `{"role":"assistant","tool_calls":[` + strings.Join(calls, ",") + "]}"
}

func result(id string) string { return `{"role":"tool","tool_call_id":"` + id + `","content":"noon"}` }

func userParts(parts string) string { return `"messages":[{"role":"user","content":[` + parts + `]}]` }

func toolWith(parameters string) string {
	return `"tools":[{"type":"function","function":{"name":"f","parameters":` + parameters + `}}]`
}

// repeated joins n copies of format, each with its number.
func repeated(n int, format string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(items, ",")
}

type badRequest struct{ members, param, text string }

func badRequests() []badRequest {
	const user = `{"role":"user","content":"And?"}`
	return []badRequest{
		{`"model":"x"`, "messages", "at least one"},
		{`"messages":[{"role":"user","content":" "},{"role":"system"}]`, "messages", "every message is empty"},
		{`"messages":{}`, "messages", "wrong type"},
		{history(`{"role":"user","content":7}`), "messages.[1].content", "wrong type"},
		{history(`{"role":"robot"}`), "messages.[1].role", `"robot"`},
		{history(called("a", "b", "c"), result("b")), "messages.[1].tool_calls", `have none: "a", "c"`},
		{history(called("a"), user, result("a")), "messages.[1].tool_calls", `have none: "a"`},
		{history(called("a"), result("a"), result("z")), "messages.[3].tool_call_id", `"z" is not the id`},
		{history(called("a"), result("a"), user, result("a")), "messages.[4].tool_call_id", `"a" is not the id`},
		{history(called("a"), result("a"), result("a")), "messages.[3].tool_call_id", "answered already"},
		{history(result("a")), "messages.[1].tool_call_id", `"a"`},
		{history(called("a", "a")), "messages.[1].tool_calls.[1].id", "two calls"},
		{history(called("")), "messages.[1].tool_calls.[0].id", "needs an id"},
		{history(strings.Replace(called("a"), "assistant", "user", 1)), "messages.[1].tool_calls", "only an assistant"},
		{userParts(`{"type":"input_audio"}`), "messages.[0].content.[0].type", "input_audio"},
		{userParts(imagePart("http://127.0.0.1/cat.png")), "messages.[0].content.[0].image_url.url", "no other URL is fetched"},
		{userParts(imagePart("data:text/html;base64,AAAA")), "messages.[0].content.[0].image_url.url", "PNG"},
		{userParts(imagePart("data:image/png;base64,!")), "messages.[0].content.[0].image_url.url", "base64"},
		{hello + `,"n":2`, "n", "one choice"},
		{hello + `,"logprobs":true`, "logprobs", "no probabilities"},
		{hello + `,"modalities":["text","audio"]`, "modalities", "text only"},
		{hello + `,"web_search_options":{}`, "web_search_options", "search"},
		{hello + `,"functions":[{"name":"f"}]`, "functions", "use tools"},
		{hello + `,"stop":7`, "stop", "wrong type"},
		{hello + `,"response_format":{"type":"xml"}`, "response_format.type", `"xml"`},
		{hello + `,"response_format":{"type":"json_schema","json_schema":{"schema":[]}}`, "response_format.json_schema.schema", "must be an object"},
		{hello + `,"tools":[{"type":"custom","custom":{"name":"f"}}]`, "tools.[0].type", `"custom"`},
		{hello + `,"tools":[{"type":"function","function":{"name":"a b"}}]`, "tools.[0].function.name", `"a b"`},
		{hello + `,"tools":[` + repeated(2, `{"type":"function","function":{"name":"f"},"x":%d}`) + `]`, "tools.[1].function.name", "two tools"},
		{hello + "," + toolWith(`{"type":7}`), "tools.[0].function.parameters", "not a JSON Schema"},
		{hello + `,"tool_choice":"required"`, "tool_choice", "no tool to call"},
		{hello + "," + tools + `,"tool_choice":"always"`, "tool_choice", `"always"`},
		{hello + "," + tools + `,"tool_choice":7`, "tool_choice", "wrong type"},
		{hello + "," + tools + `,"tool_choice":{"type":"custom"}`, "tool_choice", `"custom"`},
		{hello + "," + tools + `,"tool_choice":{"type":"function","function":{"name":"x"}}`, "tool_choice", `"x" is not the name`},
		{hello + "," + tools + `,"tool_choice":{"type":"allowed_tools","allowed_tools":{}}`, "tool_choice.allowed_tools.mode", "auto or required"},
		{hello + `,"reasoning_effort":"hard"`, "", `"hard"`},
		{hello + "," + hello, "", "duplicate"},
		{hello + `,`, "", "not valid JSON"},
	}
}

func overLimits() []badRequest {
	return []badRequest{
		{hello + `,"x":` + strings.Repeat("[", maxDepth) + strings.Repeat("]", maxDepth), "", "nested more than 64"},
		{hello + `,"x":[` + strings.Repeat("0,", maxTokens) + `0]`, "", "JSON tokens"},
		{hello + `,"stop":[` + repeated(maxStops+1, `"%d"`) + `]`, "stop", "the limit"},
		{hello + `,"stop":"` + strings.Repeat("x", maxStopLen+1) + `"`, "stop", "the limit"},
		{hello + `,"tools":[` + repeated(maxTools+1, `{"type":"function","function":{"name":"f%d"}}`) + `]`, "tools", "over the limit"},
		{userParts(repeated(maxImages+1, imagePart("data:image/png;base64,%04d"))), "messages.[0].content.[100].image_url.url", "at most 100"},
		{hello + "," + toolWith(`{"title":"`+strings.Repeat("x", 2<<20)+`"}`), "tools.[0].function.parameters", "over the limit"},
		{hello + "," + toolWith(`{"anyOf":[`+strings.Repeat("{},", 20_000)+`{}]}`), "tools.[0].function.parameters", "over the limit"},
		{hello + "," + toolWith(`{"properties":{"`+strings.Repeat("x", 1<<16)+`":{"anyOf":[`+repeated(200, `{"const":%d}`)+`]}}}`), "tools.[0].function.parameters", "paths"},
		{hello + "," + toolWith(strings.Repeat(`{"not":`, 40)+`{"title":"`+strings.Repeat("x", 256<<10)+`"}`+strings.Repeat("}", 40)), "tools.[0].function.parameters", "deeply nested"},
		{hello + "," + toolWith(`{"pattern":"`+strings.Repeat("x", 4097)+`"}`), "tools.[0].function.parameters", "4096 bytes"},
		{hello + "," + toolWith(`{"pattern":"`+strings.Repeat("x{1000}", 500)+`"}`), "tools.[0].function.parameters", "expand"},
	}
}

func TestBadRequestsReachNoSite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, conoltest.Options{}, false)
		for _, test := range append(badRequests(), overLimits()...) {
			got := r.chat(test.members)
			got.wantError(t, 400, session.ErrBadRequest, test.text)
			if param := quoted(test.param); test.param != "" && !strings.Contains(got.body, `"type":"invalid_request_error","param":`+param) {
				t.Errorf("got %s, want the param %s", got.body, param)
			}
		}
		for _, body := range []string{"", "[]", "7"} {
			r.post("/chat/completions", body).wantError(t, 400, session.ErrBadRequest, "the request is not")
		}
		r.chat(history(`{"role":"user","content":"`+strings.Repeat("x", MaxPrompt)+`"}`)).wantError(t, 413, session.ErrTooLarge, "8 MiB of text")
		if n := r.Requests(""); n != 0 {
			t.Errorf("the site got %d requests", n)
		}
	})
}

type spaces struct{}

func (spaces) Read(p []byte) (int, error) { return copy(p, strings.Repeat(" ", len(p))), nil }

func TestAnEndlessBodyIsRefused(t *testing.T) {
	for _, declared := range []int64{-1, MaxRequest + 1} {
		w, r := httptest.NewRecorder(), httptest.NewRequest("POST", "/", io.NopCloser(spaces{}))
		r.ContentLength = declared
		if NewHandler(nil, new(memory.Budget)).ChatCompletions(w, r); w.Code != 413 {
			t.Errorf("got %d %s", w.Code, w.Body)
		}
	}
}

func FuzzRequest(f *testing.F) {
	for _, test := range badRequests() {
		f.Add("{" + test.members + "}")
	}
	f.Add("{" + history(called("a"), result("a")) + "," + tools + `,"stop":["x"],"response_format":{"type":"json_object"}}`)
	f.Add("{" + userParts(imagePart("data:image/png;base64,UE5HIQ==")) + "}")
	f.Fuzz(func(t *testing.T, body string) { checkParser(t, parseCompletion, body) })
}

// checkParser holds a parser to what must be true of any body.
func checkParser(t *testing.T, parse parser, body string) {
	w, r := httptest.NewRecorder(), httptest.NewRequest("POST", "/", strings.NewReader(body))
	j, err := readJob(t.Context(), w, r, new(memory.Hold), parse)
	if err != nil {
		if !errors.Is(err, session.ErrBadRequest) {
			t.Fatalf("got %#v", err)
		}
		return
	}
	// A model that repeats its prompt makes no call.
	n := newNonce()
	if _, rest := cutAtMarker(j.prompt(n, nil), n.marker()); rest != "" {
		t.Fatalf("the prompt holds a call: %q", rest)
	}
	// Whatever the answer repeats of the request, it is one line of JSON.
	j.wire.whole(w, &reply{prose: "Seven."})
	if _, err := checkJSON(w.Body.Bytes()); err != nil || strings.Count(w.Body.String(), "\n") != 1 {
		t.Fatalf("the answer is %q: %v", w.Body, err)
	}
}
