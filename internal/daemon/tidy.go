package daemon

import (
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"time"
)

// quietTime is how long the daemon has been idle when it gives memory back.
const quietTime = 10 * time.Second

// tidier gives memory back to the system once after each spell of work. Left
// alone, the runtime would hold it for minutes. An idle tidier has no timer running.
type tidier struct {
	timer *time.Timer
	state atomic.Int32
	// ballast is never touched, so it is not resident. It spaces the collections
	// of a small heap, where a higher GOGC would multiply a large one too.
	ballast []byte
}

const (
	asleep int32 = iota
	quiet        // the timer runs, and nothing has happened since it was set
	busy
)

func newTidier() *tidier {
	t := &tidier{ballast: make([]byte, 12<<20)}
	t.timer = time.AfterFunc(quietTime, t.wake)
	t.state.Store(quiet)
	return t
}

func (t *tidier) used() {
	if t.state.Load() != busy && t.state.Swap(busy) == asleep {
		t.timer.Reset(quietTime)
	}
}

func (t *tidier) wake() {
	if t.state.CompareAndSwap(quiet, asleep) {
		runtime.GC() // pooled buffers take two collections to go
		debug.FreeOSMemory()
		unmapProgram()
		return
	}
	t.state.Store(quiet)
	t.timer.Reset(quietTime)
}

func (t *tidier) stop() { t.timer.Stop() }
