package api

import (
	"net/url"

	"github.com/signedin/signedin/session"
)

// Hold is what a browser needs for a sign-in by hand. Its cookies are the seed.
type Hold struct {
	Session
	LoginOrigins []string `json:"login_origins,omitempty"`
	AuthPath     string   `json:"auth_path"`
	CheckURL     string   `json:"check_url,omitempty"`
	TokenCookie  string   `json:"token_cookie,omitempty"`
}

// NewHold describes site to another process.
func NewHold(site *session.Site, seed session.Jar) Hold {
	h := Hold{
		Session:  Reveal(&session.Session{URL: site.URL, LoginURL: site.LoginURL, Jar: seed}),
		AuthPath: site.AuthPath, TokenCookie: site.TokenCookie,
	}
	if site.CheckURL != nil {
		h.CheckURL = site.CheckURL.String()
	}
	for _, origin := range site.LoginOrigins {
		h.LoginOrigins = append(h.LoginOrigins, origin.String())
	}
	return h
}

// Site undoes NewHold.
func (h Hold) Site(name string) (site *session.Site, seed session.Jar, err error) {
	s, err := h.Hide()
	if err != nil {
		return nil, seed, err
	}
	site = &session.Site{Name: name, URL: s.URL, LoginURL: s.LoginURL, AuthPath: h.AuthPath, TokenCookie: h.TokenCookie}
	if h.CheckURL != "" {
		if site.CheckURL, err = url.Parse(h.CheckURL); err != nil {
			return nil, seed, err
		}
	}
	for _, text := range h.LoginOrigins {
		origin, err := url.Parse(text)
		if err != nil {
			return nil, seed, err
		}
		site.LoginOrigins = append(site.LoginOrigins, origin)
	}
	return site, s.Jar, nil
}
