package proxy

import (
	"bytes"
	"errors"
	"io"
	"os"
	"sync"
)

const (
	// MaxReplay is the largest request body that is sent again after a renewal.
	MaxReplay = 16 << 20
	// inMemory is how much of one is kept in memory. The rest goes to a file
	// that has no name, so many uploads at once need little memory.
	inMemory = 64 << 10
)

var (
	errNoReplay = errors.New("the request body is too large to send again")
	errReplaced = errors.New("the request body is being sent again")
)

// replayBody streams a request body and keeps what has passed, so that it can be
// read again from the start. An earlier attempt may still be reading when a
// later one begins.
type replayBody struct {
	reading sync.Mutex // held across a read of src, which can block
	src     io.Reader

	mu      sync.Mutex
	head    []byte
	rest    *os.File
	size    int64 // of head and rest
	srcErr  error
	lost    bool // bytes have passed that were not kept
	attempt int

	whole []byte // set in place of all that for a small body
}

func newReplayBody(src io.Reader, length int64) *replayBody {
	b := &replayBody{src: src, lost: length > MaxReplay}
	if length > 0 && length <= inMemory {
		// net/http sends a body that is in memory in one write with the headers.
		b.head = make([]byte, length)
		n, err := io.ReadFull(src, b.head)
		b.head, b.size, b.srcErr = b.head[:n], int64(n), err
		if err == nil {
			b.whole = b.head
		}
	}
	return b
}

func (b *replayBody) first() io.ReadCloser {
	if b.whole != nil {
		return io.NopCloser(bytes.NewReader(b.whole))
	}
	return io.NopCloser(&replayReader{body: b, attempt: b.attempt})
}

// again is the request's GetBody.
func (b *replayBody) again() (io.ReadCloser, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.lost {
		return nil, errNoReplay
	}
	b.attempt++
	return b.first(), nil
}

func (b *replayBody) release() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.attempt++
	if b.rest != nil {
		_ = b.rest.Close()
	}
	b.lost = true
}

// keep needs mu. What a replaced attempt read is kept even past the limit,
// since the attempt after it has not sent that yet.
func (b *replayBody) keep(p []byte, replaced bool) {
	if !replaced && b.size+int64(len(p)) > MaxReplay {
		b.lost = true
	}
	if b.lost || len(p) == 0 {
		return
	}
	if b.rest == nil && len(b.head)+len(p) <= inMemory {
		b.head = append(b.head, p...)
	} else if b.spill(p) != nil {
		b.lost = true
		return
	}
	b.size += int64(len(p))
}

func (b *replayBody) spill(p []byte) (err error) {
	if b.rest == nil {
		b.rest, err = os.CreateTemp("", "signedin-body-")
		if err != nil {
			return err
		}
		if err := os.Remove(b.rest.Name()); err != nil {
			return err
		}
	}
	_, err = b.rest.Write(p)
	return err
}

type replayReader struct {
	body    *replayBody
	attempt int
	offset  int64
}

func (r *replayReader) Read(p []byte) (int, error) {
	b := r.body
	// What was kept is read without waiting for an earlier attempt to let go of src.
	if n, ok, err := r.readKept(p); ok {
		return n, err
	}
	b.reading.Lock()
	defer b.reading.Unlock()
	if n, ok, err := r.readKept(p); ok {
		return n, err
	}
	n, err := b.src.Read(p)

	b.mu.Lock()
	defer b.mu.Unlock()
	replaced := r.attempt != b.attempt
	b.keep(p[:n], replaced)
	b.srcErr = err
	if replaced && b.lost {
		b.srcErr = errNoReplay // the later attempt would have a hole
	}
	r.offset += int64(n)
	return n, err
}

// readKept reports false if the next bytes must come from src.
func (r *replayReader) readKept(p []byte) (n int, ok bool, err error) {
	b := r.body
	b.mu.Lock()
	defer b.mu.Unlock()
	switch head := int64(len(b.head)); {
	case r.attempt != b.attempt:
		return 0, true, errReplaced
	case r.offset < head:
		n = copy(p, b.head[r.offset:])
	case r.offset < b.size:
		n, err = b.rest.ReadAt(p[:min(int64(len(p)), b.size-r.offset)], r.offset-head)
	default:
		return 0, b.srcErr != nil, b.srcErr
	}
	r.offset += int64(n)
	return n, true, err
}
