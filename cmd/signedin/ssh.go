package main

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/signedin/signedin/internal/api"
	"github.com/signedin/signedin/internal/socket"
	"github.com/signedin/signedin/session"
)

// remoteSignedin also looks where a user installs programs, since a command
// that ssh runs gets the bare PATH. It is quoted to suit any login shell.
const remoteSignedin = `sh -c 'PATH="$PATH:$HOME/.local/bin:$HOME/go/bin:$HOME/bin" exec signedin "$0"'`

// overSSH calls use with a connection to the daemon on host. All requests share
// one ssh, so it asks for a passphrase only once.
func overSSH(host, remote string, use func(*api.Conn) error) error {
	if strings.HasPrefix(host, "-") {
		return usageError("--ssh takes a host; put options in your ssh configuration")
	}
	if remote == "" {
		remote = remoteSignedin
	}
	ours, theirs, err := socketPair()
	if err != nil {
		return err
	}
	defer ours.Close()
	ssh := exec.Command("ssh", "-T", host, remote+" dial-stdio")
	ssh.Stdin, ssh.Stdout, ssh.Stderr = theirs, theirs, os.Stderr
	err = errors.Join(ssh.Start(), theirs.Close())
	if err != nil {
		return err
	}

	err = use(&api.Conn{Transport: transportOver(ours)})

	_ = ours.Close()
	defer time.AfterFunc(2*time.Second, func() { _ = ssh.Process.Kill() }).Stop()
	_ = ssh.Wait() // its status is read below
	if !errors.Is(err, session.ErrUnavailable) {
		return err
	}
	switch ssh.ProcessState.ExitCode() {
	case exitNoDaemon:
		return exitStatus(exitNoDaemon) // the far side has said so
	case 127:
		return session.Errorf(session.ErrUnavailable, "%s has no signedin on its PATH", host).
			WithHint("name it with --ssh-signedin /path/to/signedin")
	case 255:
		return session.Errorf(session.ErrUnavailable, "ssh to %s failed", host)
	}
	return err
}

// transportOver speaks HTTP/2, so that the hold and the offers can share conn.
func transportOver(conn net.Conn) *http.Transport {
	var dialed atomic.Bool
	dial := func(context.Context, string, string) (net.Conn, error) {
		if dialed.Swap(true) {
			return nil, errors.New("the ssh connection has ended")
		}
		return conn, nil
	}
	transport := &http.Transport{Protocols: new(http.Protocols), DialContext: dial}
	transport.Protocols.SetUnencryptedHTTP2(true)
	return transport
}

func socketPair() (net.Conn, *os.File, error) {
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	syscall.CloseOnExec(fds[1])
	ours := os.NewFile(uintptr(fds[0]), "ssh")
	defer ours.Close()
	conn, err := net.FileConn(ours)
	return conn, os.NewFile(uintptr(fds[1]), "ssh"), err
}

// dialStdioCommand is the far end of "login --ssh".
func dialStdioCommand() *cobra.Command {
	return &cobra.Command{
		Use: "dial-stdio", Short: "Join standard input and output to the daemon's socket",
		Hidden: true, Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			conn, err := socket.Dial(cmd.Context(), "")
			if err != nil {
				return err
			}
			done := make(chan error, 2)
			pipe := func(to io.Writer, from io.Reader) {
				_, err := io.Copy(to, from)
				done <- err
			}
			go pipe(conn, os.Stdin)
			go pipe(os.Stdout, conn)
			<-done // either side may hang up first, and neither is a fault
			return nil
		},
	}
}
