package proxy

import (
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/width"
)

// maxEscapeDepth is how many layers of percent escapes are looked through. A
// path with more counts as closed.
const maxEscapeDepth = 4

// reaches reports whether some server could take path for one under closed.
// Servers differ on escapes, letter case, backslashes, parameters, dot segments
// and prefixes such as a locale, so it errs on the side of yes.
func reaches(path, closed string) bool {
	for depth := 0; ; depth++ {
		plain := unescape(path)
		if plain == path {
			break
		}
		if path = plain; depth == maxEscapeDepth {
			return true
		}
	}
	have, climbs := segments(path)
	want, _ := segments(closed)
	if climbs {
		// What ".." takes away depends on the server, so anything may be skipped.
		for _, s := range have {
			if len(want) > 0 && s == want[0] {
				want = want[1:]
			}
		}
		return len(want) == 0
	}
	for i := range len(have) - len(want) + 1 {
		if slices.Equal(have[i:i+len(want)], want) {
			return true
		}
	}
	return false
}

// unescape undoes one layer of percent escapes, and leaves a broken one alone
// where url.PathUnescape would give up on the rest.
func unescape(s string) string {
	if !strings.Contains(s, "%") {
		return s
	}
	var b strings.Builder
	for i := 0; i < len(s); i++ {
		if s[i] == '%' && i+2 < len(s) {
			if c, err := strconv.ParseUint(s[i+1:i+3], 16, 8); err == nil {
				b.WriteByte(byte(c))
				i += 2
				continue
			}
		}
		b.WriteByte(s[i])
	}
	return b.String()
}

// segments returns the names in path, and whether any segment could mean "up".
func segments(path string) (names []string, climbs bool) {
	path = strings.Map(func(r rune) rune {
		switch r {
		case '\t', '\n', '\r': // URL parsers drop these
			return -1
		case '\\', '?', '#', 0:
			return '/'
		}
		return r
	}, strings.ToUpper(width.Fold.String(path)))
	for s := range strings.SplitSeq(path, "/") {
		s, params, _ := strings.Cut(s, ";")
		climbs = climbs || strings.HasPrefix(strings.TrimSpace(s), "..") || params != ""
		if s = strings.Trim(s, ". "); s != "" {
			names = append(names, s)
		}
	}
	return names, climbs
}
