package auth

import (
	"net/http"
	"slices"
	"strings"

	"github.com/signedin/signedin/auth/internal/probe"
	"github.com/signedin/signedin/auth/internal/sight"
	"github.com/signedin/signedin/auth/internal/trace"
	"github.com/signedin/signedin/auth/internal/visit"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// pageOf reads the page that a browser shows.
func pageOf(s *site.Site, seen sight.Sighting) probe.Page {
	if seen.URL == nil {
		return probe.Page{}
	}
	return probe.ReadPage(s, visit.Answer{URL: seen.URL, Status: http.StatusOK, Body: seen.HTML})
}

// conclude says what it means that a study found no way to check the session.
func (st *study) conclude(page probe.Page, seen sight.Sighting) site.Check {
	s := st.v.Site
	wasLetIn := tookSecret(seen) && !page.Invites
	signedIn := page.Member || wasLetIn
	// On a new site, one call that fails does not hide that the page is a guest's.
	isGuest := page.Invites && st.old.Kind == ""
	mayBeSession := signedIn || !st.draft.Watched
	origins, line := trace.Unlisted(s, seen)
	switch {
	case page.Outage != nil:
		return site.Check{Failure: page.Outage}
	case st.refused && !page.Member:
		return site.Check{}
	case st.learner.Outage != nil && !page.Refuses && !isGuest:
		return site.Check{Failure: st.learner.Outage}
	case st.elsewhere != nil && !st.fitted && len(origins) == 0:
		const hint = `if the site has better-auth at another path, add: auth_path = "/that/path"`
		return mistake(hint, "%s, and no other answer tells a member from a stranger", st.elsewhere.Reason)
	case page.Invites && !signedIn:
		return site.Check{}
	case st.fitted && !signedIn:
		// A site that used to tell, and now shows everyone one page, is most likely down.
		failure := site.Failf(session.CauseSiteDown, "the site shows a member and a stranger the same page")
		return site.Check{Failure: failure}
	case len(origins) > 0 && signedIn:
		return mistake("add to the site file: "+line,
			"the page sends its session to %s, which is not one of the site's origins", strings.Join(origins, " and "))
	case s.CheckURL != nil && mayBeSession && !st.v.Lent().IsEmpty():
		return st.blind()
	case signedIn:
		return site.Check{Failure: errNoProbe(s)}
	}
	return site.Check{}
}

// blind is the result for a check_url that proves nothing. The old recipe is
// emptied, or the next check would follow it and hide the mistake.
func (st *study) blind() site.Check {
	s := st.v.Site
	hint := "remove check_url, or set it to a page that only a member can see"
	if s.SignedInText == "" {
		hint += `, or add: signed_in_text = "words that only a member sees there"`
	} else {
		hint += ", and see that signed_in_text is on it for members alone"
	}
	check := mistake(hint, "check_url (%s) does not tell a member from a stranger", s.CheckURL.Path)
	check.Failure.Blind = true
	if st.old.Kind != "" {
		check.Recipe = withoutProbe(st.old)
	}
	return check
}

func mistake(hint, format string, args ...any) site.Check {
	return site.Check{Failure: visit.Mistake(hint, format, args...)}
}

func errNoProbe(s *site.Site) *site.Failure {
	return visit.Mistake(`name a page that only a member can see: check_url = "/that/page"`,
		"nothing that %s reads tells a member from a stranger", s.URL.Host)
}

// tookSecret reports whether the last password or code that was sent got an answer other than an error.
func tookSecret(seen sight.Sighting) bool {
	for _, x := range slices.Backward(seen.Exchanges) {
		if x.HoldsSecret {
			return x.Status > 0 && x.Status < http.StatusBadRequest
		}
	}
	return false
}
