package proxy

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
)

func TestBodyReadsTheSameEachTime(t *testing.T) {
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 0))
		want := make([]byte, r.IntN([]int{100, 2 * inMemory, 8 * inMemory}[seed%3])+1)
		_, _ = rand.NewChaCha8([32]byte{byte(seed)}).Read(want)
		body := newReplayBody(iotest.HalfReader(bytes.NewReader(want)), []int64{-1, int64(len(want))}[r.IntN(2)])

		// The first attempt is still reading when the second begins.
		first := body.first()
		_, _ = io.CopyN(io.Discard, first, r.Int64N(int64(len(want))))
		var wg sync.WaitGroup
		wg.Go(func() { _, _ = io.Copy(io.Discard, first) })
		for range 2 {
			again, err := body.again()
			if err != nil {
				t.Fatal(err)
			}
			if got, err := io.ReadAll(again); err != nil || !bytes.Equal(got, want) {
				t.Fatalf("seed %d: %d of %d bytes, %v", seed, len(got), len(want), err)
			}
		}
		wg.Wait()
		body.release()
	}
}

func TestBodyThatCannotBeKeptIsSentOnce(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
	body := newReplayBody(bytes.NewReader(make([]byte, 4*inMemory)), -1)
	defer body.release()
	if n, err := io.Copy(io.Discard, body.first()); n != 4*inMemory || err != nil {
		t.Errorf("%d bytes, %v", n, err)
	}
	if _, err := body.again(); !errors.Is(err, errNoReplay) {
		t.Errorf("again: %v", err)
	}
}

func TestCutBodyIsNotSentAsWhole(t *testing.T) {
	body := newReplayBody(strings.NewReader("half"), 8)
	if _, err := io.ReadAll(body.first()); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %v", err)
	}
}
