package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/signedin/signedin/internal/api"
	"github.com/signedin/signedin/internal/cookiefile"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

func importCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "import NAME [FILE]",
		Short: "Take a session from exported cookies",
		Long: `Take a session from FILE or standard input: a cookies.txt, a Playwright
storageState, Cookie-Editor's JSON, a Cookie header, or "Copy as cURL" text, which
is never run. The stored session is replaced only if the site accepts the cookies.`,
		Args: takes(1, 2), ValidArgsFunction: completeSite,
		RunE: func(cmd *cobra.Command, args []string) error {
			data, err := readCookies(args[1:])
			if err != nil {
				return err
			}
			if len(data) > cookiefile.MaxInput {
				return session.Errorf(session.ErrTooLarge, "%s: the input is over %d MiB", args[0], cookiefile.MaxInput>>20).
					WithHint("export only this site's cookies")
			}
			got, err := api.Call[api.Imported](cmd.Context(), connect(), http.MethodPut, api.SitePath(args[0])+"/session", bytes.NewReader(data))
			if err != nil {
				return err
			}
			for _, warning := range got.Warnings {
				note("%s: %s", args[0], warning)
			}
			return saySignedIn(got.Status)
		},
	}
}

// readCookies reads one byte past the limit at most.
func readCookies(file []string) ([]byte, error) {
	in := os.Stdin
	if len(file) == 1 && file[0] != "-" {
		var err error
		if in, err = os.Open(file[0]); err != nil {
			return nil, usageError("%v", err)
		}
		defer in.Close()
	}
	limited, fd := io.LimitReader(in, cookiefile.MaxInput+1), int(in.Fd())
	if !term.IsTerminal(fd) {
		return io.ReadAll(limited)
	}

	// Left as it is, a terminal would show the cookies and cut a line at 4 KB.
	before, err := term.MakeRaw(fd)
	if err != nil {
		return nil, err
	}
	defer func() { _ = term.Restore(fd, before) }() // it has gone
	note("paste the cookies, which are not shown, and press Ctrl-D\r")
	const ctrlC, ctrlD = 3, 4
	var data []byte
	for keys := bufio.NewReader(limited); ; {
		switch key, err := keys.ReadByte(); {
		case err != nil || key == ctrlD:
			return data, nil
		case key == ctrlC:
			return nil, exitStatus(exitFailed)
		case key == '\r':
			data = append(data, '\n')
		default:
			data = append(data, key)
		}
	}
}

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
