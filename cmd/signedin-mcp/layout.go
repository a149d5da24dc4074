package main

import (
	"strings"
	"unicode"
)

// gap is what parts two pieces of text. Of several in a row, the widest stands for all.
type gap int

const (
	none gap = iota
	space
	line
	paragraph
)

var gapText = [...]string{none: "", space: " ", line: "\n", paragraph: "\n\n"}

// layout joins text as a browser does, so that empty elements leave no trace.
type layout struct {
	strings.Builder
	pending gap
	marker  string // goes before the next word, as "- " does in a list
	inline  int    // above zero inside a link or a row, which stay on one line
	glue    bool   // the next word follows with no gap
}

func (l *layout) separate(g gap) {
	if l.inline > 0 {
		g = min(g, space)
	}
	l.pending = max(l.pending, g)
}

// words adds text, with each run of white space as one space.
func (l *layout) words(text string) {
	for _, r := range text {
		if unicode.IsSpace(r) {
			l.separate(space)
			continue
		}
		l.begin()
		l.WriteRune(r)
	}
}

// begin writes what must come before more text.
func (l *layout) begin() {
	if l.Len() > 0 && !l.glue {
		l.WriteString(gapText[l.pending])
	}
	l.WriteString(l.marker)
	l.pending, l.marker, l.glue = none, "", false
}

// attach adds text straight after the last word.
func (l *layout) attach(text string) {
	l.WriteString(text)
	l.glue = false
}

// verbatim adds a block whose white space matters.
func (l *layout) verbatim(text string) {
	if strings.TrimSpace(text) == "" {
		return
	}
	l.separate(line)
	l.begin()
	l.WriteString("```\n" + strings.Trim(text, "\n") + "\n```")
	l.separate(line)
}
