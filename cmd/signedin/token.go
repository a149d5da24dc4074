package main

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/signedin/signedin/internal/api"
	"github.com/signedin/signedin/internal/cookiefile"
	"github.com/signedin/signedin/session"
)

// loan is a request for a site's session, which may have to wait for a sign-in.
type loan struct {
	timeout, minValid      time.Duration
	format, target, cookie string
	json                   bool
}

func (l *loan) timeoutFlag(cmd *cobra.Command) {
	cmd.Flags().DurationVar(&l.timeout, "timeout", session.DefaultWait, "wait at most this long for a session")
}

func (l *loan) tokenFlags(cmd *cobra.Command) {
	l.timeoutFlag(cmd)
	cmd.Flags().BoolVar(&l.json, "json", false, "print token, cookie, revision and expires_at as JSON")
	cmd.Flags().StringVar(&l.cookie, "cookie", "", "print the cookie of this `NAME` as the token")
	l.targetFlag(cmd)
}

func (l *loan) targetFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&l.target, "for", "",
		"give the cookies for this `PATH` or URL (default: one where the session works)")
}

// get returns the answer of one of site's routes.
func (l *loan) get(ctx context.Context, site, method, route string, body io.Reader) ([]byte, error) {
	if l.timeout < 0 || l.minValid < 0 {
		return nil, usageError("a duration cannot be negative")
	}
	q := url.Values{"timeout": {l.timeout.String()}}
	if l.minValid > 0 {
		q.Set("min_valid", l.minValid.String())
	}
	for key, value := range map[string]string{"format": l.format, "for": l.target, "cookie": l.cookie} {
		if value != "" {
			q.Set(key, value)
		}
	}
	// The daemon keeps the time limit, and says why it ran out. This one is for a frozen daemon.
	frozen := session.Errorf(session.ErrTimeout, "%s: the daemon did not answer", site)
	ctx, cancel := context.WithTimeoutCause(ctx, l.timeout+2*time.Second, frozen)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, method, api.Base+api.SitePath(site)+route+"?"+q.Encode(), body)
	if err != nil {
		return nil, err
	}
	if !l.json {
		req.Header.Set("Accept", "text/plain")
	}
	progress := time.AfterFunc(400*time.Millisecond, func() { showProgress(ctx, site) })
	defer progress.Stop()
	resp, err := api.Brief().RoundTrip(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	return api.ReadAll(resp)
}

func (l *loan) print(ctx context.Context, site, method, route string, body io.Reader) error {
	answer, err := l.get(ctx, site, method, route, body)
	if err == nil {
		_, err = os.Stdout.Write(answer)
	}
	return err
}

// showProgress tells a person at a terminal what the wait is for, until ctx ends.
func showProgress(ctx context.Context, site string) {
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		return
	}
	conn, said := connect(), ""
	for {
		s, err := api.Call[session.Status](ctx, conn, http.MethodGet, api.SitePath(site), nil)
		if err != nil {
			return
		}
		if line := waitingFor(s); line != "" && line != said {
			said = line
			note("%s: %s", site, line)
		}
		time.Sleep(500 * time.Millisecond)
	}
}

func waitingFor(s session.Status) string {
	if s.Reason != "" && s.Activity != session.ActivitySigningIn {
		return s.Reason + "; trying again"
	}
	return activityText(s.Activity)
}

func tokenCommand() *cobra.Command {
	var l loan
	cmd := &cobra.Command{
		Use:   "token NAME",
		Short: "Print the value that carries the session",
		Long: `Print the value that carries the session, exactly as the site gave it: a cookie,
a token from web storage, or a bearer token without its "Bearer". If a sign-in is
under way or due, wait for it. Fail at once when waiting cannot help.`,
		Args: takes(1, 1), ValidArgsFunction: completeSite,
		RunE: func(cmd *cobra.Command, args []string) error {
			return l.print(cmd.Context(), args[0], http.MethodGet, "/token", nil)
		},
	}
	l.tokenFlags(cmd)
	cmd.Flags().DurationVar(&l.minValid, "min-valid", 0, "renew first unless the session lasts this long yet")
	return cmd
}

func refreshCommand() *cobra.Command {
	var l loan
	var body api.Refresh
	cmd := &cobra.Command{
		Use:   "refresh NAME",
		Short: "Check the session now, sign in again if needed, and print the token",
		Long: `Say "I got a 401": check the session now, sign in again if it has ended, wait
for the result, and print the token. If the site has no single token, print nothing.`,
		Args: takes(1, 1), ValidArgsFunction: completeSite,
		RunE: func(cmd *cobra.Command, args []string) error {
			return l.print(cmd.Context(), args[0], http.MethodPost, "/refresh", api.JSON(body))
		},
	}
	l.tokenFlags(cmd)
	cmd.Flags().StringVar((*string)(&body.Revision), "revision", "",
		"the `REVISION` that was refused; one that has been replaced costs no check")
	cmd.Flags().BoolVar(&body.Resume, "resume", false, "sign in even after a logout, or a failure that needs a person")
	return cmd
}

func exportCommand() *cobra.Command {
	var l loan
	cmd := &cobra.Command{
		Use:   "export NAME",
		Short: "Print the site's cookies and web storage",
		Long: `Print the cookies that may be lent. The formats playwright and json hold web storage
too. It waits for a session as token does.`,
		Example: "  (umask 077; signedin export notes --format netscape > cookies.txt)",
		Args:    takes(1, 1), ValidArgsFunction: completeSite,
		RunE: func(cmd *cobra.Command, args []string) error {
			l.format = strings.ToLower(l.format)
			if err := cookiefile.CheckFormat(l.format); err != nil {
				return err
			}
			return l.print(cmd.Context(), args[0], http.MethodGet, "/session", nil)
		},
	}
	l.timeoutFlag(cmd)
	l.targetFlag(cmd)
	cmd.Flags().StringVar(&l.format, "format", "header", "the `FORMAT`: "+strings.Join(cookiefile.Formats(), ", "))
	completeFlag(cmd, "format", cookiefile.Formats()...)
	return cmd
}
