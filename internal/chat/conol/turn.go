package conol

import (
	"context"
	"errors"
	"hash/maphash"
	"io"
	"sync"
	"time"

	"github.com/signedin/signedin/internal/chat/memory"
	"github.com/signedin/signedin/session"
)

const (
	// pollEvery is how often a silent chat is asked for its status, in case its
	// stream never says "done".
	pollEvery = 2 * time.Second
	// A chat can read as stopped before its last text comes. It has ended once
	// this many polls in a row say so, with no new text between them.
	quietPolls      = 2
	quietPollsEmpty = 6 // if there is no answer yet

	idleTimeout = 5 * time.Minute // with no new event
	turnTimeout = 30 * time.Minute

	// maxReopens bounds the attempts in a row that give no event.
	maxReopens  = 6
	firstReopen = 50 * time.Millisecond

	// maxRemembered bounds the hashes kept to recognise replayed events.
	maxRemembered = 1 << 17
	// perHash and perEntry are the memory that one of each takes.
	perHash  = 48
	perEntry = 1 << 10
)

// Turn is a chat that has been created, and whose answer has yet to be read.
// It is for one goroutine.
type Turn struct {
	client *Client
	path   string
	model  answering

	transcript transcript
	hold       memory.Hold // for the transcript, and what the caller makes of it
	tokens     int
	garbled    bool // the latest snapshot could not be read

	seed       maphash.Seed
	seen       map[uint64]int // an event's hash, to the first connection that gave it
	connection int
	failures   int // connections in a row that gave no event
	stopped    int // polls in a row that said so
	lastNews   time.Time
}

// Model returns the name that was asked for, or else the id of the model that
// the site put in its place.
func (t *Turn) Model() string { return t.model.name }

// Result is a finished turn.
type Result struct {
	Answer, Thinking string
	// ContextTokens is the site's count for the whole chat. It is 0 if the site
	// gave none.
	ContextTokens int
}

// Read follows the chat to its end, reopening the stream if it is cut, and
// calls emit with each piece of new text as it comes. An error from emit ends
// the reading and is returned as it is. The site has no known way to stop a
// chat, so it runs on.
//
// The deltas add up to the result, unless the site rewrites text. Then those of
// that kind stop, and only the result has the final text.
func (t *Turn) Read(ctx context.Context, emit func(Delta) error) (Result, error) {
	t.seed = maphash.MakeSeed()
	t.seen = map[uint64]int{}
	t.lastNews = time.Now()
	limited, cancel := context.WithTimeout(ctx, turnTimeout)
	defer cancel()
	err := t.read(limited, emit)
	switch c := t.client; {
	case ctx.Err() != nil:
		return Result{}, ctx.Err()
	case err != nil && limited.Err() != nil:
		return Result{}, t.failf("the chat is still running after %v", turnTimeout)
	case errors.Is(err, ErrChatFailed) && !t.transcript.answered():
		return Result{}, c.orNoCredit(ctx, err)
	case err != nil:
		return Result{}, err
	case t.garbled:
		return Result{}, t.failf("the chat's last event cannot be read, so the answer may be incomplete")
	case !t.transcript.answered():
		return Result{}, c.orNoCredit(ctx, c.errorf(ErrEmptyAnswer, "the chat ended with no answer"))
	}
	return Result{t.transcript.text(Answer), t.transcript.text(Thinking), t.tokens}, nil
}

func (t *Turn) failf(format string, args ...any) error {
	return t.client.errorf(ErrChatFailed, format, args...)
}

