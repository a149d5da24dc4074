package refresher

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/signedin/signedin/session"
)

const (
	saveRetry = 5 * time.Second
	lazySave  = 30 * time.Second
)

// snapshot is what readers see of a site. It is immutable.
type snapshot struct {
	m          machine
	session    *session.Session // nil unless active
	freshUntil time.Time
	wakeAt     time.Time
	saveErr    error
	sinkErr    error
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
	waiter
	ctx  context.Context
	done chan<- result
}

// loop is the part of a Keeper that only its goroutine touches.
type loop struct {
	*Keeper
	m       machine
	events  []session.Event
	waiters []pending

	running   uint64 // the id of the job that was last started
	cancelJob context.CancelFunc

	saveAt  time.Time // when an unsaved record is written next
	saveErr error
	sinkErr error
	lent    bool // the sinks have been brought up to date once
}

func (l *loop) run() {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		var acks []func()
		take := func(c call) {
			if err := c.run(l); c.done != nil {
				acks = append(acks, func() { c.done <- err })
			}
		}
		select {
		case <-l.ctx.Done():
			if l.m.unsaved != saved {
				_ = l.save() // logged there
			}
			return
		case <-timer.C:
			l.step(tick{})
		case c := <-l.inbox:
			take(c)
			// Callers that arrive together share one save.
			for range len(l.inbox) {
				take(<-l.inbox)
			}
		}
		wake := l.settle()
		for _, ack := range acks {
			ack()
		}
		if timer.Stop(); !wake.IsZero() {
			timer.Reset(wake.Sub(l.now()))
		}
	}
}

func (l *loop) step(ev event) {
	var events []session.Event
	l.m, events = step(l.m, ev, l.now())
	l.events = append(l.events, events...)
}

// settle does what the machine asks for, and returns when to wake next. A
// change is on disk before anyone sees it, unless the disk fails.
func (l *loop) settle() time.Time {
	l.syncJob()
	now := l.now()
	if l.m.unsaved == saveLater && l.saveAt.IsZero() {
		l.saveAt = now.Add(lazySave)
	}
	if l.m.unsaved == saveNow || l.m.unsaved == saveLater && !now.Before(l.saveAt) {
		_ = l.save() // logged there, and tried again
	}
	snap := l.publish()
	for _, ev := range l.events {
		l.Announce(l.m.site, ev)
	}
	l.events = nil

	now = l.now()
	l.waiters = slices.DeleteFunc(l.waiters, func(p pending) bool {
		done, err := l.m.answer(p.waiter, now)
		if done && err != nil {
			p.done <- result{err: err}
		} else if done {
			p.done <- result{session: snap.session}
		}
		return done || p.ctx.Err() != nil
	})
	if l.m.wanted && len(l.waiters) == 0 {
		l.waiters = nil
		l.step(unwanted{})
		return l.settle()
	}
	return snap.wakeAt
}

func (l *loop) save() error {
	err := l.Store.Save(l.name, l.m.rec)
	l.report("the store", l.saveErr, err)
	l.m.unsaved, l.saveAt, l.saveErr = saved, time.Time{}, err
	if err != nil {
		l.m.unsaved, l.saveAt = saveLater, l.now().Add(saveRetry)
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
	snap := &snapshot{m: l.m, session: old.session, freshUntil: l.m.freshUntil()}
	changed := old.m.site != l.m.site || old.m.state() != l.m.state() || old.m.rec.Revision != l.m.rec.Revision ||
		!old.m.rec.ExpiresAt.Equal(l.m.rec.ExpiresAt) || old.m.rec.TokenCookie != l.m.rec.TokenCookie || !old.m.rec.Jar.Equal(l.m.rec.Jar)
	if changed {
		snap.session = l.m.session()
	}
	// The files stay through the moment that it takes to sign in again. Before
	// the first session, any that are there are not ours to remove.
	ours := l.lent || !l.m.rec.SignedInAt.IsZero()
	if ours && (changed || l.sinkErr != nil || !l.lent) && l.m.state() != session.StateSignedOut {
		err := l.Lend(l.m.site, snap.session)
		l.report("a sink", l.sinkErr, err)
		l.sinkErr, l.lent = err, true
	}
	snap.saveErr, snap.sinkErr = l.saveErr, l.sinkErr
	snap.wakeAt = earlier(l.m.wakeAt(), l.saveAt)
	if l.sinkErr != nil {
		snap.wakeAt = earlier(snap.wakeAt, l.now().Add(lazySave))
	}
	l.snap.Store(snap)
	return snap
}

// syncJob makes the running job the one that the machine wants.
func (l *loop) syncJob() {
	j := l.m.job
	if j.id == l.running {
		return
	}
	if l.cancelJob != nil {
		l.cancelJob()
	}
	if l.running, l.cancelJob = j.id, nil; j.kind == idle {
		return
	}
	ctx, cancel := context.WithCancel(l.ctx)
	l.cancelJob = cancel
	k, m := l.Keeper, l.m
	k.wg.Go(func() {
		if ev := k.work(ctx, m); ctx.Err() == nil {
			_ = k.send(ctx, ev) // fails only if the job is cancelled
		}
	})
}

var errNotCharged = errors.New("the sign-in was called off")

// charge grants a job its password once the charge is on disk.
func (l *loop) charge(job uint64) error {
	before := l.m
	if l.step(charging{job}); before.job.charged || !l.m.job.charged || l.m.job.id != job {
		return errNotCharged
	}
	if err := l.save(); err != nil {
		l.m.job, l.m.rec.Charges, l.m.rec.Strikes = before.job, before.rec.Charges, before.rec.Strikes
		return &session.Failure{Cause: session.CauseSetup, Reason: "no password is sent while the store cannot be written: " + err.Error()}
	}
	return nil
}
