package openai

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/signedin/signedin/internal/chat/memory"
	"github.com/signedin/signedin/session"
)

// MaxRequest bounds a request's body, images included.
const MaxRequest = 32 << 20

// readJob reads and parses a request. h comes to stand for its memory.
func readJob(ctx context.Context, w http.ResponseWriter, r *http.Request, h *memory.Hold, parse parser) (*job, error) {
	body, err := readBody(ctx, w, r, h)
	if errors.Is(err, memory.ErrBusy) {
		h.Release()
		discardBody(w, r)
	}
	if err != nil {
		return nil, err
	}
	body = bytes.TrimPrefix(body, []byte("\uFEFF"))
	tokens, err := checkJSON(body, lenient())
	if err != nil {
		return nil, session.Errorf(session.ErrBadRequest, "the request %v", err)
	}
	if err := h.Grow(ctx, memory.ToDecode(body, tokens)); err != nil {
		return nil, err
	}
	return parse(ctx, body)
}

func readBody(ctx context.Context, w http.ResponseWriter, r *http.Request, hold *memory.Hold) ([]byte, error) {
	if r.ContentLength > MaxRequest {
		return nil, requestTooLarge()
	}
	// Not every ResponseWriter has deadlines, and one without them still works.
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(clientTimeout))
	body, err := hold.ReadAll(ctx, http.MaxBytesReader(w, r.Body, MaxRequest), int(r.ContentLength))
	_, over := errors.AsType[*http.MaxBytesError](err)
	switch {
	case over:
		return nil, requestTooLarge()
	case errors.Is(err, memory.ErrBusy):
		return nil, err
	case err != nil:
		return nil, session.Errorf(session.ErrBadRequest, "cannot read the request: %v", err)
	}
	_ = control.SetReadDeadline(time.Time{})
	return body, nil
}

func requestTooLarge() error {
	return session.Errorf(session.ErrTooLarge, "the request is over the limit of %d MiB", MaxRequest>>20)
}

// discardBody lets a client finish sending a request that there is no room for.
// Otherwise it would see a broken connection, and not the status that asks it to try again.
func discardBody(w http.ResponseWriter, r *http.Request) {
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(clientTimeout))
	_, _ = io.CopyN(io.Discard, r.Body, MaxRequest)
}
