package form

import (
	"context"
	"errors"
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
	step   step

	fills    int
	stalls   int       // how often the button stayed disabled after one
	filledAt time.Time // zero when the form must be filled in again
	repeated bool      // the button has been pressed a second time

	submittedAt  time.Time
	markedBefore bool // the page already showed an error then
	sentBefore   int  // Status.Sent at that time
}

func (e *entry) isFor(v view) bool { return e.step != "" && e.frame == v.frame && e.step == v.Step }
func (e *entry) submitted() bool   { return !e.submittedAt.IsZero() }

// typing is the argument of the page script's fill and focusBox, which check the origin again.
type typing struct {
	Origins []string `json:"origins"`
	Role    step     `json:"role,omitempty"`
	Text    string   `json:"text,omitempty"`
	Index   int      `json:"index"`
}

// atForm fills in and submits the user step or the password step.
func (s *signIn) atForm(ctx context.Context) *site.Failure {
	v := s.view
	switch {
	case s.Password.Reveal() == "":
		return site.Failf(session.CauseNoPassword, "the site asks for a password, and none is set")
	case v.HasUser && s.Site.User == "":
		return site.Failf(session.CauseNoPassword, "the site asks for a user name, and none is set")
	case v.Action != "" && !slices.Contains(s.survey.Origins, v.Action):
		return site.Failf(session.CauseForeignOrigin, "the form would be sent to %s, which is not in login_origins", v.Action)
	case v.Unanswered && s.calmFor(calm):
		return site.Failf(session.CauseNoForm, "the form requires more than a user name and a password")
	case v.Unanswered:
		return nil
	case v.Step == stepUser && s.survey.UserSent && v.Origin == s.entry.origin:
		return s.afterUser()
	case !s.loaded():
		return nil
	case !s.entry.isFor(v):
		s.entry = entry{frame: v.frame, origin: v.Origin, step: v.Step}
	}

	stuck := v.Button == "disabled" && !s.entry.filledAt.IsZero() && time.Since(s.entry.filledAt) > time.Duration(s.entry.stalls+1)*calm
	if stuck {
		s.entry.stalls++
	}
	switch {
	case s.entry.fills >= maxFills || s.entry.stalls > maxStalls:
		if s.status.Loading || s.isOurs(s.status.Trouble.URL) {
			return site.Failf(session.CauseSiteDown, "the form does not work, as a part of its page did not load")
		}
		return site.Failf(session.CauseNoForm, "the form does not take what is typed into it (see [selectors])")
	case stuck && v.Rejected && s.entry.fills > 1:
		return s.rejectedByPage()
	case !v.Filled || s.entry.filledAt.IsZero() || stuck:
		return s.fill(ctx)
	case v.Button == "disabled", v.MayGrow && time.Since(s.entry.filledAt) < calm:
		return nil
	}
	return s.submit(ctx)
}

func (s *signIn) fill(ctx context.Context) *site.Failure {
	v := s.view
	if s.entry.fills > 1 && time.Since(s.moved) < shortCalm {
		return nil
	}
	s.entry.fills++
	s.entry.filledAt, s.moved = time.Time{}, time.Now()
	s.do(ctx, v.frame, "tick") // first, as it may redraw the form
	if v.HasUser && !perform[bool](ctx, s, v.frame, "fill", typing{Origins: s.survey.Origins, Role: stepUser, Text: s.Site.User}) {
		return nil
	}
	if v.Step == stepPassword {
		if v.Boxes > 0 && s.Code != nil {
			if f := s.typeCode(ctx); f != nil {
				return f
			}
		}
		if !s.charged {
			if err := s.Charge(ctx); err != nil {
				return asFailure(err, "the password was not typed")
			}
			s.charged = true
		}
		if !perform[bool](ctx, s, v.frame, "fill", typing{Origins: s.survey.Origins, Role: stepPassword, Text: s.Password.Reveal()}) {
			return nil
		}
	}
	s.entry.filledAt = time.Now()
	return nil
}

func asFailure(err error, what string) *site.Failure {
	if f, ok := errors.AsType[*site.Failure](err); ok {
		return new(*f)
	}
	return site.Failf(session.CauseSetup, "%s: %v", what, err)
}

// expectAnswer notes that whatever the page sends from now on may be the form.
func (s *signIn) expectAnswer(ctx context.Context) *site.Failure {
	if err := s.chrome.Record(ctx); err != nil {
		return site.Failf(session.CauseBrowser, "the browser stopped answering")
	}
	s.proof.restart()
	s.judged, s.denied, s.posted = false, false, nil
	s.entry.markedBefore = s.view.Rejected
	s.entry.submittedAt, s.entry.sentBefore = time.Now(), s.chrome.Status().Sent
	return nil
}

func (s *signIn) submit(ctx context.Context) *site.Failure {
	if f := s.expectAnswer(ctx); f != nil {
		return f
	}
	if s.view.Step == stepPassword {
		s.survey.PasswordSent = true
	} else {
		s.survey.UserSent = true
		clear(s.search.tried)
	}
	s.press(ctx)
	return nil
}

func (s *signIn) press(ctx context.Context) {
	how := map[string]bool{"byKey": s.entry.repeated && s.entry.step != stepCode}
	if perform[string](ctx, s, s.view.frame, "submit", how) == "enter" {
		s.pressKey(ctx, chrome.Enter)
	}
	s.moved = time.Now()
}

