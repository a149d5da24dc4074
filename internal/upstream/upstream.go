// Package upstream holds the connections to sites, which checks and lent
// requests share.
package upstream

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"sync"
	"time"
)

const (
	maxIdle        = 256 // connections, to one host or in direct's pool
	idleTimeout    = 30 * time.Second
	maxHeaderBytes = 10 << 20 // of an answer
)

var byRoots sync.Map // PEM text to its *direct

// Trusting returns the transport for sites that trust roots, which is PEM text,
// besides the system's. It verifies TLS and leaves bodies as they are.
func Trusting(roots string) http.RoundTripper {
	t, ok := byRoots.Load(roots)
	if !ok {
		t, _ = byRoots.LoadOrStore(roots, &direct{general: newTransport(roots)})
	}
	return t.(*direct)
}

func newTransport(roots string) *http.Transport {
	t := http.DefaultTransport.(*http.Transport).Clone()
	t.Proxy, t.DialContext = Proxy, withLargeWrites(withLocalhostNames(t.DialContext))
	t.DisableCompression = true
	t.MaxIdleConns, t.MaxIdleConnsPerHost = 4*maxIdle, maxIdle
	t.IdleConnTimeout, t.MaxResponseHeaderBytes = idleTimeout, maxHeaderBytes
	t.HTTP2 = &http.HTTP2Config{SendPingTimeout: 15 * time.Second} // finds a connection that a suspend killed
	if roots != "" {
		pool, err := x509.SystemCertPool()
		if err != nil {
			pool = x509.NewCertPool()
		}
		pool.AppendCertsFromPEM([]byte(roots))
		t.TLSClientConfig = &tls.Config{RootCAs: pool}
	}
	return t
}
