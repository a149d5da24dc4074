package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/signedin/signedin/internal/api"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

func auditCommand() *cobra.Command {
	var name, grant, since, until string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "Show who borrowed what",
		Long: `Show each request that was made for a tool, and each token or session that was
handed out, oldest first. A TIME is a duration before now, such as 2h, or a date,
such as 2027-01-31, "2027-01-31 09:00" or 2027-01-31T09:00:00Z.`,
		Example: "  signedin audit --grant agent --since 1h",
		Args:    takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			from, sinceErr := auditTime("--since", since)
			to, untilErr := auditTime("--until", until)
			if err := cmp.Or(sinceErr, untilErr); err != nil {
				return err
			}
			query := url.Values{"site": {name}, "grant": {grant}, "since": {from}, "until": {to}}
			resp, err := connect().Do(cmd.Context(), http.MethodGet, "/v1/audit?"+query.Encode(), nil)
			if err != nil {
				return err
			}
			defer resp.Body.Close()
			if !asJSON {
				return printAudit(resp.Body)
			}
			_, err = io.Copy(os.Stdout, resp.Body)
			return err
		},
	}
	cmd.Flags().StringVar(&name, "site", "", "only the entries of `SITE`")
	cmd.Flags().StringVar(&grant, "grant", "", "only those of the grant `NAME`")
	cmd.Flags().StringVar(&since, "since", "", "only those from `TIME` on")
	cmd.Flags().StringVar(&until, "until", "", "only those before `TIME`")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON, the stable form")
	completeSiteFlag(cmd)
	return cmd
}

// auditTime returns a flag's time as the daemon takes it.
func auditTime(flag, text string) (string, error) {
	if text == "" {
		return "", nil
	}
	if ago, err := time.ParseDuration(text); err == nil {
		return time.Now().Add(-ago.Abs()).Format(time.RFC3339Nano), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02 15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			return t.Format(time.RFC3339Nano), nil
		}
	}
	return "", usageError("%s: %q is no time", flag, text).WithHint(`write it as 2h, 2027-01-31 or "2027-01-31 09:00"`)
}

// printAudit prints entries as they arrive, in columns of fixed width, since there may be millions.
func printAudit(array io.Reader) error {
	const row = "%-19s  %-12s  %-28s  %-15s  %s\n"
	out, entries := bufio.NewWriter(os.Stdout), json.NewDecoder(array)
	fmt.Fprintf(out, row, "TIME", "SITE", "WHO", "STATUS", "WHAT")
	_, err := entries.Token()
	for err == nil && entries.More() {
		var e api.AuditEntry
		err = entries.Decode(&e)
		if err == nil {
			fmt.Fprintf(out, row, e.Time.Local().Format(time.DateTime), site.Printable(e.Site),
				site.Printable(borrower(e.Use)),
				fmt.Sprint(e.Status, " ", e.Error), site.Printable(borrowed(e.Use)))
		}
	}
	if err == nil {
		_, err = entries.Token()
	}
	if err != nil {
		err = session.Errorf(session.ErrUnavailable, "cannot read the daemon's answer: %v", err)
	}
	return cmp.Or(out.Flush(), err)
}

func borrower(use api.Use) string {
	if use.Process == nil {
		return "grant " + cmp.Or(use.Grant, "-")
	}
	program := fmt.Sprint("pid ", use.PID)
	if use.Program != "" {
		program = filepath.Base(use.Program)
	}
	if use.Via != "" {
		program += " (" + use.Via + ")"
	}
	return fmt.Sprintf("uid %d %s", use.UID, program)
}

func borrowed(use api.Use) string {
	if use.Kind == "request" {
		return use.Method + " " + use.Path
	}
	return use.Kind
}
