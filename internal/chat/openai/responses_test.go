package openai

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/signedin/signedin/internal/chat/conol"
	"github.com/signedin/signedin/internal/testing/conoltest"
	"github.com/signedin/signedin/session"
)

const (
	question = `"input":"Name a prime."`
	// flatTools are the same as tools.
	flatTools = `"tools":[
		{"type":"function","name":"note","description":"Keep a note.","parameters":
			{"type":"object","properties":{"text":{"type":"string"},"n":{"type":"integer"}},"required":["text"],"additionalProperties":false}},
		{"type":"function","name":"now"}]`
	nowItem, noteItem = "function_call " + gotNow, "function_call " + gotNote
)

func input(items ...string) string {
	return `"input":[{"role":"user","content":"Go."},` + strings.Join(items, ",") + "]"
}

func callItem(id string) string {
	return `{"type":"function_call","call_id":"` + id + `","name":"now","arguments":"{}"}`
}

func resultItem(id string) string {
	return `{"type":"function_call_output","call_id":"` + id + `","output":"noon"}`
}

func TestAPlainResponse(t *testing.T) {
	bothWays(t, "", func(t *testing.T, start starter) {
		r := start(conoltest.Options{Reply: conoltest.Always(conoltest.Reply{Thinking: "Pick a small one.", Text: "Seven is <prime> 🎉."})})
		got := r.respond(question, `"reasoning":{"effort":"max","summary":"auto"}`, `"store":true`, `"max_output_tokens":5`,
			`"previous_response_id":null`, `"conversation":null`, `"text":{"verbosity":"low"}`, `"metadata":{"run":"7"}`)
		got.want(t, "reasoning Pick a small one.", "message Seven is <prime> 🎉.")
		if got.Model != "cog-fast" || got.Usage.Total != conoltest.ContextTokens {
			t.Errorf("got %s", got.body)
		}
		for _, member := range []string{`"store":false`, `"metadata":{"run":"7"}`, `"tools":[]`, `"tool_choice":"auto"`, `"annotations":[]`} {
			if !strings.Contains(got.body, member) {
				t.Errorf("%s is not in %s", member, got.body)
			}
		}
		if chat := r.wantChats(1)[0]; chat.Prompt != "Name a prime." || chat.Effort != "high" {
			t.Errorf("the site got %+v", chat)
		}
	})
}

func TestBothAPIsWriteTheSamePrompt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const png = "data:image/png;base64,UE5HIQ=="
		r := newRig(t, conoltest.Options{Reply: conoltest.Say("{}")}, false)
		r.chat(tools, `"response_format":{"type":"json_schema","json_schema":{"name":"a","schema":{"type":"object"}}}`, `"messages":[
			{"role":"system","content":"Be brief."},
			{"role":"user","content":[{"type":"text","text":"When?"},`+imagePart(png)+`]},
			{"role":"assistant","content":"One moment."},`+called("a", "b")+","+result("b")+","+result("a")+"]").want(t, "{}")
		r.respond(flatTools, `"text":{"format":{"type":"json_schema","name":"a","schema":{"type":"object"}}}`, `"instructions":"Be brief."`, `"input":[
			{"role":"user","content":[{"type":"input_text","text":"When?"},{"type":"input_image","image_url":"`+png+`"}]},
			{"type":"reasoning","id":"rs_1","summary":[{"type":"summary_text","text":"Private."}],"content":null},
			{"type":"item_reference","id":"rs_2"},
			{"type":"message","id":"msg_1","role":"assistant","content":[{"type":"output_text","text":"One moment.","annotations":[]}]},`+
			callItem("a")+","+callItem("b")+","+resultItem("b")+","+resultItem("a")+"]").want(t, "message {}")
		chats, nonces := r.wantChats(2), regexp.MustCompile(`_[a-z2-7]{12}\b`)
		first, second := nonces.ReplaceAllString(chats[0].Prompt, ""), nonces.ReplaceAllString(chats[1].Prompt, "")
		if first != second || string(chats[1].Images[0].Data) != "PNG!" {
			t.Errorf("Chat Completions wrote\n%s\nand Responses\n%s", first, second)
		}
	})
}

func TestBothAPIsReadTheSameCalls(t *testing.T) {
	for name, test := range goodAnswers() {
		bothWays(t, name, func(t *testing.T, start starter) {
			var items []string
			if test.content != "" {
				items = append(items, "message "+test.content)
			}
			for _, call := range test.calls {
				items = append(items, "function_call "+call)
			}
			start(conoltest.Options{Piece: 3, Reply: writes(test.written)}).respond(question, flatTools).want(t, items...)
		})
	}
}

