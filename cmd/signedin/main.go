// Command signedin keeps you signed in to web apps that have a login page and
// no API key, and lends the sessions to your own tools.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/signedin/signedin/internal/api"
	"github.com/signedin/signedin/session"
)

// The exit statuses.
const (
	exitFailed     = 1
	exitUsage      = 2
	exitNeedsLogin = 3
	exitNoDaemon   = 4
)

func main() { os.Exit(report(run(os.Args[1:]))) }

// exitStatus is an error that has been reported already, or needs no report.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// report prints err and returns the exit status for it.
func report(err error) int {
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	e := session.AsError(err, session.ErrInternal)
	if e.Code == session.ErrNoDaemon && e.Hint == "" {
		e.Hint = startHint()
	}
	if note("%s", e.Message); e.Hint != "" {
		note("hint: %s", e.Hint)
	}
	return exitStatusOf(err)
}

func exitStatusOf(err error) int {
	switch session.AsError(err, session.ErrInternal).Code {
	case session.ErrBadRequest, session.ErrBadConfig, session.ErrUnknownSite:
		return exitUsage
	case session.ErrNeedsLogin:
		return exitNeedsLogin
	case session.ErrNoDaemon:
		return exitNoDaemon
	}
	return exitFailed
}

// note says something on standard error.
func note(format string, args ...any) { fmt.Fprintf(os.Stderr, "signedin: "+format+"\n", args...) }

func usageError(format string, args ...any) *session.Error {
	return session.Errorf(session.ErrBadRequest, format, args...)
}

// connect returns the connection to the daemon. It dials when it is first used.
func connect() *api.Conn { return api.Connect("") }

// interruptible returns a context that ends on the first signal to stop. A
// second one ends the process.
func interruptible(ctx context.Context, more ...os.Signal) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, append(more, os.Interrupt, syscall.SIGTERM)...)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
