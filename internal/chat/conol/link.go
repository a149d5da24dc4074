package conol

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"sync/atomic"
)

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

// caughtUp reports whether no more of the site's text is known to be on its way.
func (l *link) caughtUp() bool { return l.current.Load() && !l.midLine.Load() }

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
	defer events.close()
	for {
		ev, err := events.next(ctx)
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
