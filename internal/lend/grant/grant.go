// Package grant makes and checks the grants, which let a tool use one site without the daemon's socket.
package grant

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// Store holds the grants.
type Store interface {
	Grants() ([]site.Grant, error)
	SaveGrant(site.Grant) error
	DeleteGrant(name string) error
}

// saveUseEvery is how stale a grant's time of last use may be after a crash.
const saveUseEvery = time.Minute

// Keyring is the set of grants. It is safe for concurrent use.
type Keyring struct {
	store  Store
	log    *slog.Logger
	byHash sync.Map // [32]byte to *Held, so that no request waits for the disk
	saves  sync.WaitGroup

	mu     sync.Mutex // held while the store is written
	byName map[string]*Held
}

// Held is a grant that is in force.
type Held struct {
	site.Grant // Its URL and User are as they were when it was loaded; binding has them as they are.
	binding    atomic.Pointer[binding]

	// Context ends when the grant is revoked or expires.
	Context context.Context
	end     context.CancelFunc

	usedAt, savedAt atomic.Int64 // Unix seconds
}

// Open reads the grants.
func Open(store Store, log *slog.Logger) (*Keyring, error) {
	grants, err := store.Grants()
	k := &Keyring{store: store, log: log, byName: map[string]*Held{}}
	for _, g := range grants {
		k.hold(g)
	}
	return k, err
}

func (k *Keyring) hold(g site.Grant) {
	h := &Held{Grant: g}
	h.binding.Store(&binding{url: g.URL, user: g.User})
	if g.ExpiresAt.IsZero() {
		h.Context, h.end = context.WithCancel(context.Background())
	} else {
		h.Context, h.end = context.WithDeadline(context.Background(), g.ExpiresAt)
	}
	k.byName[g.Name] = h
	k.byHash.Store(g.KeyHash, h)
}

func (h *Held) expired(now time.Time) bool { return !h.ExpiresAt.IsZero() && !now.Before(h.ExpiresAt) }

func (h *Held) current() site.Grant {
	g, b := h.Grant, h.binding.Load()
	g.URL, g.User = b.url, b.user
	if at := h.usedAt.Load(); at != 0 {
		g.UsedAt = time.Unix(at, 0).UTC()
	}
	return g
}

// Create completes g and stores it, and returns it with its key. A ttl of zero means no expiry.
func (k *Keyring) Create(g site.Grant, ttl time.Duration) (site.Grant, string, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	now := time.Now().UTC()
	if err := k.checkFree(g, now); err != nil {
		return site.Grant{}, "", err
	}
	key := site.GrantPrefix + strings.ToLower(rand.Text())
	g.KeyHash, g.CreatedAt = sha256.Sum256([]byte(key)), now
	if ttl > 0 {
		g.ExpiresAt = now.Add(ttl)
	}
	if err := k.store.SaveGrant(g); err != nil {
		return site.Grant{}, "", err
	}
	if old := k.byName[g.Name]; old != nil {
		k.byHash.Delete(old.KeyHash)
		old.end()
	}
	k.hold(g)
	return g, key, nil
}

// checkFree reports an error if a grant in force has g's name or its socket.
func (k *Keyring) checkFree(g site.Grant, now time.Time) error {
	for _, other := range k.byName {
		switch {
		case other.expired(now):
		case other.Name == g.Name:
			return session.Errorf(session.ErrBadRequest, "a grant named %q already exists", g.Name).
				WithHint(`choose another name, or first run "signedin grant revoke %s"`, g.Name)
		case g.Socket != "" && other.Socket == g.Socket:
			return session.Errorf(session.ErrBadRequest, "%s is the socket of the grant %q", g.Socket, other.Name).
				WithHint("give each grant a folder of its own")
		}
	}
	return nil
}

// Find returns the grant that key opens. The error is ErrBadKey.
func (k *Keyring) Find(key string) (*Held, error) {
	found, ok := k.byHash.Load(sha256.Sum256([]byte(key)))
	if !ok {
		return nil, session.Errorf(session.ErrBadKey, "the key is missing, unknown or revoked").
			WithHint(`send "Authorization: Bearer KEY" with a key from "signedin grant create"`)
	}
	return found.(*Held), nil
}

// Use notes that h is being used. The error is ErrBadKey if it has ended.
func (k *Keyring) Use(h *Held) error {
	now := time.Now()
	if h.expired(now) {
		return session.Errorf(session.ErrBadKey, "the grant %q has expired", h.Name).
			WithHint(`make another with "signedin grant create"`)
	}
	if h.Context.Err() != nil {
		return session.Errorf(session.ErrBadKey, "the grant %q is revoked", h.Name)
	}
	h.usedAt.Store(now.Unix())
	last := h.savedAt.Load()
	if now.Sub(time.Unix(last, 0)) < saveUseEvery {
		return nil
	}
	isFirst := h.savedAt.CompareAndSwap(last, now.Unix())
	if isFirst {
		k.saves.Go(func() { k.save(h) })
	}
	return nil
}

func (k *Keyring) save(h *Held) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.saveLocked(h)
}

func (k *Keyring) saveLocked(h *Held) {
	if k.byName[h.Name] != h || h.Context.Err() != nil {
		return
	}
	if err := k.store.SaveGrant(h.current()); err != nil {
		k.log.Warn("cannot save a grant", "grant", h.Name, "error", err)
	}
}

// List returns the grants, by name.
func (k *Keyring) List() []site.Grant {
	k.mu.Lock()
	defer k.mu.Unlock()
	grants := make([]site.Grant, 0, len(k.byName))
	for _, h := range k.byName {
		grants = append(grants, h.current())
	}
	slices.SortFunc(grants, func(a, b site.Grant) int { return strings.Compare(a.Name, b.Name) })
	return grants
}

// InForce returns the grants that are neither revoked nor expired.
func (k *Keyring) InForce() []*Held {
	k.mu.Lock()
	defer k.mu.Unlock()
	now := time.Now()
	ended := func(h *Held) bool { return h.expired(now) || h.Context.Err() != nil }
	return slices.DeleteFunc(slices.Collect(maps.Values(k.byName)), ended)
}

// Revoke ends a grant and its open requests.
func (k *Keyring) Revoke(name string) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	h := k.byName[name]
	if h == nil {
		return session.Errorf(session.ErrNotFound, "no grant is named %q", name).WithHint(`see "signedin grant list"`)
	}
	return k.revoke(h)
}

// RevokeSite ends every grant of a site.
func (k *Keyring) RevokeSite(name string) (err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, h := range k.byName {
		if h.Site == name {
			err = errors.Join(err, k.revoke(h))
		}
	}
	return err
}

// revoke stops the key first. If the store fails the grant stays listed, so
// that it can be revoked again.
func (k *Keyring) revoke(h *Held) error {
	k.byHash.Delete(h.KeyHash)
	h.end()
	if err := k.store.DeleteGrant(h.Name); err != nil {
		const message = "the grant %q is stopped, but would be back after a restart: %v"
		return session.Errorf(session.ErrInternal, message, h.Name, err).
			WithHint("revoke it again once the store can be written")
	}
	delete(k.byName, h.Name)
	return nil
}

// Close saves the times of last use. No request may be running.
func (k *Keyring) Close() {
	k.saves.Wait()
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, h := range k.byName {
		if h.usedAt.Load() > h.savedAt.Load() {
			k.saveLocked(h)
		}
		h.end()
	}
}
