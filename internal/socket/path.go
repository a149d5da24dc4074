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
	return filepath.Join(ownDir(), "signedin.sock")
}

// ownDir holds the default socket and the scratch folders.
func ownDir() string {
	if runtimeDirWasChosen() || unix.Access(RuntimeDir(), unix.F_OK) == nil {
		return filepath.Join(RuntimeDir(), "signedin")
	}
	return filepath.Dir(inHome())
}

// RuntimeDir is the account's runtime folder, which need not exist. It is also
// right under cron and sudo, which do not set XDG_RUNTIME_DIR.
func RuntimeDir() string {
	if dir := os.Getenv("XDG_RUNTIME_DIR"); filepath.IsAbs(dir) {
		return filepath.Clean(dir)
	}
	return loginRuntimeDir()
}

func loginRuntimeDir() string { return "/run/user/" + strconv.Itoa(os.Getuid()) }

// runtimeDirWasChosen reports whether the folder is other than the one that a login gets.
func runtimeDirWasChosen() bool { return RuntimeDir() != loginRuntimeDir() }

// Scratch returns a folder for passing files: a private one beside the socket
// or, for an account that cannot write there, the shared temporary one.
func Scratch(name string) string {
	dir := filepath.Join(ownDir(), name)
	if !filepath.IsAbs(dir) {
		return os.TempDir()
	}
	if err := os.MkdirAll(dir, 0o700); err != nil || unix.Access(dir, unix.W_OK) != nil {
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
	if path != "" {
		return dial(ctx, path)
	}
	conn, err := dial(ctx, Default())
	if !errors.Is(err, session.ErrNoDaemon) {
		return conn, err
	}
	for _, other := range otherPlaces() {
		conn, otherErr := dial(ctx, other)
		if otherErr == nil {
			return conn, nil
		}
	}
	return nil, err
}

// otherPlaces is where a daemon may be that is not at Default.
func otherPlaces() []string {
	switch {
	case os.Getenv("SIGNEDIN_SOCKET") != "":
		return nil
	case runtimeDirWasChosen():
		return []string{System()} // a trial set-up must not reach the daemon of this home
	}
	return []string{inHome(), System()}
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
	trusted := isSelfOrRoot(uid) || os.Getuid() == 0
	if err == nil && !trusted {
		err = session.Errorf(session.ErrForbidden, "the socket %s belongs to another user", path)
	}
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

func errTooLong(code session.Code, path string) error {
	return session.Errorf(code, "the socket's path %s is over %d bytes", path, maxPath).
		WithHint("set SIGNEDIN_SOCKET to a shorter one")
}
