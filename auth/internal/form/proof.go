package form

import (
	"context"
	"slices"
	"time"

	"github.com/signedin/signedin/auth/internal/betterauth"
	"github.com/signedin/signedin/auth/internal/chrome"
	"github.com/signedin/signedin/auth/internal/sight"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// maxProofChecks keeps one attempt well clear of a site's rate limit.
const maxProofChecks = 12

// proof follows the browser's cookies, to tell when they hold a new session.
type proof struct {
	site     *site.Site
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

// Differ reports whether the cookies that the site is sent Differ in more than their expiry.
func Differ(site *site.Site, a, b session.Jar) bool {
	return !slices.EqualFunc(a.Filter(site.Owns).Cookies(), b.Filter(site.Owns).Cookies(),
		func(a, b session.Cookie) bool { return a.Name == b.Name && a.Value == b.Value })
}

// NewToken reports whether jar has a session cookie, known by name or shape, that old lacks.
func NewToken(site *site.Site, jar, old session.Jar) bool {
	jar = jar.Filter(site.Owns)
	name := site.TokenCookie
	if name == "" {
		name = betterauth.TokenCookie(jar, "")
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
	fresh := NewToken(s.Site, p.jar, p.before)
	if betterAuth && sent && fresh && (p.accepted || s.judged && s.Site.TokenCookie == "") {
		return true
	}

	changed := Differ(s.Site, p.jar, p.checked)
	var due bool
	switch {
	case p.jar.Filter(s.Site.Owns).Len() == 0:
	case last:
		due = changed || !betterAuth && sent
	case p.checks >= maxProofChecks:
	case betterAuth:
		due = fresh && changed
	case !sent: // a sign-in provider may remember the person
		due = changed && s.view.Step == "" && p.checks < maxProofChecks/2
	case !s.status.Posting || s.judged:
		// Some sites promote the session that a visitor already has.
		due = changed && Differ(s.Site, p.jar, p.before) ||
			!p.unclear && s.status.Answered != p.answered && !s.unsent() && time.Since(p.checkedAt) > shortCalm
	}
	if due {
		check := s.Judge(ctx, sight.Sighting{Credential: site.Credential{Jar: p.jar}})
		p.checks++
		p.checked, p.checkedAt, p.answered, p.unclear = p.jar, time.Now(), s.status.Answered, check.Failure != nil
		// Before the password it may be a guest's session, which a site hands to anyone.
		if check.Alive && (sent || check.Identity == site.Identity{} || s.Site.User == "" || check.Identity.Is(s.Site.User)) {
			p.jar = p.jar.Merge(check.Changes.Cookies.Cookies(), time.Now())
			return true
		}
	}
	// Cookies that cannot be checked just now are the caller's to check again.
	return last && sent && p.unclear && s.view.Step == "" && !s.view.HumanCheck && Differ(s.Site, p.jar, p.before)
}
