package main

import (
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"math"
	"net"
	"net/http"
	"net/http/httputil"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/signedin/signedin/internal/api"
	"github.com/signedin/signedin/internal/lend/proxy"
	"github.com/signedin/signedin/internal/server"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/internal/socket"
	"github.com/signedin/signedin/session"
)

func execCommand() *cobra.Command {
	l := loan{format: "netscape"}
	cmd := &cobra.Command{
		Use:   "exec NAME -- COMMAND...",
		Short: "Run a command with the session in reach",
		Long: `Run a command with two more variables in its environment, both good only while it
runs. SIGNEDIN_URL is a loopback base URL that stays signed in. SIGNEDIN_COOKIE_FILE
is a private cookies.txt of the session as it was at the start. Signals and the exit
status pass through.`,
		Example: `  signedin exec notes -- sh -c 'curl "$SIGNEDIN_URL/api/me"'`,
		Args:    takes(2, math.MaxInt), ValidArgsFunction: completeSite,
		RunE: func(cmd *cobra.Command, args []string) error {
			cookies, err := l.get(cmd.Context(), args[0], http.MethodGet, "/session", nil)
			if err != nil {
				return err
			}
			// From here on a signal must not end this process before it has cleaned up.
			signals := make(chan os.Signal, 8)
			for _, sig := range []os.Signal{syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGUSR1, syscall.SIGUSR2} {
				if !signal.Ignored(sig) { // as under nohup, which the command should inherit
					signal.Notify(signals, sig)
				}
			}
			file, err := writeCookieFile(cookies)
			if err != nil {
				return err
			}
			defer os.RemoveAll(filepath.Dir(file))
			base, err := serveSite(args[0])
			if err != nil {
				return err
			}
			return runCommand(args[1:], []string{"SIGNEDIN_URL=" + base, "SIGNEDIN_COOKIE_FILE=" + file}, signals)
		},
	}
	l.timeoutFlag(cmd)
	return cmd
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
		if _, err := fmt.Sscanf(other.Name(), pattern, &pid); err == nil && errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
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

// serveSite passes requests on to the daemon's proxy until this process ends,
// and returns the base URL. The secret in that keeps web pages out; other users
// can read it in an argument list, so the caller's user is checked as well.
func serveSite(name string) (string, error) {
	tcp, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	secret, mount := "/"+strings.ToLower(rand.Text()), api.SitePath(name)+"/proxy"
	forward := httputil.ReverseProxy{Transport: connect().Transport}
	forward.Rewrite = func(pr *httputil.ProxyRequest) {
		path, _, _ := strings.Cut(pr.In.RequestURI, "?")
		pr.Out.URL.Scheme, pr.Out.URL.Host, pr.Out.URL.RawQuery = "http", "signedin", pr.In.URL.RawQuery
		pr.Out.URL.Opaque = mount + path[len(secret):]
		pr.Out.Header.Set(api.ScopeHeader, string(site.ScopeProxy))
	}
	forward.ModifyResponse = func(resp *http.Response) error {
		if rest, ok := strings.CutPrefix(resp.Header.Get("Location"), mount); ok {
			resp.Header.Set("Location", secret+rest)
		}
		return nil
	}
	forward.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, err error) {
		api.WriteError(w, session.AsError(err, session.ErrUnavailable))
	}
	l := &server.Listener{Listener: tcp, Admit: socket.SameUser, Log: slog.New(slog.DiscardHandler)}
	l.Handler = func(w http.ResponseWriter, r *http.Request) {
		given := r.RequestURI[:min(len(secret), len(r.RequestURI))]
		rest := r.RequestURI[len(given):]
		if err := api.RefuseBrowsers(r); err != nil {
			api.WriteError(w, err)
		} else if subtle.ConstantTimeCompare([]byte(given), []byte(secret)) != 1 || rest != "" && rest[0] != '/' && rest[0] != '?' {
			api.WriteError(w, session.Errorf(session.ErrForbidden, "this address is not under SIGNEDIN_URL").WithHint("append the site's path to the whole of it"))
		} else {
			proxy.Forward(forward, w, r)
		}
	}
	l.Start(func(err error) { note("SIGNEDIN_URL has stopped working: %v", err) })
	return fmt.Sprintf("http://%s%s", tcp.Addr(), secret), nil
}

// runCommand returns the command's exit status as a shell would give it.
func runCommand(args, env []string, signals <-chan os.Signal) error {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = append(os.Environ(), env...), os.Stdin, os.Stdout, os.Stderr
	if err := cmd.Start(); err != nil {
		if note("%v", err); errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
			return exitStatus(127)
		}
		return exitStatus(126)
	}
	go func() {
		for sig := range signals {
			// The terminal has sent Ctrl-C and Ctrl-\ to the command already.
			if typed := sig == syscall.SIGINT || sig == syscall.SIGQUIT; !typed || !inForeground() {
				_ = cmd.Process.Signal(sig) // it may just have ended
			}
		}
	}()
	if err := cmd.Wait(); cmd.ProcessState == nil {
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
