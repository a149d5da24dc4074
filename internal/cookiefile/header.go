package cookiefile

import (
	"net/url"
	"strings"

	"github.com/signedin/signedin/session"
)

// readHeader reads a Cookie header's value, with or without its name, or all
// the headers of a request.
func (col *collector) readHeader(text string) error {
	col.format = formatHeader
	labelled := false
	for _, line := range lines(text) {
		_, isCookie := cutHeader(unquote(line), "Cookie")
		labelled = labelled || isCookie
		if host, ok := cutHeader(line, "Host"); ok && !col.isSite(host) {
			return col.otherHost("the request")
		}
	}
	for n, line := range lines(text) {
		line = unquote(line)
		value, isCookie := cutHeader(line, "Cookie")
		name, _, isPair := strings.Cut(line, "=")
		switch at := (place{"line", n}); {
		case isCookie:
			col.addPairs(at, value)
		case labelled: // the request's other headers
		case isPair && !strings.ContainsAny(strings.TrimRight(name, " "), " \t\"<"):
			col.addPairs(at, line)
		default:
			col.warn(at, "it is not in a known format")
		}
	}
	return nil
}

// unquote drops the quotes that a shell or a browser's console puts around a whole line.
func unquote(line string) string {
	line = strings.TrimRight(line, " \t")
	if last := len(line) - 1; last > 0 && (line[0] == '"' || line[0] == '\'') && line[last] == line[0] {
		return line[1:last]
	}
	return line
}

// cutHeader returns line's value if it is the header of that name.
func cutHeader(line, name string) (string, bool) {
	if !hasPrefixFold(line, name) {
		return "", false
	}
	value, ok := strings.CutPrefix(line[len(name):], ":")
	return strings.Trim(value, " \t"), ok
}

// addPairs adds the cookies of a header's value, whose scope can only be
// guessed. If at counts cookies, it is the place of the first.
func (col *collector) addPairs(at place, value string) {
	c := session.Cookie{
		Domain: strings.ToLower(col.site.URL.Hostname()), HostOnly: true, Path: "/",
		Secure: col.site.URL.Scheme == "https", Guessed: true,
	}
	for pair := range strings.SplitSeq(value, ";") {
		if col.tooMany || strings.Trim(pair, " \t") == "" {
			continue
		}
		var named bool
		if c.Name, c.Value, named = strings.Cut(pair, "="); !named {
			c.Name, c.Value = "", pair
		}
		col.add(at, c)
		if at.unit == "cookie" {
			at.n++
		}
	}
}

// isSite reports whether address, with or without a scheme, is on the site's
// host. As with cookies, the port does not count.
func (col *collector) isSite(address string) bool {
	if scheme, rest, ok := strings.Cut(address, "://"); ok && !strings.ContainsAny(scheme, "/?#") {
		address = rest
	}
	if end := strings.IndexAny(address, "/?#"); end >= 0 {
		address = address[:end]
	}
	u, err := url.Parse("//" + address)
	return err == nil && strings.EqualFold(u.Hostname(), col.site.URL.Hostname())
}

func (col *collector) otherHost(what string) error {
	return badInput("%s is for a host other than %s", what, col.site.URL.Hostname()).
		WithHint("copy a request that goes to %s", session.Origin(col.site.URL))
}
