// Package apps runs real web apps on loopback, each with one account, and holds the suite that tries signedin on them.
// It imports nothing of the product. Real apps call home, so run what uses it through scripts/apps, which also
// installs them.
package apps

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
)

// Password is the password of every account. Passwords also counts WrongPassword, which is that of none.
const (
	Password      = "Correct-horse-9!"
	WrongPassword = "Wrong-horse-7!"
)

// ErrNotInstalled is wrapped by the error of an app that scripts/apps has not installed.
var ErrNotInstalled = errors.New("not installed")

// App is a running app. Its methods may be called from any goroutine.
type App struct {
	Facts
	Name     string
	Origin   string // such as http://127.0.0.1:4567
	URL      string // what a user would give to "signedin add"
	Provider string // the origin of its sign-on provider, if it has one

	server   *server
	provider *server
	traffic  *traffic
}

// Start runs an app until the test ends, and skips the test if it is not installed. Switches are written as
// "TTL=15"; the first lines of each launcher name those that it takes.
func Start(t testing.TB, name string, switches ...string) *App {
	t.Helper()
	app, err := Launch(name, switches...)
	if errors.Is(err, ErrNotInstalled) {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(app.Close)
	return app
}

// Launch is Start for a program that is no test. The caller must call Close.
func Launch(name string, switches ...string) (*App, error) {
	facts, err := ReadFacts(name)
	if err != nil {
		return nil, err
	}
	for _, setting := range switches {
		if subpath, ok := strings.CutPrefix(setting, "SUBPATH="); ok {
			if !facts.TakesSubpath {
				return nil, fmt.Errorf("%s cannot be served under a path", name)
			}
			facts.moveUnder(subpath)
		}
	}
	app := &App{Facts: facts, Name: name, traffic: &traffic{facts: facts}}
	err = app.start(switches)
	if err != nil {
		app.Close()
		return nil, err
	}
	return app, nil
}

func (a *App) start(switches []string) (err error) {
	a.server, err = newServer(a.Name, a.traffic, switches)
	if err != nil {
		return err
	}
	a.Origin = a.server.tap.origin
	a.URL = a.Origin + a.Path
	if a.ProviderCallback != "" {
		a.provider, err = newServer("oidc-provider", a.traffic, switches)
		if err != nil {
			return err
		}
		a.Provider = a.provider.tap.origin
		a.server.env = append(a.server.env, "PROVIDER="+a.Provider)
		a.provider.env = append(a.provider.env, "CALLBACK="+a.Origin+a.ProviderCallback)
		err = a.provider.start()
		if err != nil {
			return err
		}
	}
	return a.server.start()
}

// Close stops the app and deletes its data.
func (a *App) Close() {
	for _, s := range []*server{a.server, a.provider} {
		if s != nil {
			s.close()
		}
	}
}

// Revoke ends every session on the app's side. The provider's session lives on. Requests that arrive meanwhile wait,
// so an app that has to be restarted is never seen to be down.
func (a *App) Revoke() error {
	a.server.tap.gate.Lock()
	defer a.server.tap.gate.Unlock()
	if a.RestartToRevoke {
		a.server.stop()
	}
	_, err := a.server.run("revoke")
	if err != nil {
		return err
	}
	if a.RestartToRevoke {
		return a.server.start()
	}
	return nil
}

// Passwords returns how many requests have brought a password, right or wrong, to the app or its provider.
func (a *App) Passwords() int { return a.traffic.snapshot().passwords }

// BrowserRequests returns how many requests to the app or its provider have come from a browser.
func (a *App) BrowserRequests() int { return a.traffic.snapshot().browsed }

// DirectRequests returns how many requests to the app or its provider have not come from a browser.
func (a *App) DirectRequests() int { return a.traffic.snapshot().direct }

// Writes returns how many times the app has carried out its Write.
func (a *App) Writes() (int, error) {
	if a.Write == nil {
		return 0, fmt.Errorf("%s has no write", a.Name)
	}
	if a.Write.DoneStatus != 0 {
		return a.traffic.snapshot().writes, nil
	}
	count, err := a.server.run("writes")
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(strings.TrimSpace(count))
}

// Log returns what the app has printed.
func (a *App) Log() string { return a.server.log() }
