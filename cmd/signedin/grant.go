package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/signedin/signedin/internal/api"
	"github.com/signedin/signedin/internal/site"
)

func grantCommand() *cobra.Command {
	return parent("grant", "Lend one site to a tool, an agent or a container",
		grantCreateCommand(), grantListCommand(), grantRevokeCommand())
}

func grantCreateCommand() *cobra.Command {
	var ask api.NewGrant
	cmd := &cobra.Command{
		Use:   "create NAME",
		Short: "Make a grant and print its key",
		Long: `Make a grant and print its key, which is not stored and cannot be shown again. It
works on the listener of "signedin serve --listen". With --socket, the daemon also
serves the grant on a socket of its own, which needs no key. The scopes:

  proxy    requests through the proxy; the holder never sees the cookies
  token    the token and refresh routes
  chat     the OpenAI routes of a Conol site
  metrics  /metrics, with no --site`,
		Example: `  signedin grant create backup --site notes --scope proxy --ttl 720h
  signedin grant create agent --site notes --scope proxy --read-only --path /api/notes`,
		Args: takes(1, 1), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			ask.Name = args[0]
			return createGrant(cmd.Context(), ask)
		},
	}
	cmd.Flags().StringVar(&ask.Site, "site", "", "the `SITE` that it opens")
	cmd.Flags().StringVar((*string)(&ask.Scope), "scope", "", "its `SCOPE`: proxy, token, chat or metrics")
	cmd.Flags().StringVar(&ask.TTL, "ttl", "",
		"how long it lasts, as a `DURATION` such as 720h (default: until revoked)")
	cmd.Flags().StringVar(&ask.Socket, "socket", "",
		"serve it on a socket at `FILE`, whose folder a container can mount")
	limitFlags(cmd, &ask.ReadOnly, &ask.Paths)
	completeFlag(cmd, "scope", "proxy", "token", "chat", "metrics")
	completeSiteFlag(cmd)
	_ = cmd.MarkFlagRequired("scope") // It fails only for a flag that does not exist.
	return cmd
}

func limitFlags(cmd *cobra.Command, readOnly *bool, paths *[]string) {
	cmd.Flags().BoolVar(readOnly, "read-only", false, "allow only GET and HEAD")
	cmd.Flags().StringArrayVar(paths, "path", nil, "allow only the paths under `PREFIX`; can be repeated")
}

func completeSiteFlag(cmd *cobra.Command) {
	complete := func(cmd *cobra.Command, _ []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
		return completeSite(cmd, nil, prefix)
	}
	_ = cmd.RegisterFlagCompletionFunc("site", complete) // It fails only for a flag that does not exist.
}

func createGrant(ctx context.Context, ask api.NewGrant) error {
	conn := connect()
	health, err := api.Call[api.Health](ctx, conn, http.MethodGet, "/healthz", nil)
	if err == nil && ask.Socket != "" {
		ask.Socket, err = filepath.Abs(ask.Socket)
	}
	if err != nil {
		return err
	}
	got, err := api.Call[api.Granted](ctx, conn, http.MethodPost, "/v1/grants", api.JSON(ask))
	if err != nil {
		return err
	}
	switch {
	case got.Socket != "" && !isSocket(got.Socket):
		// A daemon with a private /tmp or a hidden home has made it where nobody else can see.
		hidden := usageError("the daemon's sandbox hides %s from other programs", filepath.Dir(got.Socket)).
			WithHint("%s", health.SocketHint(got.Name))
		return errors.Join(hidden, revokeGrant(ctx, got.Name))
	case got.Socket != "":
		warnOfNeighbours(filepath.Dir(got.Socket), health)
	case health.Listen == "":
		note("the key is of no use until the daemon runs with --listen")
	}
	_, err = fmt.Println(got.Key)
	return err
}

func isSocket(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().Type() == fs.ModeSocket
}

// warnOfNeighbours says so if mounting folder would give away more than one grant.
func warnOfNeighbours(folder string, health api.Health) {
	for _, private := range []string{health.Socket, health.StateDir, health.SitesDir, health.KeyFile} {
		if relative, err := filepath.Rel(folder, private); err == nil && filepath.IsLocal(relative) {
			note("do not mount %s in a container, since it holds %s too; give the socket a folder of its own", folder,
				private)
			return
		}
	}
}

func grantRevokeCommand() *cobra.Command {
	return &cobra.Command{
		Use: "revoke NAME", Short: "End a grant, its socket and its open requests",
		Args: takes(1, 1), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error { return revokeGrant(cmd.Context(), args[0]) },
	}
}

func revokeGrant(ctx context.Context, name string) error {
	return connect().Delete(ctx, "/v1/grants/"+url.PathEscape(name))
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
			rows := []string{"NAME\tSITE\tSCOPE\tEXPIRES\tLAST USED\tLIMITS\tSOCKET"}
			for _, g := range grants {
				rows = append(rows, grantRow(g))
			}
			return printTable(rows)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON, the stable form")
	return cmd
}

func grantRow(g site.Grant) string {
	when := func(t time.Time) string {
		if t.IsZero() {
			return "never"
		}
		return t.Local().Format(time.DateTime)
	}
	limits := g.Paths
	if g.ReadOnly {
		limits = append([]string{"read-only"}, limits...)
	}
	return strings.Join([]string{
		g.Name, cmp.Or(g.Site, "-"), string(g.Scope), when(g.ExpiresAt), when(g.UsedAt),
		cmp.Or(strings.Join(limits, " "), "-"), cmp.Or(g.Socket, "-"),
	}, "\t")
}
