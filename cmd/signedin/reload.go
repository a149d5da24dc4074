package main

import (
	"net/http"

	"github.com/spf13/cobra"

	"github.com/signedin/signedin/internal/api"
)

func reloadCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "reload",
		Short: "Have the daemon read the site files again",
		Long: `Have the daemon read the site files again. A site whose file has a mistake goes
on with its last good settings, and the exit status is 2.`,
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			result, err := api.Call[api.Reloaded](cmd.Context(), connect(), http.MethodPost, "/v1/reload", nil)
			for _, text := range result.Notes {
				note("%s", text)
			}
			for _, mistake := range result.Errors {
				note("%s", mistake)
				err = exitStatus(exitUsage)
			}
			return err
		},
	}
}
