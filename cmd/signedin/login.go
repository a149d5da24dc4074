package main

import (
	"context"
	"errors"
	"net/http"
	"runtime"
	"strconv"
	"strings"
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
	var plain bool
	cmd := &cobra.Command{
		Use:   "login NAME",
		Short: "Sign in by hand in a Chrome window",
		Long: `Open a Chrome window on the site's login page. Sign in any way you like; the
window closes when the daemon has verified and stored the session. Closing it
before that, or Ctrl-C, leaves the old session as it was.

That window is driven, and says so. Some sites and human checks refuse it. With
--plain it is an ordinary Chrome, which you close yourself once you are in.`,
		Example: "  signedin login notes\n  signedin login notes --plain\n  signedin login notes --ssh ada@server",
		Args:    takes(1, 1), ValidArgsFunction: completeSite,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, stop := interruptible(cmd.Context(), syscall.SIGHUP)
			defer stop()
			run := func(conn *api.Conn) error { return login(ctx, conn, args[0], plain) }
			if host == "" {
				return run(connect())
			}
			return overSSH(host, remote, run)
		},
	}
	cmd.Flags().BoolVar(&plain, "plain", false, "use an ordinary window that nothing drives, and close it yourself")
	cmd.Flags().StringVar(&host, "ssh", "", "sign in here, and hand the session to the daemon on `HOST`")
	cmd.Flags().StringVar(&remote, "ssh-signedin", "", "the shell `COMMAND` that runs signedin on that host")
	return cmd
}

func login(ctx context.Context, conn *api.Conn, name string, plain bool) error {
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

	browser := daemon.Browser(nil)
	open, then := browser.Login, "; it closes by itself"
	if plain || seed.Site.PlainLogin {
		open, then = browser.LoginPlain, ", and then close it"
		if runtime.GOOS == "darwin" { // there Chrome outlives its last window
			then = ", and then quit that Chrome"
		}
	}
	h := &handover{conn: conn, site: seed.Site}
	// The delay keeps this from coming before an error about the display.
	opening := time.AfterFunc(300*time.Millisecond, func() { note("%s: sign in in the Chrome window%s", name, then) })
	providers, err := open(ctx, seed, h.offer)
	opening.Stop()
	if err != nil {
		return h.explain(ctx, err)
	}
	suggestProviders(seed.Site, providers)
	return saySignedIn(h.result.Status)
}

// suggestProviders gives the line that lets signedin keep the providers' sessions too.
func suggestProviders(s *site.Site, providers []string) {
	if len(providers) == 0 {
		return
	}
	var quoted []string
	for _, origin := range s.LoginOrigins {
		quoted = append(quoted, strconv.Quote(session.Origin(origin)))
	}
	for _, origin := range providers {
		quoted = append(quoted, strconv.Quote(origin))
	}
	note("%s: you went through %s; once that is listed, signedin can renew the session there with no password",
		s.Name, site.Printable(strings.Join(providers, " and ")))
	note(`hint: put login_origins = [%s] in the site file, then run "signedin reload" and log in once more`,
		strings.Join(quoted, ", "))
}

// handover gives the daemon what a window holds.
type handover struct {
	conn    *api.Conn
	site    *site.Site
	result  api.Imported
	trouble session.Error // why the last offer could not be judged, if it could not
}

// offer is an auth.Accept.
func (h *handover) offer(ctx context.Context, c site.Credential) (auth.Verdict, error) {
	if time.Now().Before(h.trouble.RetryAt) {
		return auth.Unsure, nil
	}
	held := api.Reveal(&session.Session{URL: h.site.URL, Jar: c.Jar, Storage: c.Storage, UserAgent: c.UserAgent})
	path := api.SitePath(h.site.Name) + "/session"
	var err error
	h.result, err = api.Call[api.Imported](ctx, h.conn, http.MethodPut, path, api.JSON(held))
	switch {
	case err == nil:
		return auth.Accepted, nil
	case errors.Is(err, session.ErrRejected), errors.Is(err, session.ErrBadRequest):
		h.trouble = session.Error{}
		return auth.NotYet, nil
	case errors.Is(err, session.ErrUpstream):
		h.report(err, "it will try again")
		return auth.Unsure, nil
	case errors.Is(err, session.ErrBadConfig):
		// A site that has not been learned yet looks like this to a guest, too.
		h.report(err, "that is to be expected if you have not signed in yet")
		return auth.NotYet, nil
	}
	return auth.NotYet, err
}

func (h *handover) report(err error, outlook string) {
	if h.trouble.Message != err.Error() {
		note("%v; %s", err, outlook)
	}
	h.trouble = *session.AsError(err, "")
}

// explain words the end of a sign-in that gave no session.
func (h *handover) explain(ctx context.Context, err error) error {
	name := h.site.Name
	unavailable := func(reason string) *session.Error {
		return session.Errorf(session.ErrUnavailable, "%s: %s", name, reason)
	}
	failure, failed := errors.AsType[*site.Failure](err)
	closed := errors.Is(err, auth.ErrWindowClosed)
	switch {
	case ctx.Err() != nil:
		return unavailable("interrupted; nothing was changed")
	case closed && h.trouble.Message != "":
		return &h.trouble
	case closed:
		return unavailable("the window was closed before the sign-in was done; nothing was changed")
	case errors.Is(err, auth.ErrNoDisplay):
		return unavailable("there is no display here to open a window on").WithHint(
			`on a machine with a screen, run "signedin login %s --ssh THIS-HOST"; `+
				`or run "signedin import %[1]s" with exported cookies`, name)
	case failed:
		return unavailable(failure.Reason).WithHint(`run "signedin doctor"`)
	}
	return err
}
