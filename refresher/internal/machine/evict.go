package machine

import (
	"slices"
	"time"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// A jar is crowded past either of these. Browsers keep 180 cookies for a
// domain, and common servers refuse a header line of 8 KiB.
const (
	crowdedCookies = 180
	crowdedBytes   = 7 << 10
)

// withRoom returns s's credential after changes. While that is crowded, it
// evicts the oldest of the cookies that the site added since the sign-in, but
// none that carries the session, feeds a header or was set just now.
func (m *Machine) withRoom(s site.Subject, changes site.Changes, now time.Time) site.Credential {
	set := slices.Clone(changes.Cookies.Filter(m.Site.Keeps).Cookies())
	for i := range set {
		set[i].Added = true // unless it replaces one that came with the sign-in
	}
	changes.Cookies = session.NewJar(set...)
	c := s.With(changes, now)
	if c.Jar.Len() <= s.Jar.Len() {
		return c
	}

	size := func(cookie session.Cookie) int { return len(cookie.Name) + len(cookie.Value) + len("=; ") }
	count, bytes, headers := c.Jar.Len(), 0, s.Headers()
	for _, cookie := range c.Jar.Cookies() {
		bytes += size(cookie)
	}
	isNeeded := func(cookie session.Cookie) bool {
		feeds := slices.ContainsFunc(headers, func(h session.Header) bool { return h.From.HoldsCookie(cookie) })
		return feeds || s.Carries(cookie) || slices.ContainsFunc(set, cookie.Replaces)
	}
	c.Jar = c.Jar.Filter(func(cookie session.Cookie) bool {
		crowded := count > crowdedCookies || bytes > crowdedBytes
		if !crowded || !cookie.Added || isNeeded(cookie) {
			return true
		}
		count, bytes = count-1, bytes-size(cookie)
		return false
	})
	return c
}
