package chrome

import (
	"net/url"
	"strings"
)

// Proxy says how Chrome reaches the network. The zero value is directly.
type Proxy struct {
	URL    *url.URL // a password in it is given only when the proxy asks, and over the pipe
	Bypass []string // hosts that are reached directly
}

// noNetwork leads every request, those for loopback too, to a port that Chrome refuses to dial.
func noNetwork() Proxy {
	return Proxy{URL: &url.URL{Scheme: "http", Host: "127.0.0.1:0"}, Bypass: []string{"<-loopback>"}}
}

func (p Proxy) hasPassword() bool { return p.URL != nil && p.URL.User != nil }

func (p Proxy) flags() []string {
	if p.URL == nil {
		return nil
	}
	// Chrome's socks5 is what others call socks5h.
	server := strings.TrimSuffix(p.URL.Scheme, "h") + "://" + p.URL.Host
	return []string{"proxy-server=" + server, "proxy-bypass-list=" + strings.Join(p.Bypass, ";")}
}
