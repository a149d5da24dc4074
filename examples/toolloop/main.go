// Toolloop is a whole tool-calling loop against signedin's OpenAI routes, with
// the standard library alone. Its one tool reads a scheduled task from the
// samples in tasks/.
//
//	export OPENAI_BASE_URL=http://127.0.0.1:8765/v1/sites/conol
//	export OPENAI_API_KEY=$(signedin grant create toolloop --site conol --scope chat)
//	go run ./examples/toolloop "Which scheduled task changed last?"
package main

import (
	"bytes"
	"cmp"
	"embed"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"slices"
	"strings"
)

//go:embed tasks/*.xml
var tasks embed.FS

// maxTurns ends a loop that does not end by itself. Every turn costs credits.
const maxTurns = 10

// The model chooses by the description, so it says what comes back and which
// names there are.
const tool = `{"type": "function", "function": {
	"name": "read_scheduled_task",
	"description": %q,
	"parameters": {
		"type": "object",
		"properties": {"name": {"type": "string"}},
		"required": ["name"],
		"additionalProperties": false
	}
}}`

func main() {
	model := flag.String("model", "cog-fast", "the `MODEL` to ask")
	flag.Parse()
	api := endpoint{url: os.Getenv("OPENAI_BASE_URL"), key: os.Getenv("OPENAI_API_KEY"), model: *model}
	if api.url == "" || api.key == "" {
		fmt.Fprintln(os.Stderr, "toolloop: set OPENAI_BASE_URL and OPENAI_API_KEY, as docs/conol.md shows")
		os.Exit(2)
	}
	question := cmp.Or(strings.Join(flag.Args(), " "), "What changed in this host's scheduled tasks?")
	answer, err := loop(api, question, os.Stderr)
	if err != nil {
		fmt.Fprintln(os.Stderr, "toolloop:", err)
		os.Exit(1)
	}
	fmt.Println(answer)
}

type message struct {
	Role       string `json:"role"`
	Content    string `json:"content"`
	ToolCallID string `json:"tool_call_id,omitempty"`
	ToolCalls  []struct {
		ID       string
		Function struct{ Name, Arguments string }
	} `json:"tool_calls,omitempty"`
}

func (m message) encode() json.RawMessage {
	data, _ := json.Marshal(m) // strings always encode
	return data
}

func loop(api endpoint, question string, log io.Writer) (string, error) {
	history := []json.RawMessage{message{Role: "user", Content: question}.encode()}
	for range maxTurns {
		raw, finishReason, err := api.complete(history)
		if err != nil {
			return "", err
		}
		var reply message
		if err := json.Unmarshal(raw, &reply); err != nil {
			return "", err
		}
		if finishReason != "tool_calls" {
			return reply.Content, nil
		}
		// The message goes back exactly as it came, and every call gets an
		// answer, a failed one too.
		history = append(history, raw)
		for _, call := range reply.ToolCalls {
			fmt.Fprintf(log, "calling %q with %q\n", call.Function.Name, call.Function.Arguments)
			result, err := run(call.Function.Name, call.Function.Arguments)
			if err != nil {
				result = "error: " + err.Error()
			}
			history = append(history, message{Role: "tool", ToolCallID: call.ID, Content: result}.encode())
		}
	}
	return "", fmt.Errorf("no answer after %d turns", maxTurns)
}

// run treats a call as it would a form from the internet. The schema says that
// the name is a string; only this code knows which strings are safe in a path.
func run(function, arguments string) (string, error) {
	if function != "read_scheduled_task" {
		return "", fmt.Errorf("there is no tool %q", function)
	}
	var args struct{ Name string }
	if err := json.Unmarshal([]byte(arguments), &args); err != nil {
		return "", errors.New(`the arguments must be {"name": STRING}`)
	}
	if !slices.Contains(taskNames(), args.Name) {
		return "", fmt.Errorf("there is no task %q", args.Name)
	}
	xml, err := tasks.ReadFile("tasks/" + args.Name + ".xml")
	return string(xml), err
}

func taskNames() []string {
	names, _ := fs.Glob(tasks, "tasks/*.xml") // the pattern is well formed
	for i, file := range names {
		names[i] = strings.TrimSuffix(path.Base(file), ".xml")
	}
	return names
}

type endpoint struct{ url, key, model string }

func (e endpoint) complete(history []json.RawMessage) (reply json.RawMessage, finishReason string, err error) {
	description := "Return the XML definition of one scheduled task on this host. The tasks are: " +
		strings.Join(taskNames(), ", ") + "."
	body, err := json.Marshal(struct {
		Model    string            `json:"model"`
		Messages []json.RawMessage `json:"messages"`
		Tools    []json.RawMessage `json:"tools"`
	}{e.model, history, []json.RawMessage{fmt.Appendf(nil, tool, description)}})
	if err != nil {
		return nil, "", err
	}
	address := strings.TrimSuffix(e.url, "/") + "/chat/completions"
	req, err := http.NewRequest(http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return nil, "", err
	}
	req.Header.Set("Authorization", "Bearer "+e.key)
	req.Header.Set("Content-Type", "application/json")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, "", err
	}
	defer resp.Body.Close()

	var completion struct {
		Error   struct{ Message string }
		Choices []struct {
			Message      json.RawMessage
			FinishReason string `json:"finish_reason"`
		}
	}
	if json.NewDecoder(resp.Body).Decode(&completion) != nil || len(completion.Choices) == 0 {
		return nil, "", fmt.Errorf("%s: %s", resp.Status, cmp.Or(completion.Error.Message, "no answer"))
	}
	return completion.Choices[0].Message, completion.Choices[0].FinishReason, nil
}
