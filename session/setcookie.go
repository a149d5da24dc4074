package session

import (
	"cmp"
	"errors"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"

	"golang.org/x/net/publicsuffix"
)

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

	// A host that can have no subdomains may name itself, and the cookie stays its own.
	namesOnlyItself := domain == host && isSuffixOrAddress(domain)
	if domain != "" && !namesOnlyItself {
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
	isDelimiter := func(r rune) bool { return r != ':' && !isDigit(r) && !unicode.IsLetter(r) }
	var clock, day, month, year string
	for token := range strings.FieldsFuncSeq(value, isDelimiter) {
		digits := len(token) - len(strings.TrimLeftFunc(token, isDigit))
		switch {
		case clock == "" && digits > 0 && strings.Count(token, ":") == 2:
			clock = strings.TrimRightFunc(token, unicode.IsLetter)
		case day == "" && digits >= 1 && digits <= 2:
			day = token[:digits]
		case month == "" && digits == 0 && len(token) >= 3:
			if _, err := time.Parse("Jan", token[:3]); err == nil {
				month = token[:3]
			}
		case year == "" && digits == 2, year == "" && digits == 4:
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
