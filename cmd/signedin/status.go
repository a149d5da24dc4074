package main

import (
	"bufio"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/signedin/signedin/internal/api"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

func statusCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "status [NAME]",
		Short: "Say whether each site is fine, why not, and what happens next",
		Args:  takes(0, 1), ValidArgsFunction: completeSite,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			path, all := "/v1/sites", make([]session.Status, 1)
			if len(args) == 1 {
				path = api.SitePath(args[0])
			}
			switch {
			case asJSON:
				return printAnswer(cmd, path)
			case len(args) == 1:
				all[0], err = api.Call[session.Status](cmd.Context(), connect(), http.MethodGet, path, nil)
			default:
				all, err = api.Call[[]session.Status](cmd.Context(), connect(), http.MethodGet, path, nil)
			}
			if err != nil {
				return err
			}
			if len(all) == 0 {
				note(`there are no sites yet; run "signedin add NAME URL"`)
			}
			rows, now := make([]string, len(all)), time.Now()
			for i, s := range all {
				rows[i] = s.Name + "\t" + string(s.State) + "\t" + describe(s, now)
			}
			return printTable(rows)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON, the stable form")
	return cmd
}

// printAnswer prints a route's answer as it is.
func printAnswer(cmd *cobra.Command, path string) error {
	resp, err := connect().Do(cmd.Context(), http.MethodGet, path, nil)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	answer, err := api.ReadAll(resp)
	if err == nil {
		_, err = os.Stdout.Write(answer)
	}
	return err
}

// printTable aligns rows whose cells are parted by tabs.
func printTable(rows []string) error {
	out := bufio.NewWriter(os.Stdout)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(table, row)
	}
	_ = table.Flush() // out keeps the error
	return out.Flush()
}

// describe is a status in one line, after the name and the state.
func describe(s session.Status, now time.Time) string {
	var who, expiry, next, screenshot, save, sink string
	if s.State == session.StateActive {
		if who = s.User; !s.ExpiresAt.IsZero() {
			expiry = "expires " + relative(s.ExpiresAt, now)
		}
	}
	switch {
	case s.Activity != "":
		next = activityText(s.Activity)
	case !s.NextAt.IsZero() && s.State == session.StateActive:
		next = "next check " + relative(s.NextAt, now)
	case !s.NextAt.IsZero():
		next = "next try " + relative(s.NextAt, now)
	}
	if s.Screenshot != "" {
		screenshot = "see " + s.Screenshot
	}
	if s.SaveError != "" {
		save = "not saved yet: " + s.SaveError
	}
	if s.SinkError != "" {
		sink = "a sink is not written: " + s.SinkError
	}
	parts := []string{who, expiry, s.Reason, screenshot, save, sink, s.ConfigError, next, s.Hint}
	parts = append(parts, s.Notes...)
	return site.Printable(strings.Join(slices.DeleteFunc(parts, func(p string) bool { return p == "" }), "; "))
}

func activityText(a session.Activity) string {
	if a == session.ActivityPerson {
		return `waiting for "signedin login"`
	}
	return strings.ReplaceAll(string(a), "_", " ")
}

// relative says when t is, in its two largest units.
func relative(t, now time.Time) string {
	d := t.Sub(now).Abs().Round(time.Second)
	text := d.String()
	if hours := int(d.Round(time.Hour).Hours()); hours >= 48 {
		text = strings.TrimSuffix(fmt.Sprintf("%dd %dh", hours/24, hours%24), " 0h")
	} else if d >= 10*time.Minute {
		text = strings.Replace(strings.TrimSuffix(d.Round(time.Minute).String(), "0s"), "h0m", "h", 1)
	}
	if t.Before(now.Add(-time.Second)) {
		return text + " ago"
	}
	return "in " + text
}
