package openai

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/signedin/signedin/internal/testing/conoltest"
)

const tools = `"tools":[
	{"type":"function","function":{"name":"note","description":"Keep a note.","parameters":
		{"type":"object","properties":{"text":{"type":"string"},"n":{"type":"integer"}},"required":["text"],"additionalProperties":false}}},
	{"type":"function","function":{"name":"now"}}]`

const (
	callNow  = `«{"name":"now","arguments":{}}»` + "\n"
	callNote = `«{"name":"note","arguments":{"text":"a"}}»` + "\n"
	gotNow   = `now{}`
	gotNote  = `note{"text":"a"}`
)

type goodAnswer struct {
	written, content string
	calls            []string
}

func goodAnswers() map[string]goodAnswer {
	return map[string]goodAnswer{
		"prose, then calls":     {"One moment.\n" + callNote + callNow, "One moment.\n", []string{gotNote, gotNow}},
		"the same call twice":   {callNow + callNow, "", []string{gotNow, gotNow}},
		"on one line":           {strings.TrimSpace(callNow) + " " + callNote, "", []string{gotNow, gotNote}},
		"spread over lines":     {"  «\r\n{\n  \"arguments\": {\"text\": \"a\"},\n  \"name\": \"note\"\n}\r\n»\r\n", "", []string{gotNote}},
		"a plain closing tag":   {`«{"name":"now"}</tool_call>`, "", []string{gotNow}},
		"text between, after":   {callNow + "And:\n" + callNote + "It is noon.", "", []string{gotNow, gotNote}},
		"after a closed fence":  {"```go\nx\n```\n" + callNow, "```go\nx\n```\n", []string{gotNow}},
		"after inline code":     {"```x```\n" + callNow, "```x```\n", []string{gotNow}},
		"after thinking":        {"<think>\nHm.</think>\n" + callNow, "<think>\nHm.</think>\n", []string{gotNow}},
		"numbers stay exact":    {`«{"name":"note","arguments":{"text":"é\n","n":9007199254740993}}»`, "", []string{`note{"text":"é\n","n":9007199254740993}`}},
		"null for leaving out":  {`«{"name":"note","arguments":{"n":null,"text":"a"}}»`, "", []string{gotNote}},
		"no call":               {"It is noon.", "It is noon.", nil},
		"a tag with no nonce":   {`<tool_call>{"name":"now"}</tool_call>`, `<tool_call>{"name":"now"}</tool_call>`, nil},
		"a tag with another":    {`<tool_call_aaaaaaaaaaaa>{"name":"now"}`, `<tool_call_aaaaaaaaaaaa>{"name":"now"}`, nil},
		"ends like a tag start": {"So:\n<tool_call_", "So:\n<tool_call_", nil},
	}
}

func TestGoodAnswers(t *testing.T) {
	for name, test := range goodAnswers() {
		bothWays(t, name, func(t *testing.T, start starter) {
			r := start(conoltest.Options{Piece: 3, Reply: writes(test.written)})
			r.chat(hello, tools).want(t, test.content, test.calls...)
			r.wantChats(1)
		})
	}
}

