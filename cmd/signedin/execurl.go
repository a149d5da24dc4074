package main

import (
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"strings"

	"github.com/signedin/signedin/internal/api"
	"github.com/signedin/signedin/internal/lend/proxy"
	"github.com/signedin/signedin/internal/server"
	"github.com/signedin/signedin/internal/socket"
	"github.com/signedin/signedin/session"
)

// serveSite passes requests on to the daemon's proxy until this process ends,
// and returns the base URL. The secret in that keeps web pages out; other users
// can read it in an argument list, so the caller's user is checked as well.
func serveSite(name string, scope api.Scope) (string, error) {
	tcp, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	r := &relay{
		secret: "/" + strings.ToLower(rand.Text()), mount: api.SitePath(name) + api.LimitedRoute,
		scope: scope.Encode(), daemon: connect().Transport,
	}
	l := &server.Listener{Listener: tcp, Admit: socket.SameUser, Handler: r.serve, Log: slog.New(slog.DiscardHandler)}
	l.Start(func(err error) { note("SIGNEDIN_URL has stopped working: %v", err) })
	return fmt.Sprintf("http://%s%s", tcp.Addr(), r.secret), nil
}

// relay turns a path under secret into the same path under the daemon's mount.
type relay struct {
	secret, mount string
	scope         string
	daemon        http.RoundTripper
}

func (y *relay) serve(w http.ResponseWriter, r *http.Request) {
	if err := api.RefuseBrowsers(r); err != nil {
		api.WriteError(w, err)
		return
	}
	path, _, _ := strings.Cut(r.RequestURI, "?")
	if !y.isUnderSecret(path) {
		api.WriteError(w, session.Errorf(session.ErrForbidden, "this address is not under SIGNEDIN_URL").
			WithHint("append the site's path to the whole of it"))
		return
	}
	proxy.Forward(httputil.ReverseProxy{
		Transport: y.daemon,
		Rewrite: func(pr *httputil.ProxyRequest) {
			pr.Out.URL.Scheme, pr.Out.URL.Host, pr.Out.URL.RawQuery = "http", "signedin", r.URL.RawQuery
			pr.Out.URL.Opaque = y.mount + path[len(y.secret):]
			pr.Out.Header.Set(api.ScopeHeader, y.scope)
		},
		ModifyResponse: func(resp *http.Response) error {
			if rest, ok := strings.CutPrefix(resp.Header.Get("Location"), y.mount); ok {
				resp.Header.Set("Location", y.secret+rest)
			}
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			api.WriteError(w, session.AsError(err, session.ErrUnavailable))
		},
	}, w, r)
}

func (y *relay) isUnderSecret(path string) bool {
	want, path := y.secret+"/", path+"/"
	given := path[:min(len(want), len(path))]
	return subtle.ConstantTimeCompare([]byte(given), []byte(want)) == 1
}
