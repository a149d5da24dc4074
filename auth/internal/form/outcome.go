package form

import (
	"cmp"
	"context"
	"reflect"

	"github.com/signedin/signedin/auth/internal/sight"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// secondOpinion asks the judge before an attempt is given up, since what a page
// shows is only a guess at what the site thinks. It returns the failure that stands.
func (d *driver) secondOpinion(ctx context.Context, f *site.Failure) *site.Failure {
	certain := f.Cause == session.CauseDecision || f.Cause == session.CauseAccount || f.Cause == session.CauseSetup
	if certain || ctx.Err() != nil || d.status.Crashed || !d.couldBeMember() || d.view.Interlude.Kind != "" {
		return f
	}
	d.readCredential(ctx)
	changed := !d.Holding(d.proof.held).Lent().Equal(d.Holding(d.proof.before).Lent())
	switch {
	case d.nextPageHangs() && changed:
		d.proof.verdict = nil // There is no page to learn from, so the caller checks.
		return nil
	case d.moment() == d.proof.judged:
	case d.mayLearnAtLast(changed):
		d.judgeAtRest(ctx)
	case d.RecipeFits() && d.view.Step != stepCode:
		d.askJudge(ctx, sight.Sighting{Credential: d.proof.held, Exchanges: d.chrome.Exchanges()})
	}

	verdict := d.proof.verdict
	lostItsWay := f.Cause == session.CauseNotSignedIn || f.Cause == session.CauseNoForm
	switch {
	case d.isAlive() && d.isOurAccount(), d.isAlive() && lostItsWay:
		return nil
	case verdict == nil || verdict.Failure == nil || !d.hasTried():
		return f
	case verdict.Failure.Cause == session.CauseSetup || verdict.Failure.Cause.Lasting():
		if lostItsWay && changed && d.showsMembersPage() {
			return verdict.Failure
		}
	case changed && d.survey.PasswordSent && d.showsMembersPage() && !d.view.HumanCheck && d.answer.fault == nil:
		return nil // The judge met an outage, so the caller checks again.
	}
	return f
}

// mayLearnAtLast reports whether the page may be a member's, though it has a form or an error in view.
func (d *driver) mayLearnAtLast(changed bool) bool {
	v := d.view
	switch {
	case d.showsMembersPage():
		return true
	case !d.survey.PasswordSent, !changed, v.Rejected, v.HumanCheck, d.answer.fault != nil:
		return false
	case d.entry.isFor(v): // Some pages sign in by a call, and stay as they are.
		return true
	}
	return !v.top.foreign && !v.LogInPage && d.entry.page.route() != v.top.route() && v.Step != stepCode
}

// success is the outcome of an attempt that ended with a session.
func (d *driver) success() site.Outcome {
	outcome := site.Outcome{Credential: d.proof.held}
	if !d.isAlive() {
		d.note("the site could not say whether that worked")
		return outcome
	}
	d.note("found the session alive")
	proof := *d.proof.verdict
	proof.Changes = site.Changes{} // The credential has them.
	proof.Recipe = d.learnedRecipe()
	outcome.Recipe, outcome.Proof = proof.Recipe, &proof
	return outcome
}

// learnedRecipe returns the judge's recipe with what the driver has learned, or
// nil if the stored one still holds.
func (d *driver) learnedRecipe() *site.Recipe {
	recipe := *d.recipe()
	if recipe.Kind == "" {
		return nil
	}
	recipe.FormURL, recipe.Arrival = cmp.Or(recipe.FormURL, d.Recipe.FormURL), d.Recipe.Arrival
	if d.search.formURL != nil {
		recipe.FormURL = d.search.formURL.String()
	}
	if arrival := d.proof.arrival; arrival != nil && d.hasTried() {
		arrival.Rotates = d.proof.rotates
		recipe.Arrival = arrival
	}
	if reflect.DeepEqual(&recipe, d.Recipe) {
		return nil
	}
	return &recipe
}
