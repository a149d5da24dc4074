// Package probe verifies a site by a request that a member and a stranger get different answers to.
package probe

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/signedin/signedin/auth/internal/visit"
	"github.com/signedin/signedin/internal/lend/transport"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

const maxRedirects = 5

// Check judges the visit's credential by the site's check_url.
func Check(ctx context.Context, v *visit.Visit) site.Check {
	u := v.Site.CheckURL
	for range maxRedirects {
		a, failure := v.Get(ctx, u)
		if failure != nil {
			return site.Check{Failure: failure}
		}
		next := a.Redirect()
		if a.Status == http.StatusUnauthorized || next != nil && asksForLogin(v.Site, next) {
			return site.Check{}
		}
		v.Take(a)
		switch {
		case a.Status/100 == 2:
			return site.Check{Alive: true}
		case next == nil || !strings.HasPrefix(next.Path, u.Path):
			return site.Check{Failure: visit.Unclear(a)}
		}
		u = next
	}
	return site.Check{Failure: site.Failf(session.CauseSiteDown, "%s redirects in a loop", v.Site.CheckURL.Path)}
}

func asksForLogin(s *site.Site, to *url.URL) bool {
	if s.LoginURL != nil && transport.IsPage(to, s.LoginURL) {
		return true
	}
	return strings.Contains(to.Path, "login") || !s.Covers(to) && s.MayTypeAt(to)
}

// Carriers returns the cookies that may carry the session: the only one, or the HttpOnly ones.
func Carriers(jar session.Jar) []session.Place {
	cookies := jar.Cookies()
	if len(cookies) > 1 {
		cookies = slices.DeleteFunc(slices.Clone(cookies), func(c session.Cookie) bool { return !c.HTTPOnly })
	}
	var places []session.Place
	for _, c := range cookies {
		places = append(places, session.Place{Area: session.AreaCookie, Name: c.Name})
	}
	return places
}
