package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/signedin/signedin/internal/api"
	"github.com/signedin/signedin/internal/socket"
	"github.com/signedin/signedin/session"
)

// Limits of each listener.
const (
	MaxConnections = 2048
	maxHeaderBytes = 256 << 10
	headerTimeout  = 10 * time.Second
	idleTimeout    = 2 * time.Minute
)

// Listener serves HTTP on one socket.
type Listener struct {
	net.Listener
	// Admit, if set, decides on each connection before it is read.
	Admit   func(net.Conn) bool
	Handler http.HandlerFunc
	Log     *slog.Logger
	// Used, if set, is called after each request. It must not block.
	Used func()

	server http.Server
	open   atomic.Int64 // connections
	cancel context.CancelFunc
	served chan struct{}
}

// connection is what a listener keeps of one caller.
type connection struct {
	net.Conn
	lookUp sync.Once
	peer   *api.Process
}

type connKey struct{}

func connectionOf(r *http.Request) *connection { return r.Context().Value(connKey{}).(*connection) }

// process returns who is at the other end, or nil. It asks the kernel only the first time.
func (c *connection) process() *api.Process {
	c.lookUp.Do(func() {
		if peer, err := socket.PeerOf(c.Conn); err == nil {
			c.peer = &api.Process{UID: peer.UID, PID: peer.PID, Program: peer.Program()}
		}
	})
	return c.peer
}

// Start serves until Drain. If accepting fails for good, it calls failed.
func (l *Listener) Start(failed func(error)) {
	ctx, cancel := context.WithCancel(context.Background())
	l.cancel, l.served = cancel, make(chan struct{})
	l.server = http.Server{
		Handler: l, MaxHeaderBytes: maxHeaderBytes, ReadHeaderTimeout: headerTimeout, IdleTimeout: idleTimeout,
		ErrorLog:    slog.NewLogLogger(l.Log.Handler(), slog.LevelWarn),
		BaseContext: func(net.Listener) context.Context { return ctx },
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, connKey{}, &connection{Conn: conn})
		},
		ConnState: func(_ net.Conn, state http.ConnState) {
			if state == http.StateClosed || state == http.StateHijacked {
				l.open.Add(-1)
			}
		},
	}
	if _, unix := l.Listener.(*net.UnixListener); unix {
		// "login --ssh" has one connection, and needs two requests open on it.
		l.server.Protocols = new(http.Protocols)
		l.server.Protocols.SetHTTP1(true)
		l.server.Protocols.SetUnencryptedHTTP2(true)
	}
	go func() {
		defer close(l.served)
		if err := l.server.Serve(l); !errors.Is(err, net.ErrClosed) {
			failed(err)
		}
	}()
}

// ServeHTTP keeps counting a connection that is upgraded.
func (l *Listener) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Header["Upgrade"] != nil {
		l.open.Add(1)
		defer l.open.Add(-1)
	}
	l.Handler(w, r)
	if l.Used != nil {
		l.Used()
	}
}

// Accept refuses strangers, and connections past the limit, at once.
func (l *Listener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		switch {
		case err != nil:
			return nil, err
		case l.Admit != nil && !l.Admit(conn):
			refuse(conn, http.StatusForbidden, session.ErrForbidden,
				"this listener serves only the user who started it")
		case l.open.Load() >= MaxConnections:
			message := fmt.Sprintf("the limit of %d connections is reached", MaxConnections)
			refuse(conn, http.StatusServiceUnavailable, session.ErrUnavailable, message)
		default:
			l.open.Add(1)
			return conn, nil
		}
	}
}

func refuse(conn net.Conn, status int, code session.Code, message string) {
	body := fmt.Sprintf(`{"error":{"code":%q,"message":%q}}`+"\n", code, message)
	// The moment's read lets the request arrive, so that closing does not reset the answer away.
	_ = conn.SetDeadline(time.Now().Add(time.Millisecond))
	_, _ = conn.Read(make([]byte, 4096))
	_ = conn.SetDeadline(time.Now().Add(100 * time.Millisecond))
	const answer = "HTTP/1.1 %d %s\r\n%s: %s\r\n" +
		"Content-Type: application/json\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s"
	fmt.Fprintf(conn, answer, status, http.StatusText(status), api.ErrorHeader, code, len(body), body)
	_ = conn.Close()
}

// Drain stops accepting, and lets the connections that were accepted finish
// until ctx ends. http.Server.Shutdown would drop those not yet read from.
func (l *Listener) Drain(ctx context.Context) {
	_ = l.Close()
	<-l.served
	ticker := time.NewTicker(5 * time.Millisecond)
	defer ticker.Stop()
	for l.open.Load() > 0 && ctx.Err() == nil {
		l.server.SetKeepAlivesEnabled(false) // also closes the idle ones
		<-ticker.C
	}
	l.cancel()
	_ = l.server.Close()
	for l.open.Load() > 0 {
		<-ticker.C
	}
}
