package daemon

import (
	"cmp"
	"errors"
	"net"
	"strconv"

	"github.com/coreos/go-systemd/v22/activation"

	"github.com/signedin/signedin/internal/socket"
	"github.com/signedin/signedin/session"
)

// checkListen reports why address cannot be given to --listen.
func checkListen(address string) error {
	host, port, err := net.SplitHostPort(address)
	if _, portErr := strconv.ParseUint(port, 10, 16); cmp.Or(err, portErr) != nil || !session.IsLoopback(host) {
		return session.Errorf(session.ErrBadConfig, "cannot listen on %q: only a loopback address and a port will do", address).
			WithHint("write it as 127.0.0.1:8765; reach it from elsewhere through SSH")
	}
	return nil
}

// listen takes the sockets that systemd passed, whatever their names, and makes
// the others. tcp is nil unless one was passed or address is set.
func listen(address string) (unix, tcp net.Listener, err error) {
	inherited, err := activation.Listeners()
	for _, l := range inherited {
		_, isUnix := l.(*net.UnixListener)
		_, isTCP := l.(*net.TCPListener)
		switch {
		case isUnix && unix == nil:
			unix = l
		case isTCP && tcp == nil:
			tcp, err = l, cmp.Or(err, checkListen(l.Addr().String()))
		default: // left unserved, it would hang its callers
			err = session.Errorf(session.ErrBadConfig, "systemd passed a socket that the daemon cannot serve").
				WithHint("give the socket unit one ListenStream= with a path, and at most one with a loopback address")
		}
	}
	if err == nil && tcp == nil && address != "" {
		if err = checkListen(address); err == nil {
			tcp, err = net.Listen("tcp", address)
		}
	}
	if err == nil && unix == nil {
		unix, err = socket.Listen()
	}
	if err != nil && tcp != nil {
		err = errors.Join(err, tcp.Close())
	}
	return unix, tcp, err
}
