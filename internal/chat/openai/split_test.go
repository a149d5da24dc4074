package openai

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// checkSplit feeds text to the two incremental parsers in pieces of the given
// sizes, over and over, and compares what they give with the whole text's.
func checkSplit(t rapid.TB, text string, stops []string, sizes []byte) {
	marker := testNonce.marker()
	scanner, stop := proseScanner{marker: marker}, stopper{stops: stops}
	var prose, unstopped strings.Builder
	for i, rest := 0, text; rest != ""; i++ {
		n := len(rest)
		if len(sizes) > 0 {
			n = min(n, 1+int(sizes[i%len(sizes)]))
		}
		prose.WriteString(scanner.write(rest[:n]))
		unstopped.WriteString(stop.write(rest[:n]))
		rest = rest[n:]
	}

	wantProse, calls := cutAtMarker(text, marker)
	held, ok := strings.CutPrefix(wantProse, prose.String())
	if !ok || scanner.found != (calls != "") || scanner.found && held != "" || !strings.HasPrefix(marker, strings.TrimLeft(held, " ")) {
		t.Fatalf("in pieces the prose is %q, and whole %q", prose.String(), wantProse)
	}
	before, found := cutAtStop(text, stops)
	if !stop.stopped {
		unstopped.WriteString(stop.held)
	}
	if stop.stopped != found || unstopped.String() != before {
		t.Fatalf("in pieces the text before %q is %q, and whole %q", stops, unstopped.String(), before)
	}
}

func TestEverySplitOfTheKnownAnswers(t *testing.T) {
	for _, test := range goodAnswers() {
		text := tagged(test.written)
		for first := range min(len(text), 256) {
			checkSplit(t, text, []string{"}}", "name", "a"}, []byte{byte(first), 255})
			checkSplit(t, text, []string{"moment.\n<", "ent"}, []byte{byte(first)})
		}
	}
}

func TestAnySplitOfAnyAnswer(t *testing.T) {
	words := rapid.SampledFrom([]string{"\n", "\n", "\r\n", " ", "`", "```", "~~~", "<", "<tool_call_", "«", "»", "<think>", "</think>", "a", "ab", "é", "- "})
	stops := rapid.SliceOfN(rapid.StringOfN(rapid.RuneFrom([]rune("ab\n`é")), 1, 3, -1), 0, 3)
	rapid.Check(t, func(t *rapid.T) {
		text := tagged(strings.Join(rapid.SliceOfN(words, 0, 30).Draw(t, "words"), ""))
		checkSplit(t, text, stops.Draw(t, "stops"), rapid.SliceOf(rapid.ByteMax(8)).Draw(t, "sizes"))
	})
}

func FuzzSplit(f *testing.F) {
	for _, test := range goodAnswers() {
		f.Add(test.written, "abc", "b", []byte{0, 3})
	}
	f.Fuzz(func(t *testing.T, text, stop1, stop2 string, sizes []byte) {
		stops, _ := stopList{stop1, stop2}.check()
		checkSplit(t, tagged(text), stops, sizes)
	})
}

func TestTheStopThatEndsFirstWins(t *testing.T) {
	for stops, want := range map[string]string{"abc b": "xa", "b abc": "xa", "c abc": "x", "abc c": "x", "z": "xabc"} {
		if got, _ := cutAtStop("xabc", strings.Fields(stops)); got != want {
			t.Errorf("%s: got %q, want %q", stops, got, want)
		}
	}
}
