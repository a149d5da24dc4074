package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/signedin/signedin/internal/api"
	"github.com/signedin/signedin/internal/config"
	"github.com/signedin/signedin/internal/daemon"
	"github.com/signedin/signedin/session"
)

func removeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "remove NAME",
		Short: "Delete a site file, and its session and grants",
		Long: `Delete a site file and its screenshot. The daemon forgets the site's session and
grants, and deletes its sinks. To end the session at the site too, run logout first.`,
		Args: takes(1, 1), ValidArgsFunction: completeSite,
		RunE: func(cmd *cobra.Command, args []string) error { return remove(cmd.Context(), args[0]) },
	}
}

func remove(ctx context.Context, name string) error {
	hadFile, err := removeSiteFile(name)
	if err != nil {
		return err
	}
	err = connect().Delete(ctx, api.SitePath(name))
	noDaemon, unknown := errors.Is(err, session.ErrNoDaemon), errors.Is(err, session.ErrUnknownSite)
	switch {
	case !noDaemon && !unknown:
		return err
	case !hadFile:
		return session.Errorf(session.ErrUnknownSite, "no site is named %q", name).WithHint(`see "signedin status"`)
	case unknown:
		return nil
	}
	note("%s: no daemon is running; its sinks go when one starts, "+
		"and its session and grants when you then run this again", name)
	stateDir, err := config.StateDir()
	if err != nil {
		return err
	}
	return daemon.RemoveScreenshot(stateDir, name)
}

func removeSiteFile(name string) (removed bool, err error) {
	dir, err := config.SitesDir()
	if err != nil {
		return false, err
	}
	files, err := config.Files(dir)
	if err != nil || files[name] == "" {
		return false, err
	}
	if err := os.Remove(files[name]); err != nil {
		return false, err
	}
	fmt.Println("removed", files[name])
	return true, nil
}
