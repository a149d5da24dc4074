package openai

import (
	"bytes"
	"strings"
)

// proseScanner finds where an answer's prose ends and its calls begin: at the
// first line that starts with the marker, outside code fences and <think>
// blocks. The result does not depend on how the text is split, and only what
// may be the start of the marker is held back.
type proseScanner struct {
	marker string

	line     []byte
	given    int    // how much of line has been returned
	fence    string // the run that opened the code block, if in one
	thinking bool
	found    bool
}

// write returns the text that is now known to be prose.
func (s *proseScanner) write(text string) string {
	var prose strings.Builder
	for piece := range strings.Lines(text) {
		if s.found {
			break
		}
		s.line = append(s.line, piece...)
		if s.given == 0 && s.fence == "" && !s.thinking {
			head := unindent(s.line)
			if n := min(len(head), len(s.marker)); string(head[:n]) == s.marker[:n] {
				s.found = n == len(s.marker)
				break
			}
		}
		prose.Write(s.line[s.given:])
		s.given = len(s.line)
		if strings.HasSuffix(piece, "\n") {
			s.endLine(string(bytes.TrimSpace(s.line)))
			s.line, s.given = s.line[:0], 0
		}
	}
	return prose.String()
}

// unindent drops up to three spaces. With more, a line is Markdown code.
func unindent(line []byte) []byte {
	for i := 0; i < 3 && len(line) > 0 && line[0] == ' '; i++ {
		line = line[1:]
	}
	return line
}

func (s *proseScanner) endLine(line string) {
	switch {
	case s.fence != "":
		if strings.HasPrefix(line, s.fence) && fenceOf(line) == line {
			s.fence = ""
		}
	case s.thinking || strings.HasPrefix(line, "<think>") || strings.HasPrefix(line, "<thinking>"):
		s.thinking = !strings.Contains(line, "</think")
	default:
		// A fence can open on the line of a list item: "1. ```json".
		s.fence = fenceOf(strings.TrimLeft(line, "-*+.)0123456789 "))
	}
}

// fenceOf returns the run of backticks or tildes with which line opens a code
// block, or nothing.
func fenceOf(line string) string {
	if !strings.HasPrefix(line, "```") && !strings.HasPrefix(line, "~~~") {
		return ""
	}
	info := strings.TrimLeft(line, line[:1])
	if line[0] == '`' && strings.Contains(info, "`") {
		return "" // inline code
	}
	return line[:len(line)-len(info)]
}

// cutAtMarker splits a whole text as proseScanner does. rest is empty, or
// starts with the marker's line.
func cutAtMarker(text, marker string) (prose, rest string) {
	s := proseScanner{marker: marker}
	n := 0
	for line := range strings.Lines(text) {
		s.write(line)
		if s.found {
			break
		}
		n += len(line)
	}
	return text[:n], text[n:]
}
