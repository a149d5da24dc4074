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
	"github.com/signedin/signedin/internal/site"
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
	seed, err := hold.Subject(name)
	if err != nil {
		return err
	}

	h := &handover{conn: conn, site: seed.Site}
	opening := time.AfterFunc(300*time.Millisecond, func() { note("%s: sign in in the Chrome window; it closes by itself", name) })
	err = daemon.Browser(nil).Login(ctx, seed, h.offer)
	opening.Stop()
	switch f, failed := errors.AsType[*site.Failure](err); {
	case err == nil:
		return saySignedIn(h.result.Status)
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

// handover gives the daemon a window's cookies.
type handover struct {
	conn    *api.Conn
	site    *site.Site
	result  api.Imported
	trouble session.Error // why the site could not judge the last offer
}

// offer reports whether c is the session now. A site that cannot say is asked
// again at a later offer, so the window can still be closed meanwhile.
func (h *handover) offer(ctx context.Context, c site.Credential) (ok bool, err error) {
	if time.Now().Before(h.trouble.RetryAt) {
		return false, nil
	}
	cookies := api.JSON(api.Reveal(&session.Session{URL: h.site.URL, Jar: c.Jar, Storage: c.Storage, UserAgent: c.UserAgent}))
	h.result, err = api.Call[api.Imported](ctx, h.conn, http.MethodPut, api.SitePath(h.site.Name)+"/session", cookies)
	switch {
	case errors.Is(err, session.ErrRejected), errors.Is(err, session.ErrBadRequest):
		return false, nil // not signed in yet
	case errors.Is(err, session.ErrUpstream):
		if h.trouble.Message != err.Error() {
			note("%v; leave the window open to keep trying", err)
		}
		h.trouble = *session.AsError(err, "")
		return false, nil
	}
	return err == nil, err
}
