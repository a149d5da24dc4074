package client

import (
	"hash/maphash"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// A route that a live session was refused on this often in a row is taken
	// to refuse everyone. It then causes a check only once in a while.
	alarmsPerRoute = 3
	recheckRoute   = 15 * time.Second
	maxRoutes      = 1024
)

// refusingRoutes remembers the routes whose 401 means nothing. Without it they
// would use up the checks that a real revocation needs.
type refusingRoutes struct {
	size atomic.Int32 // lets the usual request skip the lock

	mu     sync.Mutex
	seed   maphash.Seed
	routes map[uint64]alarms
}

type alarms struct {
	count int
	last  time.Time
}

// key needs the lock. It hashes because a query can be long, and secret.
func (r *refusingRoutes) key(req *http.Request) uint64 {
	if r.routes == nil {
		r.seed, r.routes = maphash.MakeSeed(), map[uint64]alarms{}
	}
	return maphash.Comparable(r.seed, [...]string{req.Method, req.URL.Path, req.URL.RawQuery})
}

func (r *refusingRoutes) known(req *http.Request, now time.Time) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	key := r.key(req)
	a := r.routes[key]
	return a.count >= alarmsPerRoute && now.Sub(a.last) < recheckRoute
}

func (r *refusingRoutes) note(req *http.Request, now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	key := r.key(req)
	if len(r.routes) >= maxRoutes {
		clear(r.routes)
	}
	r.routes[key] = alarms{r.routes[key].count + 1, now}
	r.size.Store(int32(len(r.routes)))
}

func (r *refusingRoutes) forget(req *http.Request) {
	if r.size.Load() == 0 {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	key := r.key(req)
	delete(r.routes, key)
	r.size.Store(int32(len(r.routes)))
}
