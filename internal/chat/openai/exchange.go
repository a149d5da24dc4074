package openai

import (
	"context"
	"errors"
	"strings"

	"github.com/signedin/signedin/internal/chat/conol"
	"github.com/signedin/signedin/internal/chat/memory"
	"github.com/signedin/signedin/session"
)

// reply is the assistant's message, checked.
type reply struct {
	model           string
	prose, thinking string
	calls           []call
	contextTokens   int
}

// listener hears of an answer while it is being written.
type listener interface {
	// started says that the site has accepted a chat.
	started(model string)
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

	claim   *memory.Claim
	request memory.Hold // for the request, and the prompt that is made of it
}

func (x *exchange) run(ctx context.Context) (*reply, error) {
	r, rejected, err := x.attempt(ctx, nil)
	if rejected != nil {
		r, rejected, err = x.attempt(ctx, rejected)
	}
	if rejected != nil {
		const message = "%s: the model's reply cannot be used, even after a repair turn: %v"
		err = session.Errorf(rejected.fault.Code, message, x.site.Name(), rejected.fault)
	}
	if err != nil && x.billed {
		return nil, billedError{err}
	}
	return r, err
}

// prepare does what both attempts share.
func (x *exchange) prepare(ctx context.Context) error {
	choice, err := x.site.Choose(ctx, x.model, x.effort, len(x.images) > 0)
	if err != nil {
		return err
	}
	x.choice = choice
	for _, img := range x.images {
		asset, err := x.site.Upload(ctx, img.mediaType, img.data)
		if err != nil {
			return err
		}
		x.assets = append(x.assets, asset)
	}
	// A chat can take minutes, and has no more need of the images.
	unneeded := memory.Copies * x.encodedSize
	x.attachments = attachments{}
	x.request.Shrink(x.request.Size() - unneeded)
	return nil
}

// start creates a chat. earlier is set for a repair turn.
func (x *exchange) start(ctx context.Context, n nonce, earlier *rejection) (*conol.Turn, error) {
	if earlier != nil {
		return x.site.Start(ctx, x.choice, x.prompt(n, earlier), x.assets)
	}
	if x.textSize() > MaxPrompt {
		return nil, promptTooLarge() // There is no need to write it out.
	}
	prompt := x.prompt(n, nil)
	if len(prompt) > MaxPrompt {
		return nil, promptTooLarge()
	}
	if err := x.prepare(ctx); err != nil {
		return nil, err
	}
	turn, err := x.site.Start(ctx, x.choice, prompt, x.assets)
	if err != nil {
		return nil, err
	}
	x.billed = true
	x.claim.WaitLonger()
	if x.out != nil {
		x.out.started(turn.Model())
	}
	return turn, nil
}

func promptTooLarge() error {
	return session.Errorf(session.ErrTooLarge, "the conversation is over the limit of %d MiB of text", MaxPrompt>>20)
}

// attempt runs one chat. It returns a reply, a rejection or an error.
func (x *exchange) attempt(ctx context.Context, earlier *rejection) (*reply, *rejection, error) {
	n := newNonce()
	turn, err := x.start(ctx, n, earlier)
	if err != nil {
		return nil, nil, err
	}
	result, err := x.follow(ctx, turn, n, earlier != nil)
	if err != nil {
		return nil, nil, err
	}
	var checking memory.Hold
	defer checking.Release()
	if !x.isPlain() {
		if err := checking.Grow(ctx, memoryToCheck(result.Answer)); err != nil {
			return nil, nil, err
		}
	}
	r := &reply{model: turn.Model(), thinking: result.Thinking, contextTokens: result.ContextTokens}
	if fault := x.interpret(r, result.Answer, n); fault != nil {
		return nil, &rejection{result.Answer, fault}, nil
	}
	return r, nil, nil
}

// memoryToCheck estimates what it takes to decode the JSON in an answer, where
// nearly every value follows a comma, a colon or a bracket.
func memoryToCheck(answer string) int {
	values := strings.Count(answer, ",") + strings.Count(answer, ":") + strings.Count(answer, "[")
	return memory.PerValue * min(values, maxTokens)
}

var errStopped = errors.New("a stop sequence came")

// follow reads a turn, passing on at once whatever cannot turn out to be a call
// or a fault. That is nothing of a repair, and no prose where only a call or
// JSON will do.
func (x *exchange) follow(ctx context.Context, turn *conol.Turn, n nonce, repair bool) (conol.Result, error) {
	callRequired := x.tools != nil && x.tools.required
	holdProse := x.format != nil || callRequired
	mayStopEarly := x.isPlain() && len(x.stops) > 0
	scanner, stop := proseScanner{marker: n.marker()}, stopper{stops: x.stops}
	var sofar [2]strings.Builder // in case a stop sequence ends the turn
	result, err := turn.Read(ctx, func(d conol.Delta) error {
		held := d.Kind == conol.Answer && holdProse
		if repair || held {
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
		if !mayStopEarly {
			return nil
		}
		sofar[d.Kind].WriteString(d.Text)
		if stop.stopped {
			return errStopped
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
		r.prose, r.calls, err = j.tools.parse(answer, n)
		if err != nil {
			return session.AsError(err, errBadCall)
		}
	}
	r.prose, _ = cutAtStop(r.prose, j.stops)
	if len(r.calls) > 0 {
		// A client that asked for JSON parses whatever content there is.
		if j.format != nil || isBlank(r.prose) {
			r.prose = ""
		}
		return nil
	}
	if j.format != nil {
		r.prose, err = j.format.extract(r.prose)
		if err != nil {
			return session.AsError(err, errBadFormat)
		}
	}
	return nil
}
