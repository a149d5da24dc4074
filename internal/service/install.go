package service

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/signedin/signedin/internal/lend/sink"
	"github.com/signedin/signedin/internal/socket"
	"github.com/signedin/signedin/session"
)

// Install writes the user units for binary, enables them, and returns once the
// daemon is ready. listen may be empty. It names each file it changes on out.
func Install(ctx context.Context, out io.Writer, binary, listen string) (err error) {
	if listen != "" {
		listen, err = listenAddress(listen)
		if err != nil {
			return err
		}
	}
	texts, err := render(binary, listen)
	if err != nil {
		return err
	}
	dir, err := managerUnitDir(ctx)
	if err != nil {
		return err
	}
	if err := checkVacant(ctx, listen); err != nil {
		return err
	}
	// Where the socket can stay open, callers wait out the restart.
	restart := []string{"restart", serviceUnit}
	for _, name := range files() {
		changed, err := update(out, filepath.Join(dir, name), texts[name])
		if err != nil {
			return err
		}
		if changed && strings.HasPrefix(name, socketUnit) {
			restart = []string{"restart", socketUnit, serviceUnit}
		}
	}
	_, _ = systemctl(ctx, "reset-failed", socketUnit, serviceUnit) // fails if they are not loaded
	for _, args := range [][]string{{"daemon-reload"}, {"enable", socketUnit, serviceUnit}, restart} {
		if _, err := systemctl(ctx, args...); err != nil {
			return session.AsError(err, session.ErrUnavailable).
				WithHint(`see "journalctl --user -e -u signedin -u signedin.socket"`)
		}
	}
	return nil
}

// checkVacant fails if anything but the user units has the socket or the port.
func checkVacant(ctx context.Context, listen string) error {
	_, err := systemctl(ctx, "is-active", socketUnit)
	active := err == nil
	if !active {
		if err := checkNoDaemon(ctx); err != nil {
			return err
		}
	}
	held, _ := systemctl(ctx, "show", "--property=Listen", "--value", socketUnit) // on an error it holds none
	unitHasPort := active && strings.Contains(held, listen+" ")
	if listen == "" || unitHasPort {
		return nil
	}
	l, err := net.Listen("tcp", listen)
	if err != nil {
		return session.AsError(err, session.ErrUnavailable).WithHint("choose another port")
	}
	return l.Close()
}

func checkNoDaemon(ctx context.Context) error {
	conn, err := socket.Dial(ctx, "")
	if err != nil {
		return nil // nothing answers
	}
	defer conn.Close()
	e := session.Errorf(session.ErrUnavailable, "a daemon is already listening at %s", conn.RemoteAddr())
	if conn.RemoteAddr().String() == socket.System() {
		return e.WithHint("that is the system service; to replace it, "+
			`first run "sudo systemctl disable --now %s.{socket,service}"`, systemUnit())
	}
	return e.WithHint(`stop that "signedin serve" and try again; the service will have its sessions`)
}

// Uninstall stops and disables the user units, and removes what Install wrote.
func Uninstall(ctx context.Context, out io.Writer) error {
	dir, err := managerUnitDir(ctx)
	if err != nil {
		return err
	}
	if !exists(filepath.Join(dir, serviceUnit)) && !enabled(dir, "signedin") {
		fmt.Fprintln(out, "the user service is not installed")
		return nil
	}
	if _, err := systemctl(ctx, "disable", "--now", socketUnit, serviceUnit); err != nil {
		return err
	}
	for _, name := range files() {
		if _, err := update(out, filepath.Join(dir, name), ""); err != nil {
			return err
		}
	}
	fmt.Fprintln(out, "the service is stopped; site files and sessions are kept")
	_, err = systemctl(ctx, "daemon-reload")
	return err
}

// update makes the file at path hold text or, if that is empty, removes it.
func update(out io.Writer, path, text string) (changed bool, err error) {
	old, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	if string(old) == text {
		return false, nil
	}
	if text == "" {
		return true, removeUnit(out, path)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return false, err
	}
	if err := sink.Replace(path, []byte(text)); err != nil {
		return false, err
	}
	fmt.Fprintln(out, "wrote", path)
	return true, nil
}

func removeUnit(out io.Writer, path string) error {
	if err := os.Remove(path); err != nil {
		return err
	}
	if folder := filepath.Dir(path); filepath.Ext(folder) == ".d" {
		_ = os.Remove(folder) // it stays if it has the user's own drop-ins
	}
	fmt.Fprintln(out, "removed", path)
	return nil
}
