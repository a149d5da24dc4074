// Package sink keeps files up to date with a site's cookies.
//
// It overwrites and deletes only files that a site has claimed. A site claims a
// path, in the store, just before it makes a file there. The claim is to the path
// and not to the file, so it holds when a tool rewrites the file or replaces it.
package sink

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// Store holds the claims. A change is durable when its method returns.
type Store interface {
	SinkClaims() (map[string]site.SinkClaims, error)
	SaveSinkClaims(name string, c site.SinkClaims) error
}

// Writer writes sinks. Different sites may use it at once, and none waits for another's disk.
type Writer struct {
	store   Store
	guarded atomic.Pointer[guarded]

	mu      sync.Mutex
	holders map[string]*holder // by site name
	owners  map[string]string  // a claimed path to its site's name
}

// Open reads the claims. The Writer writes nothing until it is configured.
func Open(store Store) (*Writer, error) {
	stored, err := store.SinkClaims()
	if err != nil {
		return nil, err
	}
	w := &Writer{store: store, holders: map[string]*holder{}, owners: map[string]string{}}
	w.guarded.Store(newGuarded(nil, nil))
	for name, claims := range stored {
		w.holders[name] = &holder{w: w, name: name, claims: claims}
		for _, file := range claims.Files {
			w.owners[file.Path] = name
		}
	}
	return w, nil
}

// Configure replaces the set of sites, and deletes the sinks that no site file
// names any more. A site whose file is broken keeps what it had. own describes, by
// path, the daemon's own files. What cannot be deleted is tried again next time.
func (w *Writer) Configure(sites []*site.Site, broken map[string]error, own map[string]string) error {
	current := map[string]*site.Site{}
	for _, s := range sites {
		current[s.Name] = s
	}
	w.mu.Lock()
	for name := range current {
		if w.holders[name] == nil {
			w.holders[name] = &holder{w: w, name: name}
		}
	}
	holders := maps.Clone(w.holders)
	w.mu.Unlock()

	for name := range broken {
		if h := holders[name]; h != nil && h.site.Load() != nil {
			current[name] = h.site.Load()
		}
	}
	w.guarded.Store(newGuarded(own, current))

	var errs []error
	for _, name := range slices.Sorted(maps.Keys(holders)) {
		if broken[name] == nil {
			errs = append(errs, holders[name].configure(current[name]))
		}
	}
	return errors.Join(errs...)
}

// Forget deletes a site's sinks, whether or not it still has a site file.
func (w *Writer) Forget(name string) error {
	if h := w.holder(name); h != nil {
		return h.configure(nil)
	}
	return nil
}

// Write writes s to each of a site's sinks, or deletes them if s is nil. Its
// error names each sink that was refused, the cause and the fix.
func (w *Writer) Write(of *site.Site, s *session.Session) error {
	if h := w.holder(of.Name); h != nil && len(of.Sinks) > 0 {
		return h.write(of.Sinks, s)
	}
	return nil
}

func (w *Writer) holder(name string) *holder {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.holders[name]
}

// reserve makes name the one site that may claim path, unless another is.
func (w *Writer) reserve(path, name string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if owner := w.owners[path]; owner != "" && owner != name {
		return fmt.Errorf("%s is already a sink of %s; give each site a path of its own", path, owner)
	}
	w.owners[path] = name
	return nil
}

func (w *Writer) unreserve(path string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.owners, path)
}
