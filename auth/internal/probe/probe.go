package probe

import (
	"context"
	"net/http"
	"net/url"
	"slices"

	"github.com/signedin/signedin/auth/internal/visit"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

const maxRedirects = 8

// someoneElse stands for a member whose name the answer does not give away.
const someoneElse = "another user"

// Check judges the visit's credential by its recipe's probe.
func Check(ctx context.Context, v *visit.Visit) site.Check {
	check, _ := Ask(ctx, v)
	return check
}

// Ask is Check. It also reports whether the site is up and gave an answer that the probe does not know.
func Ask(ctx context.Context, v *visit.Visit) (check site.Check, misfit bool) {
	p := v.Recipe.Probe
	r, failure := ask(ctx, v, p)
	if failure != nil {
		return site.Check{Failure: failure}, false
	}
	verdict := r.verdict(v.Site, p)
	if verdict == isStranger {
		return site.Check{}, false
	}
	v.Take(r.Answer)
	who := r.identity(v.Site, p)
	switch {
	case verdict == isOutage:
		return site.Check{Failure: r.unclear()}, false
	case verdict == isUnknown:
		return site.Check{Failure: r.unclear()}, true
	case verdict == isMember, v.Site.User == "", !who.MayBe(v.Site.User):
		return site.Check{Alive: true, Identity: who}, false
	}
	// The site may only have stopped showing the name, so the session is not called another's, which would drop it.
	return site.Check{Identity: site.Identity{Username: someoneElse}}, false
}

// ask sends a probe, and follows redirects from one of a member's pages to
// another. It takes the cookies of those, and not of the answer that it returns.
func ask(ctx context.Context, v *visit.Visit, p site.Probe) (*reading, *site.Failure) {
	u, err := url.Parse(p.URL)
	if err != nil {
		return nil, site.Failf(session.CauseSetup, "the stored probe has no valid address")
	}
	for range maxRedirects {
		r, failure := askOnce(ctx, v, p, u)
		if failure != nil || r.to == "" || p.Body != "" {
			return r, failure
		}
		u = plain(r.Redirect())
		isEnd := r.turnsAway(v.Site) || r.isOutage() || slices.ContainsFunc(p.Strangers, r.matches)
		if isEnd || !isHarmless(v.Subject, u) {
			return r, nil
		}
		v.Take(r.Answer)
	}
	return nil, site.Failf(session.CauseSiteDown, "%s redirects in a loop", site.Printable(u.EscapedPath()))
}

func askOnce(ctx context.Context, v *visit.Visit, p site.Probe, u *url.URL) (*reading, *site.Failure) {
	header := http.Header{}
	for name, value := range p.Header {
		header.Set(name, value)
	}
	request := visit.Request{Method: p.Method(), URL: u, Header: header, Body: []byte(p.Body), Alone: !p.Fetches}
	a, failure := v.Send(ctx, request)
	if failure != nil {
		return nil, failure
	}
	return read(v.Site, a), nil
}

// unclear describes an answer that says nothing about the session.
func (r *reading) unclear() *site.Failure {
	f := visit.Unclear(r.Answer)
	switch {
	case visit.IsOutage(r.Status):
	case r.isOutage():
		f.Reason += ", and says that the site is under maintenance"
	case r.to != "":
		f.Reason += ", to a page that is not known as the login page"
	default:
		f.Reason += ", which is neither what a member nor what a stranger got before"
	}
	return f
}

// Page is what one of a site's pages shows, with nothing learned.
type Page struct {
	// Outage describes a page that says that the site is down.
	Outage *site.Failure
	// Refuses is set when it plainly turns the visitor away, and Invites also when it offers a guest to sign in.
	Refuses, Invites bool
	// Guest is set when it says that the visitor is one.
	Guest bool
	// Member is set when it has a way to sign out, or the user's name.
	Member bool
	// Scripted is set when a browser may show more of it.
	Scripted bool
}

// ReadPage reads an answer from one of the site's pages.
func ReadPage(s *site.Site, a visit.Answer) Page {
	r := read(s, a)
	page := Page{Refuses: r.turnsAway(s), Invites: r.invitesSignIn(s), Member: r.showsMember(), Scripted: r.scripted}
	page.Guest = r.marks[site.MarkGuest]
	if r.isOutage() {
		page.Outage = r.unclear()
	}
	return page
}

// PageHeader asks for a page as a browser's tab does.
func PageHeader() map[string]string {
	return map[string]string{"Accept": "text/html,application/xhtml+xml,*/*;q=0.8"}
}
