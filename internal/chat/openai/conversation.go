package openai

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The kinds of block. Each is also the name of its tag in the prompt.
const (
	systemBlock    = "system"
	userBlock      = "user"
	assistantBlock = "assistant"
	ranBlock       = "ran" // an earlier call, whose text is its arguments
	resultBlock    = "result"
)

// block is one step of a conversation.
type block struct {
	kind string
	name string // of the speaker or the tool; it may be empty
	id   string // of the call, in a ran or result block
	text string
}

// conversation is a request's history, whichever API it came by. Reasoning that
// a client sends back is left out.
//
// Its methods refuse a history that the model could not continue. A param names
// the field of the request that an error is to blame.
type conversation struct {
	blocks []block
	attachments
	calls map[string]*pastCall // since the last endRound
}

// pastCall is a call in the history. Its arguments are not checked: a client
// could never get past one that is malformed.
type pastCall struct {
	id, tool, arguments string
	// These name the call's id and tool in the request, and the field to blame if it has no result.
	idParam, toolParam, param string

	position int
	answered bool
}

// speakerBlock returns the kind of block for a role that speaks, or false.
func speakerBlock(role string) (string, bool) {
	switch role {
	case "system", "developer":
		return systemBlock, true
	case "user":
		return userBlock, true
	case "assistant":
		return assistantBlock, true
	}
	return "", false
}

func (c *conversation) add(b block) {
	// Clients send an empty message, or a space, beside calls.
	if b.kind == assistantBlock && isBlank(b.text) {
		return
	}
	c.blocks = append(c.blocks, b)
}

func (c *conversation) addCall(call pastCall) error {
	earlier := c.calls[call.id]
	switch {
	case call.id == "":
		return badParam(call.idParam, "a call needs an id")
	case earlier != nil && !earlier.answered:
		return badParam(call.idParam, "%.100q is the id of two calls", call.id)
	case call.tool == "":
		return badParam(call.toolParam, "a call needs the name of a function")
	}
	if c.calls == nil {
		c.calls = map[string]*pastCall{}
	}
	call.position = len(c.blocks)
	c.calls[call.id] = &call
	c.add(block{kind: ranBlock, name: call.tool, id: call.id, text: call.arguments})
	return nil
}

func (c *conversation) addResult(id, text, param string) error {
	call := c.calls[id]
	switch {
	case call == nil:
		return badParam(param, "%.100q is not the id of a call that is waiting for its result", id)
	case call.answered:
		return badParam(param, "%.100q has been answered already", id)
	}
	call.answered = true
	c.add(block{kind: resultBlock, name: call.tool, id: id, text: text})
	return nil
}

// endRound checks that every call so far has its result. result says what the API calls one.
func (c *conversation) endRound(result string) error {
	maps.DeleteFunc(c.calls, func(_ string, call *pastCall) bool { return call.answered })
	if len(c.calls) == 0 {
		c.calls = nil
		return nil
	}
	inOrder := func(a, b *pastCall) int { return cmp.Compare(a.position, b.position) }
	missing := slices.SortedFunc(maps.Values(c.calls), inOrder)
	var ids []string
	for _, call := range missing[:min(len(missing), maxCalls)] {
		ids = append(ids, fmt.Sprintf("%.100q", call.id))
	}
	return badParam(missing[0].param,
		"each call must be followed by %s; these have none: %s", result, strings.Join(ids, ", "))
}

// checkNotEmpty refuses a conversation that would cost a chat and ask nothing.
func (c *conversation) checkNotEmpty(param string) error {
	for _, b := range c.blocks {
		if b.kind == ranBlock || !isBlank(b.text) {
			return nil
		}
	}
	return badParam(param, "every message is empty")
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

// joinParts makes one text of a message's parts.
func joinParts(texts []string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n")
}
