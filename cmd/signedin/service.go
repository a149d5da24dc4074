package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/signedin/signedin/internal/service"
)

const notLingering = "the service stops when you log out, and cron jobs then find no socket"

func serviceCommand() *cobra.Command {
	return parent("service", "Run the daemon as a systemd user service", serviceInstallCommand(), &cobra.Command{
		Use:   "uninstall",
		Short: "Stop the user service and remove its units",
		Long: `Stop the user service and remove the files that install wrote. Site files,
sessions and your own drop-ins are kept.`,
		Args: takes(0, 0), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error { return service.Uninstall(cmd.Context(), os.Stdout) },
	})
}

func serviceInstallCommand() *cobra.Command {
	var listen string
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Write, enable and start the user units",
		Long: `Write systemd user units for this program, enable them, and wait until the daemon
is ready. The service gets this shell's PATH and signedin's own settings. Run it
again after moving or upgrading the program, or to change --listen.`,
		Example: "  signedin service install --listen 127.0.0.1:8765",
		Args:    takes(0, 0), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			binary, err := os.Executable()
			if err != nil {
				return err
			}
			if err := service.Install(cmd.Context(), os.Stdout, binary, listen); err != nil {
				return err
			}
			fmt.Println(`the service is running; see "systemctl --user status signedin"`)
			if _, lingers := service.Lingering(); !lingers {
				note(notLingering)
				note("hint: run %q", service.LingerCommand())
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&listen, "listen", "", "also serve grants on this loopback `ADDRESS`, such as 127.0.0.1:8765")
	return cmd
}
