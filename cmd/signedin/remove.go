package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/signedin/signedin/internal/api"
	"github.com/signedin/signedin/internal/config"
	"github.com/signedin/signedin/session"
)

func removeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "remove NAME",
		Short: "Delete a site file, and its session and grants",
		Long: `Delete a site file. A running daemon also forgets the site's session and grants,
and removes its sinks. To end the session at the site too, run logout first.`,
		Args: takes(1, 1), ValidArgsFunction: completeSite,
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, err := config.SitesDir()
			if err != nil {
				return err
			}
			files, err := config.Files(dir)
			if err != nil {
				return err
			}
			name, path := args[0], files[args[0]]
			if path != "" {
				if err := os.Remove(path); err != nil {
					return err
				}
				fmt.Println("removed", path)
			}
			err = connect().Delete(cmd.Context(), api.SitePath(name))
			switch absent := errors.Is(err, session.ErrNoDaemon) || errors.Is(err, session.ErrUnknownSite); {
			case absent && path == "":
				return session.Errorf(session.ErrUnknownSite, "no site is named %q", name).WithHint(`see "signedin status"`)
			case errors.Is(err, session.ErrNoDaemon):
				note("%s: no daemon is running, so any stored session and grants stay; run this again when one is", name)
			case !absent:
				return err
			}
			return nil
		},
	}
}
