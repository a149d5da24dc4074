// Package memory bounds what all chat requests hold in memory together.
//
// Ordinary requests share a pool. A request that is too large for the pool, or
// finds it full, takes the one large place instead. Its holder never waits, so
// requests that grow at the same time cannot block each other for good.
//
// The sizes are estimates, which callers declare before they allocate.
package memory

import (
	"context"
	"runtime"
	"runtime/debug"
	"sync"
	"time"

	"github.com/signedin/signedin/session"
)

const (
	poolSize = 64 << 20
	// maxPooled keeps a few requests from filling the pool.
	maxPooled = 16 << 20
	// maxClaim is the size of the large place.
	maxClaim = 160 << 20
	// baseClaim stands for a request's goroutines, connections and small buffers.
	baseClaim = 192 << 10

	// largeGCPercent is the GOGC while a request is large.
	largeGCPercent = 20

	briefWait = 5 * time.Second
	longWait  = time.Minute
)

// ErrBusy is the code for a request that waited for memory and got none.
const ErrBusy session.Code = "overloaded"

// Budget is the memory that requests share. The zero value is ready, and it is
// safe for concurrent use.
type Budget struct {
	mu     sync.Mutex
	pooled int
	large  *Claim        // nil while the large place is free
	freed  chan struct{} // closed when memory is given back; nil if nobody waits

	usualGCPercent int
}

// Claim is one request's share of a Budget. The budget's lock guards its fields.
type Claim struct {
	budget *Budget
	size   int
	wait   time.Duration
}

type claimKey struct{}

// Open admits a request. Holds that grow under the returned context count
// towards the claim. The caller must close it once they are out of use.
func (b *Budget) Open(ctx context.Context) (context.Context, *Claim, error) {
	c := &Claim{budget: b, wait: briefWait}
	if err := c.take(ctx, baseClaim); err != nil {
		return nil, nil, err
	}
	return context.WithValue(ctx, claimKey{}, c), c, nil
}

// WaitLonger makes the claim wait a minute for memory, and not seconds. It is
// for a request that has been paid for.
func (c *Claim) WaitLonger() {
	c.budget.mu.Lock()
	defer c.budget.mu.Unlock()
	c.wait = longWait
}

// Close gives back all that the claim still has.
func (c *Claim) Close() { c.give(maxClaim) }

// take adds n bytes to the claim. Its error is ErrBusy, session.ErrTooLarge or the context's.
func (c *Claim) take(ctx context.Context, n int) error {
	b := c.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	deadline := time.Now().Add(c.wait)
	for {
		if c.size+n > maxClaim {
			return session.Errorf(session.ErrTooLarge, "the chat is over the limit of %d MiB of memory", maxClaim>>20)
		}
		if b.resize(c, c.size+n) {
			return nil
		}
		if err := b.awaitFreed(ctx, deadline); err != nil {
			return err
		}
	}
}

// give takes n bytes off the claim, or all that it has if that is less.
func (c *Claim) give(n int) {
	b := c.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	b.resize(c, max(0, c.size-n))
	if b.freed != nil {
		close(b.freed)
		b.freed = nil
	}
}

// resize puts c in the pool or the large place at its new size, and reports
// whether either had room. There is always room to shrink.
func (b *Budget) resize(c *Claim, size int) bool {
	others := b.pooled
	if b.large != c {
		others -= c.size
	}
	switch {
	case size <= maxPooled && others+size <= poolSize:
		b.pooled = others + size
		if b.large == c {
			b.large = nil
		}
	case b.large == nil || b.large == c:
		b.pooled = others
		b.large = c
	default:
		return false
	}
	wasLarge, isLarge := c.size > maxPooled, size > maxPooled
	if isLarge != wasLarge {
		b.paceCollector(isLarge)
	}
	c.size = size
	return true
}

// paceCollector is called when a large request comes and when it goes. Left
// alone, the collector lets garbage grow to the size of all that is in use,
// which would double the budget.
func (b *Budget) paceCollector(large bool) {
	if large {
		b.usualGCPercent = debug.SetGCPercent(largeGCPercent)
		runtime.GC() // It must not start on top of the last one's garbage.
		return
	}
	debug.SetGCPercent(b.usualGCPercent)
	runtime.GC() // The collector would otherwise aim at twice the size that this request had.
}

// awaitFreed lets go of the lock until some memory is given back.
func (b *Budget) awaitFreed(ctx context.Context, deadline time.Time) error {
	if b.freed == nil {
		b.freed = make(chan struct{})
	}
	freed := b.freed
	b.mu.Unlock()
	defer b.mu.Lock()
	select {
	case <-freed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(time.Until(deadline)):
		busy := session.Errorf(ErrBusy, "other chats are using all the memory that chats may have").
			WithHint("send fewer large requests at once")
		busy.RetryAt = time.Now().Add(briefWait)
		return busy
	}
}
