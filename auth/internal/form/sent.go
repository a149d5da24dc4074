package form

import (
	"context"
	"time"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// unsent reports whether the page has sent nothing since the form was submitted.
func (d *driver) unsent() bool {
	quiet := d.view.HeldBack || d.status.Sent == d.entry.sentBefore
	return d.entry.isFor(d.view) && quiet
}

// wentNowhere reports whether the form should be sent once more, as it must
// when its script was not yet running.
func (d *driver) wentNowhere() bool {
	waited := time.Since(d.entry.submittedAt)
	switch {
	case !d.unsent():
		return false
	case d.view.HeldBack:
		return waited > calm
	case d.entry.repeated, d.view.Button == buttonDisabled:
		return false
	case d.view.Rejected && !d.entry.markedBefore:
		return waited > calm
	}
	return waited > silence
}

func (d *driver) startFormOver() {
	d.entry.repeated = d.entry.repeated || !d.view.HeldBack
	d.entry.filledAt, d.entry.submittedAt = time.Time{}, time.Time{}
	d.pace.act()
	if d.entry.step == stepPassword {
		d.survey.PasswordSent = false
	} else {
		d.survey.UserSent = false
	}
}

// afterUser waits while the user step is still in view.
func (d *driver) afterUser() *site.Failure {
	if d.wentNowhere() {
		d.startFormOver()
		return nil
	}
	patience := longCalm
	if d.view.Rejected && !d.unsent() {
		patience = calm
	}
	if !d.calmFor(patience) {
		return nil
	}
	return d.noPasswordStep()
}

// noPasswordStep explains a user step that led to no password step.
func (d *driver) noPasswordStep() *site.Failure {
	if f := d.readOtherAnswer(); f != nil {
		return f
	}
	marked := d.view.Step == stepUser && d.view.Rejected
	switch {
	case d.answer.fault != nil:
		return d.outage(*d.answer.fault, false)
	case d.answer.denied, marked:
		return d.refused()
	}
	return site.Failf(session.CauseSecondFactor,
		"the site took the user name, but asks for something other than a password")
}

func (d *driver) hasSentPassword() bool { return d.survey.PasswordSent }

// asksToSignIn reports whether the form in view is one for strangers. A member's
// page may have a password field too.
func (d *driver) asksToSignIn() bool {
	v := d.view
	switch {
	case v.Step == stepUser:
		return v.Sure && !v.LogOut
	case v.Step != stepPassword:
		return false
	case d.entry.step != "" && d.entry.page.route() == v.top.route():
		return d.entry.isFor(v) || !v.LogOut
	case v.LogOut:
		return false
	}
	return v.Sure || v.LogInPage || !d.survey.PasswordSent
}

// afterPassword reads the page for the refusal that the site's answer did not spell out.
func (d *driver) afterPassword(ctx context.Context) *site.Failure {
	switch {
	case d.survey.CodeOwed && !d.secrets.codeTyped:
		return d.seekCodeForm(ctx)
	case d.wentNowhere():
		d.startFormOver()
		return nil
	case d.unsent():
		return d.nothingSent()
	case d.awaitsVerdict(), !d.calmFor(d.patienceAfterPassword()):
		return nil
	}
	if f := d.readOtherAnswer(); f != nil {
		return f
	}

	v := d.view
	switch {
	case d.answer.fault != nil:
		return d.faulted()
	case d.answer.denied, d.isRefusedByPage():
		return d.refused()
	case v.top.foreign:
		return d.foreignOrigin(v.top.origin)
	}
	return site.Failf(session.CauseNotSignedIn,
		"the site took the password, but gave no session%s", d.quote(d.message()))
}

func (d *driver) patienceAfterPassword() time.Duration {
	v := d.view
	wentBadly := d.answer.denied || d.answer.fault != nil
	switch {
	case wentBadly && d.message() != "":
		return shortCalm
	case wentBadly:
		return calm
	case d.asksToSignIn() && v.Rejected, d.asksToSignIn() && !d.entry.isFor(v):
		return calm
	}
	return longCalm // A form that simply stays may belong to a page that is slow to move on.
}

// isRefusedByPage reports whether the page turned the password down, though its
// status did not.
func (d *driver) isRefusedByPage() bool {
	switch {
	case d.view.foreign, d.secrets.codeTyped && d.entry.step == stepCode:
		return false
	case saysWrongSecret().MatchString(d.message()):
		return true
	case !d.asksToSignIn():
		return false
	}
	// The form of a site that took the password and then lost the session bears no mark.
	return d.view.Rejected || !d.answer.accepted
}

// nothingSent gives up on a form that the page keeps to itself.
func (d *driver) nothingSent() *site.Failure {
	switch {
	case d.view.Rejected && d.entry.repeated && d.calmFor(calm):
		return d.rejectedByPage()
	case d.calmFor(2 * longCalm):
		return site.Failf(session.CauseBrowser, "the form was filled in, but the page sent nothing")
	}
	return nil
}
