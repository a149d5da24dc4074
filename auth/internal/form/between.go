package form

import (
	"context"
	"fmt"
	"net/url"
	"slices"

	"github.com/signedin/signedin/auth/internal/chrome"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// interlude is a page between the password and the session. It is the result of
// the page script's findInterlude.
type interlude struct {
	Kind interludeKind `json:"kind"`
	// Choice is the label of the entry to pick, or of the button to press. It
	// is empty where the page leaves that open.
	Choice string   `json:"choice"`
	Labels []string `json:"labels"` // of a chooser's entries
}

type interludeKind string

// The questions that the driver answers.
const (
	askStay    interludeKind = "stay"
	askConsent interludeKind = "consent"
	askChoice  interludeKind = "chooser"
	askOffer   interludeKind = "offer"
	askFields  interludeKind = "fields"
)

// The decisions that it leaves to a person.
const (
	decideTerms       interludeKind = "terms"
	decideNewPassword interludeKind = "newPassword"
	decideExpired     interludeKind = "expired"
	decideFactor      interludeKind = "enrol"
)

var decisions = map[interludeKind]string{
	decideTerms:       "the site asks to accept its terms",
	decideNewPassword: "the site asks for a change of password",
	decideExpired:     "the password has expired, and the site asks for a new one",
	decideFactor:      "the site asks to enrol a second factor",
}

// maxAnswers is how often one question is answered before it counts as a loop.
const maxAnswers = 3

// between is the state of the pages between the password and the session.
type between struct {
	answers map[string]int
	last    string // the question that was answered last, and its frame
	frame   chrome.Frame
}

func (d *driver) showsDecision() bool { return decisions[d.view.Interlude.Kind] != "" }

func (d *driver) stopAtDecision(context.Context) *site.Failure {
	if !d.atRest() { // A button that skips the page may be on its way.
		return nil
	}
	return d.decision(d.view.Interlude.Kind)
}

func (d *driver) decision(kind interludeKind) *site.Failure {
	f := site.Failf(session.CauseDecision, "%s, which only a person may answer", decisions[kind])
	f.Hint = fmt.Sprintf("run \"signedin login %s\", and answer it there", d.Site.Name)
	return f
}

func (d *driver) showsQuestion() bool { return d.view.Interlude.Kind != "" }

func (d *driver) answerQuestion(ctx context.Context) *site.Failure {
	v, b := d.view, &d.between
	question := fmt.Sprint(v.Interlude.Kind, v.Origin, v.Interlude.Choice)
	isRepeat := b.last == question && b.frame == v.frame
	switch {
	case !d.loaded():
		return nil
	case isRepeat && !d.calmFor(2*calm): // The page may be slow to move on.
		return nil
	case v.Interlude.Kind == askChoice && !d.atRest(): // More entries may be on their way.
		return nil
	case v.Interlude.Kind == askChoice && v.Interlude.Choice == "":
		return d.noChoice(v.Interlude.Labels)
	case isRepeat && v.Interlude.Kind == askOffer:
		d.survey.OffersStay = true // It is only a part of the page, then.
		return nil
	case b.answers[question] >= maxAnswers:
		return site.Failf(session.CauseNotSignedIn, "the page %s comes back each time it is answered%s",
			d.place(v.address()), d.quote(v.Message))
	}
	if v.Interlude.Kind == askConsent {
		if client := d.otherClient(); client != "" {
			return site.Failf(session.CauseDecision,
				"the provider asks for consent for %s, which is not this site", client)
		}
	}
	b.answers[question]++
	b.last, b.frame = question, v.frame
	d.noteAnswer()
	d.do(ctx, v.frame, "answerInterlude")
	d.pace.act()
	return nil
}

func (d *driver) noteAnswer() {
	switch in := d.view.Interlude; in.Kind {
	case askStay:
		d.note("chose to stay signed in")
	case askConsent:
		d.note("answered the consent page at %s", d.view.Origin)
	case askChoice:
		d.note("chose %q", d.clean(in.Choice))
	case askFields:
		d.note("filled in a page from [fields]")
	default:
		d.note("declined an offer with %q", d.clean(in.Choice))
	}
}

// otherClient returns the origin that the provider would send the person on to,
// if the flow names one and it is not the site's.
func (d *driver) otherClient() string {
	for _, e := range slices.Backward(d.chrome.Exchanges()) {
		back, err := url.Parse(e.URL.Query().Get("redirect_uri"))
		if !e.Document || err != nil || back.Host == "" {
			continue
		}
		if d.Site.MayTypeAt(back) {
			return ""
		}
		return site.Printable(session.Origin(back))
	}
	return ""
}

func (d *driver) noChoice(labels []string) *site.Failure {
	f := site.Failf(session.CauseDecision, "the site asks to choose one of %s", d.list(labels))
	if d.Site.Choose != "" {
		f.Reason += fmt.Sprintf(", and choose = %q names no single one", d.Site.Choose)
	}
	f.Hint = "name one in the site file"
	if len(labels) > 0 {
		f.Hint += fmt.Sprintf(", as in choose = %q", d.clean(labels[0]))
	}
	return f
}
