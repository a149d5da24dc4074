package api

import (
	"errors"

	"github.com/signedin/signedin/internal/site"
)

// Hold is what a browser needs for a sign-in by hand. Its cookies and storage are the seed.
type Hold struct {
	Session
	LoginOrigins []string    `json:"login_origins,omitempty"`
	AuthPath     string      `json:"auth_path"`
	CheckURL     string      `json:"check_url,omitempty"`
	TokenCookie  string      `json:"token_cookie,omitempty"`
	Roots        string      `json:"roots,omitempty"`
	PlainLogin   bool        `json:"plain_login,omitempty"`
	Recipe       site.Recipe `json:"recipe"`
}

// NewHold describes a site and its seed to another process.
func NewHold(seed site.Subject) Hold {
	s := seed.Site
	h := Hold{
		Session: Session{
			URL: s.URL.String(), Origins: formatURLs(s.Origins),
			Cookies: seed.Jar.Reveal(), Storage: seed.Storage.Reveal(), UserAgent: seed.UserAgent,
		},
		LoginOrigins: formatURLs(s.LoginOrigins), AuthPath: s.AuthPath, TokenCookie: s.TokenCookie,
		Roots: s.Roots, PlainLogin: s.PlainLogin, Recipe: *seed.Recipe,
	}
	if s.LoginURL != nil {
		h.LoginURL = s.LoginURL.String()
	}
	if s.CheckURL != nil {
		h.CheckURL = s.CheckURL.String()
	}
	return h
}

// Subject undoes NewHold.
func (h Hold) Subject(name string) (site.Subject, error) {
	seed, seedErr := h.Decode()
	checkURL, checkErr := parseOptionalURL(h.CheckURL)
	loginOrigins, originsErr := parseURLs(h.LoginOrigins)
	s := &site.Site{
		Name: name, URL: seed.URL, Origins: seed.Origins, LoginURL: seed.LoginURL, LoginOrigins: loginOrigins,
		CheckURL: checkURL, AuthPath: h.AuthPath, TokenCookie: h.TokenCookie, Roots: h.Roots, PlainLogin: h.PlainLogin,
	}
	credential := site.Credential{Jar: seed.Jar, Storage: seed.Storage, UserAgent: seed.UserAgent}
	subject := site.Subject{Site: s, Recipe: &h.Recipe, Credential: credential}
	return subject, errors.Join(seedErr, checkErr, originsErr)
}
