package session

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// Code is the kind of an Error, and the "code" of the socket's error objects.
// Test for one with errors.Is.
type Code string

// The codes.
const (
	ErrNeedsLogin  Code = "needs_login"  // a person must sign in
	ErrUnavailable Code = "unavailable"  // no session now; the daemon keeps trying
	ErrBudgetSpent Code = "budget_spent" // no sign-in before RetryAt
	ErrTimeout     Code = "timeout"
	ErrRejected    Code = "rejected"   // the cookies handed in are no session
	ErrWrongUser   Code = "wrong_user" // they are another account's
	ErrUnknownSite Code = "unknown_site"
	ErrBadConfig   Code = "bad_config"
	ErrBadRequest  Code = "bad_request"
	ErrBadMethod   Code = "bad_method"
	ErrTooLarge    Code = "too_large"
	ErrNotFound    Code = "not_found"
	ErrBadKey      Code = "bad_key"
	ErrForbidden   Code = "forbidden"
	ErrUpstream    Code = "upstream" // the site could not be reached
	// ErrUncertain means that the session ended around a write. The site may or
	// may not have carried it out, and it was not sent again.
	ErrUncertain Code = "uncertain"
	// ErrLoginPage means that the site answered with a redirect to its login page.
	ErrLoginPage Code = "login_page"
	ErrNoDaemon  Code = "no_daemon"
	ErrInternal  Code = "internal"
)

func (c Code) Error() string { return string(c) }

// Error is a failure that a person or a program can act on. It holds no secret.
type Error struct {
	Code    Code      `json:"code"`
	Message string    `json:"message"`
	Hint    string    `json:"hint,omitempty"` // the next thing to type
	RetryAt time.Time `json:"retry_at,omitzero"`
}

// Errorf returns an Error with a formatted message.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// WithHint sets the hint and returns e.
func (e *Error) WithHint(format string, args ...any) *Error {
	e.Hint = fmt.Sprintf(format, args...)
	return e
}

func (e *Error) Error() string { return e.Message }

// Unwrap returns the code.
func (e *Error) Unwrap() error { return e.Code }

// ErrNotHTTP stands in for an error that would quote a site's answer.
var ErrNotHTTP = errors.New("its answer is not valid HTTP")

// Unquoted returns the error of a request to a site in a form that can be shown.
// net/http quotes a line that it cannot parse, which may be a Set-Cookie.
func Unquoted(err error) error {
	if err != nil && strings.Contains(err.Error(), "malformed") {
		return ErrNotHTTP
	}
	return err
}

// AsError returns the Error in err's chain, or else err's text under fallback.
func AsError(err error, fallback Code) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	return &Error{Code: fallback, Message: err.Error()}
}
