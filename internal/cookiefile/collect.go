package cookiefile

import (
	"fmt"
	"math"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

const (
	maxWarnings = 10
	maxLife     = 400 * 24 * time.Hour // as in browsers
)

// place is where in the input something stands.
type place struct {
	unit string // such as "line" or "cookie"
	n    int
}

type cookieKey struct {
	name, domain, path, partition string
	hostOnly                      bool
	port                          uint16
}

// collector takes the cookies that a format's reader finds, and holds on to the
// site's only.
type collector struct {
	site   *site.Site
	now    time.Time
	format string

	cookies []session.Cookie
	index   map[cookieKey]int
	tooMany bool

	shelf     shelf
	userAgent string
	traffic   traffic

	foreign, expired int
	faults           int
	warnings         []string // the first few faults
}

func newCollector(app *site.Site, now time.Time) *collector {
	return &collector{site: app, now: now, index: map[cookieKey]int{}, shelf: shelf{index: map[itemKey]int{}}}
}

func (col *collector) isEmpty() bool { return len(col.cookies) == 0 && len(col.shelf.items) == 0 }

func (col *collector) warn(at place, why string) {
	col.faults++
	if col.faults <= maxWarnings {
		col.warnings = append(col.warnings, fmt.Sprintf("%s %d: %s", at.unit, at.n, why))
	}
}

// vet returns c as a browser would hold it, and reports whether it can be kept.
func (col *collector) vet(at place, c session.Cookie) (session.Cookie, bool) {
	if !col.site.Keeps(c) || col.embeddedElsewhere(c) {
		col.foreign++
		return c, false
	}
	if last := col.now.Add(maxLife); c.Expires.After(last) {
		c.Expires = last.UTC()
	}
	c.Name, c.Value = strings.Trim(c.Name, " \t"), strings.Trim(c.Value, " \t")
	c.Secure = c.Secure || needsSecure(c.Name)
	if err := c.Validate(); err != nil {
		col.warn(at, err.Error())
		return c, false
	}
	return c, true
}

func (col *collector) add(at place, c session.Cookie) {
	c, ok := col.vet(at, c)
	if !ok {
		return
	}
	// A header does not give the paths that tell its cookies of one name apart.
	key := cookieKey{c.Name, c.Domain, c.Path, c.Partition, c.HostOnly, c.Port}
	switch i, seen := col.index[key]; {
	case c.Expired(col.now):
		col.expired++
	case seen && !c.Guessed:
		if col.cookies[i].Value != c.Value {
			col.warn(at, "it replaces an earlier cookie of the same name and scope")
		}
		col.cookies[i] = c
	case len(col.cookies) == session.MaxCookies:
		col.tooMany = true
	default:
		col.index[key] = len(col.cookies)
		col.cookies = append(col.cookies, c)
	}
}

// embeddedElsewhere reports whether c was set for a frame inside some other
// site, where it may belong to another session.
func (col *collector) embeddedElsewhere(c session.Cookie) bool {
	if c.Partition == "" {
		return false
	}
	top, err := url.Parse(c.Partition)
	return err != nil || !col.site.Keeps(session.Cookie{Domain: strings.ToLower(top.Hostname())})
}

func (col *collector) result() (Import, error) {
	col.shelf.trim()
	if err := col.failure(); err != nil {
		return Import{}, err
	}
	found := site.Credential{Jar: session.NewJar(col.cookies...), Storage: session.NewStorage(col.shelf.items...)}
	if col.format == formatJSON && isOwnAgent(col.userAgent) {
		found.UserAgent = col.userAgent
	}
	return Import{Credential: found, Format: col.format, Warnings: col.allWarnings()}, nil
}

// failure says why what was collected is no session, if it is none.
func (col *collector) failure() error {
	host := col.site.URL.Hostname()
	again := fmt.Sprintf("sign in at %s and export the cookies again", session.Origin(col.site.URL))
	switch {
	case col.tooMany:
		return session.Errorf(session.ErrTooLarge, "the input holds over %d cookies for %s", session.MaxCookies, host).
			WithHint("clear the site's cookies in the browser, then %s", again)
	case !col.isEmpty():
		return nil
	case col.expired > 0:
		return badInput("every cookie for %s has expired", host).WithHint("%s", again)
	case col.faults > 0:
		return badInput("the input holds no usable cookie for %s (%s)", host, col.warnings[0]).WithHint(formatsHint)
	case col.shelf.dropped > 0:
		return badInput("the input holds no cookie for %s, and its stored values are over the limits", host).
			WithHint(`use "Copy as cURL" on a request made while signed in`)
	case col.foreign > 0:
		return badInput("the input holds no cookie for %s, only other sites' cookies", host).WithHint("%s", again)
	}
	return badInput("the input holds no cookie").WithHint("%s", again)
}

func (col *collector) allWarnings() []string {
	warnings := col.warnings
	if col.faults > maxWarnings {
		warnings = append(warnings, fmt.Sprintf("and %d more", col.faults-maxWarnings))
	}
	if col.expired > 0 {
		warnings = append(warnings, fmt.Sprintf("left out as expired: %d of the site's cookies", col.expired))
	}
	if n := col.shelf.dropped; n > 0 {
		warnings = append(warnings, fmt.Sprintf("left out as over the limits: %d of the stored values", n))
	}
	if col.mayBeSanitized() {
		warnings = append(warnings, `there is no cookie: "Copy as fetch" and a sanitized HAR file leave them out`)
	}
	if col.traffic.password {
		warnings = append(warnings, "left out a password for HTTP authentication, which belongs in password_file")
	}
	for _, origin := range col.site.LoginOrigins {
		host := strings.ToLower(origin.Hostname())
		if !slices.ContainsFunc(col.cookies, func(c session.Cookie) bool { return c.MatchesHost(host) }) {
			warnings = append(warnings, "there is no cookie for "+host+", so the next sign-in there starts afresh")
		}
	}
	return warnings
}

// mayBeSanitized reports whether all that was found is a header that a browser
// would have left in after taking the real session out.
func (col *collector) mayBeSanitized() bool {
	sanitizes := col.format == formatFetch || col.format == formatHAR
	hasToken := slices.ContainsFunc(col.shelf.items, func(i session.Item) bool { return i.Key == "Authorization" })
	return sanitizes && len(col.cookies) == 0 && !hasToken
}

// isOwnAgent reports whether signedin itself signed in with this User-Agent.
// It never takes on another program's.
func isOwnAgent(agent string) bool {
	return strings.HasPrefix(agent, "signedin/") && httpguts.ValidHeaderFieldValue(agent)
}

// needsSecure reports whether browsers refuse a cookie of this name unless it is Secure.
func needsSecure(name string) bool {
	return hasPrefixFold(name, "__Secure-") || hasPrefixFold(name, "__Host-") || hasPrefixFold(name, "__Http-")
}

func hasPrefixFold(s, prefix string) bool {
	return len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix)
}

// cleanDomain drops a leading dot, and the port that wget adds.
func cleanDomain(domain string) string {
	if strings.Contains(domain, ":") {
		if host, _, err := net.SplitHostPort(domain); err == nil {
			domain = host
		}
	}
	return strings.ToLower(strings.Trim(strings.TrimPrefix(domain, "."), "[]"))
}

// expiryAt turns Unix seconds, or milliseconds, into an expiry. Both 0 and -1
// mean a cookie that lasts as long as the browser, and so does sessionExpiry.
func expiryAt(seconds float64) time.Time {
	if seconds <= 0 || seconds == sessionExpiry {
		return time.Time{}
	}
	if seconds > 1e12 { // as seconds, 30,000 years from now
		seconds /= 1000
	}
	whole, fraction := math.Modf(min(seconds, 1<<40))
	return time.Unix(int64(whole), int64(math.Round(fraction*1e6))*1e3).UTC()
}
