package conol

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"os"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/signedin/signedin/internal/testing/conoltest"
	"github.com/signedin/signedin/internal/testing/seed"
)

func TestMain(m *testing.M) {
	seed.Rapid()
	os.Exit(m.Run())
}

// assemble reads a stream to its end, or its first fault.
func assemble(stream io.Reader) (o outcome, diverged bool, err error) {
	var tr transcript
	var streamed [2]strings.Builder
	events := newEventReader(stream, maphash.MakeSeed(), new(atomic.Bool))
	for err == nil {
		var ev event
		var deltas []Delta
		if ev, err = events.next(context.Background()); err == nil {
			deltas, err = tr.apply(ev)
		}
		for _, d := range deltas {
			streamed[d.Kind].WriteString(d.Text)
		}
	}
	o.Answer, o.Thinking = tr.text(Answer), tr.text(Thinking)
	o.streamed = [2]string{streamed[Answer].String(), streamed[Thinking].String()}
	return o, tr.threads[Answer].diverged, err
}

// sketch turns "g1: logged, logged | previewed" into an event of assistant
// messages. A ";" starts another stage, and "U" stands for the user's turn.
func sketch(text string) string {
	entries := func(list string) string {
		var items []string
		for item := range strings.SplitSeq(list, ", ") {
			if item == "U" {
				items = append(items, `{"role":"user","content":"The prompt."}`)
			} else if item != "" {
				items = append(items, `{"role":"assistant","content":"`+item+`"}`)
			}
		}
		return strings.Join(items, ",")
	}
	var stages []string
	for st := range strings.SplitSeq(text, "; ") {
		id, rest, _ := strings.Cut(st, ":")
		logs, preview, _ := strings.Cut(rest, "|")
		stages = append(stages, fmt.Sprintf(`{"id":%q,"logs":[%s],"preview":[%s]}`, id, entries(strings.TrimSpace(logs)), entries(strings.TrimSpace(preview))))
	}
	return `data: {"type":"history_delta","stages":[` + strings.Join(stages, ",") + "]}\n\n"
}

func TestTranscript(t *testing.T) {
	for name, test := range map[string]struct {
		events           []string
		answer, streamed string // streamed is the answer if empty
	}{
		"in both at once":          {events: []string{"g: U | Sev", "g: U, Seven. | Seven."}, answer: "Seven."},
		"preview lags":             {events: []string{"g: U, Seven. | Sev"}, answer: "Seven."},
		"an old snapshot again":    {events: []string{"g: | Seven is", "g: | Seven", "g: | Seven is prime."}, answer: "Seven is prime."},
		"the same message twice":   {events: []string{"g: U, OK | OK", "g: U, OK, OK"}, answer: "OK\n\nOK"},
		"a second that starts so":  {events: []string{"g: U, The cat. |", "g: U, The cat. | The", "g: U, The cat. | The dog."}, answer: "The cat.\n\nThe dog."},
		"logged only at the end":   {events: []string{"g: | One moment.", "g: | Seven.", "g: U, One moment., Seven."}, answer: "One moment.\n\nSeven."},
		"trimmed when logged":      {events: []string{`g: | \nSeven.\n`, "g: U, Seven."}, answer: "\nSeven.\n"},
		"cut through an emoji":     {events: []string{`g: | Yes \ud83c`, `g: | Yes \ud83c\udf89`}, answer: "Yes 🎉"},
		"stages without ids":       {events: []string{": | One", ": One.; : | Two."}, answer: "One.\n\nTwo."},
		"rewritten in preview":     {[]string{"g: | Seven is prime", "g: | Seven is a prime", "g: | Seven is a prime."}, "Seven is a prime.", "Seven is prime"},
		"rewritten when logged":    {[]string{"g: | Sev", "g: U, 7."}, "7.", "Sev"},
		"shortened when logged":    {[]string{"g: | Seven. Or not", "g: U, Seven."}, "Seven.", "Seven. Or not"},
		"a draft that is dropped":  {[]string{"g: | A first draft", "g: | Seven.", "g: U, Seven."}, "Seven.", "A first draft\n\nSeven."},
		"two stages grow together": {[]string{"a: | One; b: | Two", "a: | One more; b: | Two more"}, "One more\n\nTwo more", "One\n\nTwo"},
	} {
		t.Run(name, func(t *testing.T) {
			var stream strings.Builder
			for _, e := range test.events {
				stream.WriteString(sketch(e))
			}
			if test.streamed == "" {
				test.streamed = test.answer
			}
			if got, _, err := assemble(strings.NewReader(stream.String())); !errors.Is(err, io.EOF) || got.Answer != test.answer || got.streamed[Answer] != test.streamed {
				t.Errorf("got %q, streamed as %q, %v\nwant %q, streamed as %q", got.Answer, got.streamed[Answer], err, test.answer, test.streamed)
			}
		})
	}
}

func TestOffsetsAreOnTheEvent(t *testing.T) {
	tail := func(logFrom int, text string) string {
		return strings.Replace(sketch(text), `"stages"`, fmt.Sprintf(`"from":0,"logFrom":%d,"stages"`, logFrom), 1)
	}
	for name, test := range map[string]struct{ stream, answer string }{
		"the same place in two tails": {tail(0, "g: U, First part.") + tail(2, "g: U, Second part."), "First part.\n\nSecond part."},
		"entries that begin alike":    {tail(1, "g: Part one.") + tail(2, "g: Part two."), "Part one.\n\nPart two."},
		"an entry that is rewritten":  {tail(0, "g: U, Six.") + tail(1, "g: 7."), "7."},
		"a later stage is whole":      {tail(1, "a: One.; b: U, Six.") + sketch("b: U, 7."), "One.\n\n7."},
	} {
		if got, _, _ := assemble(strings.NewReader(test.stream)); got.Answer != test.answer {
			t.Errorf("%s: got %q, want %q", name, got.Answer, test.answer)
		}
	}
}

