package server

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"

	"github.com/signedin/signedin/internal/lend/grant"
	"github.com/signedin/signedin/internal/socket"
	"github.com/signedin/signedin/session"
)

// grantSockets are the listeners that each serve one grant. To reach one is to hold that grant.
type grantSockets struct {
	mu       sync.Mutex
	open     map[*grant.Held]*Listener
	stopped  bool
	draining sync.WaitGroup
}

// SyncSockets removes the sockets of grants that have ended, and makes those that are missing.
func (s *Server) SyncSockets() {
	for name, err := range s.openSockets() {
		s.Log.Error(`a grant has no socket; "signedin reload" tries again`, "grant", name, "error", err)
	}
}

// openSockets is SyncSockets, and returns the failures by the grant's name.
func (s *Server) openSockets() map[string]error {
	g := &s.sockets
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.stopped {
		return nil
	}
	inForce := s.Grants.InForce()
	wanted := map[*grant.Held]*Listener{}
	for _, held := range inForce {
		if l := g.open[held]; l != nil {
			wanted[held] = l
			delete(g.open, held)
		}
	}
	// The rest go first, since a new grant may take over the path of one that has ended.
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	g.closeAll(ended)
	g.open = wanted

	failures := map[string]error{}
	for _, held := range inForce {
		if held.Socket == "" || g.open[held] != nil {
			continue
		}
		l, err := s.startSocket(held)
		if err != nil {
			failures[held.Name] = err
			continue
		}
		g.open[held] = l
	}
	return failures
}

// closeAll removes the open sockets at once, and lets their requests go on until ctx ends.
func (g *grantSockets) closeAll(ctx context.Context) {
	for _, l := range g.open {
		_ = l.Close()
		g.draining.Go(func() { l.Drain(ctx) })
	}
}

// DrainSockets is Listener.Drain for the sockets of grants. None is made after it.
func (s *Server) DrainSockets(ctx context.Context) {
	g := &s.sockets
	g.mu.Lock()
	g.stopped = true
	g.closeAll(ctx)
	g.mu.Unlock()
	g.draining.Wait()
}

func (s *Server) startSocket(held *grant.Held) (*Listener, error) {
	unix, err := listenForGrant(held.Socket)
	if err != nil {
		return nil, session.Errorf(session.ErrBadRequest, "the daemon cannot make the socket %s: %v", held.Socket, err).
			WithHint("%s", s.Health.SocketHint(held.Name))
	}
	l := &Listener{Listener: unix, Admit: socket.SameUser, Log: s.Log, Used: s.Used}
	l.Handler = func(w http.ResponseWriter, r *http.Request) { s.serveGrant(w, r, held) }
	l.Start(func(err error) { s.Log.Error("a grant's socket has failed", "grant", held.Name, "error", err) })
	context.AfterFunc(held.Context, s.SyncSockets)
	return l, nil
}

func listenForGrant(path string) (net.Listener, error) {
	// The folder is shared with the grant's holder, so not even a link is followed or replaced.
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() != fs.ModeSocket {
		return nil, errors.New("something that is not a socket is in its place")
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	return socket.ListenAt(path)
}
