package auth_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/signedin/signedin/auth"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/internal/testing/testsite"
	"github.com/signedin/signedin/session"
)

type acceptFunc = func(context.Context, session.Jar) (bool, error)

// openWindow starts Login, and returns a function that waits for its result.
func openWindow(ctx context.Context, t *testing.T, config *site.Site, seed session.Jar, accept acceptFunc) func() error {
	browser := &auth.Browser{Path: testsite.Chrome(t), WorkDir: t.TempDir()}
	ctx, cancel := context.WithTimeout(ctx, testPatience)
	done := make(chan struct{})
	var err error
	go func() {
		defer close(done)
		err = browser.Login(ctx, subjectOf(config, seed), func(ctx context.Context, c site.Credential) (bool, error) {
			return accept(ctx, c.Jar)
		})
	}()
	t.Cleanup(func() {
		cancel()
		<-done
		expectNothingLeft(t, browser.WorkDir)
	})
	return func() error { <-done; return err }
}

func TestLogin(t *testing.T) {
	desktop := testsite.StartDesktop(t)
	t.Setenv("DISPLAY", desktop.Display)
	site := testsite.Start(t, testsite.Options{Passkey: true, SecureCookies: true})
	config := site.Config()
	var offers atomic.Int32
	var accepted session.Jar
	verify := func(ctx context.Context, jar session.Jar) (bool, error) {
		offers.Add(1)
		accepted = jar
		return new(auth.Browser).Check(ctx, subjectOf(config, jar), true).Alive, ctx.Err()
	}

	t.Run("a person signs in", func(t *testing.T) {
		seed := session.NewJar(session.Cookie{Name: "theme", Value: "dark", Domain: "127.0.0.1", HostOnly: true, Path: "/"})
		result := openWindow(t.Context(), t, config, seed, verify)
		desktop.SignIn(t, site.User, site.Password)
		if err := result(); err != nil {
			t.Fatal(err)
		}
		if _, ok := accepted.Get("theme"); !ok {
			t.Error("the seed is missing from the jar")
		}
		// The passkey cookie comes first, and is no session.
		if offers.Load() > 2 || site.Passwords() != 1 {
			t.Errorf("%d offers and %d passwords, want at most 2 and 1", offers.Load(), site.Passwords())
		}
	})
	t.Run("the window is closed", func(t *testing.T) {
		result := openWindow(t.Context(), t, config, session.Jar{}, verify)
		desktop.CloseWindow(t)
		if err := result(); !errors.Is(err, auth.ErrWindowClosed) {
			t.Errorf("got %v", err)
		}
	})
	t.Run("accept fails", func(t *testing.T) {
		refusal := errors.New("no daemon")
		result := openWindow(t.Context(), t, config, session.Jar{}, func(context.Context, session.Jar) (bool, error) { return false, refusal })
		if err := result(); !errors.Is(err, refusal) {
			t.Errorf("got %v", err)
		}
	})
	t.Run("cancelled", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		result := openWindow(ctx, t, config, session.Jar{}, verify)
		desktop.Focus(t, "^Log in to Notes")
		cancel()
		if err := result(); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	})
	for name, display := range map[string]string{"no display": "", "a display that is not there": "nonsense"} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("DISPLAY", display)
			t.Setenv("WAYLAND_DISPLAY", "")
			if err := openWindow(t.Context(), t, config, session.Jar{}, verify)(); !errors.Is(err, auth.ErrNoDisplay) {
				t.Errorf("got %v", err)
			}
		})
	}
}
