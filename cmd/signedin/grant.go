package main

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/spf13/cobra"

	"github.com/signedin/signedin/internal/api"
	"github.com/signedin/signedin/internal/site"
)

func grantCommand() *cobra.Command {
	return parent("grant", "Manage the keys of the TCP listener", grantCreateCommand(), grantListCommand(), &cobra.Command{
		Use: "revoke NAME", Short: "End a grant, and its open requests", Args: takes(1, 1), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			return connect().Delete(cmd.Context(), "/v1/grants/"+url.PathEscape(args[0]))
		},
	})
}

func grantCreateCommand() *cobra.Command {
	var ask api.NewGrant
	cmd := &cobra.Command{
		Use:   "create NAME",
		Short: "Make a grant and print its key",
		Long: `Make a grant and print its key, which is not stored and cannot be shown again. It
works on the listener of "signedin serve --listen". The scopes:

  proxy    requests through the proxy; the holder never sees the cookies
  token    the token and refresh routes
  chat     the OpenAI routes of a Conol site
  metrics  /metrics, with no --site`,
		Example: "  signedin grant create backup --site notes --scope proxy --ttl 720h",
		Args:    takes(1, 1), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			ask.Name = args[0]
			conn := connect()
			got, err := api.Call[api.Granted](cmd.Context(), conn, http.MethodPost, "/v1/grants", api.JSON(ask))
			if err != nil {
				return err
			}
			if health, err := api.Call[api.Health](cmd.Context(), conn, http.MethodGet, "/healthz", nil); err == nil && health.Listen == "" {
				note("the key is of no use until the daemon runs with --listen")
			}
			_, err = fmt.Println(got.Key)
			return err
		},
	}
	cmd.Flags().StringVar(&ask.Site, "site", "", "the `SITE` that it opens")
	cmd.Flags().StringVar((*string)(&ask.Scope), "scope", "", "its `SCOPE`: proxy, token, chat or metrics")
	cmd.Flags().StringVar(&ask.TTL, "ttl", "", "how long it lasts, as a `DURATION` such as 720h (default: until revoked)")
	completeFlag(cmd, "scope", "proxy", "token", "chat", "metrics")
	// These fail only for a flag that does not exist.
	_ = cmd.MarkFlagRequired("scope")
	_ = cmd.RegisterFlagCompletionFunc("site", func(cmd *cobra.Command, _ []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
		return completeSite(cmd, nil, prefix)
	})
	return cmd
}

func grantListCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "list", Short: "List the grants, and when each was last used", Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if asJSON {
				return printAnswer(cmd, "/v1/grants")
			}
			grants, err := api.Call[[]site.Grant](cmd.Context(), connect(), http.MethodGet, "/v1/grants", nil)
			if err != nil {
				return err
			}
			when := func(t time.Time) string {
				if t.IsZero() {
					return "never"
				}
				return t.Local().Format(time.DateTime)
			}
			rows := []string{"NAME\tSITE\tSCOPE\tEXPIRES\tLAST USED"}
			for _, g := range grants {
				rows = append(rows, fmt.Sprintf("%s\t%s\t%s\t%s\t%s", g.Name, cmp.Or(g.Site, "-"), g.Scope, when(g.ExpiresAt), when(g.UsedAt)))
			}
			return printTable(rows)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON, the stable form")
	return cmd
}
