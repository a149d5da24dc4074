package client_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/signedin/signedin/internal/api"
	"github.com/signedin/signedin/internal/config"
	"github.com/signedin/signedin/internal/daemon"
	"github.com/signedin/signedin/session"
)

func TestMain(m *testing.M) {
	if err := withDaemon(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// withDaemon gives the examples a real daemon that is signed in to "notes" and not to "wiki".
func withDaemon(m *testing.M) error {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Cookie") != "sid=1" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		_, _ = io.WriteString(w, `{"email":"ada@example.com"}`)
	}))
	defer site.Close()
	dir, err := os.MkdirTemp("", "si")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	for _, name := range []string{"notes", "wiki"} {
		_, _, failed := config.Create(filepath.Join(dir, "sites"), name, config.File{URL: site.URL, CheckURL: "/api/me"})
		err = errors.Join(err, failed)
	}
	for _, key := range []string{"SIGNEDIN_CONFIG_DIR", "SIGNEDIN_STATE_DIR", "XDG_RUNTIME_DIR", "PATH"} { // no notify-send on that PATH
		err = errors.Join(err, os.Setenv(key, dir))
	}
	if err = errors.Join(err, os.Setenv("SIGNEDIN_SOCKET", filepath.Join(dir, "sock"))); err != nil {
		return err
	}

	ctx, stop := context.WithCancel(context.Background())
	served := make(chan error)
	go func() {
		err := daemon.Serve(ctx, daemon.Options{Log: slog.New(slog.DiscardHandler)})
		stop()
		served <- err
	}()
	for err = session.ErrNoDaemon; errors.Is(err, session.ErrNoDaemon) && ctx.Err() == nil; time.Sleep(time.Millisecond) {
		_, err = api.Call[api.Imported](ctx, api.Connect(""), http.MethodPut, "/v1/sites/notes/session", strings.NewReader("sid=1"))
	}
	if err == nil {
		m.Run() // the testing package keeps the status
	}
	stop()
	return errors.Join(err, <-served)
}
