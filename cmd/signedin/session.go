package main

import (
	"fmt"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/signedin/signedin/internal/api"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

func saySignedIn(s session.Status) error {
	line := s.Name + ": signed in"
	if s.User != "" {
		line += " as " + site.Printable(s.User)
	}
	if !s.ExpiresAt.IsZero() {
		line += " until " + s.ExpiresAt.Local().Format(time.DateTime+" MST")
	}
	fmt.Println(line)
	sayNotes(s)
	warnUnsaved(s)
	return nil
}

func warnUnsaved(s session.Status) {
	if s.SaveError != "" {
		note("%s: this is not saved yet, so a restart would undo it: %s", s.Name, s.SaveError)
	}
}

func logoutCommand() *cobra.Command {
	var local bool
	cmd := &cobra.Command{
		Use:   "logout NAME",
		Short: "End the session and stay signed out",
		Long: `End the session at the site, forget it, and stay signed out until login, import
or "refresh --resume". If the site does not end it, nothing changes.`,
		Args: takes(1, 1), ValidArgsFunction: completeSite,
		RunE: func(cmd *cobra.Command, args []string) error {
			path := fmt.Sprintf("%s/session?local=%t", api.SitePath(args[0]), local)
			got, err := api.Call[api.LoggedOut](cmd.Context(), connect(), http.MethodDelete, path, nil)
			if err != nil {
				return err
			}
			if got.EndedAtSite {
				fmt.Printf("%s: logged out\n", args[0])
			} else {
				fmt.Printf("%s: logged out here only; a copy of the cookies may still work\n", args[0])
			}
			warnUnsaved(got.Status)
			return nil
		},
	}
	cmd.Flags().BoolVar(&local, "local", false, "only forget the session; leave it alive at the site")
	return cmd
}
