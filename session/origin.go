package session

import (
	"net/netip"
	"net/url"
	"strconv"
	"strings"
)

// Origin returns u's scheme, host and port as a browser writes them: in lower
// case, and without a default port.
func Origin(u *url.URL) string {
	host := strings.ToLower(u.Host)
	switch u.Scheme {
	case "https":
		host = strings.TrimSuffix(host, ":443")
	case "http":
		host = strings.TrimSuffix(host, ":80")
	}
	return u.Scheme + "://" + host
}

// SameOrigin reports whether a and b share scheme, host and port.
func SameOrigin(a, b *url.URL) bool {
	if a.Scheme != b.Scheme {
		return false
	}
	return a.Host == b.Host || Origin(a) == Origin(b)
}

// IsLoopback reports whether host, with no port, names this machine.
func IsLoopback(host string) bool {
	if host == "localhost" || strings.HasSuffix(host, ".localhost") {
		return true
	}
	if !isAddress(host) {
		return false
	}
	return netip.MustParseAddr(host).IsLoopback()
}

const (
	httpPort  = 80
	httpsPort = 443
)

// PortOf returns the port that u is reached on.
func PortOf(u *url.URL) uint16 {
	if text := u.Port(); text != "" {
		port, _ := strconv.ParseUint(text, 10, 16) // a port out of range is no port that a cookie has
		return uint16(port)
	}
	if u.Scheme == "http" {
		return httpPort
	}
	return httpsPort
}

// samePort counts an unknown port as any, and HTTP's and HTTPS's own as one,
// since a site may redirect from one to the other.
func samePort(a, b uint16) bool {
	if a == b || a == 0 || b == 0 {
		return true
	}
	return min(a, b) == httpPort && max(a, b) == httpsPort
}
