package refresher

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/signedin/signedin/session"
)

// Keeper keeps one site signed in. It is a session.Source. A caller that gives
// up only stops waiting: checks and sign-ins run on the Refresher's context.
type Keeper struct {
	*deps
	name  string
	ctx   context.Context
	stop  context.CancelFunc
	wg    sync.WaitGroup
	inbox chan call
	snap  atomic.Pointer[snapshot]
}

func startKeeper(ctx context.Context, d *deps, site *session.Site, rec session.Record) *Keeper {
	k := &Keeper{deps: d, name: site.Name, inbox: make(chan call, 16)}
	k.ctx, k.stop = context.WithCancel(ctx)
	l := &loop{Keeper: k, m: machine{rec: rec}}
	l.step(configured{site})
	k.snap.Store(&snapshot{m: l.m, session: l.m.session(), freshUntil: l.m.freshUntil()})
	k.wg.Go(l.run)
	return k
}

// close ends the site's work and returns its last record.
func (k *Keeper) close() session.Record {
	k.stop()
	k.wg.Wait()
	return k.snap.Load().m.rec
}

// call runs f on the site's goroutine, and waits until its effects are visible.
func (k *Keeper) call(ctx context.Context, f func(*loop) error) error {
	done := make(chan error, 1)
	for inbox := k.inbox; ; inbox = nil {
		select {
		case inbox <- call{run: f, done: done}:
		case err := <-done:
			return err
		case <-ctx.Done():
			return ctx.Err()
		case <-k.ctx.Done():
			return k.errStopped()
		}
	}
}

func (k *Keeper) send(ctx context.Context, ev event) error {
	return k.call(ctx, func(l *loop) error { l.step(ev); return nil })
}

func (k *Keeper) errStopped() error {
	return session.Errorf(session.ErrUnavailable, "%s: the daemon has stopped keeping this site", k.name)
}

// Site returns the settings in force.
func (k *Keeper) Site() *session.Site { return k.snap.Load().m.site }

// Cached returns the session if it can be had at once, and otherwise nil. The
// pointer stays the same for as long as the session does.
func (k *Keeper) Cached() *session.Session {
	if snap := k.snap.Load(); snap.freshUntil.IsZero() || k.now().Before(snap.freshUntil) {
		return snap.session
	}
	return nil
}

