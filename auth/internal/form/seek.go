package form

import (
	"bytes"
	"context"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/signedin/signedin/auth/internal/chrome"
	"github.com/signedin/signedin/auth/internal/sight"
	"github.com/signedin/signedin/auth/internal/visit"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

const (
	maxOpeners = 8
	maxBanners = 4
	maxLinks   = 12
)

// search is the state of the way to the form.
type search struct {
	tried   map[string]bool // openers and addresses
	clicks  int
	banners int
	arrived bool         // the site file or a clear link says that this is the login page
	retried bool         // the openers have been given a second chance
	guesses []string     // addresses still to try; nil before they are made
	links   []string     // of the page that they were made on
	loaded  chrome.Frame // the last frame whose scripts were waited for
	probed  time.Time
	clicked chrome.Frame // where the last opener was
}

// next returns the best opener that has not been tried.
func (s *search) next(v view, wanted func(opener) bool) (opener, bool) {
	i := slices.IndexFunc(v.Openers, func(o opener) bool { return !s.tried[o.Key] && wanted(o) })
	if i < 0 || s.clicks >= maxOpeners {
		return opener{}, false
	}
	return v.Openers[i], true
}

func (s *signIn) onLoginPage() bool {
	return s.search.arrived || s.Site.LoginURL != nil || s.view.LogInPage
}

// isTheForm reports whether to type into the form in view. A doubtful one gets
// its turn only when the page offers nothing better.
func (s *signIn) isTheForm() bool {
	v := s.view
	_, better := s.search.next(v, func(o opener) bool { return o.Sure || !o.Faint && !s.onLoginPage() })
	switch {
	case v.foreign || v.Step != stepUser && v.Step != stepPassword:
		return false
	case s.entry.isFor(v), v.Step == stepPassword && (v.Sure || s.survey.UserSent):
		return true
	case better:
		return false
	case v.Sure:
		return true
	case v.Step == stepPassword && s.onLoginPage():
		return s.calmFor(shortCalm)
	case v.Step == stepPassword, v.Likely:
		return s.calmFor(calm)
	}
	// A lone field that nothing vouches for may be a newsletter's, with the real form still to come.
	return s.onLoginPage() && s.calmFor(longCalm-calm)
}

// seek takes one step towards the form, or concludes that there is none.
func (s *signIn) seek(ctx context.Context) *site.Failure {
	v := s.view
	if popup := s.status.Popup; s.search.clicks > 0 && strings.HasPrefix(popup, "http") && !s.search.tried["popup "+popup] {
		s.search.tried["popup "+popup] = true
		s.open(ctx, popup)
		return nil
	}
	if s.followOpener(ctx) || !s.calmFor(shortCalm) {
		return nil
	}
	if time.Since(s.search.probed) > calm && !v.foreign {
		s.probe(ctx)
		return nil
	}

	patience := 2 * calm
	switch {
	case v.foreign && v.Step != "", s.status.Page.Status >= 400, s.survey.UserSent && v.Step == stepCode:
		patience = calm
	case v.Blank:
		patience = 2 * longCalm
	case s.onLoginPage() && !s.search.retried, s.survey.UserSent, v.foreign:
		patience = longCalm
	}
	switch {
	case !s.calmFor(patience):
		return nil
	case v.foreign && (v.Step != "" || v.frame.Top && s.status.Page.Status < 400):
		return foreignOrigin(v.Origin)
	case s.survey.UserSent:
		return s.noPasswordStep()
	case !s.search.retried && s.search.clicks > 0 && s.search.clicked == v.frame:
		// The click may have come before the script that handles it.
		s.search.retried, s.moved = true, time.Now()
		clear(s.search.tried)
		return nil
	case s.status.Loading || !v.Parsed:
		return site.Failf(session.CauseSiteDown, "the page did not finish loading, and shows no sign-in form")
	}
	if address, ok := s.guess(ctx); ok {
		s.search.retried = true
		s.open(ctx, address)
		return nil
	}
	if !s.search.retried && s.status.Page.Status < 400 && !s.calmFor(longCalm) {
		return nil
	}
	return s.noForm(ctx)
}

// probe looks for a form where a survey cannot: in closed shadow roots, further
// down the page and under the pointer. A failure leaves the view as it is.
func (s *signIn) probe(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, surveyTimeout)
	defer cancel()
	frame := s.view.frame
	_ = frame.ClosedRoots(ctx, "adoptRoot")
	if point, _ := chrome.Call[*chrome.Point](ctx, frame, "coax", struct{}{}); point != nil && frame.Top && s.view.Step == "" {
		_ = s.chrome.Hover(ctx, *point)
	}
	s.search.probed = time.Now()
}

