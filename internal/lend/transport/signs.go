package transport

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/signedin/signedin/session"
)

// sign is how strongly an answer suggests that the session has ended. Only a check can say that it has.
type sign int

const (
	noSign sign = iota
	// doubtful is an answer that some sites give a stranger, and all give for other reasons.
	doubtful
	// formInPlace is a page with status 200 that may be the login form, or a member's form for a new password.
	formInPlace
	unauthorized
	// toLoginPage is a redirect that no caller is given, since following it ends in a form with status 200.
	toLoginPage
)

// statusPageExpired is Laravel's answer to a write from a session that it does not know.
const statusPageExpired = 419

func signOf(resp *http.Response, u *url.URL, s *session.Session) sign {
	switch resp.StatusCode {
	case http.StatusUnauthorized:
		return unauthorized
	case http.StatusBadRequest, http.StatusForbidden, http.StatusNotFound, statusPageExpired:
		return doubtful
	}
	if to := redirectOf(resp, u); to != nil {
		if sign := signOfRedirect(to, s); sign != noSign {
			return sign
		}
	}
	if resp.Header["Set-Cookie"] != nil && deletesSession(resp, u, s) {
		return doubtful
	}
	return noSign
}

// signOfPage is signOf for an answer that a caller will get. It may read some of the body, and puts that back.
func signOfPage(resp *http.Response, u *url.URL, s *session.Session) sign {
	if s.FormInPlace && hasPasswordField(resp) {
		return formInPlace
	}
	return signOf(resp, u, s)
}

// redirectOf returns where resp, the answer from u, leads, or nil.
func redirectOf(resp *http.Response, u *url.URL) *url.URL {
	if resp.StatusCode/100 != 3 || resp.Header.Get("Location") == "" {
		return nil
	}
	base := *u
	base.Opaque = ""
	to, _ := base.Parse(resp.Header.Get("Location")) // nil is the right answer for an error too
	return to
}

func signOfRedirect(to *url.URL, s *session.Session) sign {
	known := s.LoginURL != nil && !isFrontPage(s.LoginURL, s)
	switch {
	case known && IsPage(to, s.LoginURL):
		return toLoginPage
	case !known && s.Covers(to) && isNamedLikeLogin(to):
		return toLoginPage
	}
	// It may be a login page that has not been learned, or one that members are sent to as well.
	mayAskForLogin := isNamedLikeLogin(to) || slices.Contains([]string{"auth", "authorize"}, pageName(to))
	toProvider := !s.Covers(to) && strings.Contains(to.RawQuery, "client_id=")
	if mayAskForLogin || toProvider {
		return doubtful
	}
	if s.LoginURL != nil && IsPage(to, s.LoginURL) {
		return doubtful
	}
	return noSign
}

// isFrontPage reports whether u is the app's own address, which shows a form to strangers only.
func isFrontPage(u *url.URL, s *session.Session) bool { return u.RawQuery == "" && IsPage(s.URL, u) }

// IsPage reports whether u is the address of page: it has page's path, and all of its query.
func IsPage(u, page *url.URL) bool {
	if !session.SameOrigin(u, page) || strings.TrimSuffix(u.Path, "/") != strings.TrimSuffix(page.Path, "/") {
		return false
	}
	have := u.Query()
	for key, values := range page.Query() {
		if have.Get(key) != values[0] {
			return false
		}
	}
	return true
}

func isNamedLikeLogin(u *url.URL) bool {
	name := pageName(u)
	if strings.HasSuffix(name, "login") || name == "signin" || name == "logon" {
		return true
	}
	path := strings.TrimSuffix(u.Path, "/")
	return strings.HasSuffix(path, "/session/new") || strings.HasSuffix(path, "/sessions/new")
}

// pageName is the last segment of u's path, less its case, extension, hyphens and underscores.
func pageName(u *url.URL) string {
	path := strings.TrimSuffix(u.Path, "/")
	name, _, _ := strings.Cut(strings.ToLower(path[strings.LastIndexByte(path, '/')+1:]), ".")
	return strings.NewReplacer("-", "", "_", "").Replace(name)
}

func deletesSession(resp *http.Response, u *url.URL, s *session.Session) bool {
	now, deletes := time.Now(), false
	for _, c := range session.ParseSetCookies(resp.Header["Set-Cookie"], u, now) {
		if slices.ContainsFunc(s.Carriers, func(p session.Place) bool { return p.HoldsCookie(c) }) {
			deletes = c.Expired(now) || c.Value == ""
		}
	}
	return deletes
}
