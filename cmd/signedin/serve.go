package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/signedin/signedin/internal/daemon"
	"github.com/signedin/signedin/internal/service"
)

func serveCommand() *cobra.Command {
	var o daemon.Options
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the daemon in the foreground",
		Long: `Run the daemon in the foreground. SIGHUP reloads the site files. SIGTERM and
SIGINT let requests finish for up to 10 seconds, and end any Chrome.`,
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !cmd.Flags().Changed("listen") {
				o.Listen = os.Getenv("SIGNEDIN_LISTEN")
			}
			ctx, stop := interruptible(cmd.Context())
			defer stop()
			o.Log = daemon.NewLog()
			return daemon.Serve(ctx, o)
		},
	}
	cmd.Flags().StringVar(&o.Listen, "listen", "", "also serve grants on this loopback `ADDRESS`, such as 127.0.0.1:8765 (default $SIGNEDIN_LISTEN)")
	cmd.Flags().StringVar(&o.KeyFile, "key-file", "", "read the store's key from `FILE`")
	return cmd
}

// startHint names the command that starts the daemon.
func startHint() string { return `start it with "` + service.StartCommand() + `"` }
