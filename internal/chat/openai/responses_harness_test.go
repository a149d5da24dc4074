package openai

import (
	"cmp"
	"encoding/json"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// gotResponse is an answer of the Responses API, read with types of the test's own.
type gotResponse struct {
	ID, Object, Status, Model string
	Output                    []gotItem
	Error                     *Error
	Usage                     *struct {
		Total int `json:"total_tokens"`
	}

	status int
	body   string
	events []string // the type of each, if it was streamed
	failed *Error   // from the event "error", or the body of a failed request
}

type gotItem struct {
	ID, Type, Status, Namespace, Name, Arguments, Input string
	CallID                                              string `json:"call_id"`
	Content, Summary                                    []struct{ Text string }
}

// text is what the item's deltas add up to.
func (item gotItem) text() string {
	texts := []string{item.Arguments, item.Input}
	for _, part := range slices.Concat(item.Content, item.Summary) {
		texts = append(texts, part.Text)
	}
	return strings.Join(texts, "")
}

type gotEvent struct {
	Type, Delta, Text, Arguments, Input string
	Sequence                            *int   `json:"sequence_number"`
	OutputIndex                         *int   `json:"output_index"`
	ItemID                              string `json:"item_id"`
	Item                                gotItem
	Response                            gotResponse
	Error                               *Error
}

// eventOrder matches the types of a stream's events, less "response." and the keep-alives.
var eventOrder = regexp.MustCompile(`^created in_progress (output_item.added (` +
	`reasoning_summary_part.added (reasoning_summary_text.delta )+reasoning_summary_text.done reasoning_summary_part.done|` +
	`content_part.added (output_text.delta )+output_text.done content_part.done|` +
	`function_call_arguments.delta function_call_arguments.done|` +
	`custom_tool_call_input.delta custom_tool_call_input.done` +
	`) output_item.done )*(completed|(output_item.added \S+part.added (\S+delta )+)?error failed)$`)

// respond sends a request with the given members, and holds the answer to the wire's rules.
func (r *rig) respond(members ...string) gotResponse {
	r.t.Helper()
	if r.stream {
		members = append(members, `"stream":true`)
	}
	resp := r.open("/responses", "{"+strings.Join(members, ",")+"}")
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	if err != nil {
		r.t.Fatal(err)
	}
	var got gotResponse
	if resp.Header.Get("Content-Type") == "text/event-stream" {
		got = readEvents(r.t, string(data))
	} else {
		got = mustDecode[gotResponse](r.t, string(data))
		got.failed = got.Error
	}
	got.status, got.body = resp.StatusCode, string(data)
	return got
}

func mustDecode[T any](t *testing.T, text string) T {
	t.Helper()
	var v T
	if err := json.Unmarshal([]byte(text), &v); err != nil {
		t.Fatalf("%v in %q", err, text)
	}
	return v
}

func readEvents(t *testing.T, stream string) gotResponse {
	t.Helper()
	var events []gotEvent
	var types, order []string
	for i, text := range strings.Split(strings.TrimSuffix(stream, "\n\n"), "\n\n") {
		name, data, _ := strings.Cut(text, "\ndata: ")
		e := mustDecode[gotEvent](t, data)
		if name != "event: "+e.Type || e.Sequence == nil || *e.Sequence != i || strings.Contains(data, "\n") {
			t.Fatalf("frame %d is %q", i, text)
		}
		events, types = append(events, e), append(types, e.Type)
		if e.Type != "keepalive" || i < 2 {
			order = append(order, strings.TrimPrefix(e.Type, "response."))
		}
	}
	if !eventOrder.MatchString(strings.Join(order, " ")) {
		t.Fatalf("the events are out of order: %q", order)
	}
	got := events[len(events)-1].Response
	if items := assembleItems(t, events); got.ID != events[0].Response.ID || !reflect.DeepEqual(items, got.Output) {
		t.Fatalf("the last event does not agree with the others:\n%s", stream)
	}
	got.events, got.failed = types, events[len(events)-2].Error
	return got
}

// assembleItems returns the items that are done, and checks each against its deltas.
func assembleItems(t *testing.T, events []gotEvent) []gotItem {
	t.Helper()
	items := []gotItem{}
	var id, text string
	for _, e := range events {
		if e.Type == "response.output_item.added" {
			id, text = e.Item.ID, e.Item.text()
		}
		of := cmp.Or(e.ItemID, e.Item.ID)
		if of == "" {
			continue
		}
		text += e.Delta
		whole := cmp.Or(e.Text, e.Arguments, e.Input, e.Item.text(), text)
		if of != id || e.OutputIndex == nil || *e.OutputIndex != len(items) || whole != text {
			t.Fatalf("%+v does not belong to item %d, %s, with the text %q", e, len(items), id, text)
		}
		if e.Type == "response.output_item.done" {
			items = append(items, e.Item)
		}
	}
	return items
}

// want checks a good answer. Each item is written as its type, its name if it has one, and its text.
func (got gotResponse) want(t *testing.T, items ...string) {
	t.Helper()
	var written []string
	for _, item := range got.Output {
		written = append(written, item.Type+" "+fullName(item.Namespace, item.Name)+item.text())
		if item.ID == "" || (item.CallID == "") != (item.Name == "") {
			t.Errorf("bad ids in %+v", item)
		}
	}
	if got.Object != "response" || got.Status != "completed" || got.Error != nil || !slices.Equal(written, items) {
		t.Errorf("got %q in %.2000s\nwant %q", written, got.body, items)
	}
}