func TestAResponsesToolChoice(t *testing.T) {
	const now = `{"type":"function","name":"now"}`
	for member, test := range map[string]struct {
		first string
		chats int
		item  string
	}{
		`"tool_choice":"none"`:        {"Noon.", 1, "message Noon."},
		`"tool_choice":"auto"`:        {callNote, 1, noteItem},
		`"tool_choice":"required"`:    {"Noon.", 2, nowItem},
		`"tool_choice":` + now:        {callNote, 2, nowItem},
		`"parallel_tool_calls":false`: {callNote + callNow, 1, noteItem},
		`"tool_choice":{"type":"allowed_tools","mode":"auto","tools":[` + now + `]}`:     {callNote, 2, nowItem},
		`"tool_choice":{"type":"allowed_tools","mode":"required","tools":[` + now + `]}`: {"Noon.", 2, nowItem},
	} {
		bothWays(t, member, func(t *testing.T, start starter) {
			r := start(conoltest.Options{Reply: conoltest.InTurn(writes(test.first), writes(callNow))})
			r.respond(question, flatTools, member).want(t, test.item)
			r.wantChats(test.chats)
		})
	}
}

const groupedTools = `"tools":[{"type":"web_search"},{"type":"function","name":"now"},
	{"type":"namespace","name":"files","description":"On this host.","tools":[
		{"type":"function","name":"now"},
		{"type":"custom","name":"patch","format":{"type":"grammar","definition":"start: hunk+"}}]}]`

func TestNamespacesAndCustomTools(t *testing.T) {
	bothWays(t, "", func(t *testing.T, start starter) {
		r := start(conoltest.Options{Reply: writes(callNow + `«{"name":"files.now"}»` + "\n" + `«{"name":"files.patch","arguments":{"input":"+a\n"}}»`)})
		earlier := input(`{"type":"custom_tool_call","call_id":"a","namespace":"files","name":"patch","input":"-b"}`,
			`{"role":"developer","content":"Approved."}`,
			`{"type":"custom_tool_call_output","call_id":"a","output":[{"type":"input_text","text":"Done."}]}`)
		got := r.respond(earlier, groupedTools)
		got.want(t, nowItem, "function_call files.now{}", "custom_tool_call files.patch+a\n")
		if item := got.Output[1]; item.Namespace != "files" || item.Name != "now" {
			t.Errorf("got %+v", item)
		}
		prompt := r.wantChats(1)[0].Prompt
		for text, want := range map[string]bool{
			"On this host.": true, "start: hunk+": true, `tool="files.patch">` + "\n" + `{"input":"-b"}`: true, "Done.": true, "web_search": false,
		} {
			if strings.Contains(prompt, text) != want {
				t.Errorf("whether the prompt holds %q should be %v:\n%s", text, want, prompt)
			}
		}
	})
}

func said(kind, text string) string {
	return `{"role":"assistant","type":"` + kind + `","content":"` + text + `"}`
}

func logged(entries ...string) string {
	return `{"type":"history_delta","stages":[{"id":"g","logs":[` + strings.Join(entries, ",") + `]}]}`
}

func TestLateThinkingDoesNotSplitTheMessage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		events := []string{logged(said("message", "One."), said("thinking", "Hm."), said("message", "Two."))}
		r := newRig(t, conoltest.Options{Reply: conoltest.Always(conoltest.Reply{Events: events})}, true)
		r.respond(question).want(t, "message One.\n\nTwo.", "reasoning Hm.")
	})
}

func TestASubstituteThatIsNamedLate(t *testing.T) {
	bothWays(t, "", func(t *testing.T, start starter) {
		events := []string{logged(said("message", "Seven.")), `{"type":"done","contextUsage":{"modelId":"other-1"}}`}
		r := start(conoltest.Options{Reply: conoltest.Always(conoltest.Reply{Events: events})})
		if completion, response := r.chat(hello), r.respond(question); completion.model != "other-1" || response.Model != "other-1" {
			t.Errorf("got %s\nand %s", completion.body, response.body)
		}
	})
}

func TestASilentResponseIsKeptAlive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		got := newRig(t, conoltest.Options{Pace: time.Minute}, true).respond(question)
		got.want(t, "message Seven.")
		if !slices.Contains(got.events, "keepalive") {
			t.Errorf("got %q", got.events)
		}
	})
}

func TestAFailedResponse(t *testing.T) {
	for _, test := range []struct {
		reply           conoltest.Reply
		code            session.Code
		whole, streamed int
	}{
		{conoltest.Reply{Status: 429}, conol.ErrRateLimited, 429, 429},
		{conoltest.Reply{Status: 400}, conol.ErrRefused, 424, 424},
		{conoltest.Reply{Lost: true}, conol.ErrUnclear, 424, 200},
		{conoltest.Reply{}, conol.ErrEmptyAnswer, 424, 200},
		{conoltest.Reply{Thinking: "Hm.", Text: "Sev", Error: "no"}, conol.ErrChatFailed, 424, 200},
	} {
		bothWays(t, string(test.code), func(t *testing.T, start starter) {
			r := start(conoltest.Options{Reply: conoltest.Always(test.reply)})
			got, status := r.respond(question), test.whole
			if r.stream {
				status = test.streamed
			}
			if got.status != status || got.failed == nil || got.failed.Code != test.code {
				t.Fatalf("got %d %s", got.status, got.body)
			}
			if status == 200 && got.Status+" "+string(got.Error.Code) != "failed invalid_prompt" {
				t.Errorf("got %s", got.body)
			}
		})
	}
}

