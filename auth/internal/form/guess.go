package form

import (
	"bytes"
	"cmp"
	"context"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/signedin/signedin/auth/internal/chrome"
	"github.com/signedin/signedin/auth/internal/sight"
	"github.com/signedin/signedin/auth/internal/visit"
	"github.com/signedin/signedin/internal/lazy"
	"github.com/signedin/signedin/internal/lend/transport"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

const (
	maxLinks     = 12
	maxRedirects = 4
)

// usualPages are where login pages tend to be, below an app's own path.
var usualPages = []string{"login", "sign-in", "signin", "auth/login", "auth/sign-in"}

// rarerPages are opened only if their HTML asks for a password.
var rarerPages = []string{"user/login", "users/sign_in", "account/login", "accounts/login/", "login.php", "login.html"}

// guesses are the addresses that are tried when no link leads to the form.
type guesses struct {
	made    bool
	pending []*url.URL
	links   []string // of the page that they were made on
	from    *url.URL // that page
	opened  bool     // the tab has left it for one of them
}

// appPath is the folder of the site's url, with a slash at its end.
func (d *driver) appPath() string {
	folder, last := path.Split(cmp.Or(d.Site.URL.Path, "/"))
	if last == "" || strings.Contains(last, ".") {
		return folder
	}
	return folder + last + "/"
}

// isOutsideApp reports whether an address is on the site's origin and not below
// its path, where another app may live.
func (d *driver) isOutsideApp(address string) bool {
	u, err := url.Parse(address)
	if err != nil || !session.SameOrigin(u, d.Site.URL) {
		return false
	}
	return !strings.HasPrefix(path.Clean("/"+u.Path)+"/", d.appPath())
}

// isAnotherApp reports whether the form in view is outside the app's path, and
// a guess and not the app has led to it.
func (d *driver) isAnotherApp() bool { return d.search.guesses.opened && d.isOutsideApp(d.view.URL) }

// guess returns the next address that may be the login page's, or nil.
func (d *driver) guess(ctx context.Context) *url.URL {
	g := &d.search.guesses
	if !g.made {
		g.made, g.from = true, d.view.top.url
		if known := cmp.Or(d.Site.LoginURL, d.rememberedForm()); d.TypesNothing && known != nil {
			return known
		}
		d.makeGuesses(ctx)
	}
	for len(g.pending) > 0 {
		u := g.pending[0]
		g.pending = g.pending[1:]
		if !d.search.tried[u.String()] && d.view.URL != u.String() && d.exists(ctx, u) {
			d.search.tried[u.String()] = true
			g.opened = g.opened || u != d.Site.CheckURL
			return u
		}
	}
	link := d.linkToPassword(ctx)
	g.opened = g.opened || link != nil
	return link
}

func (d *driver) makeGuesses(ctx context.Context) {
	g := &d.search.guesses
	if d.Site.LoginURL != nil {
		return
	}
	g.links, _ = chrome.Call[[]string](ctx, d.view.frame, "links", struct{}{}) // A frame that has gone has none.
	if d.Site.CheckURL != nil {                                                // It may redirect to the login page.
		g.pending = append(g.pending, d.Site.CheckURL)
	}
	var pages []string
	prefixes, _ := chrome.Call[[]string](ctx, d.view.frame, "folderPrefixes", struct{}{})
	for _, prefix := range prefixes {
		pages = append(pages, prefix+"admin/", prefix+"login")
	}
	pages = slices.Concat(pages, usualPages, rarerPages)
	// Many sites answer at any address, so a page that plainly has a form goes first.
	ctx, cancel := context.WithTimeout(ctx, visit.Timeout)
	defer cancel()
	for _, page := range pages {
		if u := d.belowApp(page); d.leadsToPassword(ctx, u) {
			g.pending = append(g.pending, u)
			break
		}
	}
	for _, page := range usualPages {
		g.pending = append(g.pending, d.belowApp(page))
	}
}

func (d *driver) belowApp(page string) *url.URL {
	return d.Site.URL.ResolveReference(&url.URL{Path: d.appPath() + page})
}

// leadsToPassword reports whether u, after any redirects within the app, has a password field.
func (d *driver) leadsToPassword(ctx context.Context, u *url.URL) bool {
	for range maxRedirects {
		a, f := d.getAsStranger(ctx, u)
		if f != nil {
			return false
		}
		u = a.Redirect()
		if u == nil || d.isOutsideApp(u.String()) {
			return passwordInput().Match(a.Body)
		}
	}
	return false
}

// getAsStranger asks for a page with no cookies, so that nothing in the browser is disturbed.
func (d *driver) getAsStranger(ctx context.Context, u *url.URL) (visit.Answer, *site.Failure) {
	request := visit.Request{URL: u, Header: http.Header{"Accept": {transport.PreferHTML}}}
	return visit.New(d.Holding(site.Credential{})).Send(ctx, request)
}

func (d *driver) exists(ctx context.Context, u *url.URL) bool {
	a, f := d.getAsStranger(ctx, u)
	return f == nil && a.Status < http.StatusBadRequest
}

var passwordInput = lazy.Regexp(`(?i)<input[^>]*\stype=["']?password[^>]*>`)

// linkToPassword reads the pages that the site links to for the one that asks
// for a password. That needs no word of the site's language. Of several, it
// takes only one that says which password it wants, since the others may be for
// signing up.
func (d *driver) linkToPassword(ctx context.Context) *url.URL {
	ctx, cancel := context.WithTimeout(ctx, visit.Timeout)
	defer cancel()
	links := slices.DeleteFunc(d.search.guesses.links, func(link string) bool {
		return d.search.tried[link] || !d.isOurs(link) || d.isOutsideApp(link)
	})
	d.search.guesses.links = nil
	var found []*url.URL
	for _, link := range links[:min(len(links), maxLinks)] {
		u, _ := url.Parse(link) // isOurs has parsed it.
		a, _ := d.getAsStranger(ctx, u)
		switch fields := string(bytes.Join(passwordInput().FindAll(a.Body, 3), nil)); {
		case strings.Contains(fields, "current-password"):
			return u
		case fields != "" && !strings.Contains(fields, "new-password"):
			found = append(found, u)
		}
	}
	if len(found) != 1 {
		return nil
	}
	return found[0]
}

// noForm tells a site with no form from one that is only out of order.
func (d *driver) noForm(ctx context.Context) *site.Failure {
	d.returnToApp(ctx)
	if trouble := d.status.Trouble; d.isOurs(trouble.URL) {
		return d.outage(trouble, false)
	}
	if d.view.Closed {
		return site.Failf(session.CauseSiteDown, "the site shows a maintenance page")
	}
	if d.RecipeFits() {
		f := d.Judge(ctx, sight.Sighting{}).Failure
		if f != nil && f.Cause == session.CauseSiteDown {
			f.Reason = "there is no sign-in form, and " + f.Reason
			return f
		}
	}
	status := d.status.Page.Status
	switch {
	case len(d.search.providers) > 0, d.lacksProvider():
		return d.noProvider(d.search.providers)
	case status >= http.StatusBadRequest:
		return site.Failf(session.CauseNoForm, "%s answered %d %s, and has no sign-in form (see url and login_url)",
			d.place(d.view.top.url), status, http.StatusText(status))
	}
	return site.Failf(session.CauseNoForm, "no form for a password was found (see login_url and [selectors])")
}

// returnToApp leaves the last guess, so that the reason and the screenshot are of the app.
func (d *driver) returnToApp(ctx context.Context) {
	from := d.search.guesses.from
	if from == nil || from.String() == d.view.top.url.String() || d.TypesNothing {
		return
	}
	d.open(ctx, from)
	_ = d.awaitRest(ctx) // The picture is then of whatever is there.
}
