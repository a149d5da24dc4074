// Package socket finds, makes and guards the daemon's Unix socket.
package socket

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/signedin/signedin/session"
)

// maxPath is the shorter of Linux's and macOS's limits.
const maxPath = 103

// Default is where a daemon listens when systemd hands it no socket.
func Default() string {
	if path := os.Getenv("SIGNEDIN_SOCKET"); path != "" {
		return path
	}
	return filepath.Join(runtimeDir(), "signedin.sock")
}

func runtimeDir() string {
	if dir, chosen := xdgRuntimeDir(); chosen || unix.Access(dir, unix.F_OK) == nil {
		return filepath.Join(dir, "signedin")
	}
	return filepath.Dir(inHome())
}

// xdgRuntimeDir reports whether the folder is other than the one that a login gets.
func xdgRuntimeDir() (dir string, chosen bool) {
	usual := "/run/user/" + strconv.Itoa(os.Getuid())
	if dir = filepath.Clean(os.Getenv("XDG_RUNTIME_DIR")); !filepath.IsAbs(dir) {
		return usual, false
	}
	return dir, dir != usual
}

// Scratch returns a folder for passing files: a private one beside the socket
// or, for an account that cannot write there, the shared temporary one.
func Scratch(name string) string {
	dir := filepath.Join(runtimeDir(), name)
	if !filepath.IsAbs(dir) || os.MkdirAll(dir, 0o700) != nil || unix.Access(dir, unix.W_OK) != nil {
		return os.TempDir()
	}
	return dir
}

// inHome is the socket of a machine with no runtime folder, and otherwise a
// link to it. It depends on HOME alone, which cron jobs and SSH logins have.
func inHome() string {
	home, _ := os.UserHomeDir() // without one, the path is relative and no daemon is found
	return filepath.Join(home, ".local", "state", "signedin", "run", "signedin.sock")
}

// System is the socket of the system unit that runs as this account.
func System() string { return "/run/signedin/" + Account() + ".sock" }

// Account is this user's name or, if it has none, its number.
func Account() string {
	if u, err := user.Current(); err == nil {
		return u.Username
	}
	return strconv.Itoa(os.Getuid())
}

// Dial connects to the daemon at path or, if that is empty, wherever it is: the
// user's own first, then the system unit's. The error has the code ErrNoDaemon
// if there is none.
func Dial(ctx context.Context, path string) (net.Conn, error) {
	others := []func() string{inHome, System}
	if path != "" || os.Getenv("SIGNEDIN_SOCKET") != "" {
		others = nil
	} else if _, chosen := xdgRuntimeDir(); chosen {
		others = others[1:] // a trial set-up must not reach the daemon of this home
	}
	if path == "" {
		path = Default()
	}
	conn, err := dial(ctx, path)
	for _, other := range others {
		if !errors.Is(err, session.ErrNoDaemon) {
			break
		}
		if conn, err := dial(ctx, other()); err == nil {
			return conn, nil
		}
	}
	return conn, err
}

func dial(ctx context.Context, path string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", path)
	switch {
	case len(path) > maxPath && err != nil:
		return nil, errTooLong(session.ErrNoDaemon, path)
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ECONNREFUSED), errors.Is(err, syscall.ENOTDIR):
		return nil, session.Errorf(session.ErrNoDaemon, "no daemon is listening at %s", path)
	case err != nil:
		return nil, err
	}
	// Whoever listens is handed cookies. With socket activation that is systemd.
	uid, err := peerUID(conn)
	if err == nil && uid != os.Getuid() && uid != 0 && os.Getuid() != 0 {
		err = session.Errorf(session.ErrForbidden, "the socket %s belongs to another user", path)
	}
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

func errTooLong(code session.Code, path string) error {
	return session.Errorf(code, "the socket's path %s is over %d bytes", path, maxPath).WithHint("set SIGNEDIN_SOCKET to a shorter one")
}
