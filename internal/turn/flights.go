package turn

import (
	"context"
	"sync/atomic"
	"time"
)

// Flights counts the requests that wait for their answers. The zero value works.
type Flights struct {
	// There are two counts, so that one can be waited for while new requests go to the other.
	counts  [2]atomic.Int32
	current atomic.Uint32
}

// Flight is one request.
type Flight struct{ count *atomic.Int32 }

// Begin counts a request until its End is called.
func (f *Flights) Begin() Flight {
	count := &f.counts[f.current.Load()%2]
	count.Add(1)
	return Flight{count}
}

// End says that the request has been answered, and its cookies taken.
func (f Flight) End() { f.count.Add(-1) }

// Await returns when the requests that have begun so far have ended, or ctx has.
func (f *Flights) Await(ctx context.Context) {
	count := &f.counts[(f.current.Add(1)-1)%2]
	for count.Load() > 0 && ctx.Err() == nil {
		time.Sleep(time.Millisecond)
	}
}
