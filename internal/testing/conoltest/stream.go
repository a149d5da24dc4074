package conoltest

import (
	"cmp"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"
)

type entry struct{ role, kind, text string }

type stage struct {
	logs, preview []entry
}

// moment is the state of a chat at one event.
type moment struct {
	stages  []stage
	logFrom int // the first log entry of the last stage that this event changed
}

// moments plays a reply out. The user's turn comes first, inside the preamble
// that the service's agent adds.
func (o *Options) moments(c *chat) []moment {
	var all []moment
	var earlier []stage
	logs := []entry{{"user", "message", "<system-reminder>Be helpful.</system-reminder>\n" + c.Prompt}}
	show := func(st stage, logFrom int) {
		all = append(all, moment{append(slices.Clip(earlier), st), logFrom})
	}
	show(stage{logs: logs}, 0)
	write := func(kind, draft, text string) {
		if text == "" {
			return
		}
		logs = slices.Clip(logs)
		snapshots := growing(text, cmp.Or(o.Piece, 8))
		if draft != "" {
			snapshots = append(growing(draft, cmp.Or(o.Piece, 8)), text)
		}
		for _, sofar := range snapshots {
			if e := (entry{"assistant", kind, sofar}); o.Placement == LogsOnly {
				show(stage{logs: append(logs, e)}, len(logs))
			} else {
				show(stage{logs, []entry{e}}, len(logs))
			}
		}
		if o.Placement != PreviewOnly {
			logs = append(logs, entry{"assistant", kind, text})
			show(stage{logs: logs}, len(logs)-1)
		}
	}
	write("thinking", "", c.reply.Thinking)
	write("message", c.reply.Draft, c.reply.Text)
	for _, text := range c.reply.More {
		write("message", "", text)
	}
	for _, text := range c.reply.Stages {
		earlier, logs = all[len(all)-1].stages, nil
		write("message", "", text)
	}
	return all
}

// growing returns ever longer starts of text, piece characters apart.
func growing(text string, piece int) []string {
	var starts []string
	n := 0
	for i := range text {
		if n > 0 && n%piece == 0 {
			starts = append(starts, text[:i])
		}
		n++
	}
	return append(starts, text)
}

func quote(s string) string {
	var b strings.Builder
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false) // as JavaScript does
	_ = enc.Encode(s)
	return strings.TrimSuffix(b.String(), "\n")
}

func (o *Options) entries(list []entry) string {
	var items []string
	for _, e := range list {
		content := quote(e.text)
		if o.UntypedParts {
			content = `[{"text":` + content + `}]`
		} else if !o.StringContent {
			content = `[{"type":"text","text":` + content + `}]`
		}
		items = append(items, fmt.Sprintf(`{"role":%q,"type":%q,"content":%s}`, e.role, e.kind, content))
	}
	return "[" + strings.Join(items, ",") + "]"
}

func (o *Options) event(c *chat, m moment, tail Tail) string {
	from, logFrom := 0, 0
	if tail != Whole {
		from, logFrom = len(m.stages)-1, m.logFrom
	}
	top := ""
	if tail == WithOffsets {
		top = fmt.Sprintf(`"from":%d,"logFrom":%d,`, from, logFrom)
	}
	if !o.NoUsage {
		const usage = `"contextUsage":{"usedTokens":%d,"contextWindow":200000,"modelId":%q},`
		top += fmt.Sprintf(usage, ContextTokens, o.answeringModel(c.Chat))
	}
	var stages []string
	for i, st := range m.stages[from:] {
		logs, preview := o.entries(st.logs[logFrom:]), o.entries(st.preview)
		stages = append(stages, fmt.Sprintf(`{"id":"g%d","logs":%s,"preview":%s}`, from+i, logs, preview))
	}
	const event = `{"type":"history_delta","runtimeVersion":"stand-in",%s"stages":[%s]}`
	return fmt.Sprintf(event, top, strings.Join(stages, ","))
}

func (o *Options) frame(event string) string {
	if o.BareJSON {
		return event + "\n"
	}
	return cmp.Or(o.Prefix, "data: ") + event + "\n\n"
}

// Frames returns the stream with which a stand-in would give reply, event by
// event and without its end.
func Frames(options Options, reply Reply) []string {
	c := &chat{reply: reply}
	var frames []string
	for _, m := range options.moments(c) {
		frames = append(frames, options.frame(options.event(c, m, options.Tail)))
	}
	return frames
}

// sender starts a stream, and returns functions that write to it and end it.
func (o *Options) sender(w http.ResponseWriter) (send func(string), end func()) {
	w.Header().Set("Content-Type", "text/event-stream")
	flush := func() { _ = http.NewResponseController(w).Flush() }
	if !o.Gzip {
		flush()
		return func(text string) { _, _ = io.WriteString(w, text); flush() }, func() {}
	}
	w.Header().Set("Content-Encoding", "gzip")
	flush()
	zw := gzip.NewWriter(w)
	send = func(text string) {
		_, _ = io.WriteString(zw, text)
		_ = zw.Flush()
		flush()
	}
	return send, func() { _ = zw.Close() }
}

func (s *Server) stream(w http.ResponseWriter, r *http.Request, c *chat) {
	if r.URL.Query().Get("logDeltas") != "1" {
		answer(w, http.StatusBadRequest, `{"error":"Invalid request"}`)
		return
	}
	o, gone := &s.options, r.Context().Done()
	send, end := o.sender(w)
	for _, line := range c.reply.Events {
		send(o.frame(line))
	}
	if c.reply.Events == nil && !s.play(c, send, gone) {
		return
	}
	if c.reply.Hold != nil {
		select {
		case <-c.reply.Hold:
		case <-gone:
			return
		}
	}
	s.mu.Lock()
	c.stopped = true
	s.mu.Unlock()
	if c.reply.Error != "" {
		send(o.frame(`{"type":"error","error":{"message":` + quote(c.reply.Error) + `}}`))
	} else if !o.NoDone {
		send(o.frame(`{"type":"done"}`))
	}
	if o.Close {
		end()
		return
	}
	<-gone
}

// play sends the chat's events, and reports whether the client stayed for all.
func (s *Server) play(c *chat, send func(string), gone <-chan struct{}) bool {
	o := &s.options
	moments := o.moments(c)
	s.mu.Lock()
	resume := c.next
	s.mu.Unlock()
	if o.Replay {
		for _, m := range moments[:resume] {
			send(o.frame(o.event(c, m, o.Tail)))
		}
	} else if resume > 0 {
		send(o.frame(o.event(c, moments[resume-1], Whole)))
	}
	for i, m := range moments[resume:] {
		select {
		case <-time.After(o.Pace):
		case <-gone:
			return false
		}
		frame := o.frame(o.event(c, m, o.Tail))
		if o.CutEvery > 0 && i == o.CutEvery {
			send(frame[:len(frame)/2])
			panic(http.ErrAbortHandler)
		}
		s.mu.Lock()
		c.next++
		s.mu.Unlock()
		send(frame)
	}
	return true
}
