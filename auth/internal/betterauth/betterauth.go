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
	longCache   = 2 * time.Hour
	tokenLength = 32
)

// sessionBody is get-session's answer. With customSession any part may be
// missing or of another type.
type sessionBody struct {
	Session struct {
		Token     string `json:"token"`
		ExpiresAt string `json:"expiresAt"`
	} `json:"session"`
	User struct {
		Email       string `json:"email"`
		Username    string `json:"username"`
		IsAnonymous bool   `json:"isAnonymous"`
	} `json:"user"`
	NeedsRefresh bool `json:"needsRefresh"`

	expiresAt time.Time // on this machine's clock
}

func authURL(v *visit.Visit, route, query string) *url.URL {
	base, err := url.Parse(v.Recipe.AuthURL)
	if err != nil || base.Host == "" {
		base = &url.URL{Scheme: v.Site.URL.Scheme, Host: v.Site.URL.Host, Path: v.Site.AuthPath}
	}
	return &url.URL{Scheme: base.Scheme, Host: base.Host, Path: base.Path + route, RawQuery: query}
}

// getSession returns nil and no failure for a dead session. The cookie
// deletions that come with that answer are not taken, since the session may
// yet be alive in the cookie cache.
func getSession(ctx context.Context, v *visit.Visit, method, query string) (*sessionBody, *site.Failure) {
	a, failure := send(ctx, v, method, authURL(v, "/get-session", query))
	if failure != nil {
		return nil, failure
	}
	return readSession(v, a)
}

func isNull(a visit.Answer) bool {
	return a.Status == http.StatusOK && string(bytes.TrimSpace(a.Body)) == "null"
}

func readSession(v *visit.Visit, a visit.Answer) (*sessionBody, *site.Failure) {
	text := bytes.TrimSpace(a.Body)
	switch {
	case a.Status == http.StatusUnauthorized, isNull(a):
		return nil, nil
	case a.Status != http.StatusOK:
		return nil, unclear(v, a)
	}
	var body sessionBody
	err := json.Unmarshal(text, &body)
	_, custom := errors.AsType[*json.UnmarshalTypeError](err)
	isJSON := err == nil || custom
	if !isJSON || text[0] != '{' {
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

// Result is what get-session said of a credential.
type Result struct {
	site.Check
	// Token names the cookie that holds the session's token, if one does.
	Token string
	// Misfit is set when the site is up, and its answer is not better-auth's.
	Misfit bool
}

// Check judges the visit's credential.
func Check(ctx context.Context, v *visit.Visit) Result {
	a, failure := send(ctx, v, http.MethodGet, authURL(v, "/get-session", pastCache))
	if failure != nil {
		return Result{Check: site.Check{Failure: failure}}
	}
	return judge(ctx, v, a)
}

// judge goes on from the first answer of get-session.
func judge(ctx context.Context, v *visit.Visit, first visit.Answer) Result {
	body, failure := readSession(v, first)
	if failure != nil {
		// A gateway in front of better-auth may answer so, which says nothing of its session.
		isGateway := first.Status == http.StatusForbidden || first.Status/100 == 3
		isGuarded := isGateway && HasToken(v.Subject)
		stillFits := visit.IsOutage(first.Status) || isGuarded
		return Result{Check: site.Check{Failure: failure}, Misfit: !stillFits}
	}
	cached := body == nil && isStateless(v.Lent().Jar)
	if cached {
		body, failure = getSession(ctx, v, http.MethodGet, "")
	}
	if body == nil || body.User.IsAnonymous {
		return Result{Check: site.Check{Failure: failure}}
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
	if cache, _ := cacheCookie(v.Lent().Jar); cached && !cache.Expires.IsZero() {
		if check.ExpiresAt.IsZero() || cache.Expires.Before(check.ExpiresAt) {
			check.ExpiresAt = cache.Expires
		}
	}
	return Result{Check: check, Token: TokenCookie(v.Lent().Jar, body.Session.Token)}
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
	isWholeSession := strings.Contains(cache.Value, "..") || time.Until(cache.Expires) > longCache
	return ok && isWholeSession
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
		} else if hasTokensShape(c) {
			byShape = cmp.Or(byShape, c.Name)
		}
	}
	return cmp.Or(byName, byShape)
}

func hasTokensShape(c session.Cookie) bool {
	return strings.IndexByte(c.Value, '.') == tokenLength && isSigned(c) && !strings.HasSuffix(c.Name, "passkey")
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
	r := visit.Request{Method: method, URL: u, Alone: true}
	if method == http.MethodPost {
		r.Header, r.Body = http.Header{"Content-Type": {"application/json"}}, []byte("{}")
	}
	return v.Send(ctx, r)
}

// unclear takes the cookies of an answer that says nothing about the session, and describes it.
func unclear(v *visit.Visit, a visit.Answer) *site.Failure {
	v.Take(a)
	f := visit.Unclear(a)
	if a.Status == http.StatusOK {
		f.Reason += " with a page, not a session"
	}
	return f
}