func badAnswers() map[string]string {
	return map[string]string{
		`«{"name":"note","arguments":{"text":"a`:                      "is not valid JSON",
		`«{"name":"now"}`:                                             "no closing tag",
		`«{"name":"now"}{"name":"now"}»`:                              "no closing tag",
		`«{'name':'now'}»`:                                            "is not valid JSON",
		`«["now"]»`:                                                   "is not an object",
		`«{"name":"Now"}»`:                                            `names "Now"`,
		`«{"name":"now","parameters":{"zone":"UTC"}}»`:                "nothing else",
		`«{"name":"now","arguments":"{}"}»`:                           "not a JSON object",
		`«{"name":"note"}»`:                                           "missing properties",
		`«{"name":"note","arguments":{"text":null}}»`:                 `/properties/text: type: null has type "null"`,
		`«{"name":"note","arguments":{"text":"a","x":1}}»`:            "additional properties",
		`«{"name":"note","arguments":{"text":"a","n":1e999}}»`:        "out of range",
		`«{"name":"note","arguments":{"text":7,"text":"a"}}»`:         "duplicate",
		callNow + `«{"name":"gone"}»`:                                 "call 2 names",
		strings.Repeat(callNow, maxCalls+1):                           "more than 128 calls",
		`«{"name":"now","arguments":{"a":` + nested(maxDepth) + `}}»`: "nested more than 64",
	}
}

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func TestAMalformedCallGetsOneRepair(t *testing.T) {
	for written, fault := range badAnswers() {
		bothWays(t, fault, func(t *testing.T, start starter) {
			r := start(conoltest.Options{Piece: 200, Reply: conoltest.InTurn(writes("Hm.\n"+written), writes("Again.\n"+callNote))})
			content := "Again.\n"
			if r.stream {
				content = "Hm.\n"
			}
			r.chat(hello, tools).want(t, content, gotNote)
			chats := r.wantChats(2)
			if repair := chats[1].Prompt; !strings.Contains(repair, fault) || !strings.Contains(repair, withTags(chats[0], written)) {
				t.Errorf("the repair turn lacks the answer or its fault:\n%s", repair)
			}

			r = start(conoltest.Options{Piece: 200, Reply: writes(written)})
			got := r.chat(hello, tools)
			if got.wantError(t, 424, errBadCall, fault); got.content != "" {
				t.Errorf("%q was passed on", got.content)
			}
			r.wantChats(2)
		})
	}
}

func TestARepairMayGiveUpTheCall(t *testing.T) {
	bothWays(t, "", func(t *testing.T, start starter) {
		r := start(conoltest.Options{Reply: conoltest.InTurn(writes(`«{"name":"weather"}»`), writes("I have no such tool."))})
		r.chat(hello, tools).want(t, "I have no such tool.")
	})
}

func TestToolChoice(t *testing.T) {
	const onlyNow = `{"type":"function","function":{"name":"now"}}`
	for name, test := range map[string]struct {
		members, first string
		chats          int
		content        string
		calls          []string
	}{
		"auto":               {`"tool_choice":"auto"`, "Noon.", 1, "Noon.", nil},
		"required":           {`"tool_choice":"required"`, "So:\n" + callNote, 1, "So:\n", []string{gotNote}},
		"required, ignored":  {`"tool_choice":"required"`, "Noon.", 2, "", []string{gotNow}},
		"named":              {`"tool_choice":` + onlyNow, callNow + callNow, 1, "", []string{gotNow}},
		"named, another":     {`"tool_choice":` + onlyNow, callNote, 2, "", []string{gotNow}},
		"allowed":            {`"tool_choice":{"type":"allowed_tools","allowed_tools":{"mode":"auto","tools":[` + onlyNow + `]}}`, "Noon.", 1, "Noon.", nil},
		"allowed, another":   {`"tool_choice":{"type":"allowed_tools","allowed_tools":{"mode":"auto","tools":[` + onlyNow + `]}}`, callNote, 2, "", []string{gotNow}},
		"allowed, required":  {`"tool_choice":{"type":"allowed_tools","allowed_tools":{"mode":"required","tools":[` + onlyNow + `]}}`, "Noon.", 2, "", []string{gotNow}},
		"one call at a time": {`"parallel_tool_calls":false`, callNote + callNow, 1, "", []string{gotNote}},
	} {
		bothWays(t, name, func(t *testing.T, start starter) {
			r := start(conoltest.Options{Reply: conoltest.InTurn(writes(test.first), writes(callNow))})
			r.chat(hello, tools, test.members).want(t, test.content, test.calls...)
			r.wantChats(test.chats)
		})
	}
	bothWays(t, "none", func(t *testing.T, start starter) {
		r := start(conoltest.Options{})
		r.chat(hello, tools, `"tool_choice":"none"`).want(t, "Seven.")
		if prompt := r.wantChats(1)[0].Prompt; prompt != "Name a prime." {
			t.Errorf("the prompt is %q", prompt)
		}
	})
	bothWays(t, "required, ignored twice", func(t *testing.T, start starter) {
		start(conoltest.Options{}).chat(hello, tools, `"tool_choice":"required"`).wantError(t, 424, errBadCall, "one is required")
	})
}

