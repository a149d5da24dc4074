// Package betterauth verifies a site that is built on better-auth.
package betterauth

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/signedin/signedin/auth/internal/visit"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

const (
	// maxClockSkew is how far a site's Date header may be from this machine's
	// clock before its expiry times are shifted to match.
	maxClockSkew = 5 * time.Second
	// longCache is a cookie cache's life beyond which it must be the session
	// itself: no site with a database would wait that long to notice a sign-out.
	longCache = 2 * time.Hour
)

// sessionBody is get-session's answer. With customSession any part may be
// missing or of another type.
type sessionBody struct {
	Session struct {
		Token     string `json:"token"`
		ExpiresAt string `json:"expiresAt"`
	} `json:"session"`
	User struct {
		Email    string `json:"email"`
		Username string `json:"username"`
	} `json:"user"`
	NeedsRefresh bool `json:"needsRefresh"`

	expiresAt time.Time // on this machine's clock
}

func authURL(v *visit.Visit, route, query string) *url.URL {
	return &url.URL{Scheme: v.Site.URL.Scheme, Host: v.Site.URL.Host, Path: v.Site.AuthPath + route, RawQuery: query}
}

// getSession returns nil and no failure for a dead session. The cookie
// deletions that come with that answer are not taken, since the session may
// yet be alive in the cookie cache.
func getSession(ctx context.Context, v *visit.Visit, method, query string) (*sessionBody, *site.Failure) {
	a, failure := send(ctx, v, method, authURL(v, "/get-session", query))
	text := bytes.TrimSpace(a.Body)
	switch {
	case failure != nil:
		return nil, failure
	case a.Status == http.StatusUnauthorized, a.Status == http.StatusOK && string(text) == "null":
		return nil, nil
	case a.Status != http.StatusOK:
		return nil, unclear(v, a)
	}
	var body sessionBody
	err := json.Unmarshal(text, &body)
	if _, custom := errors.AsType[*json.UnmarshalTypeError](err); err != nil && !custom || text[0] != '{' {
		return nil, unclear(v, a)
	}
	if body == (sessionBody{}) && !hasToken(v) {
		return nil, unclear(v, a) // a custom body is believed only beside a cookie that could have earned it
	}
	if at, err := time.Parse(time.RFC3339, body.Session.ExpiresAt); err == nil {
		body.expiresAt = at.Add(clockSkew(a.Header))
	}
	v.Take(a)
	return &body, nil
}

func hasToken(v *visit.Visit) bool {
	name := cmp.Or(v.Site.TokenCookie, TokenCookie(v.Lent().Jar, ""))
	_, ok := v.Lent().Jar.Get(name)
	return ok && name != ""
}

func clockSkew(h http.Header) time.Duration {
	date, err := http.ParseTime(h.Get("Date"))
	if skew := time.Since(date); err == nil && skew.Abs() > maxClockSkew {
		return skew.Truncate(time.Second)
	}
	return 0
}

// pastCache makes get-session consult the site's store, and so renew.
const pastCache = "disableCookieCache=true"

// Check judges the visit's credential, and names the cookie that holds the token.
func Check(ctx context.Context, v *visit.Visit) (site.Check, string) {
	body, failure := getSession(ctx, v, http.MethodGet, pastCache)
	cached := body == nil && failure == nil && isStateless(v.Lent().Jar)
	if cached {
		body, failure = getSession(ctx, v, http.MethodGet, "")
	}
	if body == nil {
		return site.Check{Failure: failure}, ""
	}
	if body.NeedsRefresh {
		// The GET proved the session alive; a failed renewal does not undo that.
		if renewed, _ := getSession(ctx, v, http.MethodPost, pastCache); renewed != nil {
			body = renewed
		}
	}

	check := site.Check{
		Alive: true, ExpiresAt: body.expiresAt,
		Identity: site.Identity{Email: body.User.Email, Username: body.User.Username},
	}
	if cache, _ := cacheCookie(v.Lent().Jar); cached && !cache.Expires.IsZero() && cache.Expires.Before(cmp.Or(check.ExpiresAt, cache.Expires.Add(1))) {
		check.ExpiresAt = cache.Expires
	}
	return check, TokenCookie(v.Lent().Jar, body.Session.Token)
}

func cacheCookie(jar session.Jar) (session.Cookie, bool) {
	i := slices.IndexFunc(jar.Cookies(), func(c session.Cookie) bool { return site.RoleOf(c) == site.RoleCache })
	if i < 0 {
		return session.Cookie{}, false
	}
	return jar.Cookies()[i], true
}

// isStateless reports whether the cookie cache may be all that the site keeps
// of a session. Otherwise a session that only the cache knows was revoked.
// Stateless sites encrypt the cache by default, with a direct key, which leaves
// the second part of the JWE empty.
func isStateless(jar session.Jar) bool {
	cache, ok := cacheCookie(jar)
	return ok && (strings.Contains(cache.Value, "..") || time.Until(cache.Expires) > longCache)
}

// TokenCookie names the cookie that holds the credential, whatever the site
// calls it. token is the session's, if the site gave it.
func TokenCookie(jar session.Jar, token string) string {
	var byName, byShape string
	for _, c := range jar.Cookies() {
		role := site.RoleOf(c)
		if role != site.RoleToken && role != site.RoleOther {
			continue
		}
		if token != "" && strings.HasPrefix(c.Value, token+".") {
			return c.Name
		}
		if role == site.RoleToken {
			byName = cmp.Or(byName, c.Name)
		} else if strings.IndexByte(c.Value, '.') == 32 && strings.HasSuffix(c.Value, "%3D") && !strings.HasSuffix(c.Name, "passkey") {
			byShape = cmp.Or(byShape, c.Name)
		}
	}
	return cmp.Or(byName, byShape)
}

// SignOut ends jar's session at the site and confirms that it has ended. It
// reports false and no error where a session cannot be ended: a stateless site
// honours copies of its cookies until they expire.
func SignOut(ctx context.Context, v *visit.Visit) (bool, error) {
	a, failure := send(ctx, v, http.MethodPost, authURL(v, "/sign-out", ""))
	if failure != nil {
		return false, failure
	}
	// sign-out claims success even when its store fails, so ask with the old cookies.
	body, failure := getSession(ctx, v, http.MethodGet, pastCache)
	switch {
	case failure != nil:
		return false, failure
	case body != nil && a.Status != http.StatusOK:
		return false, unclear(v, a)
	case body != nil:
		return false, errors.New("the session is still alive after sign-out")
	case isStateless(v.Lent().Jar):
		if body, failure = getSession(ctx, v, http.MethodGet, ""); failure != nil {
			return false, failure
		}
	}
	return body == nil, nil
}

// send makes one request. A POST carries an empty JSON object.
func send(ctx context.Context, v *visit.Visit, method string, u *url.URL) (visit.Answer, *site.Failure) {
	r := visit.Request{Method: method, URL: u}
	if method == http.MethodPost {
		r.Header, r.Body = http.Header{"Content-Type": {"application/json"}}, []byte("{}")
	}
	return v.Send(ctx, r)
}

// unclear takes the cookies of an answer that says nothing about the session, and describes it.
func unclear(v *visit.Visit, a visit.Answer) *site.Failure {
	v.Take(a)
	return visit.Unclear(a)
}
