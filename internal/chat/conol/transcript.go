package conol

import (
	"errors"
	"iter"
	"slices"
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

// TextSize is what text counts for against a limit. That is its length, but a
// control character other than white space counts for the six bytes that it
// takes in JSON.
func TextSize(text string) int {
	size := len(text)
	for i := range len(text) {
		if c := text[i]; c < ' ' && c != '\n' && c != '\r' && c != '\t' {
			size += len(`\u0000`) - 1
		}
	}
	return size
}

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

// apply returns the text that ev adds.
func (t *transcript) apply(ev event) ([]Delta, error) {
	var deltas []Delta
	for i, st := range ev.Stages {
		id := "id " + st.ID[:min(len(st.ID), maxStageID)]
		if st.ID == "" {
			id = strconv.Itoa(ev.From + i)
		}
		logFrom := 0
		if i == 0 {
			logFrom = ev.LogFrom // An event holds a tail of the chat, so its later stages are whole.
		}
		// Entries of one event are in order: none comes before the last logged.
		after := [2]int{-1, -1}
		for kind, seen := range st.sightings(logFrom) {
			if kind == Answer {
				t.answers++
			}
			tr := t.track(trackKey{id, kind})
			at := tr.place(seen, after[kind])
			if seen.logged {
				after[kind] = at
			}
			text := t.update(&t.threads[kind], tr, at, seen)
			if text != "" {
				deltas = append(deltas, Delta{kind, text})
			}
			if t.size > maxText || t.entries > maxEntries {
				return nil, errTooMuchText
			}
		}
	}
	return deltas, nil
}

// sightings yields the assistant's entries that have text, the logged ones first.
func (st stage) sightings(logFrom int) iter.Seq2[Kind, sighting] {
	return func(yield func(Kind, sighting) bool) {
		for i, snap := range slices.Concat(st.Logs, st.Preview) {
			seen := sighting{entry{text: string(snap.Text), logged: i < len(st.Logs)}, logFrom + i}
			if !seen.logged {
				// A cut through a surrogate pair decodes as this, until the other half comes.
				seen.text = strings.TrimSuffix(seen.text, string(utf8.RuneError))
			}
			kind, ok := snap.kind()
			if !ok || strings.TrimSpace(seen.text) == "" {
				continue
			}
			if !yield(kind, seen) {
				return
			}
		}
	}
}

// kind reports false for the user's turn, and for the agent's own tool use.
func (s snapshot) kind() (Kind, bool) {
	switch s.Type {
	case "thinking":
		return Thinking, s.Role == "assistant"
	case "", "message", "text":
		return Answer, s.Role == "assistant"
	}
	return Answer, false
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
	stale := !finishing && strings.HasPrefix(e.text, seen.text)
	respaced := !grew && sameButForSpace(e.text, seen.text)
	if seen.text == e.text || stale || respaced {
		return ""
	}
	if grew {
		t.size += TextSize(added)
	} else {
		t.size += TextSize(seen.text) - TextSize(e.text)
	}
	t.changes++
	e.text = seen.text
	if !grew || e != th.newest {
		th.diverged = true
	}
	if th.diverged {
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
