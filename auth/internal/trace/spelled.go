package trace

import (
	"maps"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/signedin/signedin/internal/page"
)

// assignments returns the values that a page hands its scripts, by name.
func assignments(doc *page.Document) []page.Field {
	var fields []page.Field
	for _, script := range doc.Inline {
		fields = append(fields, page.Assignments(script)...)
	}
	for _, attribute := range doc.Data {
		fields = append(append(fields, attribute), page.Assignments(attribute.Value)...)
	}
	return fields
}

// spelledNames returns the headers of one kind that the page sent, or that it or the scripts spell.
func (rd *reader) spelledNames(isKind func(string) bool, scripts []string) []string {
	var names []string
	for _, x := range rd.exchanges {
		names = append(names, slices.Sorted(maps.Keys(x.Sent))...)
	}
	texts := slices.Clone(scripts)
	for _, p := range rd.pages {
		texts = append(texts, p.doc.Inline...)
		for _, attribute := range p.doc.Data {
			texts = append(texts, attribute.Value)
		}
	}
	for _, text := range texts {
		for literal := range page.Literals(text) {
			if isSpelledLikeHeader(literal) {
				names = append(names, literal)
			}
		}
	}
	return distinct(slices.DeleteFunc(names, func(name string) bool { return !isGuardHeader(name) || !isKind(name) }))
}

// isSpelledLikeHeader tells "X-Csrf-Token" and "Csrf-Token" from the name of a meta tag or a cookie.
func isSpelledLikeHeader(text string) bool {
	if strings.HasPrefix(text, "X-") || strings.HasPrefix(text, "x-") {
		return true
	}
	return strings.Contains(text, "-") && strings.HasSuffix(text, "Token")
}

func isGuardHeader(name string) bool {
	const longest = 60
	isWhole := len(name) <= longest && !strings.HasSuffix(name, "-") && !page.LooksRandom(name)
	return isWhole && guardsWrites(name) && httpguts.ValidHeaderFieldName(name)
}
