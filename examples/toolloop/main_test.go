package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/signedin/signedin/internal/chat/conol"
	"github.com/signedin/signedin/internal/chat/memory"
	"github.com/signedin/signedin/internal/chat/openai"
	"github.com/signedin/signedin/internal/testing/conoltest"
)

func serve(t *testing.T, reply func(conoltest.Chat) conoltest.Reply) endpoint {
	site := conoltest.Serve(t, conoltest.New(conoltest.Options{Reply: reply, Piece: 100}))
	client := conol.New(conol.Site{Name: "conol", URL: conoltest.URL(), Transport: site.Transport})
	server := httptest.NewServer(http.HandlerFunc(openai.NewHandler(client, new(memory.Budget)).ChatCompletions))
	t.Cleanup(server.Close)
	return endpoint{url: server.URL, key: "key", model: "cog-fast"}
}

func reads(c conoltest.Chat) conoltest.Reply {
	return conoltest.Reply{Text: c.Call("read_scheduled_task", `{"name":"Updater"}`) + c.Call("read_scheduled_task", `{"name":"../tasks/Backup"}`)}
}

func TestLoopAnswersEveryCallAndRefusesAPath(t *testing.T) {
	api := serve(t, conoltest.InTurn(reads, func(c conoltest.Chat) conoltest.Reply {
		return conoltest.Reply{Text: strings.Join(c.Results(), "")}
	}))
	answer, err := loop(api, "What changed?", io.Discard)
	if err != nil || !strings.Contains(answer, "update.exe") || !strings.HasSuffix(answer, `error: there is no task "../tasks/Backup"`) {
		t.Errorf("got %q, %v", answer, err)
	}
}

func TestLoopEnds(t *testing.T) {
	if _, err := loop(serve(t, reads), "What changed?", io.Discard); err == nil || err.Error() != "no answer after 10 turns" {
		t.Errorf("got %v", err)
	}
}
