package conol

import "strings"

// place returns the index of the entry that seen is a version of, or
// len(tr.entries) if it is new. after is the index of the event's previous
// logged entry, or -1.
func (tr *track) place(seen sighting, after int) int {
	last := len(tr.entries) - 1
	if at, ok := tr.logged[seen.position]; ok && seen.logged && at > after {
		// An event may hold only the tail of the logs and not say so. Then
		// every entry is at position 0, where the user's turn belongs.
		if seen.position > 0 || resembles(tr.entries[at].text, seen.text) {
			return at
		}
	}
	// A preview may repeat the entry that was just logged; a log entry may not.
	followsNewest := seen.logged && after == last
	if last < 0 || followsNewest {
		return last + 1
	}
	newest := tr.entries[last]
	if next := after + 1; next < last && !overlaps(newest.text, seen.text) {
		if text := tr.entries[next].text; strings.HasPrefix(text, seen.text) {
			return next
		}
	}
	switch {
	case overlaps(newest.text, seen.text), sameButForSpace(newest.text, seen.text):
		return last
	case newest.logged:
		return last + 1
	case seen.logged, resembles(newest.text, seen.text):
		return last
	}
	return last + 1
}

// overlaps reports whether one of a and b begins with the other.
func overlaps(a, b string) bool { return strings.HasPrefix(a, b) || strings.HasPrefix(b, a) }

func sameButForSpace(old, text string) bool {
	// The bound keeps a short snapshot from paying for a long entry.
	return len(old) <= 2*len(text)+64 && strings.TrimSpace(old) == strings.TrimSpace(text)
}

// resembles reports whether text is more likely a version of old than the
// start of a new entry, which would be short and begin in its own way.
func resembles(old, text string) bool {
	const enough = 32
	n := 0
	for n < min(len(old), len(text), enough) && old[n] == text[n] {
		n++
	}
	sharesMuch := n == enough || n == len(text) || 2*n >= len(old)
	startsAlikeAndIsNoShorter := n > 0 && len(text) >= len(old)
	return sharesMuch || startsAlikeAndIsNoShorter
}
