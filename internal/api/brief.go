package api

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"net/http"

	"github.com/signedin/signedin/internal/socket"
)

// Brief returns a Conn for a process that makes a request or two with small
// bodies and exits. It dials for each, and so saves starting the three
// goroutines that http.Transport has for a connection.
func Brief() *Conn { return &Conn{Transport: oneShot{}} }

type oneShot struct{}

func (oneShot) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx := req.Context()
	conn, err := socket.Dial(ctx, "")
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	writeErr := req.Write(conn) // the daemon may have refused early, and said why
	resp, err := http.ReadResponse(bufio.NewReader(conn), req)
	if err != nil {
		stop()
		_ = conn.Close()
		return nil, cmp.Or(context.Cause(ctx), writeErr, err)
	}
	resp.Body = struct {
		io.Reader
		io.Closer
	}{resp.Body, conn}
	return resp, nil
}