// followOpener reports whether there is an opener to follow, now or shortly.
func (s *signIn) followOpener(ctx context.Context) bool {
	o, ok := s.search.next(s.view, func(o opener) bool { return o.Sure })
	if !ok {
		// With a form in view, the ways to other places are distractions.
		o, ok = s.search.next(s.view, func(o opener) bool { return s.view.Step == "" || !o.Faint && !s.onLoginPage() })
	}
	var ready bool
	switch {
	case !ok:
		return false
	case o.Faint, !o.Sure && s.onLoginPage(), o.URL != "" && s.onLoginPage():
		ready = s.calmFor(calm) // the form may be on its way
	case !o.Sure, s.search.clicked == o.frame:
		ready = s.calmFor(shortCalm)
	default:
		ready = o.URL != "" || s.loaded()
	}
	if !ready {
		return !s.calmFor(shortCalm)
	}
	s.search.tried[o.Key] = true
	s.search.clicks++
	s.search.clicked = o.frame
	s.search.arrived = s.search.arrived || o.Sure
	perform[bool](ctx, s, o.frame, "follow", o.Key)
	return true
}

// guess returns the next of the usual addresses of a login page that the site has.
func (s *signIn) guess(ctx context.Context) (string, bool) {
	if s.Site.LoginURL != nil {
		return "", false
	}
	if s.search.guesses == nil {
		s.search.links, _ = chrome.Call[[]string](ctx, s.view.frame, "links", struct{}{}) // none, if the frame has gone
		s.search.guesses = []string{"/login", "/sign-in", "/signin", "/auth/login", "/auth/sign-in"}
		if s.Site.CheckURL != nil { // it may redirect to the login page
			s.search.guesses = slices.Insert(s.search.guesses, 0, s.Site.CheckURL.Path)
		}
	}
	for len(s.search.guesses) > 0 {
		u := s.Site.URL.ResolveReference(&url.URL{Path: s.search.guesses[0]})
		s.search.guesses = s.search.guesses[1:]
		if s.search.tried[u.String()] || s.view.URL == u.String() {
			continue
		}
		a, f := visit.New(s.Holding(site.Credential{})).Get(ctx, u)
		if f == nil && a.Status < 400 {
			return u.String(), true
		}
	}
	return s.linkToPassword(ctx)
}

// linkToPassword reads the pages that the site links to, with no cookies, for
// the one that asks for a password. That needs no word of the site's language.
// Of several, it takes only one that says which password it wants, since the
// others may be for signing up.
func (s *signIn) linkToPassword(ctx context.Context) (string, bool) {
	ctx, cancel := context.WithTimeout(ctx, visit.Timeout)
	defer cancel()
	links := slices.DeleteFunc(s.search.links, func(link string) bool { return s.search.tried[link] || !s.isOurs(link) })
	s.search.links = nil
	passwordInput := regexp.MustCompile(`(?i)<input[^>]*\stype=["']?password[^>]*>`)
	var found []string
	for _, link := range links[:min(len(links), maxLinks)] {
		u, _ := url.Parse(link) // isOurs has parsed it
		a, _ := visit.New(s.Holding(site.Credential{})).Get(ctx, u)
		switch fields := string(bytes.Join(passwordInput.FindAll(a.Body, 3), nil)); {
		case strings.Contains(fields, "current-password"):
			return link, true
		case fields != "" && !strings.Contains(fields, "new-password"):
			found = append(found, link)
		}
	}
	if len(found) != 1 {
		return "", false
	}
	return found[0], true
}

// noForm tells a site with no form from one that is only out of order.
func (s *signIn) noForm(ctx context.Context) *site.Failure {
	if trouble := s.status.Trouble; s.isOurs(trouble.URL) {
		return s.outage(trouble, false)
	}
	if check := s.Judge(ctx, sight.Sighting{}); check.Failure != nil && check.Failure.Cause == session.CauseSiteDown {
		check.Failure.Reason = "there is no sign-in form, and " + check.Failure.Reason
		return check.Failure
	}
	if status := s.status.Page.Status; status >= 400 {
		return site.Failf(session.CauseNoForm, "the page for signing in answered %d %s (see login_url)", status, http.StatusText(status))
	}
	return site.Failf(session.CauseNoForm, "no form for a password was found (see login_url and [selectors])")
}

func (s *signIn) isOurs(address string) bool {
	u, err := url.Parse(address)
	return err == nil && s.Site.MayTypeAt(u)
}
