package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/signedin/signedin/internal/api"
	"github.com/signedin/signedin/internal/lend/limit"
	"github.com/signedin/signedin/internal/socket"
	"github.com/signedin/signedin/session"
)

func execCommand() *cobra.Command {
	var l loan
	var limits limit.Limits
	cmd := &cobra.Command{
		Use:   "exec NAME -- COMMAND...",
		Short: "Run a command with the session in reach",
		Long: `Run a command with two more variables in its environment, both good only while it
runs. SIGNEDIN_URL is a loopback base URL that stays signed in. SIGNEDIN_COOKIE_FILE
is a private cookies.txt of the session as it was at the start; there is none with
--read-only or --path, or if the session is not a cookie. Signals and the exit status
pass through.`,
		Example: `  signedin exec notes -- sh -c 'curl "$SIGNEDIN_URL/api/me"'
  signedin exec notes --read-only --path /api/notes -- ./report`,
		Args: takes(2, math.MaxInt), ValidArgsFunction: completeSite,
		RunE: func(cmd *cobra.Command, args []string) error {
			clean, err := limits.Clean()
			if err != nil {
				return err
			}
			return execWith(cmd.Context(), l, clean, args[0], args[1:])
		},
	}
	l.timeoutFlag(cmd)
	limitFlags(cmd, &limits.ReadOnly, &limits.Paths)
	return cmd
}

const cookieFileVariable = "SIGNEDIN_COOKIE_FILE"

func execWith(ctx context.Context, l loan, limits limit.Limits, name string, command []string) error {
	cookies, err := cookiesToLend(ctx, l, limits, name)
	if err != nil {
		return err
	}
	signals := catchSignals()
	scope := api.Scope{ReadOnly: limits.ReadOnly, Paths: limits.Paths, Via: "exec " + filepath.Base(command[0])}
	base, err := serveSite(name, scope)
	if err != nil {
		return err
	}
	isInherited := func(setting string) bool { return strings.HasPrefix(setting, cookieFileVariable+"=") }
	env := append(slices.DeleteFunc(os.Environ(), isInherited), "SIGNEDIN_URL="+base)
	if cookies != nil {
		file, err := writeCookieFile(cookies)
		if err != nil {
			return err
		}
		defer os.RemoveAll(filepath.Dir(file))
		env = append(env, cookieFileVariable+"="+file)
	}
	return runCommand(command, env, signals)
}

// cookiesToLend waits for the session, and returns its cookies.txt, or nil if the command gets none.
func cookiesToLend(ctx context.Context, l loan, limits limit.Limits, name string) ([]byte, error) {
	// A command that held the cookies could go around any limit.
	if limits.IsZero() {
		export := l
		export.format = "netscape"
		cookies, err := export.get(ctx, name, http.MethodGet, "/session", nil)
		if !errors.Is(err, session.ErrNotFound) { // which it is where the session is no cookie
			return cookies, err
		}
	}
	_, err := l.get(ctx, name, http.MethodGet, "/ready", nil)
	return nil, err
}

// catchSignals keeps a signal from ending this process before it has cleaned up.
func catchSignals() <-chan os.Signal {
	signals := make(chan os.Signal, 8)
	for _, sig := range []os.Signal{
		syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGUSR1, syscall.SIGUSR2,
	} {
		if !signal.Ignored(sig) { // Under nohup it is, and the command should inherit that.
			signal.Notify(signals, sig)
		}
	}
	return signals
}

// writeCookieFile puts the cookies in a folder of their own, since some tools
// rewrite the file by renaming another. It first removes the folders of runs
// that were killed.
func writeCookieFile(cookies []byte) (string, error) {
	const pattern = "signedin-exec-%d-"
	parent := socket.Scratch("exec")
	others, _ := os.ReadDir(parent) // only tidying
	for _, other := range others {
		var pid int
		_, err := fmt.Sscanf(other.Name(), pattern, &pid)
		if err == nil && errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
			_ = os.RemoveAll(filepath.Join(parent, other.Name()))
		}
	}
	dir, err := os.MkdirTemp(parent, fmt.Sprintf(pattern, os.Getpid()))
	if err != nil {
		return "", err
	}
	file := filepath.Join(dir, "cookies.txt")
	if err := os.WriteFile(file, cookies, 0o600); err != nil {
		return "", errors.Join(err, os.RemoveAll(dir))
	}
	return file, nil
}

// runCommand returns the command's exit status as a shell would give it.
func runCommand(args, env []string, signals <-chan os.Signal) error {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = env, os.Stdin, os.Stdout, os.Stderr
	if err := cmd.Start(); err != nil {
		note("%v", err)
		if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
			return exitStatus(127)
		}
		return exitStatus(126)
	}
	go func() {
		for sig := range signals {
			// The terminal has sent Ctrl-C and Ctrl-\ to the command already.
			typed := sig == syscall.SIGINT || sig == syscall.SIGQUIT
			if !typed || !inForeground() {
				_ = cmd.Process.Signal(sig) // it may just have ended
			}
		}
	}()
	err := cmd.Wait()
	if cmd.ProcessState == nil {
		return err
	}
	if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return exitStatus(128 + int(status.Signal()))
	}
	return exitStatus(cmd.ProcessState.ExitCode())
}

// inForeground reports whether this process is a terminal's foreground job.
func inForeground() bool {
	for fd := range 3 {
		if group, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP); err == nil {
			return group == syscall.Getpgrp()
		}
	}
	return false
}
