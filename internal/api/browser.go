package api

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/signedin/signedin/session"
)

// RefuseBrowsers returns an error for a request to a loopback listener that a
// web page could have made: directly, or through a name rebound to loopback.
func RefuseBrowsers(r *http.Request) error {
	if host := (&url.URL{Host: r.Host}).Hostname(); !session.IsLoopback(strings.ToLower(host)) {
		return session.Errorf(session.ErrForbidden, "the Host header must name this machine's loopback address")
	}
	if r.Header["Origin"] != nil || r.Header["Sec-Fetch-Site"] != nil {
		return session.Errorf(session.ErrForbidden, "requests from a browser are refused").WithHint("send no Origin header")
	}
	return nil
}
