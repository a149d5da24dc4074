package form

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/signedin/signedin/auth/internal/chrome"
	"github.com/signedin/signedin/internal/lazy"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

const maxOpeners = 8

// search is the state of the way to the form.
type search struct {
	tried   map[string]bool // openers and addresses
	clicks  int
	clicked chrome.Frame // where the last opener was
	banners int
	loaded  chrome.Frame // the last frame whose scripts were waited for
	probed  time.Time

	arrived     bool // a clear link says that this is the login page
	retried     bool // the openers have been given a second chance
	remembered  bool // the page is the recipe's, which may be out of date
	metProvider bool
	guesses     guesses

	formURL    *url.URL // the app's page that showed the form, or the button that led to it
	passedForm *url.URL // the page of a form that was passed over for a provider's button
	providers  []string // the labels of providers' buttons, of which none stood out
}

func (s *search) click(key string, frame chrome.Frame) {
	s.tried[key] = true
	s.clicks++
	s.clicked = frame
}

// openFirstPage begins at the form, where that is known. A visit begins at the
// app's own page, which is where an app renews its session.
func (d *driver) openFirstPage(ctx context.Context) {
	formURL := d.rememberedForm()
	switch {
	case d.TypesNothing && !d.Lent().IsEmpty():
		d.open(ctx, d.Site.URL)
	case d.Site.LoginURL != nil:
		d.search.arrived = true
		d.open(ctx, d.Site.LoginURL)
	case formURL != nil:
		d.search.remembered = formURL.String() != d.Site.URL.String()
		d.open(ctx, formURL)
	default:
		d.open(ctx, d.Site.URL)
	}
}

func (d *driver) rememberedForm() *url.URL {
	u, err := url.Parse(d.Recipe.FormURL)
	if err != nil || !d.RecipeFits() || !d.Site.Covers(u) {
		return nil
	}
	return u
}

// opaque matches a part of an address that is good for one sign-in only, and may be secret.
var opaque = lazy.Regexp(`[\w-]{24,}|(?i)(state|nonce|token|code|sid|session\w*)=`)

// markFormPage notes the page in view as the place to begin next time.
func (d *driver) markFormPage() {
	u := d.view.top.url
	if d.search.formURL != nil || !d.Site.Covers(u) {
		return
	}
	if opaque().MatchString(u.RequestURI() + u.Fragment) {
		u = d.Site.URL
	}
	d.search.formURL = u
}

func isSure(o opener) bool { return o.Sure }

// isPromising reports whether a doubtful opener is a better bet than a doubtful form.
func (d *driver) isPromising(o opener) bool { return !o.Faint && !d.onLoginPage() }

// nextOpener returns the best opener that has not been tried.
func (d *driver) nextOpener(wanted func(opener) bool) (opener, bool) {
	if d.search.clicks >= maxOpeners {
		return opener{}, false
	}
	for _, o := range d.view.Openers {
		strays := !o.Named && d.isOutsideApp(o.URL)
		if !d.search.tried[o.Key] && !strays && wanted(o) {
			return o, true
		}
	}
	return opener{}, false
}

func (d *driver) onLoginPage() bool { return d.search.arrived || d.view.LogInPage }

// seek takes one step towards the form, or concludes that there is none.
func (d *driver) seek(ctx context.Context) *site.Failure {
	v := d.view
	if len(v.SignOn.Labels) > 0 && v.SignOn.Choice == "" {
		d.search.providers = v.SignOn.Labels
	}
	if d.followPopup(ctx) || d.followOpener(ctx) || !d.calmFor(shortCalm) {
		return nil
	}
	if time.Since(d.search.probed) > calm && !v.foreign {
		d.probe(ctx)
		return nil
	}
	if !d.calmFor(d.patienceForForm()) {
		return nil
	}

	switch {
	case d.isAway():
		return d.turnBack(ctx, v.Origin)
	case d.survey.UserSent:
		return d.noPasswordStep()
	case v.Step == stepCode && d.search.metProvider:
		return site.Failf(session.CauseSecondFactor, "the provider asks for a one-time code")
	case !d.search.retried && d.search.clicks > 0 && d.search.clicked == v.frame:
		// The click may have come before the script that handles it.
		d.search.retried = true
		d.pace.act()
		clear(d.search.tried)
	case d.search.remembered:
		d.search.remembered = false
		d.open(ctx, d.Site.URL)
	default:
		return d.lookElsewhere(ctx)
	}
	return nil
}

