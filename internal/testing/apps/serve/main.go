// Command serve is "scripts/apps --serve". It starts apps, and runs a command or a shell with their facts in its
// environment.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"

	"github.com/signedin/signedin/internal/testing/apps"
)

func main() {
	err := run(os.Args[1:])
	if err == nil {
		return
	}
	fmt.Fprintln(os.Stderr, "apps:", err)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		os.Exit(exit.ExitCode())
	}
	os.Exit(1)
}

// run takes NAME... [SWITCH=VALUE]... [-- COMMAND...].
func run(args []string) error {
	var command, names, switches []string
	if i := slices.Index(args, "--"); i >= 0 {
		args, command = args[:i], args[i+1:]
	}
	for _, arg := range args {
		if strings.Contains(arg, "=") {
			switches = append(switches, arg)
		} else {
			names = append(names, arg)
		}
	}
	env := os.Environ()
	for i, name := range names {
		app, err := apps.Launch(name, switches...)
		if err != nil {
			return err
		}
		defer app.Close()
		control := httptest.NewServer(controls(app))
		defer control.Close()
		prefix := strings.ToUpper(strings.ReplaceAll(name, "-", "_")) + "_"
		for _, variable := range variables(app, control.URL) {
			env = append(env, prefix+variable)
			if i == 0 {
				env = append(env, variable)
			}
		}
		fmt.Fprintf(os.Stderr, "apps: %s is at %s\n", name, app.URL)
	}
	if len(command) == 0 {
		command = []string{cmp.Or(os.Getenv("SHELL"), "sh")}
	}
	signal.Notify(make(chan os.Signal, 1), os.Interrupt) // Ctrl-C is for the command
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = env, os.Stdin, os.Stdout, os.Stderr
	return cmd.Run()
}

func variables(app *apps.App, control string) []string {
	list := []string{
		"URL=" + app.URL, "ORIGIN=" + app.Origin, "PROVIDER=" + app.Provider, "USER=" + app.User,
		"PASSWORD=" + apps.Password, "PRIVATE=" + app.Private, "MEMBER_TEXT=" + app.MemberText, "CONTROL=" + control,
	}
	if w := app.Write; w != nil {
		list = append(list, "WRITE_METHOD="+w.Method, "WRITE_PATH="+w.Path)
		list = append(list, "WRITE_TYPE="+w.ContentType, "WRITE_BODY="+w.Body)
	}
	return list
}

// controls gives a shell the methods of an app.
func controls(app *apps.App) http.Handler {
	mux := http.NewServeMux()
	handle(mux, "/revoke", func() (string, error) { return "revoked", app.Revoke() })
	handle(mux, "/passwords", func() (int, error) { return app.Passwords(), nil })
	handle(mux, "/writes", app.Writes)
	handle(mux, "/ended", func() (bool, error) { return app.Ended(app.LastSession()) })
	handle(mux, "/log", func() (string, error) { return app.Log(), nil })
	return mux
}

func handle[T any](mux *http.ServeMux, path string, action func() (T, error)) {
	mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
		result, err := action()
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		fmt.Fprintln(w, result)
	})
}
