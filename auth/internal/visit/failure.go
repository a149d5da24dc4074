package visit

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/signedin/signedin/internal/retryafter"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// Unreachable describes a request that got no answer.
func Unreachable(err error) *site.Failure {
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return site.Failf(session.CauseSiteDown, "the site did not answer in time")
	case errors.Is(session.Unquoted(err), session.ErrNotHTTP):
		return site.Failf(session.CauseSiteDown, "the site's answer is not valid HTTP")
	}
	return site.Failf(session.CauseSiteDown, "the site cannot be reached: %s", site.Printable(err.Error()))
}

// Unclear describes an answer that says nothing about the session.
func Unclear(a Answer) *site.Failure {
	name := http.StatusText(a.Status)
	f := site.Failf(session.CauseSiteDown, "%s answered %d %s", a.URL.EscapedPath(), a.Status, name)
	f.RetryAfter = retryafter.Of(a.Header)
	return f
}

// IsOutage reports whether a status is about the site's state, and not about the request.
func IsOutage(status int) bool {
	isBusy := status == http.StatusTooManyRequests || status == http.StatusRequestTimeout
	return isBusy || status >= http.StatusInternalServerError
}

// diagnose tells a mistake in the site file from an outage. A wrong name or a
// wrong host's certificate is a mistake only on a site that has never worked:
// otherwise it is the network's doing, as behind a hotel's sign-in page.
func (v *Visit) diagnose(u *url.URL, err error) *site.Failure {
	isNew := v.Recipe.Kind == "" && v.Site.Covers(u)
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return Mistake(`if you trust it, save it or its CA's certificate and add: ca_file = "ca.pem"`,
			"the certificate of %s is not signed by an authority that this machine trusts", u.Host)
	}
	if _, ok := errors.AsType[x509.HostnameError](err); ok && isNew {
		return Mistake("set url to a name that the certificate has",
			"the certificate of %s is for another name", u.Host)
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return Mistake("renew it, or correct this machine's clock",
			"the certificate of %s has expired or is not valid yet", u.Host)
	}
	if header, ok := errors.AsType[tls.RecordHeaderError](err); ok && string(header.RecordHeader[:]) == "HTTP/" {
		return Mistake(URLHint(v.Site, "http", u.Host), "%s speaks plain HTTP, and url says https", u.Host)
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok && lookup.IsNotFound && isNew && isOnline() {
		return Mistake("check the spelling of url, and any VPN that the name needs",
			"no host is called %s", u.Hostname())
	}
	return Unreachable(err)
}

// isOnline reports whether the machine is on a network. Some resolvers call every name unknown when it is not.
func isOnline() bool {
	addresses, _ := net.InterfaceAddrs() // with an error there are none
	return slices.ContainsFunc(addresses, func(a net.Addr) bool {
		network, ok := a.(*net.IPNet)
		return ok && network.IP.IsGlobalUnicast()
	})
}

// Mistake describes something that the person must put right in the site file.
func Mistake(hint, format string, args ...any) *site.Failure {
	f := site.Failf(session.CauseSetup, "%s", site.Printable(fmt.Sprintf(format, args...)))
	f.Hint = site.Printable(hint)
	return f
}

// URLHint gives the lines that move a site's url to another scheme and host.
func URLHint(s *site.Site, scheme, host string) string {
	moved := *s.URL
	moved.Scheme, moved.Host = scheme, host
	hint := fmt.Sprintf("in the site file, write: url = %q", moved.String())
	if scheme == "http" && !session.IsLoopback(strings.ToLower(moved.Hostname())) {
		hint += " and allow_http = true"
	}
	return hint
}
