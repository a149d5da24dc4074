package transport

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/signedin/signedin/session"
)

// exchange is one request and its answer.
type exchange struct {
	ctx  context.Context // the caller's
	req  *http.Request   // as it was sent
	resp *http.Response
	sent *session.Session
	sign sign
	// overtaken is set if another request had the value replaced meanwhile. It is known only with a sign.
	overtaken bool
}

// foundDead reports whether a check, on the way to next, found x's session dead.
func (x exchange) foundDead(next *session.Session) bool {
	return slices.ContainsFunc(next.Ended, x.sent.Revision.SameSignIn)
}

func (x exchange) isRefusedRead() bool {
	refused := x.resp.StatusCode == http.StatusUnauthorized || x.resp.StatusCode == http.StatusForbidden
	return refused && !IsWrite(x.req)
}

func (x exchange) mayRepeatWith(next *session.Session) bool {
	switch {
	case !isSameSite(next, x.sent):
		return false
	case IsWrite(x.req):
		return x.sign == unauthorized && x.foundDead(next)
	case x.overtaken && x.sign >= unauthorized:
		return true
	case next.TakeTurns && !x.sent.TakeTurns:
		return true // it overlapped another before the site was known to mind
	}
	return !next.Revision.SameSignIn(x.sent.Revision)
}

const lookFirst = "look whether the site did it before you send it again"

// result is what the caller gets of an answer that is not followed by another request.
func (x exchange) result(next *session.Session) (*http.Response, error) {
	write := IsWrite(x.req)
	var e *session.Error
	switch {
	case write && x.sign != noSign && x.sign != unauthorized && x.foundDead(next):
		e = session.Errorf(session.ErrUncertain,
			"the site answered the %s with %s, and the session had ended; it is renewed, but the request was not sent again",
			x.req.Method, x.summary()).WithHint(lookFirst)
	case write && x.sign == toLoginPage:
		e = session.Errorf(session.ErrUncertain, "the site answered the %s with %s", x.req.Method, x.summary()).
			WithHint(lookFirst)
	case x.sign == toLoginPage:
		e = session.Errorf(session.ErrLoginPage, "the site answered with %s", x.summary()).
			WithHint("this address may want another account, or the password once more")
	default:
		return x.resp, nil
	}
	_ = x.resp.Body.Close()
	return nil, e
}

func (x exchange) summary() string {
	switch x.sign {
	case toLoginPage:
		return "a redirect to its login page"
	case formInPlace:
		return "a form for a password"
	}
	return "status " + x.resp.Status[:min(len(x.resp.Status), len("999"))]
}

// fail returns err, which is why there is no session, with a warning if the write may have been done.
func (x exchange) fail(err error) error {
	_ = x.resp.Body.Close()
	e, explained := errors.AsType[*session.Error](err)
	if !explained || !IsWrite(x.req) || x.sign == unauthorized {
		return err
	}
	warned := *e
	warned.Message += "; the site answered the " + x.req.Method + " with " + x.summary() + ", and may have carried it out"
	return &warned
}
