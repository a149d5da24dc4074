package auth

import (
	"bytes"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/signedin/signedin/auth/internal/probe"
	"github.com/signedin/signedin/auth/internal/sight"
	"github.com/signedin/signedin/auth/internal/visit"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// checkSiteIsUp asks as a stranger, so that no password is sent to a site that
// is down. With no look, it does not try to see past a recipe that no longer fits.
func checkSiteIsUp(ctx context.Context, s site.Subject, look sight.Look) site.Check {
	v := visit.New(s).As(site.Credential{})
	if !s.RecipeFits() {
		_, failure := openFront(ctx, v)
		return site.Check{Failure: failure}
	}
	check, misfit := follow(ctx, v)
	switch {
	case check.Alive:
		// The probe's answer has become public, so the next sign-in must learn another.
		return site.Check{Recipe: withoutProbe(s.Recipe)}
	case !misfit || look == nil:
		return site.Check{Failure: check.Failure}
	}

	page, failure := openFront(ctx, v)
	switch {
	case failure != nil:
		return site.Check{Failure: failure, Studied: true}
	case page.Invites, invitesInBrowser(ctx, v.Subject, look): // Some sites show their form only to a browser.
		return site.Check{Studied: true}
	}
	return site.Check{Failure: check.Failure, Studied: true}
}

func invitesInBrowser(ctx context.Context, s site.Subject, look sight.Look) bool {
	seen, failure := look(ctx, s)
	if failure != nil {
		return false
	}
	return !seen.Settled || pageOf(s.Site, seen).Invites
}

// openFront asks for the site's url once, and fails for an outage or a mistake in that url.
func openFront(ctx context.Context, v *visit.Visit) (probe.Page, *site.Failure) {
	header := http.Header{"Accept": {probe.PageHeader()["Accept"]}}
	a, failure := v.Send(ctx, visit.Request{URL: v.Site.URL, Header: header, Alone: true})
	if failure != nil {
		return probe.Page{}, failure
	}
	page := probe.ReadPage(v.Site, a)
	if page.Outage != nil {
		return page, page.Outage
	}
	// A page that sends strangers on is no maintenance page, whatever the next one is called.
	page.Invites = page.Invites || a.Redirect() != nil
	return page, misdirected(v.Site, a)
}

// misdirected describes an answer from url which shows that the site is at another address.
func misdirected(s *site.Site, a visit.Answer) *site.Failure {
	if s.URL.Scheme == "http" && a.Status == http.StatusBadRequest && wantsTLS(a.Body) {
		return visit.Mistake(visit.URLHint(s, "https", s.URL.Host), "%s speaks HTTPS, and url says http", s.URL.Host)
	}
	to := a.Redirect()
	if to == nil || s.MayTypeAt(to) || !slices.Contains([]string{"http", "https"}, to.Scheme) {
		return nil
	}
	isElsewhere := isTwin(s.URL, to) || hasMoved(a, to)
	if !isElsewhere || to.Query().Has("client_id") {
		return nil
	}
	hint := visit.URLHint(s, to.Scheme, to.Host)
	return visit.Mistake(hint, "%s redirects to %s", session.Origin(s.URL), session.Origin(to))
}

// isTwin reports whether two origins differ only by "www" or the scheme. Another
// port alone is no twin, since it may well be a sign-on provider's.
func isTwin(a, b *url.URL) bool {
	bare := func(u *url.URL) string { return strings.TrimPrefix(strings.ToLower(u.Hostname()), "www.") }
	onlyPortDiffers := a.Scheme == b.Scheme && a.Port() != b.Port()
	return bare(a) == bare(b) && !onlyPortDiffers
}

// hasMoved reports whether a leads to the same page under another name, for good or on this machine.
func hasMoved(a visit.Answer, to *url.URL) bool {
	samePath := strings.TrimSuffix(to.Path, "/") == strings.TrimSuffix(a.URL.Path, "/")
	if !samePath || to.RawQuery != a.URL.RawQuery {
		return false
	}
	isAlias := session.IsLoopback(to.Hostname()) && to.Port() == a.URL.Port()
	return isAlias || a.Status == http.StatusMovedPermanently || a.Status == http.StatusPermanentRedirect
}

// wantsTLS recognises the page with which web servers answer plain HTTP on a port for HTTPS.
func wantsTLS(body []byte) bool {
	return bytes.Contains(body, []byte("HTTPS")) || bytes.Contains(body, []byte("SSL"))
}
