package transport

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
	queriesPerPath = 10 // so is a path, after refusals of this many different queries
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

// keys needs the lock. It hashes because a query can be long, and secret.
func (r *refusingRoutes) keys(req *http.Request) (exact, anyQuery uint64) {
	if r.routes == nil {
		r.seed, r.routes = maphash.MakeSeed(), map[uint64]alarms{}
	}
	return maphash.Comparable(r.seed, [...]string{req.Method, req.URL.Path, "?", req.URL.RawQuery}),
		maphash.Comparable(r.seed, [...]string{req.Method, req.URL.Path})
}

func (r *refusingRoutes) known(req *http.Request, now time.Time) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	reached := func(key uint64, count int) bool {
		return r.routes[key].count >= count && now.Sub(r.routes[key].last) < recheckRoute
	}
	exact, anyQuery := r.keys(req)
	return reached(exact, alarmsPerRoute) || reached(anyQuery, queriesPerPath)
}

func (r *refusingRoutes) note(req *http.Request, now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	exact, anyQuery := r.keys(req)
	if len(r.routes) >= maxRoutes {
		clear(r.routes)
	}
	if r.routes[exact].count == 0 {
		r.routes[anyQuery] = alarms{r.routes[anyQuery].count + 1, now}
	}
	r.routes[exact] = alarms{r.routes[exact].count + 1, now}
	r.size.Store(int32(len(r.routes)))
}

func (r *refusingRoutes) forget(req *http.Request) {
	if r.size.Load() == 0 {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	exact, anyQuery := r.keys(req)
	delete(r.routes, exact)
	delete(r.routes, anyQuery)
	r.size.Store(int32(len(r.routes)))
}
