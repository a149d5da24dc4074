// Package turn lets the requests to a site with single-use cookies go one at a time.
package turn

import (
	"context"
	"sync"
	"time"
)

// Longest is how long one request can keep the others waiting. A long poll must not stop them for ever.
const Longest = 10 * time.Second

// Queue hands out turns in the order that they were asked for.
type Queue chan struct{}

// New returns a queue that nobody is in.
func New() Queue { return make(Queue, 1) }

// Take waits for a turn, which lasts until release is called or for Longest. The error is ctx's.
func (q Queue) Take(ctx context.Context) (release func(), err error) {
	select {
	case q <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	leave := sync.OnceFunc(func() { <-q })
	timer := time.AfterFunc(Longest, leave)
	return func() {
		timer.Stop()
		leave()
	}, nil
}
