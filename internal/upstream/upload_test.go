package upstream

import (
	"bytes"
	"crypto/sha256"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
)

// measured notes the largest buffer that it is read into.
type measured struct {
	io.Reader
	largest atomic.Int64
}

func (m *measured) Read(p []byte) (int, error) {
	m.largest.Store(max(m.largest.Load(), int64(len(p))))
	return m.Reader.Read(p)
}

func TestOnlyALargeUploadGetsALargeBuffer(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sum := sha256.New()
		_, _ = io.Copy(sum, r.Body) // the sum shows a failure
		_, _ = w.Write(sum.Sum(nil))
	}))
	defer server.Close()
	for size, isLarge := range map[int64]bool{LargeBody - 1: false, LargeBody + 1: true} {
		data := make([]byte, size)
		_, _ = rand.NewChaCha8([32]byte{}).Read(data)
		src := &measured{Reader: bytes.NewReader(data)}
		req, err := http.NewRequest(http.MethodPut, server.URL, src)
		must(t, err)
		req.ContentLength = size
		resp, err := newDirect().RoundTrip(req)
		must(t, err)
		sum, err := io.ReadAll(resp.Body)
		must(t, err)
		must(t, resp.Body.Close())
		equal(t, "the sum of what arrived", [sha256.Size]byte(sum), sha256.Sum256(data))
		equal(t, "a large buffer", src.largest.Load() == LargeBuffer, isLarge)
	}
}