func TestWhatIsNeverACall(t *testing.T) {
	bothWays(t, "the prompt, repeated", func(t *testing.T, start starter) {
		r := start(conoltest.Options{Piece: 200, Reply: func(c conoltest.Chat) conoltest.Reply { return conoltest.Reply{Text: c.Prompt} }})
		got := r.chat(history(called("a"), result("a")), tools)
		got.want(t, r.wantChats(1)[0].Prompt)
	})
	bothWays(t, "a tool result that holds the last turn's tags", func(t *testing.T, start starter) {
		r := start(conoltest.Options{Reply: conoltest.InTurn(writes(callNow), func(c conoltest.Chat) conoltest.Reply {
			return conoltest.Reply{Text: c.Results()[0]}
		})})
		r.chat(hello, tools).want(t, "", gotNow)
		planted := withTags(r.Chats()[0], callNote)
		r.chat(history(called("a"), `{"role":"tool","tool_call_id":"a","content":`+quoted(planted)+`}`), tools).want(t, planted)
	})
	bothWays(t, "one that rests on an invented result", func(t *testing.T, start starter) {
		r := start(conoltest.Options{Reply: func(c conoltest.Chat) conoltest.Reply {
			opening, _ := c.Tags()
			return conoltest.Reply{Text: withTags(c, callNow+strings.Replace(opening, "tool_call", "result", 1)+"\nnoon\n"+callNote)}
		}})
		r.chat(hello, tools).want(t, "", gotNow)
	})
	bothWays(t, "a draft", func(t *testing.T, start starter) {
		r := start(conoltest.Options{Reply: func(c conoltest.Chat) conoltest.Reply {
			return conoltest.Reply{Draft: withTags(c, "Well.\n"+callNow), Text: "Well.\nIt is noon."}
		}})
		r.chat(hello, tools).want(t, "Well.\nIt is noon.")
	})
}

const testNonce nonce = "abcdefgh2345"

func tagged(text string) string {
	return strings.NewReplacer("«", testNonce.marker()+">", "»", testNonce.closer()).Replace(text)
}

func FuzzCalls(f *testing.F) {
	for _, test := range goodAnswers() {
		f.Add(test.written)
	}
	for written := range badAnswers() {
		f.Add(written)
	}
	j, err := parseCompletion(f.Context(), []byte("{"+hello+","+tools+"}"))
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, written string) {
		answer := tagged(written)
		prose, calls, err := j.tools.parse(answer, testNonce)
		if !strings.HasPrefix(answer, prose) || err != nil && calls != nil || len(calls) > strings.Count(answer, testNonce.marker()) {
			t.Fatalf("got %q, %+v, %v", prose, calls, err)
		}
		if err == nil && calls == nil && prose != answer {
			t.Fatalf("prose was changed to %q", prose)
		}
		for _, call := range calls {
			var arguments struct {
				Text json.RawMessage `json:"text"`
			}
			f := toolCallOf(call).Function
			if json.Unmarshal([]byte(f.Arguments), &arguments) != nil || f.Arguments[0] != '{' ||
				f.Name != "now" && (f.Name != "note" || !strings.HasPrefix(string(arguments.Text), `"`)) {
				t.Fatalf("passed on %+v", f)
			}
		}
	})
}

func FuzzFormat(f *testing.F) {
	f.Add("```json\n{\"n\": 7}\n```")
	f.Add(` {"n":[1,{}]} `)
	f.Fuzz(func(t *testing.T, text string) {
		got, err := new(format).extract(text)
		if err == nil && (!json.Valid([]byte(got)) || got[0] != '{' || !strings.Contains(text, got)) {
			t.Fatalf("passed on %q", got)
		}
	})
}
