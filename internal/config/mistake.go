package config

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/signedin/signedin/session"
)

// mistake is one fault in a site file.
type mistake struct {
	line int
	key  string // dotted; the tables of an array are numbered from 1
	text string
}

func (m *mistake) in(path string) error {
	if m.line > 0 {
		path += ":" + strconv.Itoa(m.line)
	}
	if m.key != "" {
		path += ": " + m.key
	}
	return session.Errorf(session.ErrBadConfig, "%s: %s", path, m.text)
}

// describe puts an error of go-toml's into a user's words.
func describe(err error) *mistake {
	if strict, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		m := describe(&strict.Errors[0])
		m.text = "there is no such key" + adviceFor(strings.ToLower(m.key))
		return m
	}
	m := &mistake{text: strings.TrimPrefix(err.Error(), "toml: ")}
	if decode, ok := errors.AsType[*toml.DecodeError](err); ok {
		m.line, _ = decode.Position()
		m.key = strings.Join(decode.Key(), ".")
	}
	if strings.HasPrefix(m.text, "cannot ") && namesAType(m.text) {
		m.text = "the value has the wrong type; " + wantedType(m.text)
	}
	return m
}

// withLookalikes names the characters that text pasted from a page or a word
// processor has. go-toml calls one by its first byte, which nobody can find in the file.
func (m *mistake) withLookalikes(data []byte) *mistake {
	lines := strings.Split(string(data), "\n")
	if m.line < 1 || m.line > len(lines) || !strings.Contains(m.text, " U+00") {
		return m
	}
	switch line := lines[m.line-1]; {
	case strings.ContainsRune(line, '\u00a0'):
		m.text = "the line has a no-break space; type an ordinary one"
	case strings.ContainsAny(line, "“”‘’"):
		m.text = `the line has curly quotes; type straight ones, as in "text"`
	}
	return m
}

// adviceFor guesses what was meant by a key that does not exist.
func adviceFor(key string) string {
	switch key {
	case "password", "totp":
		return fmt.Sprintf("; a site file holds no secret, so use %s_file or %[1]s_command", key)
	case "email", "username":
		return "; use user"
	case "header.value":
		return "; a site file holds no secret, so name a source: " + headerSources
	case "headers", "sinks":
		return fmt.Sprintf("; write each as [[%s]]", strings.TrimSuffix(key, "s"))
	}
	if strings.Contains(key, ".") {
		return "; the site's own keys go above the first [table]"
	}
	return ""
}

func namesAType(message string) bool {
	return strings.Contains(message, " type ") || strings.Contains(message, " into ")
}

// wantedType puts the Go type at the end of go-toml's message into a user's words.
func wantedType(message string) string {
	switch {
	case strings.HasSuffix(message, "[]string"):
		return `write a list, such as ["first", "second"]`
	case strings.HasSuffix(message, " string"), strings.HasSuffix(message, "scalar"):
		return "write text in quotes"
	case strings.HasSuffix(message, "int"):
		return "write a whole number"
	case strings.HasSuffix(message, "bool"):
		return "write true or false, with no quotes"
	}
	return "write [fields], [selectors], [hooks] and [models] as tables, " +
		"each sink as [[sink]] and each header as [[header]]"
}

// lineOf returns the line that sets key, or else that of its table, or else 0.
func lineOf(data []byte, key string) int {
	var (
		parser unstable.Parser
		table  string
		line   int
	)
	tables := map[string]int{} // how many of each array's tables have begun
	parser.Reset(data)
	for parser.NextExpression() {
		expr := parser.Expression()
		name, place := keyOf(expr)
		switch expr.Kind {
		case unstable.ArrayTable:
			tables[name]++
			name += "." + strconv.Itoa(tables[name])
			table = name + "."
		case unstable.Table:
			table = name + "."
		default:
			name = table + name
		}
		if strings.HasPrefix(strings.ToLower(key)+".", name+".") {
			line = parser.Shape(place).Start.Line
		}
	}
	return line
}

// keyOf returns the dotted key of a line or a table, in lower case, and where it stands.
func keyOf(expr *unstable.Node) (name string, place unstable.Range) {
	var parts []string
	for it := expr.Key(); it.Next(); {
		parts = append(parts, strings.ToLower(string(it.Node().Data)))
		place = it.Node().Raw
	}
	return strings.Join(parts, "."), place
}
