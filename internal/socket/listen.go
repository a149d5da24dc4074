package socket

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"

	"github.com/signedin/signedin/session"
)

// Listen makes the socket at Default, with mode 0600. It replaces one that a
// killed daemon left, and nothing else.
func Listen() (net.Listener, error) {
	path, chosen := Default(), os.Getenv("SIGNEDIN_SOCKET") != ""
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	if !chosen { // a folder that the user chose may be shared
		if err := os.Chmod(filepath.Dir(path), 0o700); err != nil {
			return nil, err
		}
	}
	l, err := ListenAt(path)
	if err == nil && !chosen {
		linkFromHome(path)
	}
	return l, err
}

// ListenAt makes a socket at path, with mode 0600, in a folder that exists. It
// replaces one that nothing listens on.
func ListenAt(path string) (net.Listener, error) {
	if err := clearStale(path); err != nil {
		return nil, err
	}
	l, err := net.Listen("unix", path)
	if err != nil && len(path) > maxPath {
		return nil, errTooLong(session.ErrBadConfig, path)
	}
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(path, 0o600); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

// linkFromHome serves callers whose environment lacks XDG_RUNTIME_DIR. Where the
// link cannot be made they still look in /run/user.
func linkFromHome(path string) {
	link := inHome()
	if link == path {
		return
	}
	if err := os.MkdirAll(filepath.Dir(link), 0o700); err != nil {
		return
	}
	if err := clearStale(link); err != nil {
		return
	}
	_ = os.Symlink(path, link)
}

func clearStale(path string) error {
	info, err := os.Lstat(path)
	if err != nil {
		return nil // listening will say what is wrong, if anything is
	}
	if info.Mode()&(fs.ModeSocket|fs.ModeSymlink) == 0 {
		return session.Errorf(session.ErrBadConfig, "%s is in the socket's place and is not a socket", path)
	}
	conn, err := dial(context.Background(), path)
	if err == nil {
		_ = conn.Close()
		return session.Errorf(session.ErrUnavailable, "a daemon is already listening at %s", path).
			WithHint(`see "signedin status"`)
	}
	if !errors.Is(err, session.ErrNoDaemon) {
		return err
	}
	return os.Remove(path)
}

// SameUser reports whether the other end of conn, a Unix or loopback TCP
// connection, belongs to this process's user. On a Unix socket root passes too,
// as file modes would let it.
func SameUser(conn net.Conn) bool {
	if tcp, ok := conn.(*net.TCPConn); ok {
		return ownsPeer(tcp)
	}
	uid, err := peerUID(conn)
	return err == nil && isSelfOrRoot(uid)
}

func isSelfOrRoot(uid int) bool { return uid == os.Getuid() || uid == 0 }

// Peer is the process at the other end of a Unix socket.
type Peer struct {
	UID int
	PID int // zero if this process cannot see it
}

// PeerOf asks the kernel who connected.
func PeerOf(conn net.Conn) (peer Peer, err error) {
	unix, ok := conn.(*net.UnixConn)
	if !ok {
		return Peer{}, errors.New("not a Unix socket")
	}
	raw, err := unix.SyscallConn()
	if err != nil {
		return Peer{}, err
	}
	controlErr := raw.Control(func(fd uintptr) { peer, err = socketPeer(int(fd)) })
	return peer, errors.Join(controlErr, err)
}

func peerUID(conn net.Conn) (int, error) {
	peer, err := PeerOf(conn)
	return peer.UID, err
}
