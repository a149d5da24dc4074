package chrome

import (
	"net/url"
	"strings"

	"github.com/signedin/signedin/internal/site"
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
	fault := `is not trusted; if it is your own, add ca_file = "ca.pem" to the site file`
	switch r.Error {
	case "net::ERR_CERT_COMMON_NAME_INVALID":
		fault = "is not for that name; use a name that it lists under subjectAltName, or issue a new one"
	case "net::ERR_CERT_DATE_INVALID":
		fault = "has expired or is not valid yet; renew it, or correct this machine's clock"
	}
	return site.Failf(session.CauseSetup, "the certificate of %s %s", site.Printable(u.Host), fault)
}