func (t *Turn) read(ctx context.Context, emit func(Delta) error) error {
	var workers sync.WaitGroup
	defer workers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	l := &link{arrivals: make(chan arrival)}
	reopen, poll := time.NewTimer(0), time.NewTimer(pollEvery)
	defer reopen.Stop()
	defer poll.Stop()
	var status chan bool // the poll under way, if no text has come since it began
	delay := firstReopen

	for {
		select {
		case <-ctx.Done():
			return ctx.Err()

		case <-reopen.C:
			t.connection++
			workers.Go(func() { t.client.stream(ctx, t.path, t.seed, l) })

		case a := <-l.arrivals:
			if a.err != nil {
				if err := t.cut(a.err); err != nil {
					return err
				}
				reopen.Reset(max(delay, retryAfter(a.err)))
				delay = min(3*delay, pollEvery)
				continue
			}
			changes := t.transcript.changes
			done, err := t.take(ctx, a.event, emit)
			if done || err != nil {
				return err
			}
			if t.transcript.changes != changes {
				t.stopped = 0
				status = nil
				delay = firstReopen
				poll.Reset(pollEvery)
			}

		case <-poll.C:
			if time.Since(t.lastNews) >= idleTimeout {
				return t.failf("the chat has been silent for %v", idleTimeout)
			}
			result := make(chan bool, 1)
			status = result
			workers.Go(func() { result <- t.client.isStopped(ctx, t.path) })

		case stopped := <-status:
			if t.quiet(stopped && l.caughtUp()) {
				return nil
			}
			poll.Reset(pollEvery)
		}
	}
}

// quiet counts a poll, and reports whether the chat has ended without "done".
func (t *Turn) quiet(stopped bool) bool {
	if !stopped {
		t.stopped = 0
		return false
	}
	t.stopped++
	if t.transcript.answered() {
		return t.stopped >= quietPolls
	}
	return t.stopped >= quietPollsEmpty
}

// take acts on one event, and reports whether it ends the turn.
func (t *Turn) take(ctx context.Context, ev event, emit func(Delta) error) (done bool, err error) {
	t.failures = 0
	if first, again := t.seen[ev.hash]; !again {
		t.lastNews = time.Now()
		if len(t.seen) < maxRemembered {
			t.seen[ev.hash] = t.connection
		}
	} else if first < t.connection {
		return false, nil // replayed, and perhaps since rewritten
	}
	if ev.Usage.Tokens > 0 {
		t.tokens = int(min(ev.Usage.Tokens, 1<<30))
	}
	t.model.observe(ev.Usage.Model)
	switch ev.Type {
	case eventDone:
		return true, nil
	case eventError:
		return false, t.failf("%s", withReason("the chat failed", ev.reason))
	case eventGarbled:
		t.garbled = true
	case eventHistory:
		return false, t.takeHistory(ctx, ev, emit)
	}
	return false, nil
}

func (t *Turn) takeHistory(ctx context.Context, ev event, emit func(Delta) error) error {
	answers := t.transcript.answers
	deltas, err := t.transcript.apply(ev)
	if err != nil {
		return t.failf("%v", err)
	}
	// The text is copied here as it grows, and as often again by the caller.
	size := 2*memory.Copies*t.transcript.size + perEntry*t.transcript.entries + perHash*len(t.seen)
	if err := t.hold.Grow(ctx, size); err != nil {
		return err
	}
	if t.transcript.answers > answers {
		t.garbled = false // Snapshots are cumulative, so a later one makes up for one that was lost.
	}
	for _, d := range deltas {
		if err := emit(d); err != nil {
			return err
		}
	}
	return nil
}

// cut returns nil if the stream that ended with err is worth opening again.
func (t *Turn) cut(err error) error {
	if e, ok := errors.AsType[*session.Error](err); ok {
		switch e.Code {
		case session.ErrNeedsLogin, session.ErrBudgetSpent, session.ErrUnknownSite, session.ErrTooLarge, memory.ErrBusy:
			return e
		}
	}
	t.failures++
	status, replied := errors.AsType[*statusError](err)
	refused := replied && !status.passing()
	if !refused && !errors.Is(err, errEventTooLarge) && t.failures <= maxReopens {
		return nil
	}
	if errors.Is(err, io.EOF) {
		err = errors.New("the stream keeps ending early")
	}
	return t.failf("cannot read the answer: %v", cause(err))
}

func retryAfter(err error) time.Duration {
	if status, ok := errors.AsType[*statusError](err); ok {
		return time.Until(status.retryAt)
	}
	return 0
}
