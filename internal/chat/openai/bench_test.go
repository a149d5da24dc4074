package openai

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/signedin/signedin/internal/chat/conol"
	"github.com/signedin/signedin/internal/chat/memory"
	"github.com/signedin/signedin/internal/testing/conoltest"
)

// BenchmarkStream sends an answer of 50 events from a stand-in through the
// handler to a client, over loopback TCP and with tools on, one event at a
// time. It times each from the stand-in's write until the client has the chunk,
// and "done" until the client has the end of the body. Both hops are included,
// so the figures are upper bounds on what the handler adds.
func BenchmarkStream(b *testing.B) {
	for _, kB := range []int{1, 200} {
		b.Run(fmt.Sprintf("%dKB", kB), func(b *testing.B) {
			text := conoltest.Prose(kB * 1000)
			frames := conoltest.Frames(conoltest.Options{Piece: len(text) / 50, Placement: conoltest.PreviewOnly}, conoltest.Reply{Text: text})[1:]
			send := make(chan string)
			front := pacedHandler(b, send)
			var events, ends []time.Duration
			for b.Loop() {
				go func() { send <- frames[0] }() // the status waits for it
				resp, err := http.Post(front, "application/json", strings.NewReader(`{"stream":true,`+hello+","+tools+"}"))
				if err != nil {
					b.Fatal(err)
				}
				in := bufio.NewReader(resp.Body)
				skipFrames(b, in, 2)
				for _, frame := range frames[1:] {
					start := time.Now()
					send <- frame
					skipFrames(b, in, 1)
					events = append(events, time.Since(start))
				}
				start := time.Now()
				send <- "data: {\"type\":\"done\"}\n\n"
				rest, _ := io.ReadAll(in)
				ends = append(ends, time.Since(start))
				resp.Body.Close()
				if send <- ""; !strings.HasSuffix(string(rest), "data: [DONE]\n\n") {
					b.Fatalf("the stream ended with %q", rest)
				}
			}
			b.ReportMetric(percentile(events, 50), "p50-µs/event")
			b.ReportMetric(percentile(events, 99), "p99-µs/event")
			b.ReportMetric(percentile(ends, 50), "p50-µs/done")
		})
	}
}

// pacedHandler returns the URL of a handler whose site streams what it is sent,
// up to an empty string.
func pacedHandler(b *testing.B, send <-chan string) string {
	standIn := httptest.NewServer(conoltest.New(conoltest.Options{Intercept: func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.HasSuffix(r.URL.Path, "/messages") {
			return false
		}
		for frame := <-send; frame != ""; frame = <-send {
			_, _ = io.WriteString(w, frame)
			w.(http.Flusher).Flush()
		}
		return true
	}}))
	b.Cleanup(standIn.Close)
	site := conol.Site{Name: "conol", Transport: standIn.Client().Transport}
	site.URL = &url.URL{Scheme: "http", Host: standIn.Listener.Addr().String()}
	front := httptest.NewServer(http.HandlerFunc(NewHandler(conol.New(site), new(memory.Budget)).ChatCompletions))
	b.Cleanup(front.Close)
	return front.URL
}

func skipFrames(b *testing.B, in *bufio.Reader, n int) {
	for range 2 * n {
		if _, err := in.ReadBytes('\n'); err != nil {
			b.Fatal(err)
		}
	}
}

func percentile(times []time.Duration, p int) float64 {
	slices.Sort(times)
	return float64(times[len(times)*p/100].Microseconds())
}

// BenchmarkCalls parses an answer that is half prose and half one call.
func BenchmarkCalls(b *testing.B) {
	j, err := parseCompletion(b.Context(), []byte("{"+hello+","+tools+"}"))
	if err != nil {
		b.Fatal(err)
	}
	for _, kB := range []int{1, 200} {
		b.Run(fmt.Sprintf("%dKB", kB), func(b *testing.B) {
			half := conoltest.Prose(kB * 500)
			answer := half + tagged("\n«"+`{"name":"note","arguments":{"text":`+quoted(half)+"}}»")
			b.SetBytes(int64(len(answer)))
			for b.Loop() {
				if _, calls, err := j.tools.parse(answer, testNonce); len(calls) != 1 {
					b.Fatal(err)
				}
			}
		})
	}
}

// apiBodies returns the same request for each API's route: n tools and n messages of 4 KB.
func apiBodies(n int, stream bool) [][2]string {
	function := `"name":"f%d","description":` + quoted(conoltest.Prose(500)) +
		`,"parameters":{"type":"object","properties":{` + repeated(5, `"p%d":{"type":"string","description":"A path."}`) + `},"required":["p0"]}`
	messages := repeated(n, `{"role":"user","content":`+quoted("%d "+conoltest.Prose(4000))+"}")
	const body = `{"stream":%t,%q:[%s],"tools":[%s]}`
	return [][2]string{
		{"/chat/completions", fmt.Sprintf(body, stream, "messages", messages, repeated(n, `{"type":"function","function":{`+function+`}}`))},
		{"/responses", fmt.Sprintf(body, stream, "input", messages, repeated(n, `{"type":"function",`+function+`}`))},
	}
}

// BenchmarkRequest checks a request and writes its prompt.
func BenchmarkRequest(b *testing.B) {
	parsers := map[string]parser{"/chat/completions": parseCompletion, "/responses": parseResponse}
	for _, n := range []int{1, 128} {
		for _, api := range apiBodies(n, false) {
			b.Run(fmt.Sprintf("%d-tools-and-messages%s", n, api[0]), func(b *testing.B) {
				body := []byte(api[1])
				b.SetBytes(int64(len(body)))
				for b.Loop() {
					j, err := parsers[api[0]](b.Context(), body)
					if err != nil || j.prompt(testNonce, nil) == "" {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

// BenchmarkRoute times a request through each API's handler, from its first
// byte to the last of the answer. The site is a transport with its replies
// ready, which sends the answer in 50 events, so the time is the handler's own.
func BenchmarkRoute(b *testing.B) {
	for _, size := range []struct {
		name         string
		n, answerLen int
	}{{"small", 1, 1000}, {"large", 128, 200_000}} {
		options := conoltest.Options{Piece: size.answerLen / 50, Placement: conoltest.PreviewOnly}
		events := conoltest.Frames(options, conoltest.Reply{Text: conoltest.Prose(size.answerLen)})
		site := conol.Site{Name: "conol", URL: conoltest.URL(), Transport: readySite(strings.Join(events, "") + "data: [DONE]\n")}
		handler := routes(NewHandler(conol.New(site), new(memory.Budget)))
		for _, way := range []string{"whole", "streamed"} {
			for _, api := range apiBodies(size.n, way == "streamed") {
				b.Run(size.name+"/"+way+api[0], func(b *testing.B) {
					b.ReportAllocs()
					for b.Loop() {
						w := httptest.NewRecorder()
						handler.ServeHTTP(w, httptest.NewRequest("POST", api[0], strings.NewReader(api[1])))
						if w.Code != http.StatusOK || w.Body.Len() < size.answerLen {
							b.Fatalf("got %d %.200s", w.Code, w.Body)
						}
					}
				})
			}
		}
	}
}

// readySite answers every chat with the stream that it is.
type readySite string

func (s readySite) RoundTrip(r *http.Request) (*http.Response, error) {
	body := map[string]string{"/api/agent-servers": "[]", "/api/sessions": `{"sessionId":"s"}`, "/api/sessions/s/messages": string(s)}
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(body[r.URL.Path]))}, nil
}
