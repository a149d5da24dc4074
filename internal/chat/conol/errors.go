package conol

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/signedin/signedin/internal/chat/memory"
	"github.com/signedin/signedin/internal/retryafter"
	"github.com/signedin/signedin/session"
)

// The codes of this package's errors, beside those of package session.
const (
	ErrUnknownModel session.Code = "model_not_found"
	ErrRateLimited  session.Code = "rate_limited"       // no chat was created
	ErrNoCredit     session.Code = "insufficient_quota" // the balance is zero
	ErrRefused      session.Code = "site_refused"       // no chat was created, and asking again will not help
	ErrUnclear      session.Code = "outcome_unknown"    // a chat may have been created, and billed
	ErrChatFailed   session.Code = "chat_failed"        // a chat was created, and did not finish
	ErrEmptyAnswer  session.Code = "empty_answer"       // a chat finished, and said nothing
)

var errUnreadable = errors.New("the reply is not the JSON that was expected")

// statusError is a reply other than 2xx.
type statusError struct {
	status  int
	reason  string // the site's own words, if any
	retryAt time.Time
}

func newStatusError(status int, header http.Header, body io.Reader) *statusError {
	e := &statusError{status: status}
	if wait := retryafter.Of(header); wait > 0 {
		e.retryAt = time.Now().Add(wait)
	}
	var said complaint
	data, err := io.ReadAll(io.LimitReader(body, 16<<10))
	if err == nil && decode(data, &said) == nil {
		e.reason = said.reason()
	}
	return e
}

func (e *statusError) Error() string {
	return withReason(fmt.Sprintf("the site answered %d", e.status), e.reason)
}

// passing reports whether the same request may fare better later.
func (e *statusError) passing() bool {
	return e.status >= 500 || e.status == http.StatusTooManyRequests || e.status == http.StatusRequestTimeout
}

// complaint holds the places where an error's text is usually found. The real
// shape is not known.
type complaint struct {
	Message jsontext.Value `json:"message"`
	Error   jsontext.Value `json:"error"`
}

// reason returns the text as one short line that is safe to print.
func (c complaint) reason() string {
	var message, flat string
	var nested struct {
		Message string `json:"message"`
	}
	// Each stays empty unless it has that shape.
	_ = decode(c.Message, &message)
	_ = decode(c.Error, &flat)
	_ = decode(c.Error, &nested)
	return printable(cmp.Or(message, flat, nested.Message))
}

func printable(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, fmt.Sprintf("%.200s", s))
}

func withReason(message, reason string) string {
	if reason == "" {
		return message
	}
	return message + ": " + reason
}

func (c *Client) errorf(code session.Code, format string, args ...any) *session.Error {
	return session.Errorf(code, "%s: %s", c.site.Name, fmt.Sprintf(format, args...))
}

// failed explains err, from a step that is known not to have created a chat.
func (c *Client) failed(ctx context.Context, step string, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if e, ok := errors.AsType[*session.Error](err); ok {
		return e
	}
	status, replied := errors.AsType[*statusError](err)
	switch {
	case errors.Is(err, errUnreadable):
		return c.errorf(ErrRefused, "cannot %s: %v", step, err)
	case replied && status.status == http.StatusTooManyRequests:
		e := c.errorf(ErrRateLimited, "cannot %s: %v", step, err)
		e.RetryAt = status.retryAt
		return e
	case !replied || status.passing():
		return c.errorf(session.ErrUpstream, "cannot %s: %v", step, cause(err))
	}
	e := c.errorf(ErrRefused, "cannot %s: %v", step, err)
	if status.status == http.StatusUnauthorized || status.status == http.StatusForbidden {
		return e.WithHint(`run "signedin refresh %[1]s" to check the session, or "signedin login %[1]s"`, c.site.Name)
	}
	return e
}

// cause returns err without the method and URL that net/http puts before it.
func cause(err error) error {
	if e, ok := errors.AsType[*url.Error](err); ok {
		return e.Err
	}
	return err
}

// unsent reports whether err shows that the site did not act on a request.
func unsent(err error) bool {
	if e, ok := errors.AsType[*statusError](err); ok {
		return e.status < 500
	}
	if e, ok := errors.AsType[*net.OpError](err); ok {
		return e.Op == "dial" || e.Op == "proxyconnect"
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return true
	}
	if errors.Is(err, memory.ErrBusy) || errors.Is(err, session.ErrTooLarge) {
		return false // The site replied, and there was no room for the reply.
	}
	// The transport had no session to send, or none to replace a refused one.
	e, ok := errors.AsType[*session.Error](err)
	return ok && e.Code != session.ErrUpstream
}

// orNoCredit returns err, unless the account's balance is a better explanation:
// how the site says that it is spent is not known.
func (c *Client) orNoCredit(ctx context.Context, err error) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	balance, balanceErr := call[struct {
		Total *float64 `json:"total"`
	}](ctx, c, "/api/billing/balance", payload{})
	if balanceErr != nil || balance.Total == nil || *balance.Total > 0 {
		return err
	}
	return session.Errorf(ErrNoCredit, "%v; the account has no credits left", err)
}
