package auth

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

func (v *visit) authURL(route, query string) *url.URL {
	return &url.URL{Scheme: v.site.URL.Scheme, Host: v.site.URL.Host, Path: v.site.AuthPath + route, RawQuery: query}
}

// getSession returns nil and no failure for a dead session. The cookie
// deletions that come with that answer are not taken, since the session may
// yet be alive in the cookie cache.
func (v *visit) getSession(ctx context.Context, method, query string) (*sessionBody, *session.Failure) {
	a, failure := v.send(ctx, method, v.authURL("/get-session", query))
	text := bytes.TrimSpace(a.body)
	switch {
	case failure != nil:
		return nil, failure
	case a.status == http.StatusUnauthorized, a.status == http.StatusOK && string(text) == "null":
		return nil, nil
	case a.status != http.StatusOK:
		return nil, unclear(a)
	}
	var body sessionBody
	err := json.Unmarshal(text, &body)
	if _, custom := errors.AsType[*json.UnmarshalTypeError](err); err != nil && !custom || text[0] != '{' {
		return nil, unclear(a)
	}
	if body == (sessionBody{}) && !v.hasToken() {
		return nil, unclear(a) // a custom body is believed only beside a cookie that could have earned it
	}
	if at, err := time.Parse(time.RFC3339, body.Session.ExpiresAt); err == nil {
		body.expiresAt = at.Add(clockSkew(a.header))
	}
	v.take(a)
	return &body, nil
}

func (v *visit) hasToken() bool {
	name := cmp.Or(v.site.TokenCookie, tokenCookie(v.jar, ""))
	_, ok := v.jar.Get(name)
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

func (v *visit) checkBetterAuth(ctx context.Context) (session.Check, *session.Failure) {
	body, failure := v.getSession(ctx, http.MethodGet, pastCache)
	cached := body == nil && failure == nil && isStateless(v.jar)
	if cached {
		body, failure = v.getSession(ctx, http.MethodGet, "")
	}
	if body == nil {
		return session.Check{}, failure
	}
	if body.NeedsRefresh {
		// The GET proved the session alive; a failed renewal does not undo that.
		if renewed, _ := v.getSession(ctx, http.MethodPost, pastCache); renewed != nil {
			body = renewed
		}
	}

	check := session.Check{
		Alive: true, ExpiresAt: body.expiresAt,
		TokenCookie: tokenCookie(v.jar, body.Session.Token),
		Identity:    session.Identity{Email: body.User.Email, Username: body.User.Username},
	}
	if cache, _ := cacheCookie(v.jar); cached && !cache.Expires.IsZero() && cache.Expires.Before(cmp.Or(check.ExpiresAt, cache.Expires.Add(1))) {
		check.ExpiresAt = cache.Expires
	}
	return check, nil
}

func cacheCookie(jar session.Jar) (session.Cookie, bool) {
	i := slices.IndexFunc(jar.Cookies(), func(c session.Cookie) bool { return c.Role() == session.RoleCache })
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

// tokenCookie names the cookie that holds the credential, whatever the site
// calls it. token is the session's, if the site gave it.
func tokenCookie(jar session.Jar, token string) string {
	var byName, byShape string
	for _, c := range jar.Cookies() {
		role := c.Role()
		if role != session.RoleToken && role != session.RoleOther {
			continue
		}
		if token != "" && strings.HasPrefix(c.Value, token+".") {
			return c.Name
		}
		if role == session.RoleToken {
			byName = cmp.Or(byName, c.Name)
		} else if strings.IndexByte(c.Value, '.') == 32 && strings.HasSuffix(c.Value, "%3D") && !strings.HasSuffix(c.Name, "passkey") {
			byShape = cmp.Or(byShape, c.Name)
		}
	}
	return cmp.Or(byName, byShape)
}

// SignOut ends jar's session at the site and confirms that it has ended. It
// reports false and no error where a session cannot be ended: a stateless site
// honours copies of its cookies until they expire, and a site that is not built
// on better-auth is not asked.
func SignOut(ctx context.Context, site *session.Site, jar session.Jar) (bool, error) {
	if site.CheckURL != nil {
		return false, nil
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	v := newVisit(site, jar)
	a, failure := v.send(ctx, http.MethodPost, v.authURL("/sign-out", ""))
	if failure != nil {
		return false, failure
	}
	// sign-out claims success even when its store fails, so ask with the old cookies.
	body, failure := v.getSession(ctx, http.MethodGet, pastCache)
	switch {
	case failure != nil:
		return false, failure
	case body != nil && a.status != http.StatusOK:
		return false, unclear(a)
	case body != nil:
		return false, errors.New("the session is still alive after sign-out")
	case isStateless(v.jar):
		if body, failure = v.getSession(ctx, http.MethodGet, ""); failure != nil {
			return false, failure
		}
	}
	return body == nil, nil
}
