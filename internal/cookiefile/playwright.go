package cookiefile

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/signedin/signedin/session"
)

// Chromium's limits.
const (
	maxBrowserCookie    = 4096 // name and value together
	maxBrowserAttribute = 1024
)

type storageState struct {
	Cookies []playwrightCookie `json:"cookies"`
	Origins []playwrightOrigin `json:"origins"`
}

type playwrightOrigin struct {
	Origin       string        `json:"origin"`
	LocalStorage []storageItem `json:"localStorage"`
}

type playwrightCookie struct {
	Name     string           `json:"name"`
	Value    string           `json:"value"`
	Domain   string           `json:"domain"`
	Path     string           `json:"path"`
	Expires  int64            `json:"expires"`
	HTTPOnly bool             `json:"httpOnly"`
	Secure   bool             `json:"secure"`
	SameSite session.SameSite `json:"sameSite"`

	PartitionKey      string `json:"partitionKey,omitempty"`
	CrossSiteAncestor *bool  `json:"_crHasCrossSiteAncestor,omitempty"`
}

// playwrightOrigins gives localStorage, the only web storage that a storage state has.
func playwrightOrigins(storage session.Storage) []playwrightOrigin {
	origins := []playwrightOrigin{}
	for _, item := range storage.Items() {
		if item.Area != session.AreaLocal {
			continue
		}
		i := slices.IndexFunc(origins, func(o playwrightOrigin) bool { return o.Origin == item.Origin })
		if i < 0 {
			i = len(origins)
			origins = append(origins, playwrightOrigin{Origin: item.Origin})
		}
		origins[i].LocalStorage = append(origins[i].LocalStorage, storageItem{Name: item.Key, Value: item.Value})
	}
	return origins
}

// playwrightCookies leaves out what no browser can hold, because one such cookie
// makes Playwright refuse the whole file.
func playwrightCookies(jar session.Jar) []playwrightCookie {
	cookies := []playwrightCookie{}
	for _, c := range jar.Filter(browserTakes).Cookies() {
		p := playwrightCookie{
			Name: c.Name, Value: c.Value, Domain: dottedDomain(c), Path: c.Path, Expires: -1, SameSite: c.SameSite,
			HTTPOnly: c.HTTPOnly || hasPrefixFold(c.Name, "__Http-") || hasPrefixFold(c.Name, "__Host-Http-"),
			Secure:   c.Secure || needsSecure(c.Name) || c.Partition != "",
		}
		if !c.Expires.IsZero() {
			p.Expires = c.Expires.Unix()
		}
		wouldBeDropped := c.SameSite == session.SameSiteNone && !p.Secure
		if c.SameSite == "" || wouldBeDropped {
			p.SameSite = session.SameSiteLax
		}
		if c.Partition != "" {
			p.PartitionKey, p.CrossSiteAncestor = c.Partition, new(false)
		}
		cookies = append(cookies, p)
	}
	return cookies
}

func browserTakes(c session.Cookie) bool {
	wholeHost := c.HostOnly && c.Path == "/"
	passesForNamed := strings.Contains(c.Value, "=") || needsSecure(c.Value)
	switch {
	case len(c.Name)+len(c.Value) > maxBrowserCookie, len(c.Path) > maxBrowserAttribute:
		return false
	case hasPrefixFold(c.Name, "__Host-") && !wholeHost:
		return false
	case c.Name == "" && passesForNamed:
		return false
	}
	return utf8.ValidString(c.Name) && utf8.ValidString(c.Value) && utf8.ValidString(c.Path)
}