func (s *signIn) pressKey(ctx context.Context, key rune) {
	ctx, cancel := context.WithTimeout(ctx, surveyTimeout)
	defer cancel()
	_ = s.chrome.Press(ctx, key) // the key may well take the page away
}

// unsent reports whether the page has sent nothing since the form was submitted.
func (s *signIn) unsent() bool {
	return s.entry.isFor(s.view) && (s.view.HeldBack || s.status.Sent == s.entry.sentBefore)
}

// reenter starts the form over if it went nowhere, as happens when its script
// was not yet running.
func (s *signIn) reenter() bool {
	waited := time.Since(s.entry.submittedAt)
	switch {
	case !s.unsent():
		return false
	case s.view.HeldBack && waited > calm:
	case !s.entry.repeated && s.view.Button != "disabled" && (waited > silence || waited > calm && s.view.Rejected && !s.entry.markedBefore):
		s.entry.repeated = true
	default:
		return false
	}
	s.entry.filledAt, s.entry.submittedAt, s.moved = time.Time{}, time.Time{}, time.Now()
	if s.entry.step == stepPassword {
		s.survey.PasswordSent = false
	} else {
		s.survey.UserSent = false
	}
	return true
}

// afterUser waits while the user step is still in view.
func (s *signIn) afterUser() *site.Failure {
	if s.reenter() || !s.calmFor(calm) {
		return nil
	}
	if s.view.Rejected && !s.unsent() || s.calmFor(longCalm) {
		return s.noPasswordStep()
	}
	return nil
}

// afterPassword gives the code if one is asked for. Otherwise it reads the page
// for the refusal that the site's answer did not spell out.
func (s *signIn) afterPassword(ctx context.Context) *site.Failure {
	v := s.view
	asksAgain := v.Step == stepPassword || v.Step == stepUser && v.Sure
	switch {
	case v.Step == stepCode && v.foreign:
		return foreignOrigin(v.Origin)
	case v.Step == stepCode:
		return s.atCode(ctx)
	case s.survey.CodeOwed && s.code.Reveal() == "":
		if s.followOpener(ctx) || !s.calmFor(longCalm) {
			return nil
		}
		return site.Failf(session.CauseSecondFactor, "the site asks for a second factor, but shows no box for a code (see [selectors])")
	case s.reenter():
		return nil
	case s.unsent():
		return s.nothingSent()
	}

	// A form that simply stays may belong to a page that is slow to move on.
	patience := longCalm
	if s.denied || asksAgain && (v.Rejected || !s.entry.isFor(v)) {
		patience = calm
	}
	if !s.calmFor(patience) {
		return nil
	}
	if f := s.judgePosted(); f != nil {
		return f
	}
	switch {
	case s.denied, asksAgain && !v.foreign && s.code.Reveal() == "" && (v.Rejected || !s.proof.accepted):
		return s.refused()
	case v.foreign && v.frame.Top:
		return foreignOrigin(v.Origin)
	}
	return site.Failf(session.CauseNotSignedIn, "the site took the password, but gave no session")
}

// nothingSent gives up on a form that the page keeps to itself.
func (s *signIn) nothingSent() *site.Failure {
	switch {
	case s.view.Rejected && s.entry.repeated && s.calmFor(calm):
		return s.rejectedByPage()
	case s.calmFor(2 * longCalm):
		return site.Failf(session.CauseBrowser, "the form was filled in, but the page sent nothing")
	}
	return nil
}

func (s *signIn) atCode(ctx context.Context) *site.Failure {
	v := s.view
	switch {
	case s.Code == nil:
		return needsCode()
	case s.code.Reveal() == "":
		if !s.loaded() {
			return nil
		}
		s.entry = entry{frame: v.frame, origin: v.Origin, step: stepCode}
		s.do(ctx, v.frame, "tick") // first, as the last digit may send the form
		if f := s.expectAnswer(ctx); f != nil {
			return f
		}
		return s.typeCode(ctx)
	case s.unsent() && !s.entry.repeated && s.calmFor(shortCalm) && v.Button != "disabled":
		s.entry.repeated = true
		s.press(ctx)
	case s.unsent() && s.calmFor(longCalm):
		return site.Failf(session.CauseSecondFactor, "the code was typed, but the page sent nothing (see [selectors])")
	case (s.denied || v.Rejected && !s.unsent()) && s.calmFor(calm), s.calmFor(longCalm):
		if f := s.judgePosted(); f != nil {
			return f
		}
		return s.refused()
	}
	return nil
}

// typeCode uses key strokes, because rows of boxes are driven by them.
func (s *signIn) typeCode(ctx context.Context) *site.Failure {
	code, err := s.Code(ctx)
	if err != nil {
		return asFailure(err, "there is no one-time code")
	}
	digits := []rune(code.Reveal())
	if boxes := s.view.Boxes; len(digits) == 0 || boxes > 1 && boxes != len(digits) {
		return site.Failf(session.CauseSecondFactor, "the site asks for a code of another length than the %d characters at hand", len(digits))
	}
	s.entry.sentBefore = s.chrome.Status().Sent
	for i, digit := range digits {
		if !perform[bool](ctx, s, s.view.frame, "focusBox", typing{Origins: s.survey.Origins, Index: i}) {
			if i == 0 && time.Since(s.moved) < longCalm {
				return nil // the box is being redrawn
			}
			return site.Failf(session.CauseBrowser, "the box for the code went away")
		}
		s.code = code
		s.pressKey(ctx, digit)
	}
	return nil
}
