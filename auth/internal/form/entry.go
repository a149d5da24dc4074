package form

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/signedin/signedin/auth/internal/chrome"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

const (
	maxFills  = 12 // of one form, while its page is coming to life
	maxStalls = 3
	// silence is how long a pressed button must have done nothing at all before
	// it is pressed again. Too short, and a slow page sends the password twice.
	silence = 4 * time.Second
)

// entry is the state of the form that is being filled in.
type entry struct {
	frame  chrome.Frame
	origin string
	page   document
	step   step

	fills    int
	stalls   int       // how often the button stayed disabled after one
	filledAt time.Time // zero when the form must be filled in again
	repeated bool      // the button has been pressed a second time

	submittedAt  time.Time
	markedBefore bool   // the page already showed an error then
	saidBefore   string // and this was its text
	sentBefore   int    // Status.Sent at that time
}

func entryFor(v view) entry {
	return entry{frame: v.frame, origin: v.Origin, page: v.top, step: v.Step}
}

func (e *entry) isFor(v view) bool { return e.step != "" && e.frame == v.frame && e.step == v.Step }
func (e *entry) submitted() bool   { return !e.submittedAt.IsZero() }
func (e *entry) filled() bool      { return !e.filledAt.IsZero() }

// secrets says what has become of the attempt's secrets.
type secrets struct {
	prompted  bool           // the password went to an HTTP prompt
	code      session.Secret // once it has been fetched
	codeTyped bool
}

// typing is the argument of the page script's fill and focusBox, which check the origin again.
type typing struct {
	Origins []string `json:"origins"`
	Role    step     `json:"role,omitempty"`
	Text    string   `json:"text,omitempty"`
	Index   int      `json:"index"`
}

// showsTheForm reports whether to type into the form in view. A doubtful one
// gets its turn only when the page offers nothing better.
func (d *driver) showsTheForm() bool {
	v := d.view
	_, better := d.nextOpener(func(o opener) bool { return o.Sure || d.isPromising(o) })
	switch {
	case v.foreign, v.Step == "", v.Step == stepCode, d.isAnotherApp():
		return false
	case d.entry.isFor(v):
		return true
	case v.Step == stepPassword && v.Sure, v.Step == stepPassword && d.survey.UserSent:
		return true
	case better:
		return false
	case v.Sure:
		return true
	case v.Step == stepPassword && d.onLoginPage():
		return d.calmFor(shortCalm)
	case v.Step == stepPassword, v.Likely:
		return d.calmFor(calm)
	}
	// A lone field that nothing vouches for may be a newsletter's, with the real form still to come.
	return d.onLoginPage() && d.calmFor(longCalm-calm)
}

// fillInForm fills in and submits the user step or the password step.
func (d *driver) fillInForm(ctx context.Context) *site.Failure {
	v := d.view
	if d.entry.step == "" && d.mayRenewItself() {
		return nil
	}
	if f := d.mayNotType(); f != nil {
		return f
	}
	// A page that asks only for a password may hide a user field, once its style sheet has come.
	lacksUser := v.HasUser && d.Site.User == ""
	switch {
	case lacksUser && d.calmFor(calm):
		f := site.Failf(session.CauseNoPassword, "the site asks for a user name, and none is set")
		f.Hint = `write user = "NAME" in the site file, and run "signedin reload"`
		return f
	case lacksUser:
		return nil
	case d.lacksProvider() && d.calmFor(calm):
		return d.noProvider(v.SignOn.Labels)
	case len(v.Missing) > 0 && d.calmFor(calm):
		return d.missingFields(v.Missing)
	case d.lacksProvider(), len(v.Missing) > 0: // The page may yet supply them.
		return nil
	case v.Step == stepUser && d.survey.UserSent && v.Origin == d.entry.origin:
		return d.afterUser()
	case !d.loaded():
		return nil
	case !d.entry.isFor(v):
		d.entry = entryFor(v)
		d.markFormPage()
	}
	return d.advanceForm(ctx)
}

// mayRenewItself reports whether a page that shows its form may be about to
// replace it, because a call with what is stored is still under way.
func (d *driver) mayRenewItself() bool {
	if d.IsEmpty() {
		return false
	}
	if d.TypesNothing {
		return !d.atRest()
	}
	return d.status.Calling && time.Since(d.pace.entered) < calm
}

