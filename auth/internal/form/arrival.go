package form

import (
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"slices"
	"time"

	"github.com/signedin/signedin/auth/internal/sight"
	"github.com/signedin/signedin/internal/lazy"
	"github.com/signedin/signedin/internal/site"
)

const maxFollowUps = 4

// aboutSession matches the paths of calls that may still belong to the sign-in, though the next page makes them.
var aboutSession = lazy.Regexp(`(?i)auth|session|active|select|switch|tenant|workspace|organi[sz]ation|token`)

// arrival describes the page in view as the end of a sign-in.
func (d *driver) arrival() *site.Arrival {
	arrival := &site.Arrival{}
	if !d.entry.isFor(d.view) {
		arrival.Page = d.pageMark()
	}
	onNextPage := false
	for _, e := range d.sinceSecret() {
		onNextPage = onNextPage || e.Document
		belongs := !onNextPage || aboutSession().MatchString(e.URL.Path)
		succeeded := e.Status/100 == 2
		call := callOf(e)
		if d.isOwnWrite(e) && belongs && succeeded && !slices.Contains(arrival.Calls, call) {
			arrival.Calls = append(arrival.Calls, call)
		}
	}
	arrival.Calls = arrival.Calls[:min(len(arrival.Calls), maxFollowUps)]
	return arrival
}

// sinceSecret returns the exchanges that followed the last secret, or else the last visit to a provider.
func (d *driver) sinceSecret() []sight.Exchange {
	all := d.chrome.Exchanges()
	for i, e := range slices.Backward(all) {
		away := e.Document && !d.Site.Covers(e.URL)
		if e.HoldsSecret || away {
			return all[i+1:]
		}
	}
	return nil
}

func (d *driver) isOwnWrite(e sight.Exchange) bool {
	reads := e.Method == http.MethodGet || e.Method == http.MethodHead || e.Method == http.MethodOptions
	return !reads && !e.Document && d.Site.Covers(e.URL)
}

// variable matches the parts of a path or a title that differ from one sign-in
// to the next, such as counts and ids. Those may be secret too.
var variable = lazy.Regexp(`[\w-]*\d[\w-]*`)

func callOf(e sight.Exchange) string {
	return e.Method + " " + variable().ReplaceAllString(e.URL.Path, "*")
}

// pageMark tells the page in view from others by its route and title, and gives away neither.
func (d *driver) pageMark() string {
	top := d.view.top
	sum := sha256.Sum256([]byte(variable().ReplaceAllString(top.route()+" "+top.title, "")))
	return hex.EncodeToString(sum[:6])
}

// hasArrived reports whether the sign-in has ended as the last one did, so that
// there is no need to wait for the page to load. Any other page may be one that
// stands between the password and the session.
func (d *driver) hasArrived(fresh bool) bool {
	want := d.Recipe.Arrival
	if want == nil {
		return false
	}
	if d.status.Navigating {
		return d.survey.PasswordSent && time.Since(d.pace.entered) >= restPatience // The next page hangs.
	}
	if d.hasTried() && !d.hasMade(want.Calls) {
		return false
	}
	if want.Page == "" {
		return d.survey.PasswordSent && d.view.Interlude.Kind == ""
	}
	// Where every page has the same title, only its body tells it from another.
	hasOwnTitle := d.view.top.title != "" && d.view.top.title != d.entry.page.title
	recognisable := hasOwnTitle || !d.view.Blank || d.isStatic()
	return fresh && recognisable && d.showsMembersPage() && d.pageMark() == want.Page
}

// isStatic reports whether nothing is left that could add to the page.
func (d *driver) isStatic() bool { return d.view.Parsed && !d.view.Scripted }

func (d *driver) hasMade(calls []string) bool {
	if len(calls) == 0 {
		return true
	}
	exchanges := d.sinceSecret()
	for _, call := range calls {
		answered := func(e sight.Exchange) bool { return e.Status != 0 && callOf(e) == call }
		if !slices.ContainsFunc(exchanges, answered) {
			return false
		}
	}
	return true
}
