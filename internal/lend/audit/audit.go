// Package audit records who borrowed what.
//
// Recording only adds to a batch in memory. A batch is written a second after
// its first entry, so a request never waits for the disk and an idle log does nothing.
package audit

import (
	"log/slog"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/signedin/signedin/internal/api"
)

const (
	flushAfter = time.Second
	// A batch is written early once it has this many entries.
	fullBatch = 8192
	// While the disk is stuck, entries past this many are counted and dropped.
	maxPending = 8 * fullBatch
	// MaxText is how much of a path, or of any other text that a caller chose, is kept.
	MaxText = 512
)

// Log is the audit log in one folder. It is safe for concurrent use.
type Log struct {
	log *slog.Logger

	mu      sync.Mutex // never held across a system call
	pending batch
	dropped int
	timer   *time.Timer

	writing sync.Mutex
	files   files
	failing bool
}

// batch is one line of the file. A tool tends to ask for the same thing many
// times, so a use that is repeated is spelled out once.
type batch struct {
	Began time.Time `json:"began"`
	Uses  []api.Use `json:"uses"`
	// For each entry in turn, Which has its index in Uses, and After its milliseconds since Began.
	Which []int32 `json:"which"`
	After []int64 `json:"after_ms"`
}

// New returns the log in dir. It touches no file until there is something to write.
func New(dir string, log *slog.Logger) *Log {
	l := &Log{log: log, files: files{path: filepath.Join(dir, "audit.jsonl"), limit: maxFileBytes}}
	l.timer = time.AfterFunc(time.Hour, l.Flush)
	l.timer.Stop()
	return l
}

// Record adds an entry, at the present time. It does not block.
func (l *Log) Record(use api.Use) {
	use.Site, use.Method, use.Path, use.Via = clip(use.Site), clip(use.Method), clip(use.Path), clip(use.Via)
	now := time.Now()

	l.mu.Lock()
	defer l.mu.Unlock()
	switch len(l.pending.Which) {
	case 0:
		l.pending.Began = now.Truncate(time.Millisecond)
		l.timer.Reset(flushAfter)
	case fullBatch:
		l.timer.Reset(0)
	case maxPending:
		l.dropped++
		return
	}
	l.pending.Which = append(l.pending.Which, l.indexOf(&use))
	l.pending.After = append(l.pending.After, now.Sub(l.pending.Began).Milliseconds())
}

// indexOf needs mu. It adds use to the batch unless it is one of the latest
// few, which is as good as a search of them all and costs far less.
func (l *Log) indexOf(use *api.Use) int32 {
	const lookBack = 32
	uses := l.pending.Uses
	for i := len(uses) - 1; i >= max(0, len(uses)-lookBack); i-- {
		if uses[i].Path == use.Path && isSame(uses[i], *use) {
			return int32(i)
		}
	}
	// These are parts of a request's first line, which may be long and must not be kept alive.
	use.Site, use.Method, use.Path = strings.Clone(use.Site), strings.Clone(use.Method), strings.Clone(use.Path)
	l.pending.Uses = append(l.pending.Uses, *use)
	return int32(len(uses))
}

// isSame takes two connections of one process for one caller.
func isSame(a, b api.Use) bool {
	if a.Process != nil && b.Process != nil && *a.Process == *b.Process {
		a.Process = b.Process
	}
	return a == b
}

func clip(text string) string { return text[:min(len(text), MaxText)] }

// Flush writes what has been recorded. A failure is logged once, and so is the recovery.
func (l *Log) Flush() {
	l.writing.Lock()
	defer l.writing.Unlock()
	taken, dropped := l.take()
	if dropped > 0 {
		l.log.Error("the disk was too slow for the audit log", "entries_lost", dropped)
	}
	if len(taken.Which) == 0 {
		return
	}
	err := l.files.append(taken)
	if err != nil && !l.failing {
		l.log.Error("cannot write the audit log, so entries are being lost", "error", err)
	}
	if err == nil && l.failing {
		l.log.Info("the audit log is being written again")
	}
	l.failing = err != nil
}

func (l *Log) take() (taken batch, dropped int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	taken, dropped = l.pending, l.dropped
	l.pending, l.dropped = batch{}, 0
	l.timer.Stop()
	return taken, dropped
}
