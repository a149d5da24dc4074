package cookiefile

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// lexer splits a command line into words, undoing the quoting that browsers
// write for bash and cmd.exe. It expands nothing.
type lexer struct {
	rest     string
	word     []byte
	unclosed bool // the text ended inside a quote
}

func newLexer(text string) *lexer {
	quote := strings.IndexAny(text, `'"`)
	marks := []string{`^"`, "^%", " ^\n", " ^\r"}
	carets := slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(text, mark) })
	if carets && quote >= 0 && text[quote] == '"' {
		text = dropCarets(text)
	}
	return &lexer{rest: text}
}

// dropCarets undoes cmd.exe's escapes. What is left is quoted as for bash.
func dropCarets(text string) string {
	var b strings.Builder
	for {
		before, after, _ := strings.Cut(text, "^")
		b.WriteString(before)
		if after == "" {
			return b.String()
		}
		b.WriteByte(after[0])
		text = after[1:]
	}
}

func (l *lexer) take() byte {
	c := l.rest[0]
	l.rest = l.rest[1:]
	return c
}

// skip drops prefix and reports whether it was there.
func (l *lexer) skip(prefix string) (ok bool) {
	l.rest, ok = strings.CutPrefix(l.rest, prefix)
	return ok
}

func (l *lexer) next() (string, bool) {
	l.word = l.word[:0]
	quoted := false
	for l.rest != "" {
		switch c := l.take(); {
		case strings.IndexByte(" \t\r\n;&|", c) >= 0:
			if quoted || len(l.word) > 0 {
				return string(l.word), true
			}
		case c == '\\':
			continuesLine := l.skip("\r\n") || l.skip("\n") || l.skip("\r")
			if !continuesLine && l.rest != "" {
				l.word = append(l.word, l.take())
			}
		case c == '\'':
			quoted = true
			l.quote(c, nil)
		case c == '"':
			quoted = true
			l.quote(c, l.weakEscape)
		case c == '$' && l.skip("'"):
			quoted = true
			l.quote('\'', l.cEscape)
		default:
			l.word = append(l.word, c)
		}
	}
	return string(l.word), quoted || len(l.word) > 0
}

// quote reads up to the closing quote, calling escape after each backslash.
func (l *lexer) quote(closer byte, escape func()) {
	for l.rest != "" {
		switch c := l.take(); {
		case c == '"' && closer == '"' && l.skip(`"`): // Firefox's spelling of a quote on Windows
			l.word = append(l.word, c)
		case c == closer:
			return
		case c == '\\' && escape != nil && l.rest != "":
			escape()
		default:
			l.word = append(l.word, c)
		}
	}
	l.unclosed = true
}

// weakEscape reads what follows a backslash in "...".
func (l *lexer) weakEscape() {
	if strings.IndexByte("\"\\$`", l.rest[0]) >= 0 {
		l.word = append(l.word, l.take())
	} else if !l.skip("\n") {
		l.word = append(l.word, '\\')
	}
}

// cEscape reads what follows a backslash in $'...'. Browsers write every
// numeric escape at full width, as Go does.
func (l *lexer) cEscape() {
	if l.rest[0] == '"' {
		return
	}
	escape := `\` + l.rest[:min(len(l.rest), len("U0010ffff"))]
	r, multibyte, tail, err := strconv.UnquoteChar(escape, '\'')
	switch {
	case err != nil:
		l.word = append(l.word, '\\')
		return
	case multibyte:
		l.word = utf8.AppendRune(l.word, r)
	default:
		l.word = append(l.word, byte(r))
	}
	l.rest = l.rest[len(escape)-len(tail)-1:]
}
