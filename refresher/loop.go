package refresher

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/refresher/internal/machine"
	"github.com/signedin/signedin/session"
)

const (
	saveRetry = 5 * time.Second
	lazySave  = 30 * time.Second
	// soonest is above zero because, under synctest, timers that are due at once can crash the race detector.
	soonest = time.Nanosecond
)

// snapshot is what readers see of a site. It is immutable.
type snapshot struct {
	m       machine.Machine
	session *session.Session // nil unless active
	window  machine.Window
	wakeAt  time.Time
	saveErr error
	sinkErr error
}

// call is work for a site's goroutine. done, if set, gets its error once its
// effects are saved and visible.
type call struct {
	run  func(*loop) error
	done chan<- error
}

type result struct {
	session *session.Session
	err     error
}

type pending struct {
	machine.Waiter
	ctx  context.Context
	done chan<- result
}

// loop is the part of a Keeper that only its goroutine touches.
type loop struct {
	*Keeper
	m       machine.Machine
	account *account
	events  []session.Event
	waiters []pending

	running   uint64 // the id of the job that was last started
	cancelJob context.CancelFunc

	saveAt       time.Time // when an unsaved record is written next
	saveErr      error
	sinkErr      error
	sinksWritten bool // they have been brought up to date once
}

func (l *loop) run() {
	timer := time.NewTimer(soonest)
	defer timer.Stop()
	for {
		var calls []call
		select {
		case <-l.ctx.Done():
			l.shutDown()
			return
		case <-timer.C:
			l.step(machine.Tick{})
		case c := <-l.inbox:
			// Callers that arrive together share one save.
			calls = append(calls, c)
			for range len(l.inbox) {
				calls = append(calls, <-l.inbox)
			}
		}
		errs := make([]error, len(calls))
		for i, c := range calls {
			errs[i] = c.run(l)
		}
		wake := l.settle()
		for i, c := range calls {
			if c.done != nil {
				c.done <- errs[i]
			}
		}
		timer.Stop()
		if !wake.IsZero() {
			timer.Reset(max(wake.Sub(l.now()), soonest))
		}
	}
}

// shutDown waits for the jobs, since a check's answer may carry the only good cookie, and saves.
func (l *loop) shutDown() {
	l.jobs.Wait()
	for _, ev := range l.takeLate() {
		l.step(ev)
	}
	if l.m.Unsaved != machine.Saved || l.account.isUnsaved() {
		_ = l.save() // logged there
	}
	l.account.leave(l.Keeper)
	l.snap.Store(&snapshot{m: l.m})
}

func (l *loop) configure(s *site.Site, calm time.Duration) {
	if l.account == nil {
		l.account = l.accounts.join(l.Keeper, s)
	} else if l.account.id != s.AccountID() {
		_ = l.account.save(l.Store) // the next keeper of that account tries again
		l.account.leave(l.Keeper)
		l.account = l.accounts.join(l.Keeper, s)
	}
	l.step(machine.Configured{Site: s, Calm: calm})
}

func (l *loop) step(ev machine.Event) {
	l.account.mu.Lock()
	defer l.account.mu.Unlock()
	l.m.Account = l.account.value
	var events []session.Event
	l.m, events = machine.Step(l.m, ev, l.now())
	l.events = append(l.events, events...)
	if l.m.AccountChanged {
		l.m.AccountChanged, l.m.Unsaved = false, machine.SaveNow
		l.account.change(l.Keeper, l.m.Account)
	}
}

// settle does what the machine asks for, and returns when to wake next. A
// change is on disk before anyone sees it, unless the disk fails.
func (l *loop) settle() time.Time {
	l.syncJob()
	l.saveIfDue()
	snap := l.publish()
	for _, ev := range l.events {
		l.Announce(l.m.Site, ev)
	}
	l.events = nil

	wake := machine.Earlier(snap.wakeAt, l.answerWaiters(snap))
	if l.m.HasWaiters() && len(l.waiters) == 0 {
		l.waiters = nil
		l.step(machine.NobodyWaits{})
		return l.settle()
	}
	return wake
}

