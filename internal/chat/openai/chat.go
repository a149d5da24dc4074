package openai

import (
	"context"
	"errors"
	"strings"

	"github.com/signedin/signedin/internal/chat/conol"
	"github.com/signedin/signedin/session"
)

// reply is the assistant's message, checked.
type reply struct {
	model           string
	prose, thinking string
	calls           []ToolCall
	contextTokens   int
}

func (r *reply) finishReason() *string {
	if len(r.calls) > 0 {
		return new("tool_calls")
	}
	return new("stop")
}

func (r *reply) usage() *Usage {
	if r.contextTokens == 0 {
		return nil
	}
	return &Usage{PromptTokens: r.contextTokens, TotalTokens: r.contextTokens}
}

// listener hears of an answer while it is being written.
type listener interface {
	// started says that the site has accepted a chat.
	started()
	// text gives the next piece of prose or thinking. An error ends the turn.
	text(model string, d conol.Delta) error
}

// exchange is one request's dealings with the site: a chat, and at most one
// more to repair its answer. The repair is a new chat, because a follow-up's
// stream may replay the first answer.
type exchange struct {
	*job
	site   *conol.Client
	out    listener // nil if the answer is not streamed
	choice conol.Choice
	assets []conol.Asset
	billed bool
}

func (x *exchange) run(ctx context.Context) (*reply, error) {
	r, rejected, err := x.attempt(ctx, nil)
	if rejected != nil {
		r, rejected, err = x.attempt(ctx, rejected)
	}
	if rejected != nil {
		err = session.Errorf(rejected.fault.Code, "%s: the model's reply cannot be used, even after a repair turn: %v", x.site.Name(), rejected.fault)
	}
	if err != nil && x.billed {
		return nil, billedError{err}
	}
	return r, err
}

// prepare does what both attempts share.
func (x *exchange) prepare(ctx context.Context) (err error) {
	if x.choice, err = x.site.Choose(ctx, x.model, x.effort, len(x.images) > 0); err != nil {
		return err
	}
	for _, img := range x.images {
		asset, err := x.site.Upload(ctx, img.mediaType, img.data)
		if err != nil {
			return err
		}
		x.assets = append(x.assets, asset)
	}
	return nil
}

var errStopped = errors.New("a stop sequence came")

// attempt runs one chat. It returns a reply, a rejection or an error.
func (x *exchange) attempt(ctx context.Context, earlier *rejection) (*reply, *rejection, error) {
	n := newNonce()
	prompt := x.prompt(n, earlier)
	if earlier == nil {
		if len(prompt) > MaxPrompt {
			return nil, nil, session.Errorf(session.ErrTooLarge, "the conversation is over the limit of %d MiB of text", MaxPrompt>>20)
		}
		if err := x.prepare(ctx); err != nil {
			return nil, nil, err
		}
	}
	turn, err := x.site.Start(ctx, x.choice, prompt, x.assets)
	if err != nil {
		return nil, nil, err
	}
	if !x.billed && x.out != nil {
		x.out.started()
	}
	x.billed = true

	result, err := x.follow(ctx, turn, n, earlier != nil)
	if err != nil {
		return nil, nil, err
	}
	r := &reply{model: turn.Model(), thinking: result.Thinking, contextTokens: result.ContextTokens}
	if fault := x.interpret(r, result.Answer, n); fault != nil {
		return nil, &rejection{result.Answer, fault}, nil
	}
	return r, nil, nil
}

// follow reads a turn, passing on at once whatever cannot turn out to be a call
// or a fault. That is nothing of a repair, and no prose where only a call or
// JSON will do.
func (x *exchange) follow(ctx context.Context, turn *conol.Turn, n nonce, repair bool) (conol.Result, error) {
	plain := x.tools == nil && x.format == nil
	holdProse := x.format != nil || x.tools != nil && x.tools.required
	scanner, stop := proseScanner{marker: n.marker()}, stopper{stops: x.stops}
	var sofar [2]strings.Builder // in case a stop sequence ends the turn
	result, err := turn.Read(ctx, func(d conol.Delta) error {
		if repair || d.Kind == conol.Answer && holdProse {
			return nil
		}
		if d.Kind == conol.Answer {
			if x.tools != nil {
				d.Text = scanner.write(d.Text)
			}
			d.Text = stop.write(d.Text)
		}
		if x.out != nil && d.Text != "" {
			if err := x.out.text(turn.Model(), d); err != nil {
				return err
			}
		}
		if plain && len(x.stops) > 0 {
			if sofar[d.Kind].WriteString(d.Text); stop.stopped {
				return errStopped
			}
		}
		return nil
	})
	if errors.Is(err, errStopped) {
		return conol.Result{Answer: sofar[conol.Answer].String(), Thinking: sofar[conol.Thinking].String()}, nil
	}
	return result, err
}

// interpret fills in r's prose and calls, or says what is wrong with answer.
func (j *job) interpret(r *reply, answer string, n nonce) *session.Error {
	var err error
	r.prose = answer
	if j.tools != nil {
		if r.prose, r.calls, err = j.tools.parse(answer, n); err != nil {
			return session.AsError(err, errBadCall)
		}
	}
	r.prose, _ = cutAtStop(r.prose, j.stops)
	switch {
	case len(r.calls) > 0 && (j.format != nil || strings.TrimSpace(r.prose) == ""):
		r.prose = "" // a client that asked for JSON parses whatever content there is
	case j.format != nil:
		if r.prose, err = j.format.extract(r.prose); err != nil {
			return session.AsError(err, errBadFormat)
		}
	}
	return nil
}
