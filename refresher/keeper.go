package refresher

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/internal/turn"
	"github.com/signedin/signedin/refresher/internal/machine"
	"github.com/signedin/signedin/session"
)

// Keeper keeps one site signed in. It is a session.Source. A caller that gives
// up only stops waiting: checks and sign-ins run on the Refresher's context.
type Keeper struct {
	*deps
	name    string
	ctx     context.Context
	stop    context.CancelFunc
	ended   chan struct{} // closed when the goroutine has saved and gone
	jobs    sync.WaitGroup
	inbox   chan call
	turns   turn.Queue
	flights turn.Flights

	snap   atomic.Pointer[snapshot]
	nudged atomic.Pointer[snapshot] // the last one whose proof a caller asked to renew

	lateMu sync.Mutex
	late   []machine.Event // came after the keeper was told to stop
}

func startKeeper(ctx context.Context, d *deps, s *site.Site, rec site.Record, calm time.Duration) *Keeper {
	k := &Keeper{deps: d, name: s.Name, ended: make(chan struct{}), inbox: make(chan call, 16), turns: turn.New()}
	k.ctx, k.stop = context.WithCancel(ctx)
	l := &loop{Keeper: k, m: machine.Machine{Record: rec}}
	l.configure(s, calm)
	k.snap.Store(&snapshot{m: l.m, session: l.m.Session(), window: l.m.Window()})
	go func() {
		defer close(k.ended)
		l.run()
	}()
	return k
}

// close ends the site's work and returns its last record.
func (k *Keeper) close() site.Record {
	k.stop()
	<-k.ended
	return k.snap.Load().m.Record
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

func stepping(ev machine.Event) func(*loop) error {
	return func(l *loop) error {
		l.step(ev)
		return nil
	}
}

func (k *Keeper) send(ctx context.Context, ev machine.Event) error { return k.call(ctx, stepping(ev)) }

// post is send that does not wait for the effects.
func (k *Keeper) post(ctx context.Context, ev machine.Event) {
	select {
	case k.inbox <- call{run: stepping(ev)}:
	case <-ctx.Done():
	}
}

// nudge is post that never waits. A keeper that is too busy does not hear it.
func (k *Keeper) nudge(ev machine.Event) {
	select {
	case k.inbox <- call{run: stepping(ev)}:
	default:
	}
}

// deliver is send for a job's result that must count even while the keeper stops.
func (k *Keeper) deliver(ev machine.Event) {
	if k.send(context.Background(), ev) != nil {
		k.lateMu.Lock()
		defer k.lateMu.Unlock()
		k.late = append(k.late, ev)
	}
}

func (k *Keeper) takeLate() []machine.Event {
	k.lateMu.Lock()
	defer k.lateMu.Unlock()
	return k.late
}

// machine returns the machine after all that has been sent to it.
func (k *Keeper) machine(ctx context.Context) (machine.Machine, error) {
	if err := k.call(ctx, func(*loop) error { return nil }); err != nil {
		return machine.Machine{}, err
	}
	return k.snap.Load().m, nil
}

func (k *Keeper) errStopped() error {
	return session.Errorf(session.ErrUnavailable, "%s: the daemon has stopped keeping this site", k.name)
}

// Site returns the settings in force.
func (k *Keeper) Site() *site.Site { return k.snap.Load().m.Site }

// Recipe returns what has been learned of the site. It is never nil.
func (k *Keeper) Recipe() *site.Recipe { return k.snap.Load().m.Live().Recipe }

// Owner returns whose the latest session is.
func (k *Keeper) Owner() site.Owner { return k.snap.Load().m.Record.Live.Owner }

// Explain returns the site with its recipe and no credential, and the steps of the last attempt.
func (k *Keeper) Explain() (site.Subject, site.Trail) {
	m := &k.snap.Load().m
	return m.Live().Holding(site.Credential{}), m.Record.Last
}

func (k *Keeper) status() session.Status {
	snap := k.snap.Load()
	s := snap.m.Status(k.now())
	if snap.saveErr != nil {
		s.SaveError = snap.saveErr.Error()
	}
	if snap.sinkErr != nil {
		s.SinkError = snap.sinkErr.Error()
	}
	return s
}