func TestOnlyTheAssistantsWordsAreTheAnswer(t *testing.T) {
	got, _, _ := assemble(strings.NewReader(`{"type":"history_delta","stages":[{"id":"g","logs":[` +
		`{"role":"user","content":"The prompt."},{"content":"No role."},{"role":"tool","content":"A result."},` +
		`{"role":"assistant","type":"tool_use","content":"Its own tool."},{"role":"assistant","content":null},` +
		`{"role":"assistant","type":"thinking","content":[{"text":"Hm."}]},` +
		`{"role":"assistant","content":[{"type":"image","text":"alt"},"Sev",7,{"type":"text","text":"en."}]}]}]}`))
	if got.Answer != "Seven." || got.Thinking != "Hm." {
		t.Errorf("got %+v", got)
	}
}

func TestTooManyEntries(t *testing.T) {
	stream := sketch("g: " + strings.Repeat("x, ", maxEntries) + "x")
	if _, _, err := assemble(strings.NewReader(stream)); !errors.Is(err, errTooMuchText) {
		t.Errorf("got %v", err)
	}
}

func TestAnyAnswerInAnyPieces(t *testing.T) {
	text := rapid.StringOfN(rapid.RuneFrom([]rune("ab \n\r\"\\{}é🎉\u2028")), 0, 40, -1)
	rapid.Check(t, func(t *rapid.T) {
		options := conoltest.Options{
			Placement: conoltest.Placement(rapid.IntRange(0, 2).Draw(t, "placement")),
			Tail:      conoltest.Tail(rapid.IntRange(0, 2).Draw(t, "tail")),
			Piece:     rapid.IntRange(1, 9).Draw(t, "piece"),
		}
		reply := conoltest.Reply{Thinking: "t" + text.Draw(t, "thinking"), Text: text.Draw(t, "text") + "a", Stages: []string{"s" + text.Draw(t, "stage")}}
		stream := strings.Join(conoltest.Frames(options, reply), "")
		cut := rapid.IntRange(0, len(stream)).Draw(t, "cut")
		got, _, err := assemble(io.MultiReader(strings.NewReader(stream[:cut]), strings.NewReader(stream[cut:])))
		answer := reply.Text + separator + reply.Stages[0]
		if want := (outcome{Result: Result{Answer: answer, Thinking: reply.Thinking}, streamed: [2]string{answer, reply.Thinking}}); got != want || !errors.Is(err, io.EOF) {
			t.Fatalf("got %#v, %v\nwant %#v", got, err, want)
		}
	})
}

func FuzzStream(f *testing.F) {
	f.Add(sketch("g: U | Six") + sketch("g: U | Seven") + sketch("g: U, Seven. | Odd"))
	f.Add(`{"type":"history_delta","from":1,"logFrom":2,"stages":[{"logs":[{"role":"assistant","type":"thinking","content":[{"text":"Hm."}]}]}]}`)
	f.Add(sketch("a: U, One | Two; b: | x") + "message\t{\"type\":\"error\",\"error\":\"x\"}\r\n[DONE]")
	f.Fuzz(func(t *testing.T, stream string) {
		whole, diverged, err := assemble(strings.NewReader(stream))
		bytewise, _, bytewiseErr := assemble(iotest.OneByteReader(strings.NewReader(stream)))
		if !reflect.DeepEqual(whole, bytewise) || !errors.Is(bytewiseErr, err) {
			t.Fatalf("whole: %#v, %v\nbyte by byte: %#v, %v", whole, err, bytewise, bytewiseErr)
		}
		if !utf8.ValidString(whole.streamed[Answer]) {
			t.Errorf("streamed %q, which is not UTF-8", whole.streamed[Answer])
		}
		if !diverged && len(whole.streamed[Answer]) < len(whole.Answer) {
			t.Errorf("streamed only %q of %q", whole.streamed[Answer], whole.Answer)
		}
	})
}

// BenchmarkParse reads an answer that comes in 50 snapshots. Parsing is linear
// in the input if MB/s does not fall as the answer grows.
func BenchmarkParse(b *testing.B) {
	for _, kB := range []int{1, 200} {
		b.Run(fmt.Sprintf("%dKB", kB), func(b *testing.B) {
			text := conoltest.Prose(kB * 1000)
			frames := conoltest.Frames(conoltest.Options{Piece: len(text) / 50}, conoltest.Reply{Text: text})
			stream := strings.Join(frames, "")
			b.SetBytes(int64(len(stream)))
			for b.Loop() {
				if got, _, _ := assemble(strings.NewReader(stream)); got.Answer != text {
					b.Fatal("wrong answer")
				}
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*len(frames)), "µs/event")
		})
	}
}

// BenchmarkLateEvent takes in one small event after a history that is short,
// and after one that is long. The two should cost the same.
func BenchmarkLateEvent(b *testing.B) {
	for _, entries := range []int{1, 5000} {
		b.Run(fmt.Sprintf("after-%d-entries", entries), func(b *testing.B) {
			var tr transcript
			take := func(line []byte) {
				ev, _ := parseEvent(line)
				if _, err := tr.apply(ev); err != nil {
					b.Fatal(err)
				}
			}
			take([]byte(sketch("g: U" + strings.Repeat(", "+strings.Repeat("x", 1000), entries))))
			late := []byte(sketch("g: | Seven."))
			for b.Loop() {
				take(late)
			}
		})
	}
}
