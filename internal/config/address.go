package config

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

const defaultAuthPath = "/api/auth"

// addresses checks every address but url, which s has already.
func (c *checker) addresses(f *File, s *site.Site) {
	s.Origins = c.origins("origins", f.Origins)
	s.Origins = slices.DeleteFunc(s.Origins, func(u *url.URL) bool { return session.SameOrigin(u, s.URL) })
	s.LoginOrigins = c.origins("login_origins", f.LoginOrigins)
	s.CheckURL = c.ownURL("check_url", f.CheckURL, s)
	s.LogoutURL = c.ownURL("logout_url", f.LogoutURL, s)

	s.LoginURL = c.url("login_url", s.URL, f.LoginURL)
	if s.LoginURL != nil && s.Password.IsSet() && !s.MayTypeAt(s.LoginURL) {
		c.fail("login_url", "it is on %s, so that must be in login_origins for the password to be typed there",
			session.Origin(s.LoginURL))
	}

	path := cmp.Or(strings.TrimSpace(f.AuthPath), defaultAuthPath)
	if strings.ContainsAny(path, ":?#% ") {
		c.fail("auth_path", "write only a path, such as %q", defaultAuthPath)
	}
	s.AuthPath = strings.TrimSuffix("/"+strings.Trim(path, "/"), "/")
}

func (c *checker) origins(key string, texts []string) []*url.URL {
	var origins []*url.URL
	for _, text := range texts {
		if origin := c.origin(key, text); origin != nil {
			origins = append(origins, origin)
		}
	}
	return origins
}

// origin returns nil for a mistake.
func (c *checker) origin(key, text string) *url.URL {
	u := c.url(key, nil, text)
	if u == nil || !isOrigin(u) {
		c.fail(key, `write each as one origin with no path, such as "https://sso.example.com"`)
		return nil
	}
	return u
}

func isOrigin(u *url.URL) bool {
	return strings.Trim(u.Path, "/") == "" && u.RawQuery == "" && !strings.Contains(u.Host, "*")
}

// ownURL is url for an address that is sent the session.
func (c *checker) ownURL(key, text string, s *site.Site) *url.URL {
	u := c.url(key, s.URL, text)
	if u != nil {
		c.requireOwn(key, u, s)
	}
	return u
}

func (c *checker) requireOwn(key string, u *url.URL, s *site.Site) {
	if !s.Covers(u) {
		c.fail(key, "it must be on %s or one of origins, which alone get the session", session.Origin(s.URL))
	}
}

// url returns nil for empty text and for a mistake.
func (c *checker) url(key string, base *url.URL, text string) *url.URL {
	text = strings.TrimSpace(text)
	if text == "" {
		return nil
	}
	u, err := url.Parse(text)
	if err == nil && base != nil {
		u = base.ResolveReference(u)
	}
	switch {
	case err != nil || !isWebAddress(u):
		c.fail(key, `write a whole address, such as "https://notes.example.com"`)
	case u.User != nil:
		c.fail(key, "take the user name and password out of the address")
	case strings.ContainsFunc(u.Host, func(r rune) bool { return r > unicode.MaxASCII }):
		c.fail(key, "write the host in its ASCII form, which begins with xn--")
	case isExposed(u) && !c.allowHTTP:
		c.fail(key, "plain HTTP shows the password and the session to the network; "+
			"use https, or set allow_http = true (--allow-http) on a network that you trust")
	default:
		u.Host = strings.TrimPrefix(session.Origin(u), u.Scheme+"://")
		return u
	}
	return nil
}

func isWebAddress(u *url.URL) bool {
	knownScheme := u.Scheme == "https" || u.Scheme == "http"
	return knownScheme && u.Hostname() != ""
}

// isExposed reports whether requests to u leave the machine unencrypted.
func isExposed(u *url.URL) bool {
	return u.Scheme == "http" && !session.IsLoopback(strings.ToLower(u.Hostname()))
}
