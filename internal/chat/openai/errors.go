package openai

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/signedin/signedin/internal/chat/conol"
	"github.com/signedin/signedin/internal/chat/memory"
	"github.com/signedin/signedin/session"
)

// The codes for a reply that was still unusable after its repair turn.
const (
	errBadCall   session.Code = "invalid_tool_call"
	errBadFormat session.Code = "invalid_response_format"
)

// Error is OpenAI's error object. SDKs show only the message, so that ends
// with the hint.
type Error struct {
	Message string       `json:"message"`
	Type    string       `json:"type"`
	Param   *string      `json:"param"`
	Code    session.Code `json:"code"`
	Hint    string       `json:"hint,omitzero"`
}

const hintSeparator = "; hint: "

// Err returns the error that e was made from.
func (e *Error) Err() *session.Error {
	return &session.Error{Code: e.Code, Message: strings.TrimSuffix(e.Message, hintSeparator+e.Hint), Hint: e.Hint}
}

// ErrorBody is the body of a failed request, or the last event of a failed stream.
type ErrorBody struct {
	Error *Error `json:"error"`
}

// paramError is a fault in one field of the request.
type paramError struct {
	param string
	err   *session.Error
}

func (e *paramError) Error() string { return e.err.Message }
func (e *paramError) Unwrap() error { return e.err }

func badParam(param, format string, args ...any) error {
	return &paramError{param, session.Errorf(session.ErrBadRequest, "%s: %s", param, fmt.Sprintf(format, args...))}
}

// badSchema blames param for a schema that did not compile, unless the cause was a lack of memory.
func badSchema(param string, err error) error {
	if e, ok := errors.AsType[*session.Error](err); ok {
		return e
	}
	return badParam(param, "%s", clip(err.Error()))
}

// billedError is a failure after a chat was created. Whatever its cause, an
// SDK that retried would pay for the chat again.
type billedError struct{ error }

func (e billedError) Unwrap() error { return e.error }

// isBilled reports whether a chat was created before err, or may have been.
func isBilled(err error) bool {
	_, billed := errors.AsType[billedError](err)
	return billed || errors.Is(err, conol.ErrUnclear)
}

// statusOf is the one place that decides what SDKs retry: they do on 408, 409,
// 429 and 5xx, and not all of them heed X-Should-Retry. So a failure that will
// last, or that has cost credits, gets 424 if no other 4xx fits.
func statusOf(code session.Code) int {
	switch code {
	case session.ErrBadRequest:
		return http.StatusBadRequest
	case session.ErrBadKey:
		return http.StatusUnauthorized
	case conol.ErrNoCredit:
		return http.StatusPaymentRequired
	case session.ErrNeedsLogin, session.ErrForbidden:
		return http.StatusForbidden
	case session.ErrUnknownSite, session.ErrNotFound, conol.ErrUnknownModel:
		return http.StatusNotFound
	case session.ErrBadMethod:
		return http.StatusMethodNotAllowed
	case session.ErrTooLarge:
		return http.StatusRequestEntityTooLarge
	case conol.ErrRateLimited:
		return http.StatusTooManyRequests
	case session.ErrInternal:
		return http.StatusInternalServerError
	case session.ErrUpstream:
		return http.StatusBadGateway
	case session.ErrUnavailable, memory.ErrBusy:
		return http.StatusServiceUnavailable
	case session.ErrTimeout:
		return http.StatusGatewayTimeout
	}
	return http.StatusFailedDependency
}

func retried(status int) bool { return status == http.StatusTooManyRequests || status >= 500 }

func typeOf(status int) string {
	switch {
	case status == http.StatusUnauthorized:
		return "authentication_error"
	case status == http.StatusPaymentRequired:
		return "insufficient_quota"
	case status == http.StatusForbidden:
		return "permission_error"
	case status == http.StatusTooManyRequests:
		return "rate_limit_error"
	case status == http.StatusFailedDependency || status >= 500:
		return "server_error"
	}
	return "invalid_request_error"
}

// describe returns err's status and error object.
func describe(err error) (int, *Error) {
	e := session.AsError(err, session.ErrInternal)
	cutShort := errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
	if e.Code == session.ErrInternal && cutShort {
		e = session.Errorf(session.ErrUnavailable, "the request was cut short before the answer was complete")
	}
	status := statusOf(e.Code)
	if isBilled(err) && retried(status) {
		status = http.StatusFailedDependency
	}
	object := &Error{Message: e.Message, Type: typeOf(status), Code: e.Code, Hint: e.Hint}
	if e.Hint != "" {
		object.Message += hintSeparator + e.Hint
	}
	if p, ok := errors.AsType[*paramError](err); ok {
		object.Param = &p.param
	}
	return status, object
}

// describeInStream returns the error object for a stream's last event, which
// always follows a chat that was paid for. The AI SDK guesses a status from the
// object's type and code, and sends the request again if that is 429 or 5xx.
func describeInStream(err error) *Error {
	status, object := describe(err)
	if status != http.StatusPaymentRequired {
		object.Type = typeOf(http.StatusBadRequest)
	}
	if object.Code == conol.ErrRateLimited {
		object.Code = conol.ErrChatFailed
	}
	return object
}

// WriteError answers a request with err in OpenAI's shape. Only a failure that
// may pass, and that cost nothing, gets a status that SDKs retry.
func WriteError(w http.ResponseWriter, err error) {
	status, object := describe(err)
	if !retried(status) {
		w.Header().Set("X-Should-Retry", "false")
	}
	if wait := time.Until(session.AsError(err, session.ErrInternal).RetryAt); wait > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(wait.Seconds()))))
	}
	writeJSON(w, status, ErrorBody{object})
}
