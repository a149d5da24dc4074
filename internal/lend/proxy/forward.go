package proxy

import (
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/signedin/signedin/internal/upstream"
)

// Forward serves r through rp, which it completes. An upload may go on after the
// answer has begun, and 1xx answers are dropped, since ModifyResponse never sees
// their headers.
func Forward(rp httputil.ReverseProxy, w http.ResponseWriter, r *http.Request) {
	x := &exchange{ResponseWriter: w}
	rp.BufferPool, rp.ErrorLog = x, silent
	if r.ContentLength != 0 {
		_ = http.NewResponseController(w).EnableFullDuplex() // HTTP/2 always is
		r = r.WithContext(r.Context())
		x.upload = &upload{ReadCloser: r.Body}
		r.Body = x.upload
	}
	rp.ServeHTTP(x, r)
}

// ReverseProxy would log callers that hang up, with text that the site chose.
var silent = log.New(io.Discard, "", 0)

type exchange struct {
	http.ResponseWriter
	upload *upload
}

func (x *exchange) Unwrap() http.ResponseWriter { return x.ResponseWriter }

func (x *exchange) WriteHeader(status int) {
	if status < http.StatusOK {
		return
	}
	// In full duplex, net/http panics on the next request of a connection whose
	// last body it had to read to the end itself.
	if x.upload != nil && !x.upload.ended.Load() {
		x.Header().Set("Connection", "close")
	}
	x.ResponseWriter.WriteHeader(status)
}

type upload struct {
	io.ReadCloser
	ended atomic.Bool
}

func (u *upload) Read(p []byte) (int, error) {
	n, err := u.ReadCloser.Read(p)
	u.ended.Store(err == io.EOF)
	return n, err
}

const bufferSize = 32 << 10

var buffers = sync.Pool{New: func() any { return new([bufferSize]byte) }}

// Get returns the buffer that the answer's body is copied through. Its headers are set by then.
func (x *exchange) Get() []byte {
	length, err := strconv.ParseInt(x.Header().Get("Content-Length"), 10, 64)
	if err == nil && length >= upstream.LargeBody {
		return make([]byte, upstream.LargeBuffer)
	}
	return buffers.Get().(*[bufferSize]byte)[:]
}

func (*exchange) Put(b []byte) {
	if len(b) == bufferSize {
		buffers.Put((*[bufferSize]byte)(b))
	}
}