// Get returns a session that meets a. It fails at once if it cannot have one by
// ctx's deadline, and says why if that deadline passes.
func (k *Keeper) Get(ctx context.Context, a Ask) (*session.Session, error) {
	if s := k.Cached(); s != nil && !a.Resume {
		current := a.Check && (a.Revision == "" || a.Revision.SameSignIn(s.Revision))
		if !current && (s.ExpiresAt.IsZero() || s.ExpiresAt.Sub(k.now()) >= a.MinValid) {
			return s, nil
		}
	}
	var deadline time.Time
	if at, ok := ctx.Deadline(); ok {
		deadline = k.now().Add(time.Until(at))
	}
	done := make(chan result, 1)
	err := k.call(ctx, func(l *loop) error {
		if a.Resume {
			l.step(resumed{})
		}
		w := l.m.newWaiter(a, deadline, l.now())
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
		return nil, k.snap.Load().m.err(session.ErrTimeout, k.now())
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
	return k.wait(ctx, Ask{Check: true, Revision: rev})
}

func (k *Keeper) wait(ctx context.Context, a Ask) (*session.Session, error) {
	ctx, cancel := context.WithTimeout(ctx, session.DefaultWait)
	defer cancel()
	return k.Get(ctx, a)
}

// SetCookies implements session.Source.
func (k *Keeper) SetCookies(ctx context.Context, rev session.Revision, u *url.URL, lines []string) error {
	if !session.SameOrigin(u, k.Site().URL) {
		return session.Errorf(session.ErrBadRequest, "%s: only the site's own origin can set its cookies", k.name)
	}
	changes := session.ParseSetCookies(lines, u, k.now())
	// The site has already rotated the cookie, whether or not the caller stays.
	return k.send(context.WithoutCancel(ctx), cookiesSet{revision: rev, changes: changes, fresh: session.NewRevision()})
}

// Adopt makes jar the session if the site says that it is one, of the right
// user. Otherwise nothing changes: the error is ErrRejected, or ErrUpstream if
// the site could not say.
func (k *Keeper) Adopt(ctx context.Context, jar session.Jar) error {
	site := k.Site()
	if jar = jar.Filter(site.Keeps); jar.Filter(site.Lends).Len() == 0 {
		return session.Errorf(session.ErrRejected, "%s: none of the cookies is for %s", k.name, site.URL.Hostname())
	}
	check := k.Check(ctx, site, jar)
	if check.Failure == nil && check.Alive && site.CheckURL != nil {
		if control := k.Check(ctx, site, session.Jar{}); control.Failure == nil && control.Alive {
			return session.Errorf(session.ErrBadConfig, "%s: %v", k.name, errAnyoneIsAlive)
		}
	}
	switch who := check.Identity; {
	case check.Failure != nil && check.Failure.Cause == session.CauseSetup:
		return session.Errorf(session.ErrBadConfig, "%s: cannot verify the cookies: %v", k.name, check.Failure)
	case check.Failure != nil:
		e := session.Errorf(session.ErrUpstream, "%s: cannot verify the cookies: %v", k.name, check.Failure)
		e.RetryAt = k.now().Add(check.Failure.RetryAfter)
		return e
	case !check.Alive:
		return session.Errorf(session.ErrRejected, "%s: the site says that these cookies are signed out", k.name).
			WithHint(`export them again from a signed-in browser, or run "signedin login %s"`, k.name)
	case !isUser(site.User, "", who):
		return session.Errorf(session.ErrWrongUser, "%s: this is a session of %s, but the site file names %s", k.name, cmp.Or(who.Email, who.Username), site.User).
			WithHint("sign in as %s, or change user in the site file", site.User)
	}
	return k.call(context.WithoutCancel(ctx), func(l *loop) error {
		if settings(l.m.site) != settings(site) {
			return session.Errorf(session.ErrUnavailable, "%s: the site file changed meanwhile", k.name).WithHint("try again")
		}
		l.step(adopted{jar: jar, check: check, fresh: session.NewRevision()})
		return nil
	})
}

// Hold keeps unattended sign-ins from beginning until release is called. It
// returns the cookies that a browser should start with.
func (k *Keeper) Hold() (seed session.Jar, release func()) {
	// These fail only when the keeper has stopped, and then nothing begins.
	_ = k.send(context.Background(), held(+1))
	return k.snap.Load().m.seed(k.now()), func() { _ = k.send(context.Background(), held(-1)) }
}

// Logout drops the session and stays signed out. Unless local, it first ends
// the session at the site, and keeps it if that fails. It reports whether the
// site ended it.
func (k *Keeper) Logout(ctx context.Context, local bool) (ended bool, err error) {
	_, release := k.Hold()
	defer release()
	if m := k.snap.Load().m; !local && m.checkJar().Len() > 0 {
		if ended, err = k.SignOut(ctx, m.site, m.checkJar()); err != nil {
			return false, session.Errorf(session.ErrUpstream, "%s: the site did not end the session: %v", k.name, err).
				WithHint(`try again, or only forget it here with "signedin logout %s --local"`, k.name)
		}
	}
	return ended, k.send(context.WithoutCancel(ctx), loggedOut{})
}

func (k *Keeper) status() session.Status {
	snap := k.snap.Load()
	s := snap.m.status(k.now())
	if snap.saveErr != nil {
		s.SaveError = snap.saveErr.Error()
	}
	if snap.sinkErr != nil {
		s.SinkError = snap.sinkErr.Error()
	}
	return s
}
