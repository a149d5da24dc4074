package main

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/signedin/signedin/internal/api"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

const maxRedirects = 20

// mount turns a site's addresses into paths on the daemon's proxy, and back.
type mount struct {
	site   string
	prefix string
	// origins gives url's origin first. It asks the daemon, so a plain path does without.
	origins func() ([]string, error)
}

func newMount(ctx context.Context, conn *api.Conn, name string) *mount {
	origins := func() ([]string, error) {
		status, err := api.Call[session.Status](ctx, conn, http.MethodGet, api.SitePath(name), nil)
		var origins []string
		for _, address := range append([]string{status.URL}, status.Origins...) {
			if u, err := url.Parse(address); err == nil {
				origins = append(origins, session.Origin(u))
			}
		}
		return origins, err
	}
	return &mount{site: name, prefix: api.SitePath(name) + "/proxy", origins: sync.OnceValues(origins)}
}

// path returns the daemon's path and query for target, as a request line has them.
func (m *mount) path(target string) (string, error) {
	scheme, rest, isWhole := strings.Cut(target, "://")
	if !isWhole || strings.ContainsAny(scheme, "/?") {
		return m.prefix + escapePath(target), nil
	}
	origins, err := m.origins()
	if err != nil {
		return "", err
	}
	end := strings.IndexAny(rest+"/", "/?")
	origin := session.Origin(&url.URL{Scheme: strings.ToLower(scheme), Host: rest[:end]})
	switch slices.Index(origins, origin) {
	case -1:
		return "", usageError("%s: that address is not on %s, the only origins that get the session",
			m.site, strings.Join(origins, " or ")).
			WithHint("if it is the same app's, add it to origins in the site file")
	case 0:
		return m.prefix + escapePath(rest[end:]), nil
	}
	return m.prefix + "/" + origin + escapePath(rest[end:]), nil
}

// escapePath escapes only what a request line cannot hold, and makes sure of the first slash.
func escapePath(path string) string {
	var b strings.Builder
	for _, c := range []byte("/" + strings.TrimPrefix(path, "/")) {
		if c <= ' ' || c > '~' {
			fmt.Fprintf(&b, "%%%02X", c)
		} else {
			b.WriteByte(c)
		}
	}
	return b.String()
}

// split undoes path. The origin is empty for url's own.
func (m *mount) split(daemonPath string) (origin, path string) {
	path = strings.TrimPrefix(daemonPath, m.prefix)
	if !strings.HasPrefix(path, "/http") {
		return "", path
	}
	origins, _ := m.origins() // with none, the path is shown as it is
	for _, origin := range origins {
		if rest, ok := strings.CutPrefix(path, "/"+origin+"/"); ok {
			return origin, "/" + rest
		}
	}
	return "", path
}

// holds reports whether the proxy rewrote a Location, as it does one within the site.
func (m *mount) holds(location string) bool { return strings.HasPrefix(location, m.prefix+"/") }

// redirect is an http.Client's CheckRedirect that stays within the site.
func (m *mount) redirect(next *http.Request, via []*http.Request) error {
	if !m.holds(next.Response.Header.Get("Location")) || !m.holds(next.URL.Path) {
		return http.ErrUseLastResponse
	}
	if len(via) > maxRedirects {
		return session.Errorf(session.ErrUpstream, "%s: the site redirected more than %d times", m.site, maxRedirects)
	}
	first := via[0]
	if first.Header.Get("Referer") == "" {
		next.Header.Del("Referer") // net/http has named the daemon
	}
	from, _ := m.split(first.URL.Path)
	if to, _ := m.split(next.URL.Path); to != from {
		next.Header.Del("Authorization") // it was given for one origin
	}
	return nil
}

// plainLocation returns the Location of an answer to asked as the site would write it.
func (m *mount) plainLocation(location string, asked *url.URL) string {
	if !m.holds(location) {
		return location
	}
	to, path := m.split(location)
	from, _ := m.split(asked.Path)
	if from != "" && to == "" {
		origins, _ := m.origins() // split has got them
		to = origins[0]
	}
	return to + path
}

// unfollowed says why -L ended on resp, if that is a redirect. Its Location must be plain.
func (m *mount) unfollowed(resp *http.Response) error {
	location := resp.Header.Get("Location")
	if resp.StatusCode/100 != 3 || location == "" {
		return nil
	}
	// Only the origin is shown, since the rest may hold a sign-on ticket.
	to, err := url.Parse(location)
	if err == nil && to.Host != "" {
		origins, _ := m.origins() // with none, every origin counts as another's
		if origin := session.Origin(to); !slices.Contains(origins, origin) {
			return session.Errorf(session.ErrUpstream, "%s: the site redirected to %s, which is off the site",
				m.site, site.Printable(origin))
		}
	}
	return session.Errorf(session.ErrUpstream, "%s: the site answered with a %d redirect that cannot be followed",
		m.site, resp.StatusCode).WithHint("a body from a pipe is sent only once; -i shows the address")
}
