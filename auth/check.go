// Package auth talks to a site: it checks and renews a session over HTTP, and
// signs in through Chrome, headless or headed. It never retries.
package auth

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/signedin/signedin/internal/version"
	"github.com/signedin/signedin/session"
)

const (
	checkTimeout  = 10 * time.Second
	maxCheckBody  = 4 << 20
	maxRedirects  = 5
	maxRetryAfter = 6 * time.Hour
)

// Check asks the site whether jar is signed in, which also renews the session
// where the site allows that. It takes at most 10 seconds.
func Check(ctx context.Context, site *session.Site, jar session.Jar) session.Check {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	v := newVisit(site, jar)
	check := v.checkBetterAuth
	if site.CheckURL != nil {
		check = v.checkPage
	}
	result, failure := check(ctx)
	if failure != nil || !result.Alive {
		return session.Check{Failure: failure}
	}
	result.Changes = session.NewJar(v.changes...)
	if site.TokenCookie != "" {
		result.TokenCookie = site.TokenCookie
	}
	return result
}

// visit is a short run of requests to one site that carries cookies from each
// answer to the next request.
type visit struct {
	site    *session.Site
	jar     session.Jar
	changes []session.Cookie
}

func newVisit(site *session.Site, jar session.Jar) *visit {
	return &visit{site: site, jar: jar.Filter(site.Lends)}
}

type answer struct {
	url    *url.URL
	status int
	header http.Header
	body   []byte
}

// send makes one request and follows no redirect. A POST carries an empty JSON object.
func (v *visit) send(ctx context.Context, method string, u *url.URL) (answer, *session.Failure) {
	var body io.Reader
	if method == http.MethodPost {
		body = strings.NewReader("{}")
	}
	req, err := http.NewRequestWithContext(ctx, method, u.String(), body)
	if err != nil {
		return answer{}, unreachable(err)
	}
	req.Header.Set("User-Agent", version.UserAgent())
	req.Header.Set("Accept", "application/json, */*;q=0.8")
	req.Header.Set("Cache-Control", "no-cache")
	if cookies := v.jar.Header(u, time.Now()); cookies != "" {
		req.Header.Set("Cookie", cookies)
	}
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
		req.Header.Set("Origin", session.Origin(v.site.URL))
	}
	resp, err := http.DefaultTransport.RoundTrip(req)
	if err != nil {
		return answer{}, unreachable(err)
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxCheckBody))
	if err != nil {
		return answer{}, unreachable(err)
	}
	return answer{url: u, status: resp.StatusCode, header: resp.Header, body: data}, nil
}

// take applies the cookies of an answer that is believed.
func (v *visit) take(a answer) {
	now := time.Now()
	changes := session.ParseSetCookies(a.header["Set-Cookie"], a.url, now)
	v.jar = v.jar.Merge(changes, now)
	v.changes = append(v.changes, changes...)
}

// checkPage judges a site that is not built on better-auth by its check_url.
func (v *visit) checkPage(ctx context.Context) (session.Check, *session.Failure) {
	u := v.site.CheckURL
	for range maxRedirects {
		a, failure := v.send(ctx, http.MethodGet, u)
		if failure != nil {
			return session.Check{}, failure
		}
		next, err := u.Parse(a.header.Get("Location"))
		switch {
		case a.status/100 == 2:
			v.take(a)
			return session.Check{Alive: true, TokenCookie: onlyCredential(v.jar)}, nil
		case a.status == http.StatusUnauthorized:
			return session.Check{}, nil
		case a.status/100 != 3 || err != nil:
			return session.Check{}, unclear(a)
		case session.IsLoginPage(next, v.site.LoginURL):
			return session.Check{}, nil
		case !session.SameOrigin(next, v.site.URL) && v.site.MayTypeAt(next):
			return session.Check{}, nil // sent to the sign-in provider
		case !session.SameOrigin(next, v.site.URL) || !samePage(next, u):
			// It may be a maintenance page or a login page with an unusual
			// name. Either would answer 200 and prove nothing.
			return session.Check{}, &session.Failure{
				Cause:  session.CauseSiteDown,
				Reason: u.Path + " redirects to a page that is not known as the login page (if it is, set login_url)",
			}
		}
		v.take(a)
		u = next
	}
	return session.Check{}, &session.Failure{Cause: session.CauseSiteDown, Reason: v.site.CheckURL.Path + " redirects in a loop"}
}

// samePage reports whether a redirect from old only completes the address, as
// from /me to /me/ or /me/profile.
func samePage(next, old *url.URL) bool {
	path := strings.TrimSuffix(old.Path, "/")
	return next.Path == old.Path || path != "" && strings.HasPrefix(next.Path+"/", path+"/")
}

// onlyCredential names the session cookie of a jar that leaves no doubt: its
// only cookie, or its only HttpOnly one.
func onlyCredential(jar session.Jar) string {
	cookies := jar.Cookies()
	if len(cookies) > 1 {
		cookies = slices.DeleteFunc(slices.Clone(cookies), func(c session.Cookie) bool { return !c.HTTPOnly })
	}
	if len(cookies) != 1 {
		return ""
	}
	return cookies[0].Name
}

func unreachable(err error) *session.Failure {
	reason := "the site cannot be reached: " + err.Error()
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		reason = "the site did not answer in time"
	case errors.Is(session.Unquoted(err), session.ErrNotHTTP):
		reason = "the site's answer is not valid HTTP"
	}
	return &session.Failure{Cause: session.CauseSiteDown, Reason: reason}
}

// unclear describes an answer that says nothing about the session.
func unclear(a answer) *session.Failure {
	f := &session.Failure{
		Cause:      session.CauseSiteDown,
		Reason:     fmt.Sprintf("%s answered %d %s", a.url.Path, a.status, http.StatusText(a.status)),
		RetryAfter: retryAfter(a.header),
	}
	switch a.status {
	case http.StatusOK:
		f.Reason = a.url.Path + " answered with a page, not a session (if the site is not built on better-auth, set check_url)"
	case http.StatusNotFound:
		f.Cause = session.CauseSetup
		f.Reason += " (see auth_path and check_url)"
	}
	return f
}

// retryAfter reads how long a site asks to be left alone. better-auth says it
// in X-Retry-After.
func retryAfter(h http.Header) time.Duration {
	var wait time.Duration
	for _, value := range []string{h.Get("Retry-After"), h.Get("X-Retry-After")} {
		if seconds, err := strconv.ParseInt(value, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
			wait = max(wait, time.Duration(seconds)*time.Second)
		} else if at, err := http.ParseTime(value); err == nil {
			wait = max(wait, time.Until(at))
		}
	}
	return min(wait, maxRetryAfter)
}
