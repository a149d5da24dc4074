package conol

import (
	"errors"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	// maxText bounds the thinking and the answer of one turn, together.
	maxText = 8 << 20
	// maxEntries bounds the number of entries that they are in.
	maxEntries = 10_000
	// maxStageID bounds what is remembered of a stage's id.
	maxStageID = 256
	// separator stands between two entries.
	separator = "\n\n"
)

var errTooMuchText = errors.New("the answer is over the limit of 8 MiB or 10,000 entries")

// Kind tells the answer from the thinking that led to it.
type Kind int

// The kinds.
const (
	Answer Kind = iota
	Thinking
)

// Delta is text that follows all earlier text of its kind.
type Delta struct {
	Kind Kind
	Text string
}

// entry is one message or thought of the assistant.
type entry struct {
	text   string
	logged bool // seen in logs, and not only in preview
}

// sighting is an entry as one event shows it.
type sighting struct {
	entry
	position int // in its stage's logs, if logged
}

// track holds the entries of one kind in one stage.
type track struct {
	entries []*entry
	logged  map[int]int // position in logs to index in entries
	drafts  int         // entries before this one that were never logged gave way to one that was
}

type trackKey struct {
	stage string
	kind  Kind
}

// thread holds the text of one kind, across stages.
type thread struct {
	tracks []*track
	newest *entry // the only one whose growth is an addition at the end
	// diverged is set once text changes that was already given out as deltas.
	// No more are made, since they would not add up to the whole.
	diverged bool
}

// transcript turns the snapshots of a chat into deltas. Entries have no ids, so
// it tells them apart by position and text. It compares a snapshot with at most
// three entries, which keeps the work for an event in step with its size.
type transcript struct {
	tracks  map[trackKey]*track
	threads [2]thread
	size    int
	entries int
	changes int // counts the times that an entry changed, or moved into the logs
	answers int // counts the snapshots of the answer, new or not
}

// apply appends to deltas what ev adds.
func (t *transcript) apply(ev event, deltas []Delta) ([]Delta, error) {
	for i, st := range ev.Stages {
		id := "id " + st.ID[:min(len(st.ID), maxStageID)]
		if st.ID == "" {
			id = strconv.Itoa(ev.From + i)
		}
		// Entries of one event are in order: none comes before the last logged.
		after := [2]int{-1, -1}
		for j, snap := range append(st.Logs[:len(st.Logs):len(st.Logs)], st.Preview...) {
			kind, ok := snap.kind()
			seen := sighting{entry{string(snap.Text), j < len(st.Logs)}, st.LogFrom + j}
			if !seen.logged {
				// A cut through a surrogate pair decodes as this, until the other half comes.
				seen.text = strings.TrimSuffix(seen.text, string(utf8.RuneError))
			}
			if !ok || strings.TrimSpace(seen.text) == "" {
				continue
			}
			if kind == Answer {
				t.answers++
			}
			tr := t.track(trackKey{id, kind})
			at := tr.place(seen, after[kind])
			if seen.logged {
				after[kind] = at
			}
			if text := t.update(&t.threads[kind], tr, at, seen); text != "" {
				deltas = append(deltas, Delta{kind, text})
			}
			if t.size > maxText || t.entries > maxEntries {
				return nil, errTooMuchText
			}
		}
	}
	return deltas, nil
}

// kind reports false for the user's turn, and for the agent's own tool use.
func (s snapshot) kind() (Kind, bool) {
	if s.Type == "thinking" {
		return Thinking, s.Role == "assistant"
	}
	return Answer, s.Role == "assistant" && (s.Type == "" || s.Type == "message" || s.Type == "text")
}

func (t *transcript) track(key trackKey) *track {
	if t.tracks == nil {
		t.tracks = map[trackKey]*track{}
	}
	tr := t.tracks[key]
	if tr == nil {
		tr = &track{logged: map[int]int{}}
		t.tracks[key] = tr
		t.threads[key.kind].tracks = append(t.threads[key.kind].tracks, tr)
	}
	return tr
}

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
	if last < 0 || seen.logged && after == last {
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
	case !newest.logged && (seen.logged || resembles(newest.text, seen.text)):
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
	return n == enough || n == len(text) || 2*n >= len(old) || n > 0 && len(text) >= len(old)
}

// update records seen as the entry at index at, and returns the text to give out.
func (t *transcript) update(th *thread, tr *track, at int, seen sighting) string {
	lead := ""
	if at == len(tr.entries) {
		if th.newest != nil {
			lead = separator
		}
		th.newest = &entry{}
		tr.entries = append(tr.entries, th.newest)
		t.entries++
	}
	e := tr.entries[at]
	// Only an entry's move into the logs can shorten it. Any other shorter
	// snapshot is an old one, or a new entry that so far reads the same.
	finishing := seen.logged && !e.logged
	if finishing {
		e.logged = true
		t.changes++
		tr.logged[seen.position] = at
		tr.drafts = max(tr.drafts, at)
	}
	added, grew := strings.CutPrefix(seen.text, e.text)
	if grew && added == "" || !grew && (sameButForSpace(e.text, seen.text) || !finishing && strings.HasPrefix(e.text, seen.text)) {
		return ""
	}
	t.size += len(seen.text) - len(e.text)
	t.changes++
	e.text = seen.text
	if th.diverged = th.diverged || !grew || e != th.newest; th.diverged {
		return ""
	}
	return lead + added
}

// text returns all text of one kind as it now stands.
func (t *transcript) text(kind Kind) string {
	var texts []string
	for _, tr := range t.threads[kind].tracks {
		for i, e := range tr.entries {
			if e.logged || i >= tr.drafts {
				texts = append(texts, e.text)
			}
		}
	}
	return strings.Join(texts, separator)
}

func (t *transcript) answered() bool { return t.answers > 0 }
