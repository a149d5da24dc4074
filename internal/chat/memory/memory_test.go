package memory

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/signedin/signedin/internal/testing/seed"
	"github.com/signedin/signedin/session"
)

type request struct {
	Hold
	*Claim
	ctx context.Context
}

func open(t *testing.T, b *Budget, size int) *request {
	t.Helper()
	ctx, claim, err := b.Open(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	r := &request{Claim: claim, ctx: ctx}
	if err := r.Grow(ctx, size); err != nil {
		t.Fatal(err)
	}
	return r
}

func TestOneLargeRequestAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b Budget
		first := open(t, &b, 100<<20)
		second := open(t, &b, 1<<20)
		began := time.Now()
		if err := second.Grow(second.ctx, 100<<20); !errors.Is(err, ErrBusy) || time.Since(began) != briefWait {
			t.Errorf("got %v after %v", err, time.Since(began))
		}

		second.WaitLonger()
		time.AfterFunc(longWait/2, func() { first.Shrink(1 << 20) })
		if err := second.Grow(second.ctx, 100<<20); err != nil {
			t.Errorf("once the first had shrunk: %v", err)
		}
		if err := second.Grow(second.ctx, maxClaim); !errors.Is(err, session.ErrTooLarge) {
			t.Errorf("past the limit: %v", err)
		}
	})
}

func TestAFullBudgetAdmitsNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b Budget
		for range poolSize/baseClaim + 1 {
			open(t, &b, 0)
		}
		if _, _, err := b.Open(t.Context()); !errors.Is(err, ErrBusy) {
			t.Errorf("got %v", err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, _, err := b.Open(ctx); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v, want the context's error", err)
		}
	})
}

func TestReadAllStopsWhenMemoryRunsOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b Budget
		open(t, &b, 100<<20)
		r := open(t, &b, 0)
		if data, err := r.ReadAll(r.ctx, strings.NewReader(strings.Repeat("x", maxPooled)), -1); !errors.Is(err, ErrBusy) {
			t.Errorf("got %d bytes, %v", len(data), err)
		}
	})
}

// Together these want several times the budget, and each waits while it holds some.
func TestRequestsThatGrowTogetherAllFinish(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b Budget
		var requests []*request
		for range 30 {
			requests = append(requests, open(t, &b, 0))
		}
		var running sync.WaitGroup
		for i, r := range requests {
			running.Go(func() {
				defer r.Close()
				random := rand.New(rand.NewPCG(seed.Value(), uint64(i)))
				for size := 0; size < 40<<20; size += random.IntN(8 << 20) {
					if err := r.Grow(r.ctx, size); err != nil {
						t.Error(err)
					}
					checkBooks(t, &b, requests)
					time.Sleep(time.Millisecond)
				}
			})
		}
		running.Wait()
		if b.pooled != 0 || b.large != nil {
			t.Errorf("%d bytes and %v are left", b.pooled, b.large)
		}
	})
}

func checkBooks(t *testing.T, b *Budget, requests []*request) {
	b.mu.Lock()
	defer b.mu.Unlock()
	pooled := 0
	for _, r := range requests {
		if r.Claim != b.large {
			pooled += r.size
		}
	}
	if pooled != b.pooled || pooled > poolSize {
		t.Errorf("the pool holds %d bytes, and counts %d", pooled, b.pooled)
	}
}
