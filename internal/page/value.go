// Package page reads values out of a site's answers.
package page

import (
	"bytes"
	"net/http"
	"strings"

	"golang.org/x/net/html"

	"github.com/signedin/signedin/session"
)

// Value returns what an answer holds at place, or "".
func Value(place session.Place, header http.Header, body []byte) string {
	var text string
	switch place.Area {
	case session.AreaMeta:
		text = attribute(body, "meta", place.Name, "content")
	case session.AreaInput:
		text = attribute(body, "input", place.Name, "value")
	case session.AreaText:
		text = tokenAfter(Unescaped(body), place.Name)
	case session.AreaHeader:
		text = header.Get(place.Name)
	case session.AreaJSON:
		text = string(bytes.TrimSpace(body))
	}
	return place.Extract(text)
}

// attribute returns the wanted attribute of the first such tag that has that name.
func attribute(body []byte, tag, name, wanted string) string {
	tokens := html.NewTokenizer(bytes.NewReader(body))
	for tokens.Next() != html.ErrorToken {
		found, more := tokens.TagName()
		if string(found) != tag {
			continue
		}
		var isNamed bool
		var value string
		for more {
			var key, text []byte
			key, text, more = tokens.TagAttr()
			if string(key) == wanted {
				value = string(text)
			}
			if string(key) == "name" {
				isNamed = strings.EqualFold(string(text), name)
			}
		}
		if isNamed && value != "" {
			return value
		}
	}
	return ""
}

// tokenAfter returns the run of a token's characters that follows the first copy of before.
func tokenAfter(body []byte, before string) string {
	_, rest, found := bytes.Cut(body, []byte(before))
	if !found {
		return ""
	}
	if end := bytes.IndexFunc(rest, endsToken); end >= 0 {
		rest = rest[:end]
	}
	return string(rest)
}

// Unescaped undoes the escapes that templates and JSON put in place of a token's punctuation.
func Unescaped(body []byte) []byte {
	return []byte(strings.NewReplacer(
		`\/`, "/", `\u002f`, "/", `\u002F`, "/", "&#x2F;", "/", "&#47;", "/",
		`\u002b`, "+", `\u002B`, "+", "&#x2B;", "+", "&#43;", "+",
		`\u003d`, "=", `\u003D`, "=", "&#x3D;", "=", "&#61;", "=", `\u002D`, "-",
	).Replace(string(body)))
}

func endsToken(r rune) bool {
	return r <= ' ' || r > '~' || strings.ContainsRune("\"'`<>&,;(){}[]\\", r)
}
