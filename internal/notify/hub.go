// Package notify tells people and programs what happens to sites: through the
// event stream, hooks and desktop notifications. Nothing in it makes the
// refresher wait.
package notify

import (
	"sync"

	"github.com/signedin/signedin/session"
)

// backlog is how far a reader may fall behind before it is dropped.
const backlog = 1024

// Hub hands events to any number of readers. The zero value works.
type Hub struct {
	mu      sync.Mutex
	readers map[chan session.Event]struct{}
}

// Subscribe returns a channel of the events from now on. It is closed if its
// reader falls too far behind.
func (h *Hub) Subscribe() (events <-chan session.Event, cancel func()) {
	ch := make(chan session.Event, backlog)
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.readers == nil {
		h.readers = map[chan session.Event]struct{}{}
	}
	h.readers[ch] = struct{}{}
	return ch, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.readers, ch)
	}
}

// Publish never blocks.
func (h *Hub) Publish(ev session.Event) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for ch := range h.readers {
		select {
		case ch <- ev:
		default:
			delete(h.readers, ch)
			close(ch)
		}
	}
}
