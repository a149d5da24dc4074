package cookiefile

import (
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
	Origins [0]struct{}        `json:"origins"`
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

// playwrightState leaves out what no browser can hold, because one such cookie
// makes Playwright refuse the whole file.
func playwrightState(jar session.Jar) storageState {
	state := storageState{Cookies: []playwrightCookie{}}
	for _, c := range jar.Filter(browserTakes).Cookies() {
		p := playwrightCookie{
			Name: c.Name, Value: c.Value, Domain: dottedDomain(c), Path: c.Path, Expires: -1, SameSite: c.SameSite,
			HTTPOnly: c.HTTPOnly || hasPrefixFold(c.Name, "__Http-") || hasPrefixFold(c.Name, "__Host-Http-"),
			Secure:   c.Secure || needsSecure(c.Name) || c.Partition != "",
		}
		if !c.Expires.IsZero() {
			p.Expires = c.Expires.Unix()
		}
		if c.SameSite == "" || c.SameSite == session.SameSiteNone && !p.Secure { // the latter would be dropped
			p.SameSite = session.SameSiteLax
		}
		if c.Partition != "" {
			p.PartitionKey, p.CrossSiteAncestor = c.Partition, new(false)
		}
		state.Cookies = append(state.Cookies, p)
	}
	return state
}

func browserTakes(c session.Cookie) bool {
	switch {
	case len(c.Name)+len(c.Value) > maxBrowserCookie, len(c.Path) > maxBrowserAttribute:
		return false
	case hasPrefixFold(c.Name, "__Host-") && (!c.HostOnly || c.Path != "/"):
		return false
	case c.Name == "" && (strings.Contains(c.Value, "=") || needsSecure(c.Value)):
		return false
	}
	return utf8.ValidString(c.Name) && utf8.ValidString(c.Value) && utf8.ValidString(c.Path)
}
