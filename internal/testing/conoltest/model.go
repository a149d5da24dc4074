package conoltest

import (
	"regexp"
	"strings"
	"sync/atomic"
)

// Say returns a Reply function whose answer is always text.
func Say(text string) func(Chat) Reply { return Always(Reply{Text: text}) }

// Always returns a Reply function that always gives reply.
func Always(reply Reply) func(Chat) Reply { return func(Chat) Reply { return reply } }

// InTurn returns a Reply function that uses each of replies once, and then
// stays with the last.
func InTurn(replies ...func(Chat) Reply) func(Chat) Reply {
	var n atomic.Int64
	return func(c Chat) Reply { return replies[min(int(n.Add(1)), len(replies))-1](c) }
}

// Tags returns the tags that the prompt says to put around a tool call, found
// as a model would find them. Both are empty if it says nothing of calls.
func (c Chat) Tags() (opening, closing string) {
	found := regexp.MustCompile(`write exactly this.*?: (<\w+>)\{.*\}(</\w+>)\n`).FindAllStringSubmatch(c.Prompt, -1)
	if found == nil {
		return "", ""
	}
	return found[len(found)-1][1], found[len(found)-1][2]
}

// Call returns a line that calls a tool in the way that the prompt asks for.
func (c Chat) Call(name, arguments string) string {
	opening, closing := c.Tags()
	return opening + `{"name":` + quote(name) + `,"arguments":` + arguments + "}" + closing + "\n"
}

// Results returns the text of each tool result in the prompt.
func (c Chat) Results() []string {
	var results []string
	block := regexp.MustCompile(`(?ms)^<result_\w+[^\n]*>\n(.*?)\n</result_\w+>$`)
	for _, found := range block.FindAllStringSubmatch(c.Prompt, -1) {
		results = append(results, found[1])
	}
	return results
}

// Prose returns size bytes of text, with the line breaks and quotes that make a
// real answer slower to decode.
func Prose(size int) string {
	const line = "The task \"Backup\" runs daily at 03:00, and its action was changed on Tuesday.\n"
	return strings.Repeat(line, size/len(line)+1)[:size]
}
