package conol

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/signedin/signedin/internal/testing/conoltest"
	"github.com/signedin/signedin/session"
)

// bubble runs a subtest on a clock of its own, which also fails it if a
// goroutine is left behind.
func bubble(t *testing.T, name string, f func(*testing.T)) {
	t.Helper()
	t.Run(name, func(t *testing.T) { synctest.Test(t, f) })
}

func start(t *testing.T, options conoltest.Options) (*Client, *conoltest.Server) {
	server := conoltest.New(options)
	return New(Site{Name: "conol", URL: conoltest.URL(), Transport: conoltest.Serve(t, server).Transport}), server
}

// outcome is a turn's result, and its deltas joined.
type outcome struct {
	Result
	streamed [2]string
	model    string
}

func ask(ctx context.Context, c *Client, model string) (outcome, error) {
	var o outcome
	choice, err := c.Choose(ctx, model, "", false)
	if err != nil {
		return o, err
	}
	turn, err := c.Start(ctx, choice, "Name a prime.", nil)
	if err != nil {
		return o, err
	}
	o.Result, err = turn.Read(ctx, func(d Delta) error {
		o.streamed[d.Kind] += d.Text
		return nil
	})
	o.model = turn.Model()
	return o, err
}

func wantAnswer(t *testing.T, c *Client, answer, thinking string) {
	t.Helper()
	got, err := ask(t.Context(), c, "")
	if err != nil || got.Answer != answer || got.Thinking != thinking || got.streamed != [2]string{answer, thinking} {
		t.Errorf("got %+v, %v\nwant the answer %q and the thinking %q, whole and streamed", got, err, answer, thinking)
	}
}

func wantError(t *testing.T, err error, code session.Code, text string) {
	t.Helper()
	if e, ok := errors.AsType[*session.Error](err); !ok || e.Code != code || !strings.Contains(e.Message, text) {
		t.Errorf("got %#v, want code %s and the text %q", err, code, text)
	}
}

func isStream(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/messages") }

func TestEveryReportedStream(t *testing.T) {
	reply := conoltest.Reply{
		Thinking: "Pick a small one, näïvely.", Text: "Let me look that up.",
		More: []string{"Seven is prime 🎉.\nSo is 11."}, Stages: []string{"Seven is also odd."},
	}
	answer := reply.Text + "\n\n" + reply.More[0] + "\n\n" + reply.Stages[0]
	for name, options := range map[string]conoltest.Options{
		"plain": {}, "bare JSON": {BareJSON: true}, "tabbed": {Prefix: "message\t"}, "no space": {Prefix: "data:"},
		"named events": {Prefix: ": ping\nevent: message\nid: 1\ndata: "}, "gzip": {Gzip: true},
		"string content": {StringContent: true}, "untyped parts": {UntypedParts: true},
		"closed": {Close: true}, "no done": {NoDone: true}, "no done, closed": {NoDone: true, Close: true},
		"no done, closed, gzip":  {NoDone: true, Close: true, Gzip: true},
		"stopped early":          {NoDone: true, StoppedEarly: true, Pace: 1900 * time.Millisecond},
		"slow":                   {Pace: 20 * time.Second},
		"cut":                    {CutEvery: 2},
		"cut, replayed":          {CutEvery: 3, Replay: true},
		"cut, gzip":              {CutEvery: 1, Gzip: true},
		"cut, no done, replayed": {CutEvery: 1, NoDone: true, StoppedEarly: true, Replay: true},
	} {
		for placement := range conoltest.LogsOnly + 1 {
			for tail := range conoltest.WithoutPlace + 1 {
				bubble(t, fmt.Sprintf("%s/placement %d/tail %d", name, placement, tail), func(t *testing.T) {
					options.Reply, options.Placement, options.Tail = conoltest.Always(reply), placement, tail
					c, server := start(t, options)
					wantAnswer(t, c, answer, reply.Thinking)
					if n := len(server.Chats()); n != 1 {
						t.Errorf("%d chats were created, want 1", n)
					}
				})
			}
		}
	}
}

func TestDoneEndsTheTurnWithoutAPoll(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, server := start(t, conoltest.Options{})
		wantAnswer(t, c, "Seven.", "")
		if n := server.Requests(""); n != 3 {
			t.Errorf("%d requests, want only the catalogue, the creation and the stream", n)
		}
	})
}

func TestTextComesBeforeTheTurnEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hold := make(chan struct{})
		c, _ := start(t, conoltest.Options{Reply: conoltest.Always(conoltest.Reply{Text: "Seven.", Hold: hold})})
		turn, err := c.Start(t.Context(), Choice{preset: "flash"}, "?", nil)
		if err != nil {
			t.Fatal(err)
		}
		got, err := turn.Read(t.Context(), func(Delta) error { close(hold); return nil })
		if want := (Result{Answer: "Seven.", ContextTokens: conoltest.ContextTokens}); got != want || err != nil {
			t.Errorf("got %+v, %v, want %+v", got, err, want)
		}
	})
}

func TestARewriteIsNotReplayed(t *testing.T) {
	reply := conoltest.Reply{Draft: "Seven is prime, I guess.", Text: "Seven is a prime number."}
	for placement := range conoltest.LogsOnly + 1 {
		bubble(t, fmt.Sprint("placement ", placement), func(t *testing.T) {
			c, _ := start(t, conoltest.Options{Reply: conoltest.Always(reply), Placement: placement, CutEvery: 1, Replay: true})
			if got, err := ask(t.Context(), c, ""); err != nil || got.Answer != reply.Text || got.streamed[Answer] != reply.Draft {
				t.Errorf("got %+v, %v", got, err)
			}
		})
	}
}

func TestASlowCallerLosesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const text = "A stopped chat still has text on its way."
		c, _ := start(t, conoltest.Options{Reply: conoltest.Say(text), NoDone: true, StoppedEarly: true})
		turn, err := c.Start(t.Context(), Choice{}, "?", nil)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := turn.Read(t.Context(), func(Delta) error { time.Sleep(time.Minute); return nil }); err != nil || got.Answer != text {
			t.Errorf("got %+v, %v", got, err)
		}
	})
}

func TestAStalledLineIsWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stream := strings.Join(conoltest.Frames(conoltest.Options{Placement: conoltest.PreviewOnly}, conoltest.Reply{Text: "Seven is prime."}), "")
		c, _ := start(t, conoltest.Options{StoppedEarly: true, Intercept: func(w http.ResponseWriter, r *http.Request) bool {
			if !isStream(r) {
				return false
			}
			for _, piece := range []string{stream[:len(stream)-20], stream[len(stream)-20:]} {
				_, _ = io.WriteString(w, piece)
				w.(http.Flusher).Flush()
				select {
				case <-time.After(time.Minute):
				case <-r.Context().Done():
				}
			}
			return true
		}})
		wantAnswer(t, c, "Seven is prime.", "")
	})
}

