package upstream

import (
	"context"
	"io"
	"net"
)

// A body of LargeBody bytes or more is copied through a buffer of LargeBuffer. With the usual 32 KiB, system calls
// would take most of the time.
const (
	LargeBody   = 4 << 20
	LargeBuffer = 256 << 10
)

// withLargeWrites makes the connections of dial send a large upload in large pieces.
func withLargeWrites(dial dialFunc) dialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return uploader{conn.(*net.TCPConn)}, nil
	}
}

type uploader struct{ *net.TCPConn }

// ReadFrom is how net/http sends a body of known length over plain HTTP.
func (u uploader) ReadFrom(src io.Reader) (int64, error) {
	if limited, ok := src.(*io.LimitedReader); !ok || limited.N < LargeBody {
		return u.TCPConn.ReadFrom(src)
	}
	// Hiding the connection's own ReadFrom makes the copy use the buffer.
	return io.CopyBuffer(struct{ io.Writer }{u.TCPConn}, src, make([]byte, LargeBuffer))
}
