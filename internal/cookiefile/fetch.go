package cookiefile

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

const blanks = " \t\r\n"

func isFetch(line string) bool {
	return strings.HasPrefix(strings.TrimPrefix(line, "await "), "fetch(")
}

// readFetch reads the calls that "Copy as fetch" writes, whose arguments are
// JSON. Nothing is run.
func (col *collector) readFetch(text string) error {
	col.format = formatFetch
	for {
		_, arguments, found := strings.Cut(text, "fetch(")
		if !found {
			break
		}
		var r request
		var ok bool
		if r, text, ok = cutFetchCall(arguments); !ok {
			return badInput("the fetch call is cut short, or is not as a browser writes it").
				WithHint("copy it again, and do not edit it")
		}
		col.observe(r)
	}
	bare := badInput(`the fetch call holds no cookie or token: "Copy as fetch" leaves the cookies out`).
		WithHint(`choose "Copy as cURL" or "Copy as fetch (Node.js)" on a request made while signed in`)
	return col.endTraffic("the fetch call", bare)
}

// cutFetchCall reads the arguments of one call, and returns the text after them.
func cutFetchCall(text string) (r request, rest string, ok bool) {
	r.address, rest, ok = cutJSON[string](text)
	rest, hasOptions := strings.CutPrefix(rest, ",")
	if !ok || !hasOptions {
		return r, rest, ok
	}
	options, rest, ok := cutJSON[fetchOptions](rest)
	for _, name := range slices.Sorted(maps.Keys(options.Headers)) {
		r.addHeader(header{Name: name, Value: options.Headers[name]})
	}
	return r, rest, ok
}

type fetchOptions struct {
	Headers map[string]string `json:"headers"`
}

func cutJSON[T string | fetchOptions](text string) (value T, rest string, ok bool) {
	dec := json.NewDecoder(strings.NewReader(text))
	err := dec.Decode(&value)
	return value, strings.TrimLeft(text[dec.InputOffset():], blanks), err == nil
}
