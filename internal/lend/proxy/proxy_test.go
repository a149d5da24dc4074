package proxy

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net/url"
	"path"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
)

func TestClosedPathInAnySpelling(t *testing.T) {
	for _, p := range []string{
		"/api/auth", "/api/auth/", "/API/Auth/x", "//api///auth/x", "/api/./auth/x", "/x/../api/auth/x", "/api/x/../auth/x", "/api/x/%2e%2E/auth",
		"/api%2Fauth/x", "/api%252fauth/x", "/%2525252525252561pi/auth", `/api\auth\x`, "/api;v=1/auth;/x", "/api/x/..;/auth", "/api/au%09th/x",
		"/api/auth./x", "/api/auth%20/x", "/api/auth%3Fx", "/en/api/auth/x", "/api/x%2Fy/../auth", "/%25zz/%2561pi/auth", "/ap%C4%B1/auth", "/api%EF%BC%8Fauth",
	} {
		if !reaches(p, "/api/auth") {
			t.Errorf("%s is open", p)
		}
	}
	for _, p := range []string{"/", "/api", "/api/authors", "/api/notes/auth", "/auth/api", "/a/../b", "/100%25", "/api/me;v=1"} {
		if reaches(p, "/api/auth") {
			t.Errorf("%s is closed", p)
		}
	}
}

// No path is open that net/url and path.Clean, applied up to twice, would bring under the closed one.
func FuzzClosedPath(f *testing.F) {
	f.Add("/api/x/%2e%2e/auth/get-session")
	f.Add("/api/;x/../auth")
	f.Fuzz(func(t *testing.T, p string) {
		seen := p
		for range 3 {
			if strings.HasPrefix(strings.ToLower(path.Clean("/"+seen))+"/", "/api/auth/") && !reaches(p, "/api/auth") {
				t.Fatalf("%q is open", p)
			}
			seen, _ = url.PathUnescape(seen)
		}
	})
}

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
	t.Setenv("TMPDIR", "/nonexistent")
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
