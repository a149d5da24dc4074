package site

import (
	"strings"
	"unicode"
)

// Printable keeps text that a site chose, such as a user's name, from acting on a terminal.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			return ' '
		}
		return r
	}, text)
}