// mayNotType returns the reason to leave the form in view alone, if there is one.
func (d *driver) mayNotType() *site.Failure {
	if f := d.lacksPassword(); f != nil {
		return f
	}
	if v := d.view; v.Action != "" && !slices.Contains(d.survey.Origins, v.Action) {
		f := d.foreignOrigin(v.Action)
		f.Reason = fmt.Sprintf("the form would be sent to %s, which is not in login_origins", v.Action)
		return f
	}
	return nil
}

func (d *driver) lacksPassword() *site.Failure {
	switch {
	case d.TypesNothing:
		return site.Failf(session.CauseNoPassword, "the site asks for a password")
	case d.Password.Reveal() == "":
		return site.Failf(session.CauseNoPassword, "the site asks for a password, and none is set")
	}
	return nil
}

// advanceForm types, waits for the button, or presses it.
func (d *driver) advanceForm(ctx context.Context) *site.Failure {
	v, e := d.view, &d.entry
	sinceFilled := time.Since(e.filledAt)
	stuck := v.Button == buttonDisabled && e.filled() && sinceFilled > time.Duration(e.stalls+1)*calm
	if stuck {
		e.stalls++
	}
	switch {
	case e.fills >= maxFills || e.stalls > maxStalls:
		return d.brokenForm()
	case stuck && v.Rejected && e.fills > 1:
		return d.rejectedByPage()
	case !v.Filled || !e.filled() || stuck:
		return d.fill(ctx)
	case v.Button == buttonDisabled, v.MayGrow && sinceFilled < calm:
		return nil
	case d.status.Posting && sinceFilled < loadPatience:
		// The answer to an earlier call, such as one for a guest's session, could overwrite the member's.
		return nil
	}
	return d.submit(ctx)
}

func (d *driver) fill(ctx context.Context) *site.Failure {
	v := d.view
	if d.entry.fills > 1 && time.Since(d.pace.moved) < shortCalm {
		return nil
	}
	d.entry.fills++
	d.entry.filledAt = time.Time{}
	d.pace.act()
	d.do(ctx, v.frame, "prepare") // This comes first, as it may redraw the form.
	if v.HasUser && !d.typeInto(ctx, stepUser, d.Site.User) {
		return nil
	}
	if v.Step == stepPassword {
		if v.Boxes > 0 && d.Code != nil {
			if f := d.typeCode(ctx); f != nil {
				return f
			}
		}
		if f := d.charge(ctx); f != nil {
			return f
		}
		if !d.typeInto(ctx, stepPassword, d.Password.Reveal()) {
			return nil
		}
	}
	d.entry.filledAt = time.Now()
	return nil
}

func (d *driver) typeInto(ctx context.Context, role step, text string) bool {
	return perform[bool](ctx, d, d.view.frame, "fill", typing{Origins: d.survey.Origins, Role: role, Text: text})
}

// expectAnswer notes that whatever the page sends from now on may be the form.
func (d *driver) expectAnswer(ctx context.Context) *site.Failure {
	if err := d.chrome.Record(ctx); err != nil {
		return site.Failf(session.CauseBrowser, "the browser stopped answering")
	}
	d.readCredential(ctx)
	d.restartProof()
	d.answer = answer{}
	d.entry.markedBefore, d.entry.saidBefore = d.view.Rejected, d.view.Message
	d.entry.submittedAt, d.entry.sentBefore = time.Now(), d.chrome.Status().Sent
	return nil
}

func (d *driver) submit(ctx context.Context) *site.Failure {
	if f := d.expectAnswer(ctx); f != nil {
		return f
	}
	if d.view.Step == stepPassword {
		d.survey.PasswordSent = true
		d.note("typed the password at %s", d.place(d.view.address()))
	} else {
		d.survey.UserSent = true
		clear(d.search.tried)
		d.note("typed the user name at %s", d.place(d.view.address()))
	}
	d.press(ctx)
	return nil
}

func (d *driver) press(ctx context.Context) {
	how := map[string]bool{"byKey": d.entry.repeated && d.entry.step != stepCode}
	if perform[string](ctx, d, d.view.frame, "submit", how) == "enter" {
		d.pressKey(ctx, chrome.Enter)
	}
	d.pace.act()
}

func (d *driver) pressKey(ctx context.Context, key rune) {
	ctx, cancel := context.WithTimeout(ctx, surveyTimeout)
	defer cancel()
	_ = d.chrome.Press(ctx, key) // The key may well take the page away.
}
