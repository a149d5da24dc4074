// Package transport makes requests with a borrowed session. It is the one place
// that attaches a session, and that decides whether a request is made again.
package transport

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/signedin/signedin/internal/turn"
	"github.com/signedin/signedin/session"
)

// Source is a session.Source that can also coordinate its borrowers.
type Source interface {
	session.Source
	// Doubted is Refused for an answer that seldom means signed out. It may make no check.
	Doubted(ctx context.Context, rev session.Revision) (*session.Session, error)
	// Latest returns the session as it is now, or nil. It waits for no check.
	Latest(ctx context.Context) *session.Session
	// Turn waits until no other request is using a session whose TakeTurns is set.
	Turn(ctx context.Context) (release func(), err error)
	// Begin counts a request whose answer may bring a new cookie, which a check must then wait for.
	Begin() turn.Flight
	// Collided reports that the site refused a value which another request had just replaced.
	Collided(ctx context.Context)
}

// Transport is an http.RoundTripper that is signed in to one site.
//
// An answer that suggests that the session has ended causes a check. A read is
// then made once more if the session was replaced. A write is made again only
// after a 401 and a check that found its session dead, since any other answer
// may be the end of a write that was carried out.
type Transport struct {
	source Source
	signer Signer
	// Outlast lets a request whose caller has gone wait a moment for its answer,
	// which may carry the only good cookie. RoundTrip does not return until then.
	Outlast bool

	refusing refusingRoutes
}

// New returns a transport that sends through base.
func New(source Source, base http.RoundTripper) *Transport {
	t := &Transport{source: source}
	t.signer.Base, t.signer.Report = base, t.reportAndReload
	return t
}

// RoundTrip implements http.RoundTripper. A URL with no host is taken to be on
// the site, and a request to another site is sent as it is. An error that is not
// the network's is a *session.Error.
func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	s, err := t.source.Session(req.Context())
	if err != nil {
		closeBody(req)
		return nil, err
	}
	if req.URL.Host != "" && !s.Covers(req.URL) {
		return t.signer.Base.RoundTrip(req)
	}
	x, err := t.send(req, s)
	if err != nil {
		return nil, err
	}
	// A write that the site accepted is done, even if it ended the session.
	accepted := IsWrite(req) && x.resp.StatusCode/100 == 2 && x.sign != formInPlace
	if x.sign == noSign || accepted {
		t.refusing.forget(x.req)
		return x.resp, nil
	}

	next, err := t.afterCheck(x)
	if err != nil {
		return nil, x.fail(err)
	}
	if x.mayRepeatWith(next) {
		if again, ok := rewound(req); ok {
			_ = x.resp.Body.Close()
			return t.repeat(again, next)
		}
	}
	return x.result(next)
}

func (t *Transport) repeat(req *http.Request, s *session.Session) (*http.Response, error) {
	x, err := t.send(req, s)
	if err != nil {
		return nil, err
	}
	if x.sign == noSign {
		t.refusing.forget(x.req)
	}
	return x.result(s)
}

func closeBody(req *http.Request) {
	if req.Body != nil {
		_ = req.Body.Close()
	}
}

// rewound returns req with its body from the start, if that can be had.
func rewound(req *http.Request) (*http.Request, bool) {
	if req.Body == nil || req.Body == http.NoBody {
		return req, true
	}
	if req.GetBody == nil {
		return nil, false
	}
	again := *req
	var err error
	again.Body, err = req.GetBody()
	return &again, err == nil
}

// afterCheck returns the session once the source has considered x's answer.
func (t *Transport) afterCheck(x exchange) (*session.Session, error) {
	ctx, now := x.ctx, time.Now()
	if x.overtaken && x.sign >= unauthorized {
		t.source.Collided(ctx)
	} else if t.refusing.known(x.req, now) {
		return t.source.Session(ctx)
	}
	ask := t.source.Refused
	if x.sign == doubtful {
		ask = t.source.Doubted
	}
	next, err := ask(ctx, x.sent.Revision)
	if err == nil && !x.overtaken && next.Revision.SameSignIn(x.sent.Revision) {
		t.refusing.note(x.req, time.Now())
	}
	return next, err
}

// send makes req once. If a header's value cannot be had, the session may have
// ended; nothing has been sent then, so it is free to start over with a new one.
func (t *Transport) send(req *http.Request, s *session.Session) (exchange, error) {
	began := time.Now()
	x, err := t.sendInTurn(req, s, true)
	if err == nil && x.isRefusedRead() && t.signer.fetched.dropSentWith(x.req, x.sent, began) {
		// The site may have replaced a value that was kept from an earlier request.
		if again, ok := rewound(req); ok {
			_ = x.resp.Body.Close()
			req = again
			x, err = t.sendInTurn(req, x.sent, true)
		}
	}
	if !errors.Is(err, ErrNoValue) {
		return x, err
	}
	s, err = t.source.Doubted(req.Context(), s.Revision)
	if err != nil {
		closeBody(req)
		return exchange{}, err
	}
	return t.sendInTurn(req, s, false)
}

func (t *Transport) sendInTurn(req *http.Request, s *session.Session, needsValues bool) (exchange, error) {
	ctx := req.Context()
	if s.TakeTurns {
		release, err := t.source.Turn(ctx)
		if err != nil {
			closeBody(req)
			return exchange{}, err
		}
		defer release()
		s = t.reload(ctx, s)
	}
	defer t.source.Begin().End()
	out, s, err := t.signer.Sign(req, s)
	if err != nil && needsValues {
		return exchange{}, err
	}
	resp, err := t.roundTrip(out, s) //nolint:bodyclose // the exchange holds it
	if err != nil {
		return exchange{}, session.Unquoted(err)
	}

	x := exchange{ctx: ctx, req: out, resp: resp, sent: s, sign: signOfPage(resp, out.URL, s)}
	if x.sign != noSign {
		// This is read before the answer's own cookies are taken, which cannot explain it.
		latest := t.reload(ctx, s).Revision
		x.overtaken = latest != s.Revision && latest.SameSignIn(s.Revision)
	}
	// The refusal of a value that has been replaced may come with a guest's cookie.
	late := x.overtaken && x.sign >= unauthorized
	if lines := resp.Header["Set-Cookie"]; len(lines) > 0 && !late {
		t.report(ctx, s, out.URL, lines)
	}
	return x, nil
}

// report passes on the cookies of an answer. If that fails the answer is good
// all the same, and the site has acted on the request, so it is not an error.
func (t *Transport) report(ctx context.Context, s *session.Session, from *url.URL, lines []string) {
	_ = t.source.SetCookies(ctx, s.Revision, from, lines)
}

func (t *Transport) reportAndReload(ctx context.Context, s *session.Session, from *url.URL, lines []string) *session.Session {
	t.report(ctx, s, from, lines)
	return t.reload(ctx, s)
}

// reload returns the latest session of the same site, or else s.
func (t *Transport) reload(ctx context.Context, s *session.Session) *session.Session {
	if latest := t.source.Latest(ctx); latest != nil && isSameSite(latest, s) {
		return latest
	}
	return s
}

// isSameSite is false once the site file has been edited to name other origins.
func isSameSite(a, b *session.Session) bool {
	return session.SameOrigin(a.URL, b.URL) && slices.EqualFunc(a.Origins, b.Origins, session.SameOrigin)
}
