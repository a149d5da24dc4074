// Package refresher keeps sites signed in. It is the only writer of their
// records and the only place that retries.
//
// A pure function, machine.Step, decides. One goroutine per site owns the record and
// does what it asks. Readers take an immutable snapshot, so they never wait
// behind the disk, the network or another site.
package refresher

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/refresher/internal/machine"
	"github.com/signedin/signedin/session"
)

// Store holds the records and the accounts. A change is durable when its method returns.
type Store interface {
	Records() (map[string]site.Record, error)
	Save(name string, r site.Record) error
	Delete(name string) error

	Accounts() (map[site.AccountID]site.Account, error)
	SaveAccount(site.AccountID, site.Account) error
	DeleteAccount(site.AccountID) error

	// Fingerprint returns a keyed hash of parts.
	Fingerprint(parts ...string) string
}

// Config is how a Refresher reaches the world. Every field is required.
type Config struct {
	Store Store
	Log   *slog.Logger

	Verifier site.Verifier
	// Methods has one for each way but site.ByHand.
	Methods map[site.Way]site.Method
	// Secrets must return soon after its context ends.
	Secrets func(context.Context, *site.Site) (site.Secrets, error)

	// WriteSinks is given each new session before any caller is, and nil when
	// there will be none for a while. If it fails it is called again.
	WriteSinks func(*site.Site, *session.Session) error
	// Announce must not block.
	Announce func(*site.Site, session.Event)
}

type deps struct {
	Config
	now      func() time.Time // the wall clock, with no monotonic reading
	accounts *ledger
}

const (
	// wallTick is how soon a suspend, which stops Go's timers, is made up for.
	wallTick = 5 * time.Second
	// spacing is the time between the checks of sites that fall due together,
	// as they do after a restart or a suspend.
	spacing = 20 * time.Millisecond
)

// Refresher keeps a set of sites signed in.
type Refresher struct {
	*deps
	ctx  context.Context
	stop context.CancelFunc
	wg   sync.WaitGroup

	sites atomic.Pointer[siteSet]

	mu      sync.Mutex             // held while the set changes
	dormant map[string]site.Record // of sites that have no keeper
}

// siteSet is immutable. A site whose file broke on a reload is in both maps.
type siteSet struct {
	keepers map[string]*Keeper
	broken  map[string]error
}

// New reads the store and returns a Refresher with no sites yet.
func New(c Config) (*Refresher, error) {
	return start(&deps{Config: c, now: func() time.Time { return time.Now().Round(0) }})
}

func start(d *deps) (*Refresher, error) {
	records, err := d.Store.Records()
	if err != nil {
		return nil, err
	}
	d.accounts, err = openLedger(d.Store, d.now())
	if err != nil {
		return nil, err
	}
	r := &Refresher{deps: d, dormant: map[string]site.Record{}}
	maps.Copy(r.dormant, records)
	r.ctx, r.stop = context.WithCancel(context.Background())
	r.sites.Store(&siteSet{keepers: map[string]*Keeper{}})
	r.wg.Go(r.watchClock)
	return r, nil
}

func (r *Refresher) watchClock() {
	ticker := time.NewTicker(wallTick)
	defer ticker.Stop()
	for last := r.now(); ; {
		select {
		case <-r.ctx.Done():
			return
		case <-ticker.C:
		}
		now := r.now()
		var calm time.Duration
		for _, k := range r.sites.Load().keepers {
			wake := k.snap.Load().wakeAt
			overdue := !wake.IsZero() && !now.Before(wake)
			if overdue || now.Before(last) {
				k.nudge(machine.Tick{Calm: calm}) // one that is too busy looks at the clock anyway
				calm += spacing
			}
		}
		last = now
	}
}

