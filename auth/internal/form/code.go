package form

import (
	"context"
	"time"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

func (d *driver) showsCodeForm() bool {
	if d.view.Step != stepCode {
		return false
	}
	if d.isAtProvider() && d.Code != nil && !d.survey.UserSent {
		return true // It remembers the password, and wants only the second factor.
	}
	// A member's page may have a box for some other code, so the judge speaks first.
	return d.survey.PasswordSent && !d.awaitsVerdict()
}

// giveCode types the one-time code, sends it, and waits for what comes of it.
func (d *driver) giveCode(ctx context.Context) *site.Failure {
	v := d.view
	marked := v.Rejected && !d.unsent()
	switch {
	case v.foreign:
		return d.foreignOrigin(v.Origin)
	case d.Code == nil:
		return needsCode()
	case !d.secrets.codeTyped:
		return d.enterCode(ctx)
	case d.entry.step != stepCode: // It went with the password, in a form that is still there.
		return d.afterPassword(ctx)
	case d.unsent() && !d.entry.repeated && d.calmFor(shortCalm) && v.Button != buttonDisabled:
		d.entry.repeated = true
		d.press(ctx)
	case d.unsent() && d.calmFor(longCalm):
		return site.Failf(session.CauseSecondFactor, "the code was typed, but the page sent nothing (see [selectors])")
	case d.answer.denied && d.calmFor(calm), marked && d.calmFor(calm), d.calmFor(longCalm):
		return d.codeFailure()
	}
	return nil
}

func (d *driver) codeFailure() *site.Failure {
	if f := d.readOtherAnswer(); f != nil {
		return f
	}
	if d.answer.fault != nil {
		return d.faulted()
	}
	return d.refused()
}

func (d *driver) enterCode(ctx context.Context) *site.Failure {
	if !d.loaded() {
		return nil
	}
	if d.secrets.code.Reveal() == "" {
		return d.fetchCode(ctx) // That may take long, so the page is looked at again.
	}
	d.entry = entryFor(d.view)
	d.survey.PasswordSent = true       // The steps that follow are the same if none was asked for.
	d.do(ctx, d.view.frame, "prepare") // This comes first, as the last digit may send the form.
	if f := d.expectAnswer(ctx); f != nil {
		return f
	}
	return d.typeCode(ctx)
}

// fetchCode gets the attempt's one code. The attempt's clock stands meanwhile,
// since a code that has not been sent before may be a whole period away.
func (d *driver) fetchCode(ctx context.Context) *site.Failure {
	if d.secrets.code.Reveal() != "" {
		return nil
	}
	resume := d.stopClock()
	code, err := d.Code(ctx)
	resume()
	d.pace.act()
	switch {
	case err != nil && ctx.Err() != nil:
		return d.outOfTime(ctx)
	case err != nil:
		return asFailure(err, "there is no one-time code")
	case code.Reveal() == "":
		return site.Failf(session.CauseSetup, "the one-time code is empty")
	}
	d.secrets.code = code
	d.chrome.ExpectSecret(code.Reveal())
	return nil
}

// typeCode uses key strokes, because rows of boxes are driven by them.
func (d *driver) typeCode(ctx context.Context) *site.Failure {
	if f := d.fetchCode(ctx); f != nil {
		return f
	}
	digits := []rune(d.secrets.code.Reveal())
	if boxes := d.view.Boxes; boxes > 1 && boxes != len(digits) {
		return site.Failf(session.CauseSecondFactor,
			"the site asks for a code of %d characters, not %d", boxes, len(digits))
	}
	d.entry.sentBefore = d.chrome.Status().Sent
	for i, digit := range digits {
		focused := perform[bool](ctx, d, d.view.frame, "focusBox", typing{Origins: d.survey.Origins, Index: i})
		if !focused && i == 0 && time.Since(d.pace.moved) < longCalm {
			return nil // The box is being redrawn.
		}
		if !focused {
			return site.Failf(session.CauseBrowser, "the box for the code went away")
		}
		d.secrets.codeTyped = true
		d.pressKey(ctx, digit)
	}
	d.note("typed the one-time code")
	return nil
}

// seekCodeForm looks for the box for a code that the site's answer has asked for.
func (d *driver) seekCodeForm(ctx context.Context) *site.Failure {
	if d.followOpener(ctx) || !d.calmFor(longCalm) {
		return nil
	}
	return site.Failf(session.CauseSecondFactor,
		"the site asks for a second factor, but shows no box for a code (see [selectors])")
}

func needsCode() *site.Failure {
	return site.Failf(session.CauseSecondFactor,
		"the site asks for a one-time code, and neither totp_file nor totp_command is set")
}
