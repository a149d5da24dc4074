package session

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"

	"golang.org/x/net/publicsuffix"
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
	if host == "" || host[len(host)-1] > '9' && !strings.Contains(host, ":") {
		return false
	}
	_, err := netip.ParseAddr(host)
	return err == nil
}

func pathMatches(path, cookiePath string) bool {
	rest, ok := strings.CutPrefix(path, cookiePath)
	return ok && (rest == "" || rest[0] == '/' || strings.HasSuffix(cookiePath, "/"))
}

// ParseSetCookie reads one Set-Cookie line that u sent, as a browser does. It
// reports false for a line that a browser would ignore. A deletion comes back
// as a cookie that has expired.
func ParseSetCookie(line string, u *url.URL, now time.Time) (Cookie, bool) {
	host := strings.ToLower(u.Hostname())
	c := Cookie{Domain: host, HostOnly: true, Path: defaultPath(u), Port: PortOf(u)}
	pair, attrs, _ := strings.Cut(line, ";")
	if name, value, ok := strings.Cut(pair, "="); ok {
		c.Name, c.Value = trimBlank(name), trimBlank(value)
	} else {
		c.Value = trimBlank(pair)
	}

	var domain string
	var byMaxAge time.Time
	for attr := range strings.SplitSeq(attrs, ";") {
		key, value, _ := strings.Cut(attr, "=")
		value = trimBlank(value)
		switch strings.ToLower(trimBlank(key)) {
		case "domain":
			domain = strings.ToLower(strings.TrimPrefix(value, "."))
		case "path":
			c.Path = value
			if !strings.HasPrefix(value, "/") {
				c.Path = defaultPath(u)
			}
		case "expires":
			c.Expires = cmp.Or(parseCookieDate(value), c.Expires)
		case "max-age":
			byMaxAge = cmp.Or(maxAgeExpiry(value, now), byMaxAge)
		case "secure":
			c.Secure = true
		case "httponly":
			c.HTTPOnly = true
		case "samesite":
			c.SameSite = ParseSameSite(value)
		case "partitioned":
			c.Partition = topLevelSite(u.Scheme, host)
		}
	}
	if !byMaxAge.IsZero() {
		c.Expires = byMaxAge
	}
	if last := now.Add(maxCookieLife); c.Expires.After(last) {
		c.Expires = last
	}
	c.Expires = c.Expires.UTC()

	if domain != "" && (domain != host || !isSuffixOrAddress(domain)) {
		c.Domain, c.HostOnly = domain, false
		if !c.MatchesHost(host) || isSuffixOrAddress(domain) {
			return Cookie{}, false
		}
	}
	return c, c.Validate() == nil && c.keepsItsPrefix(domain != "")
}

func trimBlank(s string) string { return strings.Trim(s, " \t") }

func defaultPath(u *url.URL) string {
	path := u.EscapedPath()
	if i := strings.LastIndexByte(path, '/'); i > 0 {
		return path[:i]
	}
	return "/"
}

// longAgo is the expiry of a deletion. The zero time would mean no expiry.
var longAgo = time.Unix(1, 0).UTC()

func maxAgeExpiry(value string, now time.Time) time.Time {
	seconds, err := strconv.ParseInt(value, 10, 32)
	switch {
	case err != nil && !errors.Is(err, strconv.ErrRange):
		return time.Time{}
	case seconds <= 0:
		return longAgo
	}
	return now.Add(time.Duration(seconds) * time.Second)
}

// parseCookieDate follows RFC 6265, section 5.1.1, which picks the parts of a
// date out of any layout. It returns the zero time if there is none.
func parseCookieDate(value string) time.Time {
	isDigit := func(r rune) bool { return r >= '0' && r <= '9' }
	var clock, day, month, year string
	for token := range strings.FieldsFuncSeq(value, func(r rune) bool { return r != ':' && !isDigit(r) && !unicode.IsLetter(r) }) {
		digits := len(token) - len(strings.TrimLeftFunc(token, isDigit))
		switch {
		case clock == "" && digits > 0 && strings.Count(token, ":") == 2:
			clock = strings.TrimRightFunc(token, unicode.IsLetter)
		case day == "" && (digits == 1 || digits == 2):
			day = token[:digits]
		case month == "" && digits == 0 && len(token) >= 3:
			if _, err := time.Parse("Jan", token[:3]); err == nil {
				month = token[:3]
			}
		case year == "" && (digits == 2 || digits == 4):
			year = token[:digits]
		}
	}
	layout := "15:4:5 2 Jan 2006"
	if len(year) == 2 {
		layout = "15:4:5 2 Jan 06"
	}
	t, err := time.Parse(layout, clock+" "+day+" "+month+" "+year)
	if err == nil && t.Before(longAgo) {
		return longAgo
	}
	return t
}

// isSuffixOrAddress reports whether domain can have no subdomains that share cookies.
func isSuffixOrAddress(domain string) bool {
	if isAddress(domain) {
		return true
	}
	suffix, _ := publicsuffix.PublicSuffix(domain)
	return suffix == domain
}

// TopLevelSite returns the partition of the cookies that are set while a page at u is shown.
func TopLevelSite(u *url.URL) string { return topLevelSite(u.Scheme, strings.ToLower(u.Hostname())) }

func topLevelSite(scheme, host string) string {
	if !isSuffixOrAddress(host) {
		host, _ = publicsuffix.EffectiveTLDPlusOne(host) // fails only for a suffix
	} else if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	return scheme + "://" + host
}
