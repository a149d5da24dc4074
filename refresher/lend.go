package refresher

import (
	"context"
	"errors"
	"net/url"
	"time"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/internal/turn"
	"github.com/signedin/signedin/refresher/internal/machine"
	"github.com/signedin/signedin/session"
)

// The methods in this file serve the tools that borrow a session.

// Ask is what a caller wants of a session.
type Ask = machine.Ask

// How much a caller wants a check, for Ask.Check.
const (
	CheckIfCheap    = machine.CheckIfCheap
	CheckIfPossible = machine.CheckIfPossible
	CheckOrFail     = machine.CheckOrFail
)

// Cached returns the session if it can be had at once, and otherwise nil. The
// pointer stays the same for as long as the session does. Near the end of the
// proof it has the next one made, so that under steady use nobody waits.
func (k *Keeper) Cached() *session.Session {
	snap, now := k.snap.Load(), k.now()
	if snap.session == nil || !now.Before(snap.window.Until) {
		return nil
	}
	if !now.Before(snap.window.RenewAt) && snap.m.Job.Kind == machine.Idle && k.nudged.Swap(snap) != snap {
		k.nudge(machine.ProofWanted{}) // a keeper too busy to hear it publishes anew, and is asked again
	}
	return snap.session
}

// Latest returns the session as it is now, however old its proof, or nil.
func (k *Keeper) Latest(context.Context) *session.Session { return k.snap.Load().session }

func (k *Keeper) cachedFor(a Ask) *session.Session {
	s := k.Cached()
	if s == nil || a.Resume || a.Suspects(s.Revision) {
		return nil
	}
	if !s.ExpiresAt.IsZero() && s.ExpiresAt.Sub(k.now()) < a.MinValid {
		return nil
	}
	return s
}

// Get returns a session that meets a. It fails at once if it cannot have one by
// ctx's deadline, and says why if that deadline passes.
func (k *Keeper) Get(ctx context.Context, a Ask) (*session.Session, error) {
	if s := k.cachedFor(a); s != nil {
		return s, nil
	}
	var deadline time.Time
	if at, ok := ctx.Deadline(); ok {
		deadline = k.now().Add(time.Until(at))
	}
	done := make(chan result, 1)
	err := k.call(ctx, func(l *loop) error {
		if a.Resume {
			l.step(machine.Resumed{})
		}
		w := l.m.NewWaiter(a, deadline, l.now())
		l.waiters = append(l.waiters, pending{w, ctx, done})
		l.step(w)
		return nil
	})
	if err == nil {
		select {
		case r := <-done:
			return r.session, r.err
		case <-ctx.Done():
			err = ctx.Err()
		case <-k.ctx.Done():
			err = k.errStopped()
		}
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, k.snap.Load().m.Err(session.ErrTimeout, k.now())
	}
	return nil, err
}

// Session implements session.Source. It waits session.DefaultWait at most.
func (k *Keeper) Session(ctx context.Context) (*session.Session, error) {
	if s := k.Cached(); s != nil {
		return s, nil
	}
	return k.wait(ctx, Ask{})
}

// Refused implements session.Source. It waits session.DefaultWait at most.
func (k *Keeper) Refused(ctx context.Context, rev session.Revision) (*session.Session, error) {
	return k.wait(ctx, Ask{Check: CheckIfPossible, Revision: rev})
}

// Doubted is Refused for an answer that seldom means signed out, such as a 404.
// Past the rate limit it makes no check, and does not wait for one.
func (k *Keeper) Doubted(ctx context.Context, rev session.Revision) (*session.Session, error) {
	return k.wait(ctx, Ask{Check: CheckIfCheap, Revision: rev})
}

func (k *Keeper) wait(ctx context.Context, a Ask) (*session.Session, error) {
	ctx, cancel := context.WithTimeout(ctx, session.DefaultWait)
	defer cancel()
	return k.Get(ctx, a)
}

// Turn waits until no other request is using the session. It is for one whose TakeTurns is set.
func (k *Keeper) Turn(ctx context.Context) (release func(), err error) { return k.turns.Take(ctx) }

// Begin counts a tool's request until its answer's cookies have been reported.
func (k *Keeper) Begin() turn.Flight { return k.flights.Begin() }

// Collided reports that the site refused a value which another request had just
// replaced. Requests take turns from then on.
func (k *Keeper) Collided(ctx context.Context) {
	_ = k.send(ctx, machine.Collided{}) // the request that follows meets the same error
}

// SetCookies implements session.Source.
func (k *Keeper) SetCookies(ctx context.Context, rev session.Revision, u *url.URL, lines []string) error {
	s := k.Site()
	if !s.Covers(u) {
		return session.Errorf(session.ErrBadRequest, "%s: only the site's own origins can set its cookies", k.name)
	}
	changes := site.Changes{Cookies: session.NewJar(s.ParseSetCookies(lines, u, k.now())...)}
	// The site has already rotated the cookie, whether or not the caller stays.
	return k.send(context.WithoutCancel(ctx), machine.ChangesMade{Revision: rev, Changes: changes, Fresh: session.NewRevision()})
}
