package auth

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/signedin/signedin/auth/internal/chrome"
	"github.com/signedin/signedin/session"
)

// maxProofChecks keeps one attempt well clear of a site's rate limit.
const maxProofChecks = 12

// proof follows the browser's cookies, to tell when they hold a new session.
type proof struct {
	site     *session.Site
	jar      session.Jar // as last read
	before   session.Jar // as they were when the form was last submitted
	accepted bool        // better-auth has said that the password is right

	checks    int
	checked   session.Jar // what the last check was made with
	checkedAt time.Time
	answered  int  // Status.Answered at that time
	unclear   bool // the last check had no outcome
}

func (p *proof) read(ctx context.Context, c *chrome.Chrome) {
	if jar, err := c.Cookies(ctx); err == nil {
		p.jar = jar.Filter(p.site.Keeps)
	}
}

func (p *proof) restart() { p.before = p.jar }

// differ reports whether the cookies that the site is sent differ in more than their expiry.
func differ(site *session.Site, a, b session.Jar) bool {
	return !slices.EqualFunc(a.Filter(site.Lends).Cookies(), b.Filter(site.Lends).Cookies(),
		func(a, b session.Cookie) bool { return a.Name == b.Name && a.Value == b.Value })
}

// newToken reports whether jar has a session cookie, known by name or shape, that old lacks.
func newToken(site *session.Site, jar, old session.Jar) bool {
	jar = jar.Filter(site.Lends)
	name := site.TokenCookie
	if name == "" {
		name = tokenCookie(jar, "")
	}
	token, ok := jar.Get(name)
	previous, _ := old.Get(name)
	return ok && name != "" && token.Value != "" && token.Value != previous.Value
}

// signedIn reads the cookies and reports whether they are a new session. With
// last set, the attempt is about to be given up, which is worth one more check.
func (s *signIn) signedIn(ctx context.Context, last bool) bool {
	p := &s.proof
	p.read(ctx, s.chrome)
	sent, betterAuth := s.survey.PasswordSent, s.Site.CheckURL == nil
	fresh := newToken(s.Site, p.jar, p.before)
	if betterAuth && sent && fresh && (p.accepted || s.judged && s.Site.TokenCookie == "") {
		return true
	}

	changed := differ(s.Site, p.jar, p.checked)
	var due bool
	switch {
	case p.jar.Filter(s.Site.Lends).Len() == 0:
	case last:
		due = changed || !betterAuth && sent
	case p.checks >= maxProofChecks:
	case betterAuth:
		due = fresh && changed
	case !sent: // a sign-in provider may remember the person
		due = changed && s.view.Step == "" && p.checks < maxProofChecks/2
	case !s.status.Posting || s.judged:
		// Some sites promote the session that a visitor already has.
		due = changed && differ(s.Site, p.jar, p.before) ||
			!p.unclear && s.status.Answered != p.answered && !s.unsent() && time.Since(p.checkedAt) > shortCalm
	}
	if due {
		check := Check(ctx, s.Site, p.jar)
		p.checks++
		p.checked, p.checkedAt, p.answered, p.unclear = p.jar, time.Now(), s.status.Answered, check.Failure != nil
		// Before the password it may be a guest's session, which a site hands to anyone.
		if check.Alive && (sent || isUser(check.Identity, s.Site.User)) {
			p.jar = p.jar.Merge(check.Changes.Cookies(), time.Now())
			return true
		}
	}
	// Cookies that cannot be checked just now are the caller's to check again.
	return last && sent && p.unclear && s.view.Step == "" && !s.view.HumanCheck && differ(s.Site, p.jar, p.before)
}

func isUser(who session.Identity, user string) bool {
	return who == session.Identity{} || user == "" || strings.EqualFold(who.Email, user) || strings.EqualFold(who.Username, user)
}
