package form

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/signedin/signedin/auth/internal/chrome"
	"github.com/signedin/signedin/auth/internal/sight"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// These keep one attempt well clear of a site's rate limit. They count from the last form that was sent.
const (
	maxQuickChecks   = 6
	maxSettledChecks = 3
)

// proof follows what the browser holds, and what the judge has said of it.
type proof struct {
	held    site.Credential // as last read
	before  site.Credential // when the last form was sent
	outside session.Storage // what the judge has added that no browser holds

	verdict  *site.Check // the last one
	recipe   *site.Recipe
	rotates  bool          // a check has replaced the token
	carriers []string      // that the verdict is of, or else those of before
	judged   moment        // when the page was last judged at rest
	arrival  *site.Arrival // the page as it was then

	quick, settled int
}

// moment tells one state of the browser from another.
type moment struct {
	frame    chrome.Frame
	route    string
	carriers string
	answered bool
}

func (d *driver) moment() moment {
	return moment{d.view.top.frame, d.view.top.route(), strings.Join(d.carriers(), "\n"), d.answer.came}
}

func (d *driver) readCredential(ctx context.Context) {
	if held, err := d.chrome.Credential(ctx); err == nil {
		held.Storage = held.Storage.Merge(d.proof.outside)
		d.proof.held = held.Kept(d.Site)
	}
}

// restartProof forgets what was said of the browser before a form is sent.
func (d *driver) restartProof() {
	d.proof = proof{held: d.proof.held, before: d.proof.held, carriers: d.carriers()}
}

func (d *driver) recipe() *site.Recipe { return cmp.Or(d.proof.recipe, d.Recipe) }

func (d *driver) subject() site.Subject {
	return site.Subject{Site: d.Site, Recipe: d.recipe(), Credential: d.proof.held}
}

func (d *driver) carriers() []string { return d.subject().CarrierValues() }

// sameToken compares the first carriers. Some sites write the others anew in every answer.
func sameToken(a, b []string) bool { return slices.Equal(a[:min(len(a), 1)], b[:min(len(b), 1)]) }

func (d *driver) isAlive() bool {
	v := d.proof.verdict
	return v != nil && v.Alive && v.Failure == nil
}

// isSignedIn asks the judge if that is due, and reports whether the attempt has
// succeeded. The view is stale unless fresh is set.
func (d *driver) isSignedIn(ctx context.Context, fresh bool) bool {
	if !d.couldBeMember() {
		return false
	}
	d.readCredential(ctx)
	if d.quickCheckIsDue(fresh) {
		d.proof.quick++
		d.askJudge(ctx, sight.Sighting{Credential: d.proof.held, Exchanges: d.chrome.Exchanges()})
	}
	proven := d.isAlive() && d.isOurAccount() && sameToken(d.carriers(), d.proof.carriers)
	if proven && d.hasArrived(fresh) {
		return true
	}
	if !fresh || !d.showsMembersPage() || !d.atRest() {
		return false
	}
	if proven {
		d.proof.arrival = d.arrival()
		return true
	}
	if d.settledCheckIsDue() && !d.mayBeGreeting() {
		d.judgeAtRest(ctx)
		return d.isAlive() && d.isOurAccount()
	}
	return false
}

// couldBeMember reports whether anything has happened that could have signed the browser in.
func (d *driver) couldBeMember() bool {
	if d.status.Prompt.Refused {
		return false
	}
	if !d.survey.PasswordSent {
		// A request with the browser's cookies can spoil a form that is being filled in.
		if d.entry.step != "" {
			return d.search.metProvider && d.view.Step == ""
		}
		return d.survey.Known || d.survey.SignedOn
	}
	owesCode := d.survey.CodeOwed && !d.secrets.codeTyped
	return !owesCode && !d.answer.denied && !d.unsent()
}

// showsMembersPage reports whether the page is one of the app's that asks nothing of a person.
func (d *driver) showsMembersPage() bool {
	v := d.view
	switch {
	case v.top.url == nil || !d.Site.Covers(v.top.url):
		return false
	case v.Interlude.Kind != "", d.asksToSignIn(), isChallenge(d.status.Page):
		return false
	case v.Step == stepCode:
		return d.entry.step == stepCode && !d.entry.isFor(v) && d.entry.page.route() != v.top.route()
	case v.LogOut:
		return true
	case d.survey.PasswordSent:
		return !saysWrongSecret().MatchString(d.message())
	}
	// A member's page may have a button that only looks like a way in, so a cheap check comes before any click.
	isLoginPage := v.LogInPage || v.HasPassword || d.status.Page.Status >= http.StatusBadRequest
	if d.RecipeFits() && d.search.clicks == 0 && !isLoginPage {
		return true
	}
	_, invites := d.nextOpener(isSure)
	return !invites && v.SignOn.Choice == "" && !isOutage(d.status.Page)
}

