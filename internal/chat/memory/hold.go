package memory

import (
	"context"
	"io"
	"unicode/utf8"
)

const (
	// Copies is how often a text is in memory while it is worked on: as it came,
	// decoded, and written out again.
	Copies = 3
	// PerValue is what one decoded JSON value can take, beside its text.
	PerValue = 256
	// perStrayByte is for a byte that is not UTF-8. It is decoded as three, in a
	// buffer that has to grow again and again to fit them.
	perStrayByte = 32
	// allowance is the part of each Hold that the base of its claim covers. So a
	// small reply never waits.
	allowance = 32 << 10
)

// Hold is the part of a request's claim that stands for one thing, such as a
// buffer. The zero value holds nothing. It is for one goroutine.
type Hold struct {
	claim *Claim
	taken int
}

// Grow makes the hold at least size bytes, and waits for them if it must. Its
// error is ErrBusy, session.ErrTooLarge or the context's. Under a context that
// has no claim, it does nothing.
func (h *Hold) Grow(ctx context.Context, size int) error {
	more := size - allowance - h.taken
	if more <= 0 {
		return nil
	}
	claim, ok := ctx.Value(claimKey{}).(*Claim)
	if !ok {
		return nil
	}
	if err := claim.take(ctx, more); err != nil {
		return err
	}
	h.claim = claim
	h.taken += more
	return nil
}

// Shrink makes the hold at most size bytes.
func (h *Hold) Shrink(size int) {
	keep := max(0, size-allowance)
	if keep < h.taken {
		h.claim.give(h.taken - keep)
		h.taken = keep
	}
}

// Size returns the most that the hold can stand for without growing.
func (h *Hold) Size() int { return allowance + h.taken }

// Release gives the whole hold back.
func (h *Hold) Release() { h.Shrink(0) }

// ReadAll reads all of r, whose length is -1 if it is not known. Then the hold
// grows as the data comes. Otherwise it grows first, so that it waits with nothing in hand.
func (h *Hold) ReadAll(ctx context.Context, r io.Reader, length int) ([]byte, error) {
	if length < 0 {
		return io.ReadAll(&meteredReader{ctx: ctx, hold: h, source: r})
	}
	if err := h.Grow(ctx, Copies*length); err != nil {
		return nil, err
	}
	data := make([]byte, length)
	_, err := io.ReadFull(r, data)
	return data, err
}

type meteredReader struct {
	ctx    context.Context
	hold   *Hold
	source io.Reader
	count  int
}

func (m *meteredReader) Read(p []byte) (int, error) {
	if err := m.hold.Grow(m.ctx, Copies*m.count); err != nil {
		return 0, err
	}
	n, err := m.source.Read(p)
	m.count += n
	return n, err
}

// ToDecode estimates the memory for decoding and using JSON that has the given
// number of values.
func ToDecode(data []byte, values int) int {
	return Copies*len(data) + perStrayByte*strayBytes(data) + PerValue*values
}

// strayBytes counts the bytes of data that are not UTF-8.
func strayBytes(data []byte) int {
	if utf8.Valid(data) {
		return 0
	}
	count := 0
	for len(data) > 0 {
		r, size := utf8.DecodeRune(data)
		if r == utf8.RuneError && size == 1 {
			count++
		}
		data = data[size:]
	}
	return count
}
