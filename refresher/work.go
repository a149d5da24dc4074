package refresher

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/signedin/signedin/session"
)

// work does m's job, which may take a while, and returns its result.
func (k *Keeper) work(ctx context.Context, m machine) event {
	switch m.job.kind {
	case checking:
		return checkEnded{job: m.job.id, check: k.Check(ctx, m.site, m.checkJar()), fresh: session.NewRevision()}
	case fingerprinting:
		_, prints, _ := k.readSecrets(ctx, m.site) // unreadable counts as unchanged
		return fingerprinted{job: m.job.id, prints: prints}
	}
	return k.signIn(ctx, m)
}

func (k *Keeper) readSecrets(ctx context.Context, site *session.Site) (session.Credentials, fingerprints, error) {
	c, err := k.Credentials(ctx, site)
	if err != nil {
		return c, fingerprints{}, err
	}
	return c, fingerprints{
		password: k.Store.Fingerprint(site.URL.String(), site.User, c.Password.Reveal()),
		all:      k.Store.Fingerprint(settings(site), c.Password.Reveal(), c.CodeKey.Reveal()),
	}, nil
}

func (k *Keeper) signIn(ctx context.Context, m machine) signInEnded {
	ended := signInEnded{job: m.job.id}
	c, prints, err := k.readSecrets(ctx, m.site)
	if err != nil {
		ended.failure = asFailure(err, session.CauseSetup)
		return ended
	}
	var refusal atomic.Pointer[session.Failure]
	ended.prints = prints
	ended.jar, err = k.SignIn(ctx, session.Attempt{
		Site: m.site, Seed: m.seed(k.now()), Password: c.Password, Code: c.Code,
		Charge: func(ctx context.Context) error {
			err := k.call(ctx, func(l *loop) error { return l.charge(m.job.id) })
			if f, ok := errors.AsType[*session.Failure](err); ok {
				refusal.Store(f)
			}
			return err
		},
	})
	if ended.failure = refusal.Load(); ended.failure == nil && err != nil {
		ended.failure = asFailure(err, session.CauseBrowser)
	}
	return ended
}

func asFailure(err error, fallback session.Cause) *session.Failure {
	if f, ok := errors.AsType[*session.Failure](err); ok {
		return f
	}
	return &session.Failure{Cause: fallback, Reason: err.Error()}
}
