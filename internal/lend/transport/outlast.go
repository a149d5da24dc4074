package transport

import (
	"context"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/signedin/signedin/internal/turn"
	"github.com/signedin/signedin/session"
)

// grace is how long an answer is awaited after its caller has gone. Where
// requests take turns it is known to carry a new cookie, and gets a whole turn.
const grace = 2 * time.Second

func (t *Transport) roundTrip(req *http.Request, s *session.Session) (*http.Response, error) {
	if !t.Outlast {
		return t.signer.Base.RoundTrip(req)
	}
	if err := req.Context().Err(); err != nil {
		closeBody(req)
		return nil, err
	}
	o := &outlasting{grace: grace}
	if s.TakeTurns {
		o.grace = turn.Longest
	}
	var ctx context.Context
	ctx, o.cancel = context.WithCancel(context.WithoutCancel(req.Context()))
	o.unwatch = context.AfterFunc(req.Context(), o.callerLeft)

	resp, err := t.signer.Base.RoundTrip(req.WithContext(ctx))
	if err != nil {
		o.end()
		return nil, err
	}
	o.answered.Store(true)
	if req.Context().Err() != nil {
		o.cancel()
	}
	if resp.StatusCode != http.StatusSwitchingProtocols { // that body is the connection, which must stay writable
		o.ReadCloser, resp.Body = resp.Body, o
	}
	return resp, nil
}

// outlasting is the body of an answer whose request does not end with its caller's context.
type outlasting struct {
	io.ReadCloser
	grace    time.Duration
	answered atomic.Bool
	cancel   context.CancelFunc
	unwatch  func() bool
}

func (o *outlasting) callerLeft() {
	if o.answered.Load() {
		o.cancel()
	} else {
		time.AfterFunc(o.grace, o.cancel)
	}
}

func (o *outlasting) end() {
	o.unwatch()
	o.cancel()
}

func (o *outlasting) Close() error {
	defer o.end()
	return o.ReadCloser.Close()
}