func TestFailedTurns(t *testing.T) {
	streamStatus := func(status int) func(http.ResponseWriter, *http.Request) bool {
		return func(w http.ResponseWriter, r *http.Request) bool {
			if isStream(r) {
				w.WriteHeader(status)
			}
			return isStream(r)
		}
	}
	said := func(text string) string {
		return `{"type":"history_delta","stages":[{"preview":[{"role":"assistant","content":"` + text + `"}]}]}`
	}
	for name, test := range map[string]struct {
		options conoltest.Options
		reply   conoltest.Reply
		code    session.Code
		text    string
	}{
		"nothing said":     {code: ErrEmptyAnswer, text: "conol: the chat ended with no answer"},
		"only thinking":    {reply: conoltest.Reply{Thinking: "Hm."}, code: ErrEmptyAnswer},
		"only white space": {reply: conoltest.Reply{Text: " \n"}, code: ErrEmptyAnswer},
		"stopped, no text": {options: conoltest.Options{NoDone: true}, code: ErrEmptyAnswer},
		"no credit":        {options: conoltest.Options{NoCredit: true}, code: ErrNoCredit, text: "no credits left"},
		"error event":      {reply: conoltest.Reply{Text: "Sev", Error: "over\x1b[2Jloaded"}, code: ErrChatFailed, text: "over [2Jloaded"},
		"error, no credit": {options: conoltest.Options{NoCredit: true}, reply: conoltest.Reply{Error: "no"}, code: ErrNoCredit},
		"active, silent":   {options: conoltest.Options{NoDone: true, Intercept: alwaysRunning}, code: ErrChatFailed, text: "silent for 5m"},
		"endless": {
			options: conoltest.Options{Pace: time.Minute, Piece: 1}, reply: conoltest.Reply{Text: strings.Repeat("x", 99)},
			code: ErrChatFailed, text: "still running after 30m",
		},
		"chat is lost":       {options: conoltest.Options{Intercept: streamStatus(410)}, code: ErrChatFailed, text: "answered 410"},
		"stream stays down":  {options: conoltest.Options{Intercept: streamStatus(502)}, code: ErrChatFailed, text: "answered 502"},
		"stream stays empty": {options: conoltest.Options{Intercept: streamStatus(200)}, code: ErrChatFailed, text: "keeps ending early"},
		"last event garbled": {reply: conoltest.Reply{Events: []string{said("Sev"), said(`Seven\`)}}, code: ErrChatFailed, text: "may be incomplete"},
		"event too long":     {reply: conoltest.Reply{Events: []string{strings.Repeat(" ", maxEvent)}}, code: ErrChatFailed, text: "over the limit of 32 MiB"},
		"too many objects":   {reply: conoltest.Reply{Events: []string{strings.Repeat("{},", maxObjects+1)}}, code: ErrChatFailed, text: "250,000 objects"},
		"too many nulls":     {reply: conoltest.Reply{Events: []string{strings.Repeat("null,", maxObjects+1)}}, code: ErrChatFailed, text: "250,000 objects"},
		"answer too long":    {reply: conoltest.Reply{Events: []string{said(strings.Repeat("x", maxText+1))}}, code: ErrChatFailed, text: "over the limit of 8 MiB"},
	} {
		bubble(t, name, func(t *testing.T) {
			test.options.Reply = conoltest.Always(test.reply)
			c, server := start(t, test.options)
			_, err := ask(t.Context(), c, "")
			wantError(t, err, test.code, test.text)
			if n := len(server.Chats()); n != 1 {
				t.Errorf("%d chats were created, want 1", n)
			}
		})
	}
}

func alwaysRunning(w http.ResponseWriter, r *http.Request) bool {
	isStatus := r.URL.Path == "/api/sessions/s1"
	if isStatus {
		_, _ = io.WriteString(w, `{"status":"active"}`)
	}
	return isStatus
}

func TestAStreamThatIsRefusedForAWhileIsReopened(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var refusals atomic.Int32
		c, _ := start(t, conoltest.Options{StoppedEarly: true, Intercept: func(w http.ResponseWriter, r *http.Request) bool {
			if !isStream(r) || refusals.Add(1) > 3 {
				return false
			}
			w.Header().Set("Retry-After", "30")
			w.WriteHeader(http.StatusTooManyRequests)
			return true
		}})
		wantAnswer(t, c, "Seven.", "")
	})
}

func TestAGarbledEventIsMadeUpFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, _ := start(t, conoltest.Options{NoDone: true, Reply: conoltest.Always(conoltest.Reply{Events: []string{
			`{"type":"history_delta","stages":7}`,
			`{"type":"presence","stages":7}`,
			`{"type":"history_delta","stages":[{"logs":[{"role":"assistant","content":"Seven."}]}]}`,
			`[DONE]`,
		}})})
		wantAnswer(t, c, "Seven.", "")
	})
}

func TestTheCallerEndsATurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, _ := start(t, conoltest.Options{Reply: conoltest.Always(conoltest.Reply{Text: "Sev", Hold: make(chan struct{})})})
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if _, err := ask(ctx, c, ""); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v, want the context's error", err)
		}
		turn, err := c.Start(t.Context(), Choice{}, "?", nil)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := turn.Read(t.Context(), func(Delta) error { return io.ErrClosedPipe }); !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("got %v, want emit's error", err)
		}
	})
}
