package upstream

import (
	"context"
	"net"
	"net/http"
	"net/url"
	"strings"
)

// isUnderLocalhost reports whether host is a name such as app.localhost, which
// browsers take for loopback and most resolvers do not know (RFC 6761).
func isUnderLocalhost(host string) bool {
	return strings.HasSuffix(strings.TrimSuffix(strings.ToLower(host), "."), ".localhost")
}

type dialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

func withLocalhostNames(dial dialFunc) dialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		host, port, err := net.SplitHostPort(address)
		if err == nil && isUnderLocalhost(host) {
			address = net.JoinHostPort("localhost", port)
		}
		return dial(ctx, network, address)
	}
}

// Proxy returns the proxy that the environment gives for r, or nil. Loopback never has one.
func Proxy(r *http.Request) (*url.URL, error) {
	if isUnderLocalhost(r.URL.Hostname()) {
		return nil, nil
	}
	return http.ProxyFromEnvironment(r)
}
