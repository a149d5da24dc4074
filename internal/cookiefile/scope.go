package cookiefile

import (
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/signedin/signedin/session"
)

// Sent returns the cookies that a browser would send to target, which is a path
// or a whole URL on one of the site's origins. An empty target means an address
// at which the session works.
func Sent(s *session.Session, target string, now time.Time) (*url.URL, session.Jar, error) {
	if target == "" {
		u := workingAddress(s, now)
		return u, s.Jar.For(u, now), nil
	}
	if !strings.HasPrefix(target, "/") && !strings.Contains(target, "://") {
		target = "/" + target
	}
	u, err := s.URL.Parse(target)
	if err != nil || !s.Covers(u) {
		return nil, session.Jar{}, badInput("that address is not a path, or a URL on one of the site's origins").
			WithHint("give a path such as /admin/, or a URL on %s", session.Origin(s.URL))
	}
	return u, s.Jar.For(u, now), nil
}

// Header returns the value of a Cookie header for target, which is as in Sent.
// It fails if there is no cookie to send.
func Header(s *session.Session, target string, now time.Time) (string, error) {
	u, sent, err := Sent(s, target, now)
	switch {
	case err != nil:
		return "", err
	case sent.Len() > 0:
		return sent.Header(u, now), nil
	case s.Jar.Unexpired(now).Len() == 0:
		return "", session.Errorf(session.ErrNotFound, "the session has no cookies, so there is no Cookie header").
			WithHint(`use "signedin fetch" or "signedin token", or export its web storage as playwright or json`)
	}
	return "", session.Errorf(session.ErrNotFound, "none of the session's cookies is sent to %s", u.Redacted()).
		WithHint("give --for another address; the format json shows each cookie's domain and path")
}

// workingAddress is where the session is checked, if that is known, or else an
// address that gets its carriers.
func workingAddress(s *session.Session, now time.Time) *url.URL {
	addresses := cookieAddresses(s)
	start := s.CheckURL
	if start == nil || s.Jar.For(start, now).Len() == 0 {
		start = best(s.URL, addresses, func(u *url.URL) int { return carrierScore(s, s.Jar.For(u, now)) })
	}
	// An app may keep a second session cookie for a part of itself, such as its
	// admin pages. The header for that part works at start too.
	needed := s.Jar.For(start, now)
	return best(start, addresses, func(u *url.URL) int {
		under := session.SameOrigin(u, start) && strings.HasPrefix(u.Path, strings.TrimSuffix(s.URL.Path, "/"))
		sent := s.Jar.For(u, now)
		if !under || !extends(sent, needed) {
			return 0
		}
		return sent.Filter(func(c session.Cookie) bool { return c.HTTPOnly || isCarrier(s, c) }).Len()
	})
}

// best returns the earliest address with the highest score, beginning with first.
func best(first *url.URL, others []*url.URL, score func(*url.URL) int) *url.URL {
	winner, top := first, score(first)
	for _, u := range others {
		if points := score(u); points > top {
			winner, top = u, points
		}
	}
	return winner
}

// cookieAddresses lists each address on the site's origins at which a cookie's scope begins.
func cookieAddresses(s *session.Session) []*url.URL {
	var addresses []*url.URL
	for _, origin := range append([]*url.URL{s.URL}, s.Origins...) {
		seen := map[string]bool{}
		for _, c := range s.Jar.Cookies() {
			if seen[c.Path] || !c.BelongsTo(origin) {
				continue
			}
			seen[c.Path] = true
			if u, err := url.Parse(session.Origin(origin) + c.Path); err == nil {
				addresses = append(addresses, u)
			}
		}
	}
	return addresses
}

func isCarrier(s *session.Session, c session.Cookie) bool {
	return slices.ContainsFunc(s.Carriers, func(p session.Place) bool { return p.HoldsCookie(c) })
}

// carrierScore ranks no cookies below any, and then goes by the carriers among them.
func carrierScore(s *session.Session, sent session.Jar) int {
	score := min(sent.Len(), 1)
	for _, carrier := range s.Carriers {
		if slices.ContainsFunc(sent.Cookies(), carrier.HoldsCookie) {
			score++
		}
	}
	return score
}

// extends reports whether jar has all of base, and no other cookie under one of
// base's names, which the site might read in its place.
func extends(jar, base session.Jar) bool {
	if jar.Len() < base.Len() {
		return false
	}
	names := map[string]bool{}
	for _, c := range base.Cookies() {
		names[c.Name] = true
	}
	return jar.Filter(func(c session.Cookie) bool { return names[c.Name] }).Equal(base)
}
