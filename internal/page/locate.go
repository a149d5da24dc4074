package page

import (
	"bytes"
	"slices"

	"github.com/signedin/signedin/session"
)

// Locate returns a place at which Value finds value in an HTML page, and should find
// its successor in a later copy of that page. The place holds no token and no URL.
func Locate(body []byte, value string) (session.Place, bool) {
	doc := Parse(body)
	for _, area := range []session.Area{session.AreaMeta, session.AreaInput} {
		fields := doc.Metas
		if area == session.AreaInput {
			fields = doc.Hidden
		}
		i := slices.IndexFunc(fields, func(f Field) bool { return f.Value == value })
		if i < 0 {
			continue
		}
		if place := (session.Place{Area: area, Name: fields[i].Name}); Value(place, nil, body) == value {
			return place, true
		}
	}
	before := textBefore(Unescaped(body), value)
	return session.Place{Area: session.AreaText, Name: before}, before != ""
}

// textBefore returns the fewest whole words that lead up to value and to nothing else.
func textBefore(body []byte, value string) string {
	const mostCopies, longest = 8, 80
	from := 0
	for range mostCopies {
		at := bytes.Index(body[from:], []byte(value))
		if at < 0 || value == "" {
			break
		}
		at += from
		from = at + len(value)
		for start := at - 1; start >= max(at-longest, 0); start-- {
			if !startsWord(body, start) {
				continue
			}
			before := string(body[start:at])
			if LooksRandom(before) {
				break
			}
			if len(Letters(before)) >= len("csrf") && alwaysLeadsTo(body, before, value) {
				return before
			}
		}
	}
	return ""
}

func startsWord(body []byte, at int) bool {
	isInWord := func(b byte) bool { return b >= 0x80 || !isPunctuation(rune(b)) }
	followsWord := at > 0 && isInWord(body[at-1])
	return isInWord(body[at]) && !followsWord
}

func alwaysLeadsTo(body []byte, before, value string) bool {
	for bytes.Contains(body, []byte(before)) {
		if tokenAfter(body, before) != value {
			return false
		}
		_, body, _ = bytes.Cut(body, []byte(before))
	}
	return true
}
