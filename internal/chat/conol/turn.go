package conol

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"path"
	"sync"
	"sync/atomic"
	"time"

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
)

// Turn is a chat that has been created, and whose answer has yet to be read.
// It is for one goroutine.
type Turn struct {
	client *Client
	path   string
	model  string // the name to report
	asked  string // the model id that should answer; empty for a preset

	transcript transcript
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
func (t *Turn) Model() string { return t.model }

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
	t.seed, t.seen, t.lastNews = maphash.MakeSeed(), map[uint64]int{}, time.Now()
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

// arrival is what a connection gives: an event, or why there are no more.
type arrival struct {
	event event
	err   error
}

// link is the state of the current connection, as its goroutine last left it.
type link struct {
	arrivals chan arrival
	midLine  atomic.Bool
	// current is set while what has been read is all that the site has sent:
	// the stream is open, or it ended between events.
	current atomic.Bool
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
			if done, err := t.take(a.event, emit); done || err != nil {
				return err
			}
			if t.transcript.changes != changes {
				t.stopped, status, delay = 0, nil, firstReopen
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
			if t.quiet(stopped && l.current.Load() && !l.midLine.Load()) {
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
	return t.stopped >= quietPollsEmpty || t.stopped >= quietPolls && t.transcript.answered()
}

// take acts on one event, and reports whether it ends the turn.
func (t *Turn) take(ev event, emit func(Delta) error) (done bool, err error) {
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
	// Some ids have a vendor's prefix in one place and not in another.
	if used := ev.Usage.Model; used != "" && t.asked != "" && path.Base(used) != path.Base(t.asked) {
		t.model, t.asked = printable(used), used
	}
	switch ev.Type {
	case eventDone:
		return true, nil
	case eventError:
		return false, t.failf("%s", withReason("the chat failed", ev.reason))
	case eventGarbled:
		t.garbled = true
	case eventHistory:
		answers := t.transcript.answers
		deltas, err := t.transcript.apply(ev, nil)
		if err != nil {
			return false, t.failf("%v", err)
		}
		// Snapshots are cumulative, so a later one makes up for one that was lost.
		t.garbled = t.garbled && t.transcript.answers == answers
		for _, d := range deltas {
			if err := emit(d); err != nil {
				return false, err
			}
		}
	}
	return false, nil
}

// cut returns nil if the stream that ended with err is worth opening again.
func (t *Turn) cut(err error) error {
	if errors.Is(err, session.ErrNeedsLogin) || errors.Is(err, session.ErrBudgetSpent) || errors.Is(err, session.ErrUnknownSite) {
		return session.AsError(err, session.ErrInternal)
	}
	status, replied := errors.AsType[*statusError](err)
	t.failures++
	if replied && !status.passing() || errors.Is(err, errEventTooLarge) || t.failures > maxReopens {
		if errors.Is(err, io.EOF) {
			err = errors.New("the stream keeps ending early")
		}
		return t.failf("cannot read the answer: %v", cause(err))
	}
	return nil
}

func retryAfter(err error) time.Duration {
	if status, ok := errors.AsType[*statusError](err); ok {
		return time.Until(status.retryAt)
	}
	return 0
}

// stream opens a chat's stream once, and sends l all that comes of it.
func (c *Client) stream(ctx context.Context, chat string, seed maphash.Seed, l *link) {
	send := func(a arrival) bool {
		select {
		case l.arrivals <- a:
			return a.err == nil
		case <-ctx.Done():
			return false
		}
	}
	body, err := c.open(ctx, chat+"/messages?logDeltas=1", "text/event-stream", payload{})
	l.current.Store(err == nil)
	if err != nil {
		send(arrival{err: err})
		return
	}
	defer body.Close()
	events := newEventReader(body, seed, &l.midLine)
	for {
		ev, err := events.next()
		if err != nil && !errors.Is(err, io.EOF) {
			l.current.Store(false)
			err = fmt.Errorf("the stream was cut: %w", err)
		}
		if !send(arrival{ev, err}) {
			return
		}
	}
}

// isStopped reports false if it cannot tell.
func (c *Client) isStopped(ctx context.Context, chat string) bool {
	state, err := call[struct {
		Status string `json:"status"`
	}](ctx, c, chat, payload{})
	return err == nil && state.Status == "stopped"
}
