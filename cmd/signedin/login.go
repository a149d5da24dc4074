package main

import (
	"context"
	"errors"
	"net/http"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/signedin/signedin/auth"
	"github.com/signedin/signedin/internal/api"
	"github.com/signedin/signedin/internal/daemon"
	"github.com/signedin/signedin/session"
)

func loginCommand() *cobra.Command {
	var host, remote string
	cmd := &cobra.Command{
		Use:   "login NAME",
		Short: "Sign in by hand in a Chrome window",
		Long: `Open a Chrome window on the site's login page. Sign in any way you like; the
window closes when the daemon has verified and stored the session. Closing it, or
Ctrl-C, leaves the old session as it was.`,
		Example: "  signedin login notes\n  signedin login notes --ssh ada@server",
		Args:    takes(1, 1), ValidArgsFunction: completeSite,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, stop := interruptible(cmd.Context(), syscall.SIGHUP)
			defer stop()
			if host == "" {
				return login(ctx, connect(), args[0])
			}
			return overSSH(host, remote, func(conn *api.Conn) error { return login(ctx, conn, args[0]) })
		},
	}
	cmd.Flags().StringVar(&host, "ssh", "", "sign in here, and hand the session to the daemon on `HOST`")
	cmd.Flags().StringVar(&remote, "ssh-signedin", "", "the shell `COMMAND` that runs signedin on that host")
	return cmd
}

func login(ctx context.Context, conn *api.Conn, name string) error {
	// Unattended sign-ins pause while this answer stays open.
	resp, err := conn.Do(ctx, http.MethodPost, api.SitePath(name)+"/hold", nil)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	hold, err := api.Decode[api.Hold](resp)
	if err != nil {
		return err
	}
	site, seed, err := hold.Site(name)
	if err != nil {
		return err
	}

	var got api.Imported
	opening := time.AfterFunc(300*time.Millisecond, func() { note("%s: sign in in the Chrome window; it closes by itself", name) })
	err = daemon.Browser(nil).Login(ctx, site, seed, func(ctx context.Context, jar session.Jar) (bool, error) {
		var err error
		if got, err = offer(ctx, conn, site, jar); errors.Is(err, session.ErrRejected) || errors.Is(err, session.ErrBadRequest) {
			return false, nil // not signed in yet
		}
		return err == nil, err
	})
	opening.Stop()
	switch f, failed := errors.AsType[*session.Failure](err); {
	case err == nil:
		return saySignedIn(got.Status)
	case ctx.Err() != nil:
		return session.Errorf(session.ErrUnavailable, "%s: interrupted; nothing was changed", name)
	case errors.Is(err, auth.ErrWindowClosed):
		return session.Errorf(session.ErrUnavailable, "%s: the window was closed before the sign-in was done; nothing was changed", name)
	case errors.Is(err, auth.ErrNoDisplay):
		return session.Errorf(session.ErrUnavailable, "%s: there is no display here to open a window on", name).
			WithHint(`on a machine with a screen, run "signedin login %s --ssh THIS-HOST"; or run "signedin import %[1]s" with exported cookies`, name)
	case failed:
		return session.Errorf(session.ErrUnavailable, "%s: %v", name, f).WithHint(`run "signedin doctor"`)
	}
	return err
}

// offer hands the daemon the window's cookies. It keeps at it while the site
// cannot say, since the person has no more to do and the cookies may not change again.
func offer(ctx context.Context, conn *api.Conn, site *session.Site, jar session.Jar) (api.Imported, error) {
	cookies := api.Reveal(&session.Session{URL: site.URL, Jar: jar})
	for wait := time.Second; ; wait = min(2*wait, 15*time.Second) {
		got, err := api.Call[api.Imported](ctx, conn, http.MethodPut, api.SitePath(site.Name)+"/session", api.JSON(cookies))
		if !errors.Is(err, session.ErrUpstream) {
			return got, err
		}
		if wait == time.Second {
			note("%v; trying again", err)
		}
		select {
		case <-time.After(max(wait, time.Until(session.AsError(err, "").RetryAt))):
		case <-ctx.Done():
			return got, ctx.Err()
		}
	}
}
