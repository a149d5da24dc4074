package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/signedin/signedin/internal/api"
	"github.com/signedin/signedin/internal/config"
	"github.com/signedin/signedin/session"
)

func addCommand() *cobra.Command {
	var f config.File
	var passwordCommand, totpCommand string
	var budget int
	cmd := &cobra.Command{
		Use:   "add NAME [URL]",
		Short: "Write a site file",
		Long: `Write a site file, and tell a running daemon. With only a URL, you sign in once
with "signedin login" and the daemon renews the session from then on. With a
user and a password it also signs in by itself. "add conol" needs no URL.`,
		Example: `  signedin add notes https://notes.example.com
  signedin add wiki https://wiki.example.com --user ada --password-command "pass show wiki"`,
		Args: takes(1, 2), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 2 {
				f.URL = args[1]
			}
			if cmd.Flags().Changed("sign-ins-per-hour") {
				f.SignInsPerHour = &budget
			}
			f.PasswordCommand, f.TOTPCommand = commandLine(passwordCommand), commandLine(totpCommand)
			return add(cmd, args[0], f)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.User, "user", "", "the email or user `NAME` to sign in with")
	flags.StringVar(&f.PasswordFile, "password-file", "", "the `FILE` or systemd credential that holds the password")
	flags.StringVar(&passwordCommand, "password-command", "", "a `COMMAND` that prints the password")
	flags.StringVar(&f.TOTPFile, "totp-file", "", "the `FILE` or systemd credential that holds the key for one-time codes")
	flags.StringVar(&totpCommand, "totp-command", "", "a `COMMAND` that prints a one-time code")
	flags.StringVar(&f.LoginURL, "login-url", "", "the login page's `URL` (default: found from the site's pages)")
	flags.StringSliceVar(&f.LoginOrigins, "login-origin", nil, "another `ORIGIN` where the password may be typed")
	flags.StringVar(&f.AuthPath, "auth-path", "", "better-auth's base `PATH` (default /api/auth)")
	flags.StringVar(&f.CheckURL, "check-url", "", "for a site not built on better-auth: a `URL` that needs a session")
	flags.StringVar(&f.TokenCookie, "token-cookie", "", "the session cookie's `NAME`")
	flags.StringVar(&f.Schedule, "schedule", "", "when to check the session, as a cron `SPEC` (default \"@every 1h\")")
	flags.IntVar(&budget, "sign-ins-per-hour", 4, "send the password at most `N` times an hour")
	flags.StringVar(&f.Protocol, "protocol", "", "the chat `PROTOCOL` that the site speaks: conol")
	return cmd
}

// commandLine makes an argument list of a command as it would be typed.
func commandLine(line string) []string {
	if line == "" {
		return nil
	}
	if strings.ContainsAny(line, "'\"\\|&;<>()$`*?~#=\n") {
		return []string{"sh", "-c", line}
	}
	words := strings.Fields(line)
	if len(words) > 0 && strings.Contains(words[0], "/") {
		words[0] = fromHere(words[0])
	}
	return words
}

// fromHere makes the path of a file in the working folder absolute. Any other
// relative path keeps the meaning that it has in a site file.
func fromHere(path string) string {
	if _, err := os.Stat(path); err == nil {
		if abs, err := filepath.Abs(path); err == nil {
			return abs
		}
	}
	return path
}

func add(cmd *cobra.Command, name string, f config.File) error {
	if name == "conol" {
		f.URL, f.LoginURL, f.Protocol = cmp.Or(f.URL, "https://conol.ai"), cmp.Or(f.LoginURL, "/login"), cmp.Or(f.Protocol, "conol")
	}
	if f.URL == "" {
		return usageError("usage: signedin add NAME URL")
	}
	if !strings.Contains(f.URL, "://") {
		f.URL = "https://" + f.URL
	}
	f.PasswordFile, f.TOTPFile = fromHere(f.PasswordFile), fromHere(f.TOTPFile)
	dir, err := config.SitesDir()
	if err != nil {
		return err
	}
	site, path, err := config.Create(dir, name, f)
	if err != nil {
		return err
	}
	fmt.Println("wrote", path)

	conn := connect()
	_, err = api.Call[api.Reloaded](cmd.Context(), conn, http.MethodPost, "/v1/reload", nil)
	if err == nil {
		_, err = api.Call[session.Status](cmd.Context(), conn, http.MethodGet, api.SitePath(name), nil)
	}
	switch {
	case errors.Is(err, session.ErrNoDaemon):
		fmt.Println("next: no daemon is running;", startHint())
	case errors.Is(err, session.ErrUnknownSite):
		return session.Errorf(session.ErrBadConfig, "%s: the daemon reads its site files from another folder", name).WithHint(`see "signedin doctor"`)
	case err != nil:
		return err
	case site.Password.IsSet():
		fmt.Printf("next: the daemon is signing in; run \"signedin token %s\"\n", name)
	default:
		fmt.Printf("next: run \"signedin login %s\", or \"signedin import %[1]s\" with exported cookies\n", name)
	}
	return nil
}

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
