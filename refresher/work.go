package refresher

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/refresher/internal/machine"
	"github.com/signedin/signedin/session"
)

// How long a check that was called off still waits for its answer, which may
// carry a new cookie. On a site that takes turns it is known to.
const (
	checkGrace = 2 * time.Second
	turnsGrace = 10 * time.Second
)

// work does m's job, which may take a while, and reports its result.
func (k *Keeper) work(ctx context.Context, m machine.Machine, a *account) {
	switch {
	case m.Job.Kind == machine.Fingerprinting:
		_, prints, _ := k.readSecrets(ctx, m.Site) // unreadable counts as unchanged
		k.finish(ctx, machine.Fingerprinted{Job: m.Job.ID, Prints: prints})
	case m.Job.Way == site.ByPassword:
		k.signIn(ctx, m, a)
	default:
		k.useSession(ctx, m)
	}
}

func (k *Keeper) finish(ctx context.Context, ev machine.Event) {
	if ctx.Err() == nil {
		_ = k.send(ctx, ev) // fails only if the job is called off
	}
}

// useSession does a job that sends the stored session. On a site that takes
// turns, it reads that session and reports the answer within one turn.
func (k *Keeper) useSession(ctx context.Context, m machine.Machine) {
	grace := checkGrace
	if m.TakesTurns() {
		release, err := k.Turn(ctx)
		if err != nil {
			return
		}
		defer release()
		latest, err := k.machine(ctx)
		if err != nil || latest.Job.ID != m.Job.ID {
			return
		}
		m, grace = latest, turnsGrace
	}
	if m.Job.Kind == machine.Checking {
		k.check(ctx, m, grace)
		return
	}
	outcome := k.Methods[m.Job.Way](ctx, k.attempt(ctx, m))
	k.finish(ctx, machine.AttemptEnded{Job: m.Job.ID, Outcome: outcome, Fresh: session.NewRevision()})
}

func (k *Keeper) check(ctx context.Context, m machine.Machine, grace time.Duration) {
	patient, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	go func() {
		select {
		case <-patient.Done():
			return
		case <-ctx.Done():
		}
		select {
		case <-patient.Done():
		case <-time.After(grace):
			cancel()
		}
	}()

	subject, revision := m.ToCheck()
	check := k.Verifier.Check(patient, subject, m.Job.MayLearn)
	if revision != "" && !check.Alive && check.Failure == nil {
		// A tool's request may have used the value up, and its answer will bring the next.
		awaited, stop := context.WithTimeout(ctx, checkGrace)
		k.flights.Await(awaited)
		stop()
	}
	ended := machine.CheckEnded{Job: m.Job.ID, Of: revision, Check: check, Fresh: session.NewRevision()}
	if patient.Err() != nil {
		ended.Job = 0 // the site did not fail, and only what it has set counts
	}
	k.deliver(ended)
}

func (k *Keeper) attempt(ctx context.Context, m machine.Machine) site.Attempt {
	return site.Attempt{
		Subject: m.Stored(), Live: m.Record.Live.Exists(),
		Note: func(step string) { k.post(ctx, machine.Noted{Job: m.Job.ID, Text: step}) },
	}
}

func (k *Keeper) readSecrets(ctx context.Context, s *site.Site) (site.Secrets, machine.Fingerprints, error) {
	secrets, err := k.Secrets(ctx, s)
	if err != nil {
		return secrets, machine.Fingerprints{}, err
	}
	password := secrets.Password.Reveal()
	return secrets, machine.Fingerprints{
		Password: k.Store.Fingerprint(s.URL.String(), s.User, password),
		All:      k.Store.Fingerprint(s.Settings(), password, secrets.CodeKey.Reveal()),
	}, nil
}

func (k *Keeper) signIn(ctx context.Context, m machine.Machine, a *account) {
	select {
	case a.signingIn <- struct{}{}:
		defer func() { <-a.signingIn }()
	case <-ctx.Done():
		return
	}
	ended := machine.AttemptEnded{Job: m.Job.ID, Fresh: session.NewRevision()}
	secrets, prints, err := k.readSecrets(ctx, m.Site)
	if err != nil {
		ended.Outcome.Failure = asFailure(err)
		k.finish(ctx, ended)
		return
	}
	k.finish(ctx, machine.SecretsRead{Job: m.Job.ID, Prints: prints})
	if ctx.Err() != nil {
		return
	}

	var refusal atomic.Pointer[site.Failure]
	attempt := k.attempt(ctx, m)
	attempt.Password, attempt.Code = secrets.Password, k.unusedCodes(secrets)
	attempt.Charge = func(ctx context.Context) error {
		err := k.call(ctx, func(l *loop) error { return l.charge(m.Job.ID) })
		if f, ok := errors.AsType[*site.Failure](err); ok {
			refusal.Store(f)
		}
		return err
	}
	ended.Outcome, ended.Prints = k.Methods[site.ByPassword](ctx, attempt), prints
	if f := refusal.Load(); f != nil {
		ended.Outcome.Failure = f
	}
	k.finish(ctx, ended)
}

// unusedCodes returns the source of one-time codes for an attempt, or nil. The
// time of each is saved before it is typed, so that no later attempt repeats it.
func (k *Keeper) unusedCodes(secrets site.Secrets) func(context.Context) (session.Secret, error) {
	if secrets.Code == nil {
		return nil
	}
	return func(ctx context.Context) (session.Secret, error) {
		code, err := secrets.Code(ctx, k.snap.Load().m.Account.CodeAt)
		if err != nil {
			return session.Secret{}, err
		}
		return code, k.send(ctx, machine.CodeTaken{})
	}
}

func asFailure(err error) *site.Failure {
	if f, ok := errors.AsType[*site.Failure](err); ok {
		return f
	}
	return site.Failf(session.CauseSetup, "%v", err)
}