// quickCheckIsDue reports whether to judge now, without waiting for the page to come to rest.
func (d *driver) quickCheckIsDue(fresh bool) bool {
	p := &d.proof
	carriers := d.carriers()
	changed := !slices.Equal(carriers, p.carriers)
	if d.isAlive() {
		changed = !sameToken(carriers, p.carriers)
	}
	switch {
	case !d.RecipeFits(), len(carriers) == 0, p.quick >= maxQuickChecks:
		return false
	case d.Recipe.Arrival == nil || d.Recipe.Arrival.Rotates:
		return false
	case len(d.recipe().Carriers) > 0 && d.subject().Token() == "":
		return false // If there is a session, it has another name now, and that must be learned.
	case d.Recipe.SendsFromMemory():
		return false // The page must first make a call that shows the value.
	case !d.survey.PasswordSent:
		// A login page may hand a stranger a new carrier, and draw its form a moment later.
		return changed && fresh && d.showsMembersPage() && d.hasArrived(fresh) && !d.view.HasPassword
	case d.awaitsAnswer(), fresh && d.view.Step == stepCode && !d.secrets.codeTyped:
		return false
	}
	// Some sites promote the session that a visitor already has.
	justAnswered := d.answer.came && p.quick == 0
	return changed || justAnswered
}

// mayBeGreeting reports whether the form's page has done nothing since the password, and may
// yet lead on. A site is learned from the member's page, which is worth a wait the first time.
func (d *driver) mayBeGreeting() bool {
	isFormsPage := d.survey.PasswordSent && d.entry.page.frame == d.view.top.frame
	return isFormsPage && !d.RecipeFits() && !d.calmFor(2*calm) && len(d.sinceSecret()) == 0
}

func (d *driver) settledCheckIsDue() bool {
	return d.proof.settled < maxSettledChecks && d.moment() != d.proof.judged
}

// awaitsVerdict reports whether the judge is about to be asked, so that the page must be left alone.
func (d *driver) awaitsVerdict() bool {
	return d.couldBeMember() && d.showsMembersPage() && d.settledCheckIsDue()
}

// judgeAtRest shows the judge the whole page, so that it can learn from it.
func (d *driver) judgeAtRest(ctx context.Context) {
	d.proof.settled++
	d.proof.arrival = d.arrival()
	seen, err := d.chrome.Sight(ctx)
	if err != nil {
		return
	}
	d.proof.held = seen.Credential

	defer func() { d.proof.judged = d.moment() }()

	// Before anything has been tried, a plain no only means a guest's page, which teaches nothing.
	if d.RecipeFits() && !d.hasTried() {
		d.askJudge(ctx, sight.Sighting{Credential: seen.Credential, Exchanges: seen.Exchanges})
		if d.proof.verdict.Failure == nil {
			return
		}
		seen.Credential = d.proof.held
	}
	seen.Settled = true
	d.askJudge(ctx, seen)
}

// hasTried reports whether the attempt has done something that should give a session.
func (d *driver) hasTried() bool {
	return d.survey.PasswordSent || d.secrets.prompted || d.search.metProvider || d.survey.SignedOn
}

func (d *driver) askJudge(ctx context.Context, seen sight.Sighting) {
	p := &d.proof
	seen.FormURL = d.search.formURL
	resume := d.stopClock()
	check := d.Judge(ctx, seen)
	resume()
	p.verdict = &check
	if check.Recipe != nil {
		p.recipe = check.Recipe
	}
	p.carriers = d.carriers()
	if check.Changes.IsEmpty() {
		return
	}

	_ = d.chrome.Apply(ctx, check.Changes) // A browser that has gone is noticed by the next look.
	p.outside = p.outside.Merge(check.Changes.Storage.Filter(func(i session.Item) bool {
		return i.Area == session.AreaMemory || i.Area == session.AreaPassword
	}))
	judged := p.carriers
	p.held = p.held.With(check.Changes, time.Now())
	p.carriers = d.carriers()
	if len(judged) > 0 && !sameToken(judged, p.carriers) {
		p.rotates = true
	}
}

// isOurAccount rules out a session that a site hands to any visitor. After a
// password or a provider, the caller judges whose it is.
func (d *driver) isOurAccount() bool {
	who := d.proof.verdict.Identity
	unnamed := who == site.Identity{} || d.Site.User == ""
	return d.hasTried() || d.TypesNothing || unnamed || who.Is(d.Site.User)
}
