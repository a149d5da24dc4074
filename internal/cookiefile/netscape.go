package cookiefile

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/signedin/signedin/session"
)

const (
	httpOnlyPrefix = "#HttpOnly_"

	// sessionExpiry stands in for "no expiry", which has no spelling that curl,
	// wget and Python all take. It is an odd second late in 2099, so that an
	// import knows it again.
	sessionExpiry = 4102444741

	// pythonLocalhost is the name under which Python files localhost's cookies.
	pythonLocalhost = "localhost.local"
)

func isNetscape(text string) bool {
	for _, line := range lines(text) {
		if _, ok := parseNetscapeLine(line); ok {
			return true
		}
	}
	top, _ := cutLine(text)
	return strings.HasSuffix(top, "HTTP Cookie File")
}

func (col *collector) readNetscape(text string) {
	col.format = formatNetscape
	for n, line := range lines(text) {
		if c, ok := parseNetscapeLine(line); ok {
			col.add(place{"line", n}, c)
		} else {
			col.warn(place{"line", n}, "it does not have the seven fields of a cookies.txt line")
		}
	}
}

func parseNetscapeLine(line string) (session.Cookie, bool) {
	line, httpOnly := strings.CutPrefix(line, httpOnlyPrefix)
	var f [6]string // domain, subdomains, path, secure, expiry, name
	tabs := strings.Contains(line, "\t")
	for i := range f {
		if tabs {
			f[i], line, _ = strings.Cut(line, "\t")
		} else { // as copied from a terminal
			f[i], line, _ = strings.Cut(strings.TrimLeft(line, " "), " ")
		}
		f[i] = strings.Trim(f[i], " ")
	}
	subdomains, ok1 := parseFlag(f[1])
	secure, ok2 := parseFlag(f[3])
	if !ok1 || !ok2 || f[0] == "" {
		return session.Cookie{}, false
	}
	seconds, err := strconv.ParseFloat(cmp.Or(f[4], "0"), 64)
	// Some exporters write FALSE on every line, and mark a domain cookie by its dot alone.
	subdomains = subdomains || strings.HasPrefix(f[0], ".")
	c := session.Cookie{
		Name: f[5], Value: line, Domain: cleanDomain(f[0]), HostOnly: !subdomains, Path: cmp.Or(f[2], "/"),
		Expires: expiryAt(seconds), Secure: secure, HTTPOnly: httpOnly,
	}
	if c.Domain == pythonLocalhost {
		c.Domain = "localhost"
	}
	hasText := c.Name != "" || c.Value != ""
	return c, err == nil && !math.IsNaN(seconds) && hasText
}

func parseFlag(s string) (value, ok bool) {
	value = strings.EqualFold(s, "TRUE")
	return value, value || strings.EqualFold(s, "FALSE")
}

// writeNetscape uses the one spelling that curl, wget and Python all read. It
// has no HttpOnly prefix, which wget takes for a comment.
func writeNetscape(s *session.Session, jar session.Jar) []byte {
	out := []byte("# Netscape HTTP Cookie File\n# Written by signedin. Anyone who can read it is signed in.\n\n")
	flag := map[bool]string{true: "TRUE", false: "FALSE"}
	for _, c := range jar.Cookies() {
		expires := int64(sessionExpiry)
		if !c.Expires.IsZero() {
			expires = c.Expires.Unix()
		}
		write := func(secure bool) {
			out = fmt.Appendf(out, "%s\t%s\t%s\t%s\t%d\t%s\t%s\n",
				dottedDomain(c), flag[!c.HostOnly], c.Path, flag[secure], expires, c.Name, c.Value)
		}
		// wget and Python do not count loopback as secure. curl does, and it
		// takes a __Secure- name only from a line that says so; the others let
		// the next line replace that one.
		plainLoopback := s.URL.Scheme == "http" && session.IsLoopback(c.Domain)
		secure := c.Secure && !plainLoopback
		if !secure && needsSecure(c.Name) {
			write(true)
		}
		write(secure)
		if c.Domain == "localhost" {
			c.Domain = pythonLocalhost
			write(secure)
		}
	}
	return out
}

func dottedDomain(c session.Cookie) string {
	if c.HostOnly {
		return c.Domain
	}
	return "." + c.Domain
}