func badResponseRequests() []badRequest {
	part := func(p string) string { return input(`{"role":"user","content":[` + p + `]}`) }
	return []badRequest{
		{`"instructions":"Go."`, "input", "is needed"},
		{`"input":" "`, "input", "every message is empty"},
		{`"input":{}`, "input", "wrong type"},
		{input("null"), "input.[1]", "must be an object"},
		{input(`{"role":"tool"}`), "input.[1].role", `"tool"`},
		{input(`{"role":"user","content":7}`), "input.[1].content", "wrong type"},
		{input(`{"type":"item_reference","id":"msg_1"}`), "input.[1]", "store: false"},
		{input(`{"id":"fc_1"}`), "input.[1]", "nothing is stored"},
		{input(`{"type":"web_search_call"}`), "input.[1].type", `"web_search_call"`},
		{input(callItem("a"), callItem("b"), resultItem("a")), "input.[2]", `have none: "b"`},
		{input(resultItem("a"), callItem("a")), "input.[1].call_id", `"a" is not the id`},
		{input(callItem("a"), resultItem("a"), resultItem("a")), "input.[3].call_id", "answered already"},
		{input(callItem("a"), callItem("a")), "input.[2].call_id", "two calls"},
		{input(callItem("")), "input.[1].call_id", "needs an id"},
		{input(`{"type":"function_call","call_id":"a","namespace":"files"}`), "input.[1].name", "needs the name"},
		{input(`{"type":"additional_tools","tools":[{"type":"mcp"}]}`), "input.[1].tools.[0].type", `"mcp"`},
		{part(`{"type":"input_file"}`), "input.[1].content.[0].type", `"input_file"`},
		{part(`{"type":"input_image","image_url":"http://127.0.0.1/cat.png"}`), "input.[1].content.[0].image_url", "no other URL"},
		{part(`{"type":"input_image","file_id":"f"}`), "input.[1].content.[0].image_url", "data: URL"},
		{question + `,"previous_response_id":"resp_1"`, "previous_response_id", "send the whole conversation"},
		{question + `,"conversation":{"id":"c"}`, "conversation", "send the whole conversation"},
		{question + `,"prompt":{"id":"p"}`, "prompt", "instructions"},
		{question + `,"background":true`, "background", "fetched later"},
		{question + `,"top_logprobs":2`, "top_logprobs", "no probabilities"},
		{question + `,"include":["message.output_text.logprobs"]`, "include", "no probabilities"},
		{question + `,"reasoning":{"effort":7}`, "reasoning.effort", "wrong type"},
		{question + `,"text":{"format":{"type":"xml"}}`, "text.format.type", `"xml"`},
		{question + `,"text":{"format":{"type":"json_schema","schema":7}}`, "text.format.schema", "must be an object"},
		{question + `,"tools":[{"type":"file_search"}]`, "tools.[0].type", `"file_search"`},
		{question + `,"tools":[{"type":"namespace","name":"a","tools":[{"type":"namespace"}]}]`, "tools.[0].tools.[0].type", `"namespace"`},
		{question + `,"tools":[{"type":"namespace","name":"a b"}]`, "tools.[0].name", `"a b"`},
		{question + `,"tools":[{"type":"function","name":"f","parameters":{"type":7}}]`, "tools.[0].parameters", "not a JSON Schema"},
		{question + "," + tools, "tools.[0].name", "letters"},
		{question + "," + flatTools + `,"tool_choice":{"type":"web_search"}`, "tool_choice", `"web_search"`},
		{question + "," + flatTools + `,"tool_choice":{"type":"allowed_tools"}`, "tool_choice.mode", "auto or required"},
		{question + `,"tools":[{"type":"web_search"}],"tool_choice":"required"`, "tool_choice", "no tool to call"},
	}
}

func TestBadResponseRequestsReachNoSite(t *testing.T) {
	bothWays(t, "", func(t *testing.T, start starter) {
		r := start(conoltest.Options{})
		for _, test := range badResponseRequests() {
			got := r.respond(test.members)
			if got.status != 400 || !strings.Contains(got.failed.Message, test.text) || !strings.Contains(got.body, `"param":`+quoted(test.param)) {
				t.Errorf("got %d %s\nwant the param %s and the text %q", got.status, got.body, test.param, test.text)
			}
		}
		if n := r.Requests(""); n != 0 {
			t.Errorf("the site got %d requests", n)
		}
	})
}

func FuzzResponseRequest(f *testing.F) {
	for _, test := range badResponseRequests() {
		f.Add("{" + test.members + "}")
	}
	f.Add("{" + input(callItem("a"), resultItem("a")) + "," + flatTools + `,"text":{"format":{"type":"json_object"}},"metadata":{"a":"\ud83c"}}`)
	f.Add("{" + question + "," + groupedTools + `,"instructions":"Go.","tool_choice":{"type":"custom","namespace":"files","name":"patch"}}`)
	f.Fuzz(func(t *testing.T, body string) { checkParser(t, parseResponse, body) })
}
