// Command signedin-mcp is an MCP server on standard input and output, through
// which an agent reads web apps that signedin is signed in to.
//
// It never holds a session. The daemon makes each request, and enforces the limits.
package main

import (
	"fmt"
	"os"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/signedin/signedin/client"
	"github.com/signedin/signedin/internal/lend/limit"
	"github.com/signedin/signedin/internal/version"
	"github.com/signedin/signedin/session"
)

const (
	exitFailed = 1
	exitUsage  = 2
)

func main() {
	var server *mcp.Server
	cmd := command(func(made *mcp.Server) { server = made })
	if err := cmd.Execute(); err != nil {
		exit(exitUsage, session.AsError(err, session.ErrBadRequest))
	}
	if server == nil { // It was asked for its help or its version.
		return
	}
	if err := server.Run(cmd.Context(), &mcp.StdioTransport{}); err != nil {
		exit(exitFailed, session.AsError(err, session.ErrInternal))
	}
}

func exit(status int, e *session.Error) {
	fmt.Fprintln(os.Stderr, "signedin-mcp:", e.Message)
	if e.Hint != "" {
		fmt.Fprintln(os.Stderr, "signedin-mcp: hint:", e.Hint)
	}
	os.Exit(status)
}

// command returns the command line, which gives use the server that it describes.
func command(use func(*mcp.Server)) *cobra.Command {
	var sites, paths []string
	var allowWrites bool
	cmd := &cobra.Command{
		Use:   "signedin-mcp --site NAME...",
		Short: "Let an agent read the web apps that you are signed in to",
		Long: `An MCP server on standard input and output, with the tools "sites" and "fetch". It
serves only the sites that are named, and only reads unless --allow-writes is given.
The signedin daemon makes each request, enforces the limits, and records it for
"signedin audit". The agent never gets the cookies.`,
		Example: "  signedin-mcp --site notes --path /api/notes",
		Version: version.Number, SilenceErrors: true, SilenceUsage: true, DisableAutoGenTag: true,
		RunE: func(_ *cobra.Command, moreSites []string) error {
			if len(sites) == 0 || slices.Contains(sites, "") {
				return session.Errorf(session.ErrBadRequest, "no site is named").
					WithHint(`give --site NAME for each site that the agent may use; "signedin status" lists them`)
			}
			limits, err := limit.Limits{ReadOnly: !allowWrites, Paths: paths}.Clean()
			if err != nil {
				return err
			}
			names := slices.Compact(slices.Sorted(slices.Values(slices.Concat(sites, moreSites))))
			asked := client.Limits{ReadOnly: limits.ReadOnly, Paths: limits.Paths, Via: "mcp"}
			use(newServer(client.New(), names, asked))
			return nil
		},
	}
	cmd.CompletionOptions.DisableDefaultCmd = true
	cmd.Flags().StringSliceVar(&sites, "site", nil, "serve the site `NAME`; can be repeated")
	cmd.Flags().StringArrayVar(&paths, "path", nil,
		"allow only the paths under `PREFIX`, on each site; can be repeated")
	cmd.Flags().BoolVar(&allowWrites, "allow-writes", false, "allow methods other than GET and HEAD")
	return cmd
}
