package chrome

import (
	"net/url"
	"strings"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/internal/upstream"
	"github.com/signedin/signedin/session"
)

// SetupFailure returns the failure for a request that this machine's settings
// stopped, or else nil. Waiting cures neither a certificate nor a proxy's password.
func (c *Chrome) SetupFailure(r Response) *site.Failure {
	if c.Status().ProxyRefused {
		f := site.Failf(session.CauseSetup, "the proxy wants a password, and has been given none that it accepts")
		f.Hint = "give the daemon HTTPS_PROXY=http://USER:PASSWORD@HOST:PORT"
		return f
	}
	u, err := url.Parse(r.URL)
	if err != nil || !strings.HasPrefix(r.Error, "net::ERR_CERT") {
		return nil
	}
	fault := upstream.Untrusted
	switch r.Error {
	case "net::ERR_CERT_COMMON_NAME_INVALID":
		fault = upstream.WrongName
	case "net::ERR_CERT_DATE_INVALID":
		fault = upstream.OutOfDate
	}
	return fault.Failure(u)
}
