package form

import (
	"errors"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/signedin/signedin/auth/internal/chrome"
	"github.com/signedin/signedin/internal/retryafter"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

const (
	maxQuote  = 160 // characters of a page's text
	maxLabels = 12
)

// clean makes a page's text fit to show: short, printable, and with no secret.
func (d *driver) clean(text string) string {
	squeeze := func(text string) string { return strings.Join(strings.Fields(site.Printable(text)), " ") }
	text = squeeze(text)
	for _, secret := range []string{d.Password.Reveal(), d.secrets.code.Reveal()} {
		for _, form := range []string{squeeze(secret), url.QueryEscape(secret), html.EscapeString(secret)} {
			if form != "" {
				text = strings.ReplaceAll(text, form, "[secret]")
			}
		}
	}
	if letters := []rune(text); len(letters) > maxQuote {
		return string(letters[:maxQuote]) + "…"
	}
	return text
}

// quote returns the end of a reason that gives the site's own words, or "" if it has none.
func (d *driver) quote(text string) string {
	text = d.clean(text)
	if text == "" {
		return ""
	}
	return `; it says "` + text + `"`
}

func (d *driver) list(labels []string) string {
	var quoted []string
	for _, label := range labels[:min(len(labels), maxLabels)] {
		quoted = append(quoted, strconv.Quote(d.clean(label)))
	}
	if len(labels) > maxLabels {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(labels)-maxLabels))
	}
	return strings.Join(quoted, ", ")
}

// message is what the site has said of the last form: on the page, or else in its answer.
func (d *driver) message() string {
	if shown := d.view.Message; shown != "" && shown != d.entry.saidBefore {
		return shown
	}
	return d.answer.message
}

// refused explains why the site turned a form down. It blames the secret only
// if the site's own words name nothing else.
func (d *driver) refused() *site.Failure {
	message := d.message()
	words := message + "\n" + d.answer.message
	f := site.Failf(session.CausePasswordRefused, "the site refused the password%s", d.forUser())
	switch {
	case d.entry.step == stepCode:
		f = site.Failf(session.CauseSecondFactor, "the site refused the one-time code")
	case saysExpired().MatchString(words) && !saysWrongSecret().MatchString(words):
		f = d.decision(decideExpired)
	case saysWrongSecret().MatchString(words):
	case saysMustChange().MatchString(words):
		f = d.decision(decideNewPassword)
	case saysCaptcha().MatchString(words):
		f = humanCheck()
	case saysLocked().MatchString(words):
		f = site.Failf(session.CauseAccount, "the site does not let the account in")
	case saysBadRequest().MatchString(words):
		f = site.Failf(session.CauseNotSignedIn, "the site turned the form down before it judged the password")
	case d.secrets.codeTyped && saysSecondFactor().MatchString(words):
		f = site.Failf(session.CauseSecondFactor, "the site refused the one-time code")
	case d.entry.step == stepUser:
		f.Reason = "the site refused the user name " + d.Site.User
	}
	f.Reason += d.quote(message)
	return f
}

func (d *driver) forUser() string {
	if d.Site.User == "" {
		return ""
	}
	return " for " + d.Site.User
}

// faulted explains a secret that was answered with 500.
func (d *driver) faulted() *site.Failure {
	words := d.message() + "\n" + d.answer.message
	if saysWrongSecret().MatchString(words) {
		return d.refused()
	}
	f := d.outage(*d.answer.fault, d.entry.step == stepCode)
	f.Reason += d.quote(d.message())
	f.MaybeRefused = d.entry.step == stepPassword
	return f
}

func (d *driver) rejectedByPage() *site.Failure {
	return site.Failf(session.CausePasswordRefused, "the page marks the user name or the password%s as invalid%s",
		d.forUser(), d.quote(d.view.Message))
}

func (d *driver) brokenForm() *site.Failure {
	if d.status.Loading || d.isOurs(d.status.Trouble.URL) {
		return site.Failf(session.CauseSiteDown, "the form does not work, as a part of its page did not load")
	}
	return site.Failf(session.CauseNoForm, "the form does not take what is typed into it (see [selectors])")
}

func (d *driver) missingFields(names []string) *site.Failure {
	f := site.Failf(session.CauseNoForm, "the form also needs a value for %s, so no password was sent", d.list(names))
	f.Hint = fmt.Sprintf("in the site file, under [fields], write %q = \"…\"", d.clean(names[0]))
	return f
}

// outage describes a site that cannot be reached or is out of order.
// CauseSiteDown would tell the caller that no password was judged.
func (d *driver) outage(r chrome.Response, passwordJudged bool) *site.Failure {
	if f := d.chrome.SetupFailure(r); f != nil {
		return f
	}
	f := site.Failf(session.CauseSiteDown, "the site answered %d %s", r.Status, http.StatusText(r.Status))
	if r.Error != "" {
		f.Reason = "the site cannot be reached: " + r.Error
	}
	if hint := d.setupMistake(r.Error); hint != "" {
		f.Cause, f.Hint = session.CauseSetup, hint
	} else if passwordJudged {
		f.Cause, f.Reason = session.CauseBrowser, "after the password, "+f.Reason
	}
	f.RetryAfter = retryafter.Of(r.Header)
	return f
}

// setupMistake returns the advice for one of Chrome's errors that waiting will not mend, or "".
func (d *driver) setupMistake(netError string) string {
	name := strings.TrimPrefix(netError, "net::ERR_")
	neverWorked := d.Recipe.Kind == ""
	switch {
	case name == "UNSAFE_PORT":
		return "Chrome never connects to that port; serve the site on another"
	case name == "SSL_PROTOCOL_ERROR" && neverWorked:
		return "the site may not speak HTTPS on that port; check url"
	case name == "NAME_NOT_RESOLVED" && neverWorked, name == "TOO_MANY_REDIRECTS" && neverWorked:
		return "check url"
	}
	return ""
}

func humanCheck() *site.Failure {
	return site.Failf(session.CauseHumanCheck, "the site asks for a human check")
}

func asFailure(err error, what string) *site.Failure {
	if f, ok := errors.AsType[*site.Failure](err); ok {
		return new(*f)
	}
	return site.Failf(session.CauseSetup, "%s: %v", what, err)
}
