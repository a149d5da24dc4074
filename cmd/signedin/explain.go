package main

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/signedin/signedin/internal/api"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

func explainCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "explain NAME",
		Short: "Show what was learned of a site, and the steps of its last sign-in",
		Long: `Show how the daemon tells that a site is signed in, what it sends with a request,
and what the last sign-in did. It prints no secret, and contacts no site.`,
		Args: takes(1, 1), ValidArgsFunction: completeSite,
		RunE: func(cmd *cobra.Command, args []string) error {
			path := api.SitePath(args[0]) + "/explain"
			if asJSON {
				return printAnswer(cmd, path)
			}
			e, err := api.Call[api.Explanation](cmd.Context(), connect(), http.MethodGet, path, nil)
			if err != nil {
				return err
			}
			return printTable(explanationRows(e, time.Now()))
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

// labelled is a table whose first column names a group of lines.
type labelled []string

func (t *labelled) add(label string, lines ...string) {
	for _, line := range lines {
		if line != "" {
			*t = append(*t, label+"\t"+site.Printable(line))
			label = ""
		}
	}
}

func explanationRows(e api.Explanation, now time.Time) []string {
	var t labelled
	r := e.Recipe
	t.add("site", append([]string{e.Status.URL}, e.Status.Origins...)...)
	t.add("state", string(e.Status.State), describe(e.Status, now))
	switch r.Kind {
	case site.KindBetterAuth:
		t.add("check", "better-auth at "+r.AuthURL)
	case site.KindProbe:
		t.add("check", r.Probe.Describe()...)
	default:
		t.add("check", "nothing is learned yet")
	}
	t.add("trusted for", r.TrustFor.String())
	t.add("session", describeEach(r.Carriers, describePlace)...)
	t.add("not lent", r.Withheld...)
	t.add("remember-me", r.Spares...)
	t.add("headers", describeEach(r.Headers, describeHeader)...)
	t.add("form", r.FormURL)
	t.add("login page", r.LoginURL)
	t.add("renewal", describeRequest(r.Renewal))
	if r.SignOut != nil {
		t.add("sign-out", describeRequest(r.SignOut)+", or else other ways; none is tried before a logout")
	}
	if !e.Last.Began.IsZero() {
		heading := fmt.Sprintf("by %s, %s", e.Last.Way, e.Last.Began.Local().Format(time.DateTime))
		t.add("last sign-in", append([]string{heading}, describeEach(e.Last.Steps, describeStep)...)...)
	}
	return t
}

func describeEach[T session.Place | session.Header | site.Step](all []T, describe func(T) string) []string {
	lines := make([]string, len(all))
	for i, one := range all {
		lines[i] = describe(one)
	}
	return lines
}

func describeStep(s site.Step) string { return fmt.Sprintf("%5.2fs  %s", s.After.Seconds(), s.Text) }

func describeRequest(r *site.Request) string {
	if r == nil {
		return ""
	}
	return r.Method + " " + r.URL
}

func describePlace(p session.Place) string {
	var text string
	switch p.Area {
	case session.AreaCookie:
		text = "the cookie " + p.Name
		if p.Path != "" && p.Path != "/" {
			text += " of " + p.Path
		}
	case session.AreaLocal, session.AreaSession:
		text = fmt.Sprintf("the %sStorage key %s", p.Area, p.Name)
	case session.AreaMemory:
		text = "the " + p.Name + " header, as it was seen"
	case session.AreaPassword:
		text = "the password, which is kept only in memory"
	case session.AreaFixed:
		text = fmt.Sprintf("the text %q", p.Name)
	case session.AreaJSON:
		text = "the JSON of " + p.URL
	case session.AreaText:
		text = fmt.Sprintf("what follows %q in %s", p.Name, p.URL)
	default:
		text = fmt.Sprintf("the %s %s of %s", p.Area, p.Name, p.URL)
	}
	if p.Field != "" && p.Field != "/" {
		text += ", at " + p.Field
	}
	return text
}

func describeHeader(h session.Header) string {
	text := h.Name + ", from " + describePlace(h.From)
	if h.WritesOnly {
		text += "; on writes"
	}
	text += "; to " + h.Origin
	if len(h.Under) > 0 {
		text += " under " + strings.Join(h.Under, ", ")
	}
	return text
}