// isAway reports whether signing in goes on at an origin that is not listed. A
// link that is only dead does not count.
func (d *driver) isAway() bool {
	if d.view.Step != "" {
		return d.view.foreign
	}
	answered := d.status.Page.Status < http.StatusBadRequest || d.survey.SignedOn
	return d.view.top.foreign && answered
}

func (d *driver) patienceForForm() time.Duration {
	v := d.view
	switch {
	case d.search.remembered && d.status.Page.Status >= http.StatusBadRequest:
		return shortCalm
	case v.foreign && v.Step != "", d.status.Page.Status >= http.StatusBadRequest:
		return calm
	case v.Step == stepCode && d.survey.UserSent, v.Step == stepCode && d.isAtProvider():
		return calm
	case v.Blank:
		return 2 * longCalm
	case d.TypesNothing && !v.foreign:
		return calm
	case d.onLoginPage() && !d.search.retried, d.survey.UserSent, v.foreign:
		return longCalm
	}
	return 2 * calm
}

// lookElsewhere tries the next address when the page in view has nothing more to offer.
func (d *driver) lookElsewhere(ctx context.Context) *site.Failure {
	v := d.view
	switch {
	case d.status.Loading || !v.Parsed:
		return site.Failf(session.CauseSiteDown, "the page did not finish loading, and shows no sign-in form")
	case len(d.search.providers) > 0 && d.onLoginPage():
		return d.noProvider(d.search.providers)
	case d.isAtProvider():
		return site.Failf(session.CauseNoForm, "the page at %s asks for no password%s", v.Origin, d.quote(v.Message))
	}
	if address := d.guess(ctx); address != nil {
		d.search.retried = true
		d.open(ctx, address)
		return nil
	}
	mayYetShow := !d.search.retried && !d.TypesNothing && d.status.Page.Status < http.StatusBadRequest
	if mayYetShow && !d.calmFor(longCalm) {
		return nil
	}
	return d.noForm(ctx)
}

// followPopup loads in the tab what a click has tried to open in a window.
func (d *driver) followPopup(ctx context.Context) bool {
	key := "popup " + d.status.Popup
	popup, err := url.Parse(d.status.Popup)
	if err != nil || d.search.clicks == 0 || !strings.HasPrefix(popup.Scheme, "http") || d.search.tried[key] {
		return false
	}
	d.search.tried[key] = true
	d.open(ctx, popup)
	return true
}

// probe looks for a form where a survey cannot: in closed shadow roots, further
// down the page and under the pointer. A failure leaves the view as it is.
func (d *driver) probe(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, surveyTimeout)
	defer cancel()
	frame := d.view.frame
	_ = frame.ClosedRoots(ctx, "adoptRoot")
	point, _ := chrome.Call[*chrome.Point](ctx, frame, "coax", struct{}{})
	if point != nil && frame.Top && d.view.Step == "" {
		_ = d.chrome.Hover(ctx, *point)
	}
	d.search.probed = time.Now()
}

// followOpener reports whether there is an opener to follow, now or shortly.
func (d *driver) followOpener(ctx context.Context) bool {
	o, ok := d.nextOpener(isSure)
	if !ok {
		// With a form in view, the ways to other places are distractions.
		o, ok = d.nextOpener(func(o opener) bool { return d.view.Step == "" || d.isPromising(o) })
	}
	var ready bool
	switch {
	case !ok:
		return false
	case o.Faint, !o.Sure && d.onLoginPage(), o.URL != "" && d.onLoginPage():
		ready = d.calmFor(calm) // The form may be on its way.
	case !o.Sure, d.search.clicked == o.frame:
		ready = d.calmFor(shortCalm)
	case d.mayRenewItself():
	default:
		ready = o.URL != "" || d.loaded()
	}
	if !ready {
		return !d.calmFor(shortCalm)
	}
	d.search.click(o.Key, o.frame)
	d.search.arrived = d.search.arrived || o.Sure
	d.note("followed %q", d.clean(o.Label))
	perform[bool](ctx, d, o.frame, "follow", o.Key)
	return true
}

func (d *driver) isOurs(address string) bool {
	u, err := url.Parse(address)
	return err == nil && d.Site.MayTypeAt(u)
}
