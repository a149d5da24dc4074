// Package refresher keeps sites signed in. It is the only writer of their
// records and the only place that retries.
//
// A pure function, step, decides. One goroutine per site owns the record and
// does what step asks. Readers take an immutable snapshot, so they never wait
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

	"github.com/signedin/signedin/session"
)

// Store holds the records. Save is durable when it returns.
type Store interface {
	Records() (map[string]session.Record, error)
	Save(name string, r session.Record) error
	Delete(name string) error
	// Fingerprint returns a keyed hash of parts.
	Fingerprint(parts ...string) string
}

// Config is how a Refresher reaches the world. Every field is required.
type Config struct {
	Store Store
	Log   *slog.Logger

	// These four must return soon after their context ends.
	Check       func(context.Context, *session.Site, session.Jar) session.Check
	Credentials func(context.Context, *session.Site) (session.Credentials, error)
	SignIn      func(context.Context, session.Attempt) (session.Jar, error)
	SignOut     func(context.Context, *session.Site, session.Jar) (bool, error)

	// Lend is given each new session before any caller is, and nil when there
	// will be none for a while. If it fails it is called again.
	Lend func(*session.Site, *session.Session) error
	// Announce must not block.
	Announce func(*session.Site, session.Event)
}

type deps struct {
	Config
	now func() time.Time // the wall clock, with no monotonic reading
}

// wallTick is how soon a suspend, which stops Go's timers, is made up for.
const wallTick = 5 * time.Second

// Refresher keeps a set of sites signed in.
type Refresher struct {
	*deps
	ctx  context.Context
	stop context.CancelFunc
	wg   sync.WaitGroup

	sites atomic.Pointer[siteSet]

	mu      sync.Mutex                // held while the set changes
	dormant map[string]session.Record // of sites that have no keeper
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
	r := &Refresher{deps: d, dormant: map[string]session.Record{}}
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
		for _, k := range r.sites.Load().keepers {
			if wake := k.snap.Load().wakeAt; now.Before(last) || !wake.IsZero() && !now.Before(wake) {
				select {
				case k.inbox <- call{run: func(l *loop) error { l.step(tick{}); return nil }}:
				default: // it is busy, and looks at the clock anyway
				}
			}
		}
		last = now
	}
}

// Configure replaces the set of sites. One whose file is broken goes on with
// its last good settings. The record of one that is gone stays in the store.
func (r *Refresher) Configure(sites []*session.Site, broken map[string]error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	old := r.sites.Load().keepers
	keepers := make(map[string]*Keeper, len(sites))
	for _, site := range sites {
		k := old[site.Name]
		if k == nil {
			k = startKeeper(r.ctx, r.deps, site, r.dormant[site.Name])
			delete(r.dormant, site.Name)
		} else {
			_ = k.send(r.ctx, configured{site}) // fails only on Close
		}
		keepers[site.Name] = k
	}
	for name, k := range old {
		if broken[name] != nil {
			keepers[name] = k
		} else if keepers[name] == nil {
			r.retire(k)
		}
	}
	r.sites.Store(&siteSet{keepers: keepers, broken: broken})
}

func (r *Refresher) retire(k *Keeper) {
	if r.dormant[k.name] = k.close(); r.dormant[k.name].SignedInAt.IsZero() {
		return
	}
	if err := r.Lend(k.Site(), nil); err != nil {
		r.Log.Error("cannot remove a sink", "site", k.name, "error", err)
	}
}

// Forget stops keeping a site and deletes its session. Only its recent charges
// stay, so that removing and adding a site does not refill the budget. The error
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
	m := machine{rec: r.dormant[name]}
	if charges := m.recentCharges(r.now()); len(charges) > 0 {
		r.dormant[name] = session.Record{Charges: charges}
		return r.Store.Save(name, r.dormant[name])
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
		if k.send(ctx, tick{}) != nil && ctx.Err() != nil {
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
