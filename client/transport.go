package client

import (
	"cmp"
	"context"
	"net/http"
	"sync"

	"github.com/signedin/signedin/internal/lend/transport"
	"github.com/signedin/signedin/internal/turn"
	"github.com/signedin/signedin/session"
)

// Transport is an http.RoundTripper that is signed in to one site.
//
// A request to one of the site's origins gets the session's cookies in place of
// its own, and the headers that the site's page would add. A URL with no host is
// taken to be on the site. Any other request, a redirect's included, is sent as
// it is. Every Set-Cookie from the site goes back to the source.
//
// After an answer that suggests that the session has ended, it waits for the
// source to check. A read is then sent once more if the session was replaced. A
// write is sent again only after a 401 from a session that had ended, and only
// if it has no body or has GetBody; after a redirect its error is ErrUncertain.
//
// With a Source from Client and no Base, the daemon makes the site's requests. So
// they trust the site's ca_file, show in the audit log, and take turns with other
// tools' where the site needs that.
//
// It must not be copied or changed after its first use.
type Transport struct {
	Source session.Source
	Base   http.RoundTripper // nil means the daemon, or else http.DefaultTransport

	once sync.Once
	next http.RoundTripper
}

// RoundTrip implements http.RoundTripper. When there is no session, its error
// is an *Error.
func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	t.once.Do(func() {
		if s, ok := t.Source.(*source); ok && t.Base == nil {
			t.next = &viaDaemon{source: s}
		} else {
			t.next = transport.New(borrower{t.Source, turn.New()}, cmp.Or(t.Base, http.DefaultTransport))
		}
	})
	return t.next.RoundTrip(req)
}

// borrower completes a source for a transport whose requests take turns only with each other.
type borrower struct {
	session.Source
	turns turn.Queue
}

// Refused takes a source of the caller's own at its word: a new sign-in means
// that its check found the old one dead. The daemon says that by itself.
func (b borrower) Refused(ctx context.Context, rev session.Revision) (*session.Session, error) {
	s, err := b.Source.Refused(ctx, rev)
	if _, daemons := b.Source.(*source); daemons || err != nil || s.Revision.SameSignIn(rev) {
		return s, err
	}
	told := *s
	told.Ended = []session.Revision{rev}
	return &told, nil
}

func (b borrower) Doubted(ctx context.Context, rev session.Revision) (*session.Session, error) {
	if s, ok := b.Source.(*source); ok {
		return s.doubted(ctx, rev)
	}
	return b.Refused(ctx, rev)
}

func (b borrower) Latest(ctx context.Context) *session.Session {
	s, _ := b.Session(ctx) // nil is the right answer for an error
	return s
}

func (b borrower) Turn(ctx context.Context) (func(), error) { return b.turns.Take(ctx) }

// Begin counts for nobody, since the checks are made in another process.
func (borrower) Begin() turn.Flight { return new(turn.Flights).Begin() }

// Collided has nobody to tell. The source sees the site replace the value by itself.
func (borrower) Collided(context.Context) {}