// answerWaiters returns when the first of those that stay stops waiting for a proof, or zero.
func (l *loop) answerWaiters(snap *snapshot) (wake time.Time) {
	now := l.now()
	l.waiters = slices.DeleteFunc(l.waiters, func(p pending) bool {
		done, err := l.m.Answer(p.Waiter, now)
		switch {
		case done && err != nil:
			p.done <- result{err: err}
		case done:
			p.done <- result{session: snap.session}
		case l.m.PatienceEnds(p.Waiter).After(now):
			wake = machine.Earlier(wake, l.m.PatienceEnds(p.Waiter))
		}
		return done || p.ctx.Err() != nil
	})
	return wake
}

func (l *loop) saveIfDue() {
	now := l.now()
	if l.m.Unsaved == machine.SaveLater && l.saveAt.IsZero() {
		l.saveAt = now.Add(lazySave)
	}
	lazyIsDue := l.m.Unsaved == machine.SaveLater && !now.Before(l.saveAt)
	if l.m.Unsaved == machine.SaveNow || lazyIsDue {
		_ = l.save() // logged there, and tried again
	}
}

// save writes the account first, so that a crash in between errs towards fewer passwords.
func (l *loop) save() error {
	err := l.account.save(l.Store)
	if err == nil {
		err = l.Store.Save(l.name, l.m.Record)
	}
	l.report("the store", l.saveErr, err)
	l.m.Unsaved, l.saveAt, l.saveErr = machine.Saved, time.Time{}, err
	if err != nil {
		l.m.Unsaved, l.saveAt = machine.SaveLater, l.now().Add(saveRetry)
	}
	return err
}

// report logs a failure to write when it begins and when it ends.
func (l *loop) report(what string, before, err error) {
	if err != nil && before == nil {
		l.Log.Error("cannot write "+what, "site", l.name, "error", err)
	} else if err == nil && before != nil {
		l.Log.Info("can write "+what+" again", "site", l.name)
	}
}

func (l *loop) publish() *snapshot {
	old := l.snap.Load()
	snap := &snapshot{m: l.m, session: old.session, window: l.m.Window()}
	changed := !l.m.LendsTheSame(&old.m)
	if changed {
		snap.session = l.m.Session()
	}
	if changed || l.sinkErr != nil || !l.sinksWritten {
		l.writeSinks(snap.session)
	}
	snap.saveErr, snap.sinkErr = l.saveErr, l.sinkErr
	snap.wakeAt = machine.Earlier(l.m.WakeAt(), l.saveAt)
	if l.sinkErr != nil {
		snap.wakeAt = machine.Earlier(snap.wakeAt, l.now().Add(lazySave))
	}
	l.snap.Store(snap)
	return snap
}

func (l *loop) writeSinks(s *session.Session) {
	// The files stay through the moment that it takes to sign in again.
	if l.m.State() == session.StateSignedOut {
		return
	}
	err := l.WriteSinks(l.m.Site, s)
	l.report("a sink", l.sinkErr, err)
	l.sinkErr, l.sinksWritten = err, true
}

// syncJob makes the running job the one that the machine wants.
func (l *loop) syncJob() {
	j := l.m.Job
	if j.ID == l.running {
		return
	}
	if l.cancelJob != nil {
		l.cancelJob()
	}
	l.running, l.cancelJob = j.ID, nil
	if j.Kind == machine.Idle {
		return
	}
	ctx, cancel := context.WithCancel(l.ctx)
	l.cancelJob = cancel
	k, m, account := l.Keeper, l.m, l.account
	k.jobs.Go(func() { k.work(ctx, m, account) })
}

var errCalledOff = errors.New("the sign-in was called off")

// charge grants a job its password once the charge is on disk.
func (l *loop) charge(job uint64) error {
	if l.m.Job.ID != job || l.m.Job.Charged {
		return errCalledOff
	}
	l.step(machine.Charging{Job: job})
	if !l.m.Job.Charged {
		return site.Failf(session.CauseSiteDown, "another site file has just spent this account's budget")
	}
	if err := l.save(); err != nil {
		l.step(machine.Refunded{})
		return site.Failf(session.CauseSetup, "no password is sent while the store cannot be written: %v", err)
	}
	return nil
}
