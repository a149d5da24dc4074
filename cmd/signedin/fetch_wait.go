package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/signedin/signedin/session"
)

// answerWait leaves a slow site time to answer after the daemon's longest wait for a sign-in.
const answerWait = 2 * session.DefaultWait

// errGaveUp marks the end of one of fetch's own time limits. Unlike the daemon's
// timeout, it can come after the site has got the request.
var errGaveUp = errors.New("fetch gave up")

func gaveUp(name, why string) error {
	e := session.Errorf(session.ErrTimeout, "%s: %s", name, why).WithHint("allow longer with --max-time SECONDS")
	return fmt.Errorf("%w: %w", errGaveUp, e)
}

// withMaxTime applies --max-time, which is seconds as in curl, or a duration
// such as 2m. Zero means no limit.
func withMaxTime(ctx context.Context, name, text string) (context.Context, context.CancelFunc, error) {
	if strings.Trim(text, "0123456789.") == "" {
		text += "s"
	}
	limit, err := time.ParseDuration(text)
	if err != nil || limit < 0 {
		return nil, nil, usageError("--max-time takes seconds, such as 30 or 0.5")
	}
	if limit == 0 {
		return ctx, func() {}, nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, limit, gaveUp(name, fmt.Sprintf("timed out after %v", limit)))
	return ctx, cancel, nil
}

// impatient gives up on a request whose answer does not begin. The wait starts
// anew whenever the upload moves, and the answer's body may take any time.
type impatient struct {
	base  http.RoundTripper
	site  string
	limit time.Duration
}

func (t *impatient) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(req.Context())
	var answered atomic.Bool
	timer := time.AfterFunc(t.limit, func() {
		if !answered.Load() {
			cancel(gaveUp(t.site, fmt.Sprintf("the site gave no answer for %v", t.limit)))
		}
	})
	defer timer.Stop()

	req = req.WithContext(ctx)
	if req.Body != nil && req.Body != http.NoBody {
		req.Body = &upload{ReadCloser: req.Body, timer: timer, limit: t.limit}
	}
	resp, err := t.base.RoundTrip(req)
	answered.Store(true)
	if err != nil && ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return resp, err
}

// upload stops the timer while it waits for its source, which is not the site's delay.
type upload struct {
	io.ReadCloser
	timer *time.Timer
	limit time.Duration
}

func (u *upload) Read(p []byte) (int, error) {
	u.timer.Stop()
	defer u.timer.Reset(u.limit)
	return u.ReadCloser.Read(p)
}
