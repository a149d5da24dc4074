package openai

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/signedin/signedin/internal/testing/conoltest"
)

// These are the ways in which tool calling has gone wrong in other gateways and
// servers. Each is named for its public report. The rig also holds every answer
// to the rules of the wire, which is what some of them are about.
func TestPublicReports(t *testing.T) {
	const toolJSON = `{"name":"now","arguments":{}}`
	for name, test := range map[string]struct {
		options  conoltest.Options
		messages string
		thinking string
		written  string
		calls    []string // with none, what was written must come through as prose
	}{
		"vllm 45167: a closing tag inside a string": {
			written: `«{"name":"note","arguments":{"text":"a </tool_call> b"}}»`, calls: []string{`note{"text":"a </tool_call> b"}`},
		},
		"vllm 57541: an example in a code fence": {
			written: "Like so:\n````md\n```\n" + callNow + "```\n" + callNow + "````\n1. ~~~\n   " + callNow + "   ~~~\n\n    " + callNow,
		},
		"OmniRoute 9343: quoted JSON": {written: toolJSON + "\n<tool_call>" + toolJSON + "</tool_call>"},
		"lmstudio 1592: a call in reasoning": {
			thinking: callNow, written: "<think>maybe\n" + callNow + "</think>\nNo need.",
		},
		"vllm 28806: empty arguments":   {written: callNow + `«{"name":"now"}»`, calls: []string{gotNow, gotNow}},
		"ollama 7881, 15457: the index": {written: callNote + callNote + callNow, calls: []string{gotNote, gotNote, gotNow}},
		"litellm 33678: merged arguments in the history": {
			messages: history(strings.Replace(called("a"), `"{}"`, quoted(`{"p":"a"}{"p":"b"}`), 1), result("a")),
			written:  callNote + callNow, calls: []string{gotNote, gotNow},
		},
		"litellm 35663: the end comes long after the call": {
			options: conoltest.Options{NoDone: true, Pace: time.Second}, written: callNow, calls: []string{gotNow},
		},
		"llama.cpp 20198: arguments as an object": {written: callNote, calls: []string{gotNote}},
		"OmniRoute 1687: a comment inside a frame": {
			options: conoltest.Options{Pace: keepAliveEvery, Piece: 1}, written: "Each event comes just as a keep-alive is due.",
		},
		"CLIProxyAPI 5419: usage on every event": {
			options: conoltest.Options{Piece: 1}, written: callNote, calls: []string{gotNote},
		},
		"continue 11070: an explanation": {written: "I would write " + callNow + "> " + callNow + "`" + strings.TrimSpace(callNow) + "`"},
	} {
		bothWays(t, name, func(t *testing.T, start starter) {
			test.options.Reply = func(c conoltest.Chat) conoltest.Reply {
				return conoltest.Reply{Thinking: withTags(c, test.thinking), Text: withTags(c, test.written)}
			}
			if test.messages == "" {
				test.messages = hello
			}
			r := start(test.options)
			got := r.chat(test.messages, tools, `"stream_options":{"include_usage":true}`)
			if chat := r.wantChats(1)[0]; test.calls == nil {
				got.want(t, withTags(chat, test.written))
			} else {
				got.want(t, "", test.calls...)
			}
		})
	}
	bothWays(t, "OmniRoute 3260: one name in the tag, another inside", func(t *testing.T, start starter) {
		r := start(conoltest.Options{Reply: writes(`‹ name="note">{"name":"now"}»`)})
		r.chat(hello, tools).wantError(t, 424, errBadCall, "opening tag")
	})
}

func TestASilentStreamIsKeptAlive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		got := newRig(t, conoltest.Options{Pace: 25 * time.Second}, true).chat(hello)
		if got.want(t, "Seven."); !strings.HasPrefix(got.body, ": keep-alive\n\n: keep-alive\n\n") {
			t.Errorf("got %s", got.body)
		}
	})
}
