package main

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/signedin/signedin/internal/config"
	"github.com/signedin/signedin/internal/version"
)

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "signedin",
		Short: "Stay signed in to web apps, and lend the sessions to your own tools",
		Long: `signedin keeps you signed in to web apps that have a login page and no API key,
and lends the sessions to your own tools.

Exit status: 0 done, 1 failed, 2 bad usage or configuration, 3 a person must
sign in, 4 no daemon.`,
		Example: `  signedin serve &
  signedin add notes https://notes.example.com
  signedin login notes
  signedin fetch notes /api/me`,
		Version: version.Number, SilenceErrors: true, SilenceUsage: true, DisableAutoGenTag: true,
	}
	addGroup(root, "Use a session:",
		tokenCommand(), fetchCommand(), execCommand(), exportCommand(), refreshCommand(), askCommand(),
	)
	addGroup(root, "Sign in and out:", loginCommand(), importCommand(), logoutCommand())
	addGroup(root, "Manage sites:",
		addCommand(), removeCommand(), reloadCommand(), statusCommand(), explainCommand(), eventsCommand(),
		grantCommand(), auditCommand(),
	)
	addGroup(root, "Run the daemon:",
		serveCommand(), serviceCommand(), doctorCommand(),
	)
	root.AddCommand(dialStdioCommand())
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, c := range commands {
		c.GroupID = title
		root.AddCommand(c)
	}
}

func run(args []string) error {
	root, understood := rootCommand(), false
	root.SetArgs(args)
	// Whatever fails before this runs is a mistake in the command line.
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := cmd.ValidateRequiredFlags()
		understood = err == nil
		return err
	}
	cmd, err := root.ExecuteC()
	if err != nil && !understood {
		return usageError("%s", strings.Join(strings.Fields(err.Error()), " ")).WithHint(`see "%s --help"`, cmd.CommandPath())
	}
	return err
}

// takes checks the number of arguments, and shows the usage line if it is wrong.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		lacksFirst := least > 0 && len(args) > 0 && args[0] == ""
		if len(args) < least || len(args) > most || lacksFirst {
			return usageError("usage: %s", strings.TrimSuffix(cmd.UseLine(), " [flags]"))
		}
		return nil
	}
}

// parent returns a command that only holds others.
func parent(use, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: use, Short: short, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(commands...)
	return cmd
}

// completeSite completes the first argument from the site files, so it needs no daemon.
func completeSite(_ *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	dir, _ := config.SitesDir()
	files, _ := config.Files(dir) // on an error there is nothing to offer
	return slices.Sorted(maps.Keys(files)), cobra.ShellCompDirectiveNoFileComp
}

func completeFlag(cmd *cobra.Command, flag string, values ...string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
}
