package session

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"strings"
	"time"
)

// Limits on cookies. Browsers stop at 4096 bytes a cookie and 180 a domain.
const (
	MaxCookieBytes = 8 << 10 // name and value together
	MaxCookies     = 1000    // in one site's jar

	maxCookieLife = 400 * 24 * time.Hour // RFC 6265bis, section 5.5
)

// SameSite is a cookie's SameSite attribute. It is empty when the site set none.
type SameSite string

// The values of SameSite.
const (
	SameSiteStrict SameSite = "Strict"
	SameSiteLax    SameSite = "Lax"
	SameSiteNone   SameSite = "None"
)

// ParseSameSite reads the attribute in any letter case. Anything unknown is unset.
func ParseSameSite(s string) SameSite {
	for _, v := range []SameSite{SameSiteStrict, SameSiteLax, SameSiteNone} {
		if strings.EqualFold(s, string(v)) {
			return v
		}
	}
	return ""
}

// Cookie is one cookie, byte for byte as the site set it; net/http's type
// alters or drops values that browsers accept. It prints as "[secret]", name
// included, because better-auth puts tokens in some names.
type Cookie struct {
	hidden
	Name      string
	Value     string
	Domain    string // lower case, with no leading dot and no port
	Path      string
	Expires   time.Time // zero for a cookie that lasts as long as the browser
	SameSite  SameSite
	Partition string // the top-level site of a partitioned cookie
	// GuessedFor is, for a Guessed cookie, the path that the site's pages are
	// under. It is empty for the whole host.
	GuessedFor string

	// The small fields stand together, so that no room goes on padding.

	// Port is that of the origin that set the cookie, or 0 if it is not known.
	// Browsers share cookies between a host's ports, which may be different apps.
	Port     uint16
	HostOnly bool
	Secure   bool
	HTTPOnly bool
	// Guessed marks a cookie whose scope is not known, as from a pasted header.
	// A cookie of the same name replaces it if the site sets that for all its pages.
	Guessed bool
	// Added marks a cookie that the site added after the sign-in. Only these
	// are evicted from a crowded jar.
	Added bool
}

// Validate reports why c cannot be sent in a Cookie header. The error holds
// none of the cookie's text.
func (c Cookie) Validate() error {
	switch {
	case c.Name == "" && c.Value == "":
		return errors.New("the cookie has no name and no value")
	case len(c.Name)+len(c.Value) > MaxCookieBytes:
		return fmt.Errorf("the cookie is over %d bytes", MaxCookieBytes)
	case strings.ContainsFunc(c.Name, breaksHeader) || strings.Contains(c.Name, "="):
		return errors.New("the cookie's name holds a control character, a semicolon or an equals sign")
	case strings.ContainsFunc(c.Value, breaksHeader):
		return errors.New("the cookie's value holds a control character or a semicolon")
	case c.Domain == "" || c.Domain[0] == '.' || strings.ContainsFunc(c.Domain, breaksHeader):
		return errors.New("the cookie has no valid domain")
	case !strings.HasPrefix(c.Path, "/") || strings.ContainsFunc(c.Path, breaksHeader):
		return errors.New("the cookie has no valid path")
	case c.Expires.UTC().Year() > 9999 || c.Expires.UTC().Year() < 0:
		return errors.New("the cookie's expiry is out of range")
	}
	return nil
}

func breaksHeader(r rune) bool { return r < ' ' || r == 0x7f || r == ';' }

// Expired reports whether c's time has passed.
func (c Cookie) Expired(now time.Time) bool {
	return !c.Expires.IsZero() && !now.Before(c.Expires)
}

// MatchesHost reports whether a browser would send c to some URL on host,
// which must be in lower case and have no port.
func (c Cookie) MatchesHost(host string) bool {
	if host == c.Domain {
		return true
	}
	return !c.HostOnly && isSubdomain(host, c.Domain)
}

// BelongsTo reports whether c may be sent to some URL on u's origin.
func (c Cookie) BelongsTo(u *url.URL) bool {
	return c.belongsTo(strings.ToLower(u.Hostname()), PortOf(u))
}

func (c Cookie) belongsTo(host string, port uint16) bool {
	if c.HostOnly {
		return host == c.Domain && samePort(c.Port, port)
	}
	return c.MatchesHost(host)
}

// keepsItsPrefix holds a cookie to the rules of RFC 6265bis, section 4.1.3.
func (c Cookie) keepsItsPrefix(hasDomain bool) bool {
	name := strings.ToLower(cmp.Or(c.Name, c.Value))
	switch {
	case strings.HasPrefix(name, "__secure-"):
		return c.Name != "" && c.Secure
	case strings.HasPrefix(name, "__host-"):
		return c.Name != "" && c.Secure && !hasDomain && c.Path == "/"
	}
	return true
}

func isSubdomain(host, domain string) bool {
	sub, ok := strings.CutSuffix(host, domain)
	return ok && strings.HasSuffix(sub, ".") && !isAddress(host)
}

func isAddress(host string) bool {
	// ParseAddr allocates when it fails, and this runs for each cookie of each request.
	if host == "" {
		return false
	}
	if host[len(host)-1] > '9' && !strings.Contains(host, ":") {
		return false
	}
	_, err := netip.ParseAddr(host)
	return err == nil
}

func pathMatches(path, cookiePath string) bool {
	rest, ok := strings.CutPrefix(path, cookiePath)
	endsAtASegment := rest == "" || rest[0] == '/' || strings.HasSuffix(cookiePath, "/")
	return ok && endsAtASegment
}
