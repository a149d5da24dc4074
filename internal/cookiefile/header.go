package cookiefile

import (
	"strings"
)

// readHeader reads a Cookie header's value, with or without its name, or all
// the headers of a request.
func (col *collector) readHeader(text string) error {
	col.format = formatHeader
	r := request{address: col.site.URL.String()}
	isBlock := false
	for n, line := range lines(text) {
		h := splitHeader(unquote(line))
		h.at = place{"line", n}
		if strings.EqualFold(h.Name, "Host") || h.Name == ":authority" {
			r.address, isBlock = h.Value, true
		}
		r.addHeader(h)
	}
	if !isBlock && len(r.headers) == 0 {
		r.headers = col.barePairs(text)
	}
	col.observe(r)
	return col.endTraffic("the request", noSessionIn("the request"))
}

// barePairs takes each line of "name=value" pairs for a Cookie header's value.
func (col *collector) barePairs(text string) []header {
	var r request
	for n, line := range lines(text) {
		line = unquote(line)
		name, _, hasValue := strings.Cut(line, "=")
		if hasValue && !strings.ContainsAny(strings.TrimRight(name, " "), " \t\"<") {
			r.addHeader(header{Name: "Cookie", Value: line, at: place{"line", n}})
		} else {
			col.warn(place{"line", n}, "it is not in a known format")
		}
	}
	return r.headers
}

func noSessionIn(what string) error {
	return badInput("%s holds no cookie or token", what).WithHint("copy a request made while signed in")
}

// unquote drops the quotes that a shell or a browser's console puts around a whole line.
func unquote(line string) string {
	line = strings.TrimRight(line, " \t")
	for _, quote := range []string{`"`, "'"} {
		inner, opens := strings.CutPrefix(line, quote)
		inner, closes := strings.CutSuffix(inner, quote)
		if opens && closes {
			return inner
		}
	}
	return line
}

// splitHeader reads "Name: value". It returns the zero header for any other line,
// such as a cookie with a colon in its name or value.
func splitHeader(line string) header {
	rest, isPseudo := strings.CutPrefix(line, ":")
	name, value, found := strings.Cut(rest, ":")
	if !found || strings.ContainsAny(name, "= \t") {
		return header{}
	}
	isCookiePair := !strings.HasPrefix(value, " ") && strings.Contains(value, "=")
	if isCookiePair && !strings.EqualFold(name, "Cookie") && !strings.EqualFold(name, "Authorization") {
		return header{}
	}
	if isPseudo {
		name = ":" + name
	}
	return header{Name: name, Value: strings.Trim(value, " \t")}
}
