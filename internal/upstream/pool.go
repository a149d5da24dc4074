package upstream

import (
	"bufio"
	"io"
	"net"
	"slices"
	"sync"
	"syscall"
	"time"
)

// connection is one of direct's. One goroutine uses it at a time, but any may close it.
type connection struct {
	host   string
	socket net.Conn
	raw    syscall.RawConn
	limit  io.LimitedReader // between socket and reader
	reader *bufio.Reader
	writer *bufio.Writer
	expiry *time.Timer // runs while it is in the pool
}

func newConnection(host string, socket net.Conn) *connection {
	c := &connection{host: host, socket: socket, limit: io.LimitedReader{R: socket}}
	c.raw, _ = socket.(syscall.Conn).SyscallConn() // This fails only for a connection that was never opened.
	c.reader, c.writer = bufio.NewReader(&c.limit), bufio.NewWriter(socket)
	return c
}

func (c *connection) close() { _ = c.socket.Close() }

// isQuiet reports whether the site has neither closed c nor sent anything since its last answer. Such bytes would be
// taken for the answer to the next request.
func (c *connection) isQuiet() bool {
	var readErr error
	err := c.raw.Control(func(fd uintptr) {
		var one [1]byte
		_, readErr = syscall.Read(int(fd), one[:]) // The socket does not block.
	})
	return err == nil && readErr == syscall.EAGAIN
}

// pool holds idle connections. The zero value is empty, and it is safe for concurrent use.
type pool struct {
	mu   sync.Mutex
	idle []*connection // the latest to be used is last
}

// take returns a connection to host that is fit for a request, or nil.
func (p *pool) take(host string) *connection {
	for {
		c := p.remove(func(c *connection) bool { return c.host == host })
		if c == nil || c.isQuiet() {
			return c
		}
		c.close()
	}
}

// remove takes out the latest connection that matches, and returns nil if there is none.
func (p *pool) remove(matches func(*connection) bool) *connection {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, c := range slices.Backward(p.idle) {
		if matches(c) {
			p.idle = slices.Delete(p.idle, i, i+1)
			c.expiry.Stop()
			return c
		}
	}
	return nil
}

// put keeps c for idleTimeout. A full pool gives up its oldest for it.
func (p *pool) put(c *connection) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == maxIdle {
		p.idle[0].expiry.Stop()
		p.idle[0].close()
		p.idle = slices.Delete(p.idle, 0, 1)
	}
	p.idle = append(p.idle, c)
	if c.expiry == nil {
		c.expiry = time.AfterFunc(idleTimeout, func() { p.expire(c) })
		return
	}
	c.expiry.Reset(idleTimeout)
}

func (p *pool) expire(c *connection) {
	wasIdle := p.remove(func(other *connection) bool { return other == c }) != nil
	if wasIdle {
		c.close()
	}
}
