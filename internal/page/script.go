package page

import (
	"iter"
	"strings"
)

const longestLiteral = 2048

// literals yields what may be the short strings of a script, each with the text that precedes it. It
// does not follow the script's syntax, so a stray quote costs no string after it.
func literals(script string) iter.Seq2[string, string] {
	const quotes = "\"'`"
	return func(yield func(before, literal string) bool) {
		for open := strings.IndexAny(script, quotes); open >= 0; {
			length := strings.IndexAny(script[open+1:], quotes)
			if length < 0 {
				return
			}
			end := open + 1 + length
			literal := strings.TrimSuffix(script[open+1:end], `\`) // the script may itself be inside a string
			isWord := literal != "" && len(literal) <= longestLiteral && !strings.ContainsAny(literal, " \t\r\n")
			if script[end] == script[open] && isWord && !yield(script[:open], literal) {
				return
			}
			open = end
		}
	}
}

// Literals yields the strings in a script that have no space in them, and some text that only looks like one.
func Literals(script string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, literal := range literals(script) {
			if !yield(literal) {
				return
			}
		}
	}
}

// Assignments returns the Literals that follow a name and a colon, an equals sign or a bracket, in order.
func Assignments(script string) []Field {
	const longestName = 80
	var fields []Field
	for before, literal := range literals(string(Unescaped([]byte(script)))) {
		before = strings.TrimRight(before[max(len(before)-longestName, 0):], " \t\r\n\\")
		if before == "" || !strings.ContainsAny(before[len(before)-1:], ":=(") {
			continue
		}
		before = strings.TrimRight(before[:len(before)-1], " \"'`]\\")
		if name := before[len(strings.TrimRightFunc(before, isInName)):]; name != "" {
			fields = append(fields, Field{name, literal})
		}
	}
	return fields
}

func isInName(r rune) bool { return r == '_' || r == '-' || !isPunctuation(r) }
