package auth

import (
	"net/url"
	"slices"
	"strings"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// unlistedProviders returns the origins among visited that were asked to sign
// the person in, and that the site does not list. A mail site that the person
// fetched a code from is not one.
func unlistedProviders(s *site.Site, visited []*url.URL) []string {
	var origins []string
	for _, u := range visited {
		origin := session.Origin(u)
		if !s.MayTypeAt(u) && asksForSignOn(s, u) && !slices.Contains(origins, origin) {
			origins = append(origins, origin)
		}
	}
	return origins
}

// asksForSignOn recognises a request of SAML's, or one that says where on the
// site or at a listed provider to return to, as OAuth's and CAS's do.
func asksForSignOn(s *site.Site, u *url.URL) bool {
	for name, values := range u.Query() {
		if strings.EqualFold(name, "SAMLRequest") {
			return true
		}
		if back, err := url.Parse(values[0]); err == nil && s.MayTypeAt(back) {
			return true
		}
	}
	return false
}
