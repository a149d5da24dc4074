package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/signedin/signedin/internal/api"
	"github.com/signedin/signedin/internal/config"
	"github.com/signedin/signedin/session"
)

// adding is the command line of "add".
type adding struct {
	file                         config.File
	passwordCommand, totpCommand string
	budget                       int
	fields                       []string
	wait                         bool
}

func addCommand() *cobra.Command {
	var a adding
	cmd := &cobra.Command{
		Use:   "add NAME [URL]",
		Short: "Add a site, and sign in to it",
		Long: `Write a site file, and tell a running daemon. With a password it signs in by itself;
on a terminal, or with --wait, this stays until the site works or says why not. With
only a URL, you sign in with "signedin login". "add conol" needs no URL.`,
		Example: `  signedin add wiki https://wiki.example.com --user ada --password-command "pass show wiki"
  signedin add notes https://notes.example.com`,
		Args: takes(1, 2), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := a.complete(cmd, args); err != nil {
				return err
			}
			return a.run(cmd, args[0])
		},
	}
	a.defineFlags(cmd.Flags())
	return cmd
}

func (a *adding) defineFlags(flags *pflag.FlagSet) {
	f := &a.file
	flags.SortFlags = false
	flags.StringVar(&f.User, "user", "", "the email or user `NAME` to sign in with")
	flags.StringVar(&f.PasswordFile, "password-file", "", "the `FILE` or systemd credential that holds the password")
	flags.StringVar(&a.passwordCommand, "password-command", "", "a `COMMAND` that prints the password")
	flags.StringVar(&f.TOTPFile, "totp-file", "", "the `FILE` or systemd credential that holds the key for one-time codes")
	flags.StringVar(&a.totpCommand, "totp-command", "", "a `COMMAND` that prints a one-time code")
	flags.BoolVar(&a.wait, "wait", false, "stay until the site works, or say why not (default on a terminal)")

	flags.StringSliceVar(&f.LoginOrigins, "login-origin", nil, "another `ORIGIN` where the password may be typed")
	flags.StringVar(&f.Provider, "provider", "", "the `LABEL` of the sign-on button, where there are several")
	flags.StringVar(&f.Choose, "choose", "", "the `LABEL` of the account or workspace to pick")
	flags.StringArrayVar(&a.fields, "field", nil, "a value for another field of the form, as `NAME=VALUE`")
	flags.BoolVar(&f.PlainLogin, "plain-login", false, `make "signedin login" always --plain`)

	flags.StringSliceVar(&f.Origins, "origin", nil, "another `ORIGIN` of the same app, such as its API's")
	flags.StringVar(&f.CAFile, "ca-file", "", "a `FILE` with a private CA or self-signed certificate to trust")
	flags.BoolVar(&f.AllowHTTP, "allow-http", false, "allow plain HTTP to a host that is not this machine")

	flags.StringVar(&f.LoginURL, "login-url", "", "the login page's `URL` (default: learned)")
	flags.StringVar(&f.LogoutURL, "logout-url", "", "the `URL` that signs out (default: learned)")
	flags.StringVar(&f.CheckURL, "check-url", "",
		"a `URL` that a member and a stranger get different answers from (default: learned)")
	flags.StringVar(&f.SignedInText, "signed-in-text", "", "`TEXT` that only a member's answer has (default: learned)")
	flags.StringVar(&f.TokenCookie, "token-cookie", "", "the session cookie's `NAME` (default: learned)")
	flags.StringVar(&f.AuthPath, "auth-path", "", "better-auth's base `PATH` (default /api/auth)")

	flags.StringVar(&f.TrustFor, "trust-for", "",
		"how old a check may be when the session is lent, as a `DURATION` (default 1s; 15s on better-auth)")
	flags.StringVar(&f.Schedule, "schedule", "",
		"when to check an idle session, as a cron `SPEC` (default every 10m; 1h on better-auth)")
	flags.IntVar(&a.budget, "sign-ins-per-hour", 4, "send the password at most `N` times an hour")
	flags.StringVar(&f.Protocol, "protocol", "", "the chat `PROTOCOL` that the site speaks: conol")
}

// complete turns the arguments and the flags into the site file's keys.
func (a *adding) complete(cmd *cobra.Command, args []string) error {
	f := &a.file
	if len(args) == 2 {
		f.URL = args[1]
	}
	if args[0] == "conol" {
		f.URL, f.LoginURL = cmp.Or(f.URL, "https://conol.ai"), cmp.Or(f.LoginURL, "/login")
		f.Protocol = cmp.Or(f.Protocol, "conol")
		f.PlainLogin = f.PlainLogin || !cmd.Flags().Changed("plain-login") // its sign-in has a human check
	}
	if f.URL == "" {
		return usageError("usage: signedin add NAME URL")
	}
	if !strings.Contains(f.URL, "://") {
		f.URL = "https://" + f.URL
	}
	if cmd.Flags().Changed("sign-ins-per-hour") {
		f.SignInsPerHour = &a.budget
	}
	f.PasswordCommand, f.TOTPCommand = commandLine(a.passwordCommand), commandLine(a.totpCommand)
	f.PasswordFile, f.TOTPFile, f.CAFile = fromHere(f.PasswordFile), fromHere(f.TOTPFile), fromHere(f.CAFile)

	f.Fields = map[string]string{}
	for _, field := range a.fields {
		name, value, ok := strings.Cut(field, "=")
		if !ok {
			return usageError("--field takes NAME=VALUE")
		}
		f.Fields[name] = value
	}
	return nil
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

func (a *adding) run(cmd *cobra.Command, name string) error {
	dir, err := config.SitesDir()
	if err != nil {
		return err
	}
	added, path, err := config.Create(dir, name, a.file)
	if err != nil {
		return err
	}
	fmt.Println("wrote", path)

	conn := connect()
	err = announceSite(cmd.Context(), conn, name)
	atTerminal := !cmd.Flags().Changed("wait") && term.IsTerminal(int(os.Stdout.Fd()))
	switch {
	case errors.Is(err, session.ErrNoDaemon) && !a.wait:
		fmt.Println("next: no daemon is running;", startHint())
	case err != nil:
		return err
	case a.wait, atTerminal && added.Password.IsSet():
		return awaitSignIn(cmd.Context(), conn, name)
	case added.Password.IsSet():
		fmt.Printf("next: run \"signedin token %s\", which waits for the sign-in or says why it failed\n", name)
	default:
		fmt.Printf("next: run \"signedin login %s\", or \"signedin import %[1]s\" with exported cookies\n", name)
	}
	return nil
}

// announceSite has the daemon read the new file, and confirms that it has.
func announceSite(ctx context.Context, conn *api.Conn, name string) error {
	if _, err := api.Call[api.Reloaded](ctx, conn, http.MethodPost, "/v1/reload", nil); err != nil {
		return err
	}
	_, err := api.Call[session.Status](ctx, conn, http.MethodGet, api.SitePath(name), nil)
	if errors.Is(err, session.ErrUnknownSite) {
		return session.Errorf(session.ErrBadConfig, "%s: the daemon reads its site files from another folder", name).
			WithHint(`see "signedin doctor"`)
	}
	return err
}
