package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/signedin/signedin/auth"
	"github.com/signedin/signedin/internal/api"
	"github.com/signedin/signedin/internal/config"
	"github.com/signedin/signedin/internal/daemon"
	"github.com/signedin/signedin/internal/service"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/internal/socket"
	"github.com/signedin/signedin/internal/version"
	"github.com/signedin/signedin/session"
)

func doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Find what is wrong with this machine's set-up",
		Long: `Check the browser, the socket, lingering, file modes and each site, and give the
fix for each problem. It changes nothing and contacts no site. The exit status
is 1 if it found a problem.`,
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := interruptible(cmd.Context())
			defer stop()
			var d doctor
			if err := d.examine(ctx); err != nil {
				return err
			}
			if d.problems > 0 {
				return exitStatus(exitFailed)
			}
			return nil
		},
	}
}

// doctor prints findings as it makes them.
type doctor struct{ problems int }

func (d *doctor) ok(format string, args ...any) { fmt.Printf("ok       "+format+"\n", args...) }

func (d *doctor) problem(text, fix string) {
	d.problems++
	fmt.Printf("PROBLEM  %s\n", text)
	if fix != "" {
		fmt.Printf("         fix: %s\n", fix)
	}
}

func (d *doctor) findings(all []auth.Finding) {
	for _, f := range all {
		switch {
		case f.OK:
			d.ok("%s", f.Text)
		case f.Mild:
			fmt.Printf("warning  %s\n         fix: %s\n", f.Text, f.Fix)
		default:
			d.problem(f.Text, f.Fix)
		}
	}
}

func (d *doctor) examine(ctx context.Context) error {
	sitesDir, err := config.SitesDir()
	if err != nil {
		return err
	}
	stateDir, err := config.StateDir()
	if err != nil {
		return err
	}
	d.findings(daemon.Browser(nil).Diagnose(ctx))
	health, statuses := d.daemon(ctx, sitesDir)
	d.lingering()

	before := d.problems
	stateDir = cmp.Or(health.StateDir, stateDir)
	for _, path := range []string{stateDir, filepath.Join(stateDir, "sessions.db"), filepath.Join(filepath.Dir(sitesDir), "key")} {
		d.mode(path, 0o077)
	}
	d.mode(sitesDir, 0o022) // a site file names commands, and where a password goes
	files, _ := config.Files(sitesDir)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		d.mode(files[name], 0o022)
	}
	if d.problems == before {
		d.ok("the store, the key and the site files are closed to other users")
	}

	sites, broken, err := config.Load(sitesDir)
	for _, name := range slices.Sorted(maps.Keys(broken)) {
		d.problem(broken[name].Error(), `correct the file and run "signedin reload"`)
	}
	slices.SortFunc(sites, func(a, b *site.Site) int { return strings.Compare(a.Name, b.Name) })
	for _, site := range sites {
		d.site(site, health.OK, statuses[site.Name])
	}
	return err
}

func (d *doctor) daemon(ctx context.Context, sitesDir string) (api.Health, map[string]session.Status) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	var all []session.Status
	conn := connect()
	health, err := api.Call[api.Health](ctx, conn, http.MethodGet, "/healthz", nil)
	if err == nil {
		all, err = api.Call[[]session.Status](ctx, conn, http.MethodGet, "/v1/sites", nil)
	}
	switch {
	case errors.Is(err, session.ErrNoDaemon):
		d.problem(err.Error(), cmp.Or(session.AsError(err, "").Hint, startHint()))
		return api.Health{}, nil
	case err != nil:
		d.problem("the socket does not work: "+err.Error(), "restart the daemon, and read its log")
		return api.Health{}, nil
	}
	d.ok("the daemon answers at %s", health.Socket)
	if d.mode(health.Socket, 0o077); health.Socket == socket.Default() && os.Getenv("SIGNEDIN_SOCKET") == "" {
		d.mode(filepath.Dir(health.Socket), 0o077)
	}
	if health.Version != version.Number {
		d.problem(fmt.Sprintf("the daemon is version %s, and this command is %s", health.Version, version.Number), "restart the daemon")
	}
	if health.SitesDir != sitesDir {
		d.problem(fmt.Sprintf("the daemon reads site files from %s, and this command from %s", health.SitesDir, sitesDir),
			"export SIGNEDIN_CONFIG_DIR="+filepath.Dir(health.SitesDir))
	}
	statuses := make(map[string]session.Status, len(all))
	for _, s := range all {
		statuses[s.Name] = s
	}
	return health, statuses
}

func (d *doctor) lingering() {
	if enabled, lingers := service.Lingering(); enabled && lingers {
		d.ok("the user service runs while you are logged out")
	} else if enabled {
		d.problem(notLingering, service.LingerCommand())
	}
}

// mode reports a file that has any of the forbidden permissions. A missing one is fine.
func (d *doctor) mode(path string, forbidden fs.FileMode) {
	if info, err := os.Stat(path); err == nil && info.Mode()&forbidden != 0 {
		d.problem(fmt.Sprintf("%s has mode %04o, which opens it to other users", path, info.Mode().Perm()),
			fmt.Sprintf("chmod %o %s", info.Mode().Perm()&0o700, path))
	}
}

func (d *doctor) site(file *site.Site, running bool, s session.Status) {
	before := d.problems
	for _, secret := range []site.SecretSource{file.Password, file.TOTP} {
		// A file that only the daemon can see is a systemd credential, so a
		// running daemon's word counts for more than this process's.
		if _, err := os.Stat(secret.File); secret.File != "" && err != nil && !running {
			d.problem(fmt.Sprintf("%s: %v", file.Name, err), "put the secret in that file, with mode 600, or load it as a systemd credential")
		}
		d.mode(secret.File, 0o077)
	}
	for _, command := range [][]string{
		file.Password.Command, file.TOTP.Command, file.Hooks.OnNeedsLogin, file.Hooks.OnExpiring, file.Hooks.OnRenewed,
	} {
		if command == nil {
			continue
		}
		if _, err := exec.LookPath(command[0]); err != nil {
			d.problem(fmt.Sprintf("%s: %v", file.Name, err), "install that program, or give its whole path in the site file")
		}
	}
	hint := s.Hint
	s.Hint = ""
	switch line := fmt.Sprintf("%s: %s; %s", file.Name, s.State, describe(s, time.Now())); {
	case !running && d.problems == before:
		d.ok("%s: the site file is valid", file.Name)
	case !running:
	case s.Name == "" || s.ConfigError != "":
		d.problem(file.Name+": the daemon has not read this site file as it is now", `run "signedin reload"`)
	case s.SaveError != "" || s.SinkError != "":
		d.problem(line, "free some space, or make that folder writable for the daemon")
	case s.Reason != "" && s.State != session.StateLoggedOut:
		d.problem(line, cmp.Or(strings.TrimPrefix(hint, `run "signedin doctor", or `), "see that "+s.URL+" can be reached from here"))
	default:
		d.ok("%s", line)
	}
}
