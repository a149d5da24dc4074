package main

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	unicodetext "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/signedin/signedin/internal/api"
	"github.com/signedin/signedin/internal/chat/conol"
	"github.com/signedin/signedin/internal/chat/openai"
	"github.com/signedin/signedin/session"
)

type ask struct {
	model, effort  string
	thinking, json bool
}

func askCommand() *cobra.Command {
	var a ask
	cmd := &cobra.Command{
		Use:   "ask NAME [PROMPT]",
		Short: "Ask a Conol site one question",
		Long: `Ask a Conol site one question, and print the answer as it comes. Standard input,
unless it is a terminal, is added to the prompt or stands in for it. Each
question is a new chat, paid for with the account's credits.`,
		Example: `  signedin ask conol "Name a prime."
  git diff | signedin ask conol "Review this change." --model cog-pro`,
		Args: takes(1, 2), ValidArgsFunction: completeSite,
		RunE: func(cmd *cobra.Command, args []string) error {
			prompt, err := readPrompt(strings.Join(args[1:], ""))
			if err != nil {
				return err
			}
			return a.run(cmd, args[0], prompt)
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&a.model, "model", "m", conol.DefaultModel,
		"the `MODEL`: an alias, a preset or one of the site's ids")
	flags.StringVar(&a.effort, "effort", "", "how hard to think: a `LEVEL` from "+strings.Join(conol.Efforts(), ", "))
	flags.BoolVar(&a.thinking, "thinking", false, "print the model's thinking on standard error")
	flags.BoolVar(&a.json, "json", false, "wait for the whole answer, and print it as an OpenAI chat completion")
	completeFlag(cmd, "model", conol.DefaultModel, "cog-pro")
	completeFlag(cmd, "effort", conol.Efforts()...)
	return cmd
}

// readPrompt joins the prompt from the command line and standard input.
func readPrompt(prompt string) (string, error) {
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		// Windows tools write UTF-16, and mark it so.
		text := transform.NewReader(os.Stdin, unicodetext.BOMOverride(transform.Nop))
		input, err := io.ReadAll(io.LimitReader(text, openai.MaxPrompt+1))
		switch {
		case err != nil:
			return "", usageError("cannot read standard input: %v", err)
		case len(input) > openai.MaxPrompt:
			return "", usageError("standard input is over the limit of %d MiB", openai.MaxPrompt>>20)
		case bytes.IndexByte(input, 0) >= 0:
			return "", usageError("standard input is not text")
		case prompt != "" && len(input) > 0:
			prompt += "\n\n"
		}
		prompt += string(input)
	}
	if strings.TrimSpace(prompt) == "" {
		return "", usageError("there is no prompt").WithHint("give it after the site's name, or on standard input")
	}
	return prompt, nil
}

func (a *ask) run(cmd *cobra.Command, name, prompt string) error {
	question := openai.Question(prompt, a.model, a.effort, !a.json)
	route := api.SitePath(name) + "/chat/completions"
	resp, err := connect().Do(cmd.Context(), http.MethodPost, route, bytes.NewReader(question))
	if err != nil {
		return err
	}
	defer resp.Body.Close()

	answer, thoughts := newTextOutput(os.Stdout), newTextOutput(os.Stderr)
	model := a.model
	err = openai.ReadAnswer(resp, func(c openai.Completion, raw []byte) error {
		if c.Model != model && a.model != "" {
			note("%s: the site answers with %s in place of %s", name, c.Model, a.model)
		}
		model = c.Model
		content, reasoning := textsOf(c, raw)
		if a.thinking {
			_ = thoughts.write(reasoning) // the answer is worth having without them
		}
		if content != "" {
			_ = thoughts.endLine()
		}
		return answer.write(content)
	})
	_ = thoughts.endLine()
	if e, ok := errors.AsType[*session.Error](err); ok && e.Code == conol.ErrUnknownModel {
		return usageError("%s", e.Message).WithHint("%s", e.Hint)
	}
	return cmp.Or(err, answer.endLine())
}

// textsOf returns what to print of a chunk, or of a whole answer, whose JSON is raw.
func textsOf(c openai.Completion, raw []byte) (content, reasoning string) {
	if len(c.Choices) == 0 {
		return "", ""
	}
	choice := c.Choices[0]
	if choice.Message != nil {
		return string(raw), choice.Message.Reasoning
	}
	if choice.Delta.Content != nil {
		content = *choice.Delta.Content
	}
	return content, choice.Delta.Reasoning
}

// textOutput prints text that a model wrote.
type textOutput struct {
	file     *os.File
	terminal bool
	midLine  bool
}

func newTextOutput(file *os.File) *textOutput {
	return &textOutput{file: file, terminal: term.IsTerminal(int(file.Fd()))}
}

// write keeps control characters from a terminal, which would obey them.
func (o *textOutput) write(text string) error {
	if o.terminal {
		text = strings.Map(func(r rune) rune {
			if unicode.IsControl(r) && r != '\n' && r != '\t' {
				return -1
			}
			return r
		}, text)
	}
	if text == "" {
		return nil
	}
	o.midLine = !strings.HasSuffix(text, "\n")
	_, err := o.file.WriteString(text)
	return err
}

func (o *textOutput) endLine() error {
	if !o.midLine {
		return nil
	}
	return o.write("\n")
}
