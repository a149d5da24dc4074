//go:build soak

package soak

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/signedin/signedin/internal/testing/rig"
)

// chatLoad is a number of requests that are sent at once, and what the site says to each.
type chatLoad struct {
	name        string
	count       int
	route, body string
	answer      string // the JSON of the stages in the site's one event
	outcome     string // is in every answer that was not turned away for lack of memory
}

const mib = 1 << 20

// stagesOf returns the stages of a chat in which text comes before the answer.
func stagesOf(role, text string) string {
	return `[{"logs":[{"role":"` + role + `","content":"` + text + `"},{"role":"assistant","content":"Seven."}]}]`
}

func inputOf(size int) string { return `{"input":"` + strings.Repeat("x", size) + `"}` }

func chatLoads() []chatLoad {
	seven, echo := stagesOf("user", "Hello."), stagesOf("user", strings.Repeat("x", 30*mib))
	image := `{"input":[{"role":"user","content":[{"type":"input_image","image_url":"data:image/png;base64,` + strings.Repeat("A", 31*mib) + `"}]}]}`
	schema := func(s string) string {
		return `{"input":"Hello.","tools":[{"type":"function","name":"f","parameters":` + s + `}]}`
	}
	const responses, streamed = "/responses", `{"stream":true,"input":"Hello."}`
	return []chatLoad{
		{"answers of 30 MiB", 4, responses, inputOf(9), stagesOf("assistant", strings.Repeat("x", 30*mib)), "limit of 8 MiB"},
		{"requests of 20 MiB", 8, "/chat/completions", `{"messages":[{"role":"user","content":"` + strings.Repeat("x", 20*mib) + `"}]}`, seven, "8 MiB of text"},
		{"images of 31 MiB", 8, responses, image, seven, "Seven."},
		{"the longest prompts and events", 8, responses, inputOf(8 * mib), echo, "Seven."},
		{"the longest answers, streamed", 8, responses, streamed, stagesOf("assistant", strings.Repeat(`line\n`, 7*mib/5)), "response.completed"},
		{"answers that are all escapes", 4, responses, streamed, stagesOf("assistant", strings.Repeat(`\u0001`, 5*mib)), "limit of 8 MiB"},
		{"prompts that are all escapes", 4, responses, `{"input":"` + strings.Repeat(`\u0001`, 5*mib) + `"}`, seven, "8 MiB of text"},
		{"descriptions that are all escapes", 4, responses, `{"input":"Hello.","tools":[{"type":"custom","name":"f","description":"` + strings.Repeat(`\u0001`, 5*mib) + `"}]}`, seven, "8 MiB of text"},
		{"prompts that are all line breaks", 4, responses, `{"input":"a` + strings.Repeat(`\n`, 7*mib) + `"}`, echo, "Seven."},
		{"answers that are all quotes", 4, responses, streamed, stagesOf("assistant", strings.Repeat(`\"`, 7*mib)), "response.completed"},
		{"metadata that the answer repeats", 4, responses, `{"stream":true,"input":"Hello.","metadata":{"a":"` + strings.Repeat("x", 31*mib) + `"}}`, seven, "response.completed"},
		{"events that are not UTF-8", 4, responses, inputOf(9), stagesOf("user", strings.Repeat("\xff", 4*mib)), "Seven."},
		{"larger events that are not UTF-8", 4, responses, inputOf(9), stagesOf("user", strings.Repeat("\xff", 30*mib)), "MiB of memory"},
		{"events of many objects", 16, responses, inputOf(9), "[" + strings.Repeat("null,", 240_000) + seven[1:], "Seven."},
		{"requests of many items", 16, responses, `{"input":[` + strings.Repeat("{},", 120_000) + "{}]}", seven, "input.[0].role"},
		{"large schemas", 16, responses, schema(`{"anyOf":[` + strings.Repeat("{},", 19_000) + "{}]}"), seven, "Seven."},
		{"large patterns", 32, responses, schema(`{"pattern":"` + strings.Repeat("x{1000}", 240) + `"}`), seven, "Seven."},
		{"middling chats and large events", 48, responses, inputOf(mib), echo, "Seven."},
		{"many middling chats", 200, responses, inputOf(mib), stagesOf("user", strings.Repeat("x", mib)), "Seven."},
		{"many small chats", 1000, responses, streamed, seven, "response.completed"},
	}
}

