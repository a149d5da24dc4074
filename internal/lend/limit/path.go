package limit

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// maxEscapeDepth is how many layers of percent escapes are looked through.
const maxEscapeDepth = 4

// reading is all that some server could make of a path. Servers differ on
// escapes, letter case, backslashes, parameters and dot segments.
type reading struct {
	names     []string // its segments, in upper case and less their parameters
	climbs    bool     // a segment could mean "up"
	hasParams bool     // a segment has something after a semicolon
	tooDeep   bool     // it has more layers of escapes than are looked through
	notUTF8   bool     // an overlong sequence could stand for a dot or a slash
}

func read(path string) reading {
	path, whole := unescapeAll(path)
	r := reading{tooDeep: !whole, notUTF8: !utf8.ValidString(path)}
	path = strings.Map(asSeparator, strings.ToUpper(norm.NFKC.String(path)))
	r.names = make([]string, 0, strings.Count(path, "/"))
	for segment := range strings.SplitSeq(path, "/") {
		name, params, _ := strings.Cut(segment, ";")
		r.hasParams = r.hasParams || params != ""
		r.climbs = r.climbs || strings.HasPrefix(strings.TrimSpace(name), "..")
		name = strings.Trim(name, ". ")
		if name != "" {
			r.names = append(r.names, name)
		}
	}
	return r
}

func asSeparator(r rune) rune {
	switch r {
	case '\t', '\n', '\r': // URL parsers drop these.
		return -1
	case '\\', '?', '#', 0:
		return '/'
	}
	return r
}

// mayLeave reports whether the path could end up outside the folder that it begins in.
func (r reading) mayLeave() bool { return r.climbs || r.tooDeep || r.notUTF8 }

// isAmbiguous reports whether servers could disagree on which of the names count.
func (r reading) isAmbiguous() bool { return r.climbs || r.hasParams }

// holds reports whether some server could find want anywhere in the path. It errs on the side of yes.
func (r reading) holds(want []string) bool {
	if r.isAmbiguous() {
		return r.holdsInOrder(want)
	}
	for i := range len(r.names) - len(want) + 1 {
		if slices.Equal(r.names[i:i+len(want)], want) {
			return true
		}
	}
	return false
}

// holdsInOrder lets any name be skipped, since what ".." takes away depends on the server.
func (r reading) holdsInOrder(want []string) bool {
	for _, name := range r.names {
		if len(want) > 0 && isNamed(name, want[0]) {
			want = want[1:]
		}
	}
	return len(want) == 0
}

// isNamed reports whether a segment is want, perhaps with a format such as ".json" after it.
func isNamed(segment, want string) bool {
	rest, ok := strings.CutPrefix(segment, want)
	if !ok {
		return false
	}
	return rest == "" || rest[0] == '.'
}

// unescapeAll undoes every layer of percent escapes, and reports false if there are too many.
func unescapeAll(s string) (string, bool) {
	for range maxEscapeDepth + 1 {
		plain := unescape(s)
		if plain == s {
			return s, true
		}
		s = plain
	}
	return s, false
}

// unescape undoes one layer of percent escapes, IIS's %uXXXX among them. It leaves
// a broken one alone, where url.PathUnescape would give up on the rest.
func unescape(s string) string {
	if !strings.Contains(s, "%") {
		return s
	}
	var b strings.Builder
	for s != "" {
		text, length := firstCharacter(s)
		b.WriteString(text)
		s = s[length:]
	}
	return b.String()
}

// firstCharacter returns what s begins with, and how many bytes spell that.
func firstCharacter(s string) (text string, length int) {
	const short, long = len("%XX"), len("%uXXXX")
	if s[0] != '%' || len(s) < short {
		return s[:1], 1
	}
	if c, err := strconv.ParseUint(s[1:short], 16, 8); err == nil {
		return string([]byte{byte(c)}), short
	}
	if len(s) >= long && strings.EqualFold(s[:2], "%u") {
		if c, err := strconv.ParseUint(s[2:long], 16, 16); err == nil {
			return string(rune(c)), long
		}
	}
	return s[:1], 1
}

// isUnder reports whether path begins with the whole segments of prefix, which
// has no trailing slash. Letter case counts, since it does on most servers.
func isUnder(path, prefix string) bool {
	for prefix != "" {
		if !strings.HasPrefix(path, "/") {
			return false
		}
		var have, want string
		have, path = firstSegment(path)
		want, prefix = firstSegment(prefix)
		if unescape(have) != unescape(want) {
			return false
		}
	}
	return true
}

// firstSegment splits "/a/b" into "a" and "/b".
func firstSegment(path string) (segment, rest string) {
	segment, _, _ = strings.Cut(path[1:], "/")
	return segment, path[1+len(segment):]
}