// Configure replaces the set of sites. One whose file is broken goes on with
// its last good settings. The record of one that is gone stays in the store.
// It returns a line for each session that the new settings have set aside.
func (r *Refresher) Configure(sites []*site.Site, broken map[string]error) (notes []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	old := r.sites.Load().keepers
	keepers := make(map[string]*Keeper, len(sites))
	var calm time.Duration
	for _, s := range sites {
		k := old[s.Name]
		if k == nil {
			k = startKeeper(r.ctx, r.deps, s, r.dormant[s.Name], calm)
			delete(r.dormant, s.Name)
			calm += spacing
		} else {
			_ = k.call(r.ctx, func(l *loop) error { l.configure(s, 0); return nil }) // fails only on Close
		}
		keepers[s.Name] = k
		for _, note := range k.snap.Load().m.AsideNotes() {
			notes = append(notes, s.Name+": "+note)
		}
	}
	for name, k := range old {
		if broken[name] != nil {
			keepers[name] = k
		} else if keepers[name] == nil {
			r.retire(k)
		}
	}
	r.sites.Store(&siteSet{keepers: keepers, broken: broken})
	return notes
}

func (r *Refresher) retire(k *Keeper) { r.dormant[k.name] = k.close() }

// Forget stops keeping a site and deletes its record. Its account stays, so that
// removing and adding a site neither refills the budget nor lifts a stop. The error
// is ErrUnknownSite if there is nothing to forget.
func (r *Refresher) Forget(name string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	old := r.sites.Load()
	if _, err := r.Status(name); err != nil && r.dormant[name].Origin == "" {
		return err
	}
	set := &siteSet{keepers: maps.Clone(old.keepers), broken: maps.Clone(old.broken)}
	delete(set.keepers, name)
	delete(set.broken, name)
	r.sites.Store(set)
	if k := old.keepers[name]; k != nil {
		r.retire(k)
	}
	delete(r.dormant, name)
	return r.Store.Delete(name)
}

// Keeper returns a site's keeper. The error is ErrUnknownSite or ErrBadConfig.
func (r *Refresher) Keeper(name string) (*Keeper, error) {
	set := r.sites.Load()
	if k := set.keepers[name]; k != nil {
		return k, nil
	}
	if err := set.broken[name]; err != nil {
		return nil, session.Errorf(session.ErrBadConfig, "%v", err).WithHint(`correct the file and run "signedin reload"`)
	}
	return nil, session.Errorf(session.ErrUnknownSite, "no site is named %q", name).
		WithHint(`see "signedin status", or run "signedin add NAME URL"; after writing a site file, run "signedin reload"`)
}

// Status returns one site's status. The error is ErrUnknownSite.
func (r *Refresher) Status(name string) (session.Status, error) {
	set := r.sites.Load()
	s := session.Status{Name: name, State: session.StateInvalid}
	k, err := r.Keeper(name)
	if err == nil {
		s = k.status()
	}
	if broken := set.broken[name]; broken != nil {
		s.ConfigError, err = broken.Error(), nil
	}
	return s, err
}

// Statuses returns every site's status, by name.
func (r *Refresher) Statuses() []session.Status {
	set := r.sites.Load()
	names := slices.AppendSeq(slices.Collect(maps.Keys(set.keepers)), maps.Keys(set.broken))
	slices.Sort(names)
	all := make([]session.Status, 0, len(names))
	for _, name := range slices.Compact(names) {
		if s, err := r.Status(name); err == nil {
			all = append(all, s)
		}
	}
	return all
}

// Ping returns nil once every site's goroutine has shown that it is running.
func (r *Refresher) Ping(ctx context.Context) error {
	for _, k := range r.sites.Load().keepers {
		if k.send(ctx, machine.Tick{}) != nil && ctx.Err() != nil {
			return session.Errorf(session.ErrInternal, "%s: the refresher is stuck", k.name)
		}
	}
	return nil
}

// Close ends all work, Chrome included, and saves what is unsaved.
func (r *Refresher) Close() {
	r.stop()
	r.wg.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, k := range r.sites.Load().keepers {
		k.close()
	}
}
