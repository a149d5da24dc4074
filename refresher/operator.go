package refresher

import (
	"context"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/refresher/internal/machine"
	"github.com/signedin/signedin/session"
)

// The methods in this file serve "login", "import" and "logout".

// Adopt makes c the session if the site says that it is one, of the right user.
// Otherwise nothing changes: the error is ErrRejected, ErrWrongUser, ErrBadConfig,
// or ErrUpstream if the site could not say.
func (k *Keeper) Adopt(ctx context.Context, c site.Credential) error {
	subject := k.snap.Load().m.Live()
	s := subject.Site
	subject.Credential = c.Kept(s)
	if subject.Lent().IsEmpty() {
		return session.Errorf(session.ErrRejected, "%s: none of the cookies is for %s", k.name, s.URL.Host)
	}
	check := k.Verifier.Check(ctx, subject, true)
	if err := k.rejection(s, check); err != nil {
		return err
	}
	return k.call(context.WithoutCancel(ctx), func(l *loop) error {
		if l.m.Site.Settings() != s.Settings() {
			return session.Errorf(session.ErrUnavailable, "%s: the site file changed meanwhile", k.name).WithHint("try again")
		}
		l.step(machine.Adopted{Credential: subject.Credential, Check: check, Fresh: session.NewRevision()})
		return nil
	})
}

func (k *Keeper) rejection(s *site.Site, check site.Check) error {
	if f := check.Failure; f != nil {
		e := session.Errorf(session.ErrUpstream, "%s: cannot verify the cookies: %v", k.name, f)
		e.Hint = f.Hint
		if f.Cause == session.CauseSetup {
			e.Code = session.ErrBadConfig
		} else {
			e.RetryAt = k.now().Add(f.RetryAfter)
		}
		return e
	}
	isStranger := !check.Alive && check.Identity == (site.Identity{})
	isGuess := s.CheckURL == nil && k.Recipe().Kind == ""
	switch {
	case isStranger && isGuess:
		// Some apps show everyone a form at url, and have their members' pages at another address.
		return session.Errorf(session.ErrRejected, "%s: these cookies are signed out, as far as %s shows", k.name, s.URL).
			WithHint(`export them again from a signed-in browser, or run "signedin login %s"; if they work at `+
				`another address, add it to the site file: check_url = "/that/page?with=its-query"`, k.name)
	case isStranger:
		return session.Errorf(session.ErrRejected, "%s: the site says that these cookies are signed out", k.name).
			WithHint(`export them again from a signed-in browser, or run "signedin login %s", `+
				`which a site needs if it ties a session to its browser`, k.name)
	case !check.Alive, !check.Identity.MayBe(s.User):
		who := site.Printable(check.Identity.String())
		return session.Errorf(session.ErrWrongUser, "%s: this is a session of %s, but the site file names %s", k.name, who, s.User).
			WithHint("sign in as %s, or change user in the site file", s.User)
	}
	return nil
}

// Hold keeps unattended sign-ins from beginning until release is called. It
// returns the site with the credential that a browser should start from.
func (k *Keeper) Hold() (seed site.Subject, release func()) {
	// These fail only when the keeper has stopped, and then nothing begins.
	_ = k.send(context.Background(), machine.Held(+1))
	stored := k.snap.Load().m.Stored().WithoutSpares() // They would sign in before the person could.
	return stored.Holding(stored.WithoutSession(k.now())), func() { _ = k.send(context.Background(), machine.Held(-1)) }
}

// Logout drops every session and stays signed out. Unless local, it first ends
// them at the site, and keeps them if that fails. It reports whether the site
// ended them all.
func (k *Keeper) Logout(ctx context.Context, local bool) (ended bool, err error) {
	_, release := k.Hold()
	defer release()
	if !local {
		ended, err = k.signOut(ctx)
	}
	if err != nil {
		return false, session.Errorf(session.ErrUpstream, "%s: the site did not end the session: %v", k.name, err).
			WithHint(`try again, or only forget it here with "signedin logout %s --local"`, k.name)
	}
	return ended, k.send(context.WithoutCancel(ctx), machine.LoggedOut{})
}

func (k *Keeper) signOut(ctx context.Context) (bool, error) {
	release, err := k.Turn(ctx)
	if err != nil {
		return false, err
	}
	defer release()
	subjects := k.snap.Load().m.ToSignOut()
	all := len(subjects) > 0
	for _, s := range subjects {
		ended, err := k.Verifier.SignOut(ctx, s)
		if err != nil {
			return false, err
		}
		all = all && ended
	}
	return all, nil
}