// chatSite answers every chat with the same compressed stream, and keeps it open until the reader leaves.
type chatSite struct {
	stream  atomic.Pointer[[]byte]
	streams atomic.Int64 // that have been sent
}

func addChatSite(t *testing.T, d *rig.Daemon, name string) *chatSite {
	site, s := rig.StartCookieSite(t, false), &chatSite{}
	created := func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = io.WriteString(w, `{"sessionId":"1","id":"1"}`)
	}
	site.Mux.HandleFunc("POST /api/sessions", created)
	site.Mux.HandleFunc("POST /api/assets", created)
	site.Mux.HandleFunc("/api/sessions/1/messages", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		_, _ = w.Write(*s.stream.Load())
		_ = http.NewResponseController(w).Flush()
		s.streams.Add(1)
		<-r.Context().Done()
	})
	site.AddTo(d, name, `protocol = "conol"`)
	return s
}

// say sets the stream: an event with these stages, and then one of the type last.
func (s *chatSite) say(stages, last string) {
	var b bytes.Buffer
	zw := gzip.NewWriter(&b)
	fmt.Fprintf(zw, "data: {\"type\":\"history_delta\",\"stages\":%s}\n\ndata: {\"type\":%q}\n\n", stages, last)
	_ = zw.Flush()
	s.stream.Store(new(b.Bytes()))
}

func (load chatLoad) run(t *testing.T, d *rig.Daemon, site *chatSite) {
	site.say(load.answer, "done")
	began := time.Now()
	var served atomic.Int64
	var callers sync.WaitGroup
	for range load.count {
		callers.Go(func() {
			got := d.Send("POST", "/v1/sites/notes"+load.route, strings.NewReader(load.body))
			if strings.Contains(got.Body, load.outcome) {
				served.Add(1)
			} else if !strings.Contains(got.Body, `"code":"overloaded"`) {
				t.Errorf("%s: got %d %.300s", load.name, got.Status, got.Body)
			}
		})
	}
	callers.Wait()
	rig.Equal(t, load.name+": the daemon died", d.HasEnded(), false)
	rig.Equal(t, load.name+": a request through the proxy", d.Get(viaProxy+"/me").Body, "ada")
	rig.Equal(t, load.name+": all were turned away", served.Load() == 0, false)
	pid := d.Cmd.Process.Pid
	t.Logf("%s: %d of %d served in %v; so far, peak RSS %d MiB and data %d MiB", load.name, served.Load(), load.count,
		time.Since(began).Round(time.Millisecond), rig.ProcValue(pid, "VmHWM")>>10, rig.ProcValue(pid, "VmData")>>10)
}

func TestChatsTogetherUnderAMemoryCap(t *testing.T) {
	home := rig.NewHome(t)
	d := home.Launch(home.Command("sh", "-c", "ulimit -d 393216; exec signedin serve"))
	d.Await()
	site, slow := addChatSite(t, d, "notes"), addChatSite(t, d, "slow")
	loads := chatLoads()
	for _, load := range loads {
		load.run(t, d, site)
	}

	t.Log("again, while another site's chats fill most of the pool")
	ctx, leave := context.WithCancel(t.Context())
	var waiting sync.WaitGroup
	defer waiting.Wait()
	defer leave()
	const chats = 9
	slow.say(stagesOf("user", strings.Repeat("x", mib)), "presence")
	for range chats {
		waiting.Go(func() {
			resp, err := d.Conn.Do(ctx, "POST", "/v1/sites/slow/responses", strings.NewReader(inputOf(mib)))
			if err == nil {
				t.Errorf("a chat that never ends got %s", resp.Status)
				_ = resp.Body.Close()
			}
		})
	}
	rig.Eventually(t, "the slow chats have begun", func() bool { return slow.streams.Load() == chats })
	for _, load := range loads {
		load.run(t, d, site)
	}
}
