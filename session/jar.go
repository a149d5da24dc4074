package session

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"time"
)

// Jar is an immutable set of cookies in the order they were made. The zero
// value is empty. It drops an expired cookie only when told to, because a site
// may still honour one.
type Jar struct {
	hidden
	cookies func() []Cookie // a function for the same reason as in Secret
}

// NewJar returns a jar of exactly these cookies. It takes over the slice.
func NewJar(cookies ...Cookie) Jar {
	return Jar{cookies: func() []Cookie { return cookies }}
}

// Cookies returns every cookie. The caller must not change the slice.
func (j Jar) Cookies() []Cookie {
	if j.cookies == nil {
		return nil
	}
	return j.cookies()
}

// Len is the number of cookies.
func (j Jar) Len() int { return len(j.Cookies()) }

// Equal reports whether both jars hold the same cookies in the same order.
func (j Jar) Equal(other Jar) bool {
	return slices.EqualFunc(j.Cookies(), other.Cookies(), func(a, b Cookie) bool {
		sameTime := a.Expires.Equal(b.Expires)
		a.Expires = b.Expires
		return sameTime && a == b
	})
}

// Filter returns the cookies for which keep is true. If that is all of them, it copies none.
func (j Jar) Filter(keep func(Cookie) bool) Jar {
	all := j.Cookies()
	first := slices.IndexFunc(all, func(c Cookie) bool { return !keep(c) })
	if first < 0 {
		return j
	}
	kept := append([]Cookie(nil), all[:first]...)
	for _, c := range all[first+1:] {
		if keep(c) {
			kept = append(kept, c)
		}
	}
	return NewJar(kept...)
}

// Unexpired returns the cookies that are still valid.
func (j Jar) Unexpired(now time.Time) Jar {
	return j.Filter(func(c Cookie) bool { return !c.Expired(now) })
}

// Get returns the oldest cookie of that name.
func (j Jar) Get(name string) (Cookie, bool) {
	for _, c := range j.Cookies() {
		if c.Name == name {
			return c, true
		}
	}
	return Cookie{}, false
}

// WithExpiry moves the expiry of the cookies for which which is true.
func (j Jar) WithExpiry(which func(Cookie) bool, expires time.Time) Jar {
	cookies := slices.Clone(j.Cookies())
	for i, c := range cookies {
		if which(c) {
			cookies[i].Expires = expires
		}
	}
	return NewJar(cookies...)
}

// Merge applies changes in order, as a browser applies Set-Cookie lines: each
// replaces the cookie of the same name and scope, and one that has expired
// deletes it. A full jar takes no new cookie, so the session's own stay.
func (j Jar) Merge(changes []Cookie, now time.Time) Jar {
	if len(changes) == 0 {
		return j
	}
	cookies := slices.Clone(j.Cookies())
	for _, c := range changes {
		at := slices.IndexFunc(cookies, c.Replaces)
		if at >= 0 {
			c.Added = cookies[at].Added
			cookies = slices.DeleteFunc(cookies, c.Replaces)
		} else {
			at = len(cookies)
		}
		if !c.Expired(now) && len(cookies) < MaxCookies {
			cookies = slices.Insert(cookies, at, c)
		}
	}
	return NewJar(cookies...)
}

// Replaces reports whether c has old's name and scope. Where that scope is a
// guess, c replaces old if it is sent to all of the site's pages.
func (c Cookie) Replaces(old Cookie) bool {
	if c.Name != old.Name {
		return false
	}
	if old.Guessed {
		return c.MatchesHost(old.Domain) && pathMatches(old.GuessedFor+"/", c.Path)
	}
	if c.HostOnly && !samePort(old.Port, c.Port) {
		return false
	}
	return old.Domain == c.Domain && old.HostOnly == c.HostOnly && old.Path == c.Path && old.Partition == c.Partition
}

// ParseSetCookies reads the Set-Cookie lines of one response from u, for Merge.
func ParseSetCookies(lines []string, u *url.URL, now time.Time) []Cookie {
	var changes []Cookie
	for _, line := range lines {
		if c, ok := ParseSetCookie(line, u, now); ok {
			changes = append(changes, c)
		}
	}
	return changes
}

// For returns the cookies that a browser would send to u, in its order.
func (j Jar) For(u *url.URL, now time.Time) Jar {
	var cookies []Cookie
	for _, c := range j.sentTo(u, now, nil) {
		cookies = append(cookies, *c)
	}
	return NewJar(cookies...)
}

// sentTo appends to sent, with longer paths first. Like a browser, it counts loopback as secure.
func (j Jar) sentTo(u *url.URL, now time.Time, sent []*Cookie) []*Cookie {
	host, path := strings.ToLower(u.Hostname()), cmp.Or(u.EscapedPath(), "/")
	secure, port := u.Scheme == "https" || IsLoopback(host), PortOf(u)

	cookies := j.Cookies()
	for i := range cookies {
		c := &cookies[i]
		if c.Secure && !secure {
			continue
		}
		if c.belongsTo(host, port) && pathMatches(path, c.Path) && !c.Expired(now) {
			sent = append(sent, c)
		}
	}
	slices.SortStableFunc(sent, func(a, b *Cookie) int { return len(b.Path) - len(a.Path) })
	return sent
}

// Header returns the Cookie header value that a browser would send to u.
func (j Jar) Header(u *url.URL, now time.Time) string {
	sent := j.sentTo(u, now, make([]*Cookie, 0, 16))
	size := 0
	for _, c := range sent {
		size += len(c.Name) + len(c.Value) + len("=; ")
	}
	var b strings.Builder
	b.Grow(size)
	for i, c := range sent {
		if i > 0 {
			b.WriteString("; ")
		}
		if c.Name != "" {
			b.WriteString(c.Name)
			b.WriteByte('=')
		}
		b.WriteString(c.Value)
	}
	return b.String()
}
