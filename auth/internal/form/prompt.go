package form

import (
	"context"
	"net/http"
	"net/url"
	"sync"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// meter charges the attempt's one password. An HTTP Basic prompt uses it from
// another goroutine.
type meter struct {
	mu      sync.Mutex
	charged bool
	failure *site.Failure
}

func (m *meter) wasCharged() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.charged
}

// charge spends the password, if that has not been done. It must not be sent after a failure.
func (d *driver) charge(ctx context.Context) *site.Failure {
	m := &d.meter
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.charged || m.failure != nil {
		return m.failure
	}
	if err := d.Charge(ctx); err != nil {
		m.failure = asFailure(err, "the password was not typed")
		return m.failure
	}
	m.charged = true
	d.chrome.ExpectSecret(d.Password.Reveal())
	return nil
}

// answerPrompts has the browser give the password to the site's HTTP Basic prompt.
func (d *driver) answerPrompts(ctx context.Context) {
	if d.TypesNothing || d.Password.Reveal() == "" {
		return
	}
	d.chrome.OnBasicAuth(func(string) (user, password string, ok bool) {
		// A prompt that follows the form is the site's way to refuse that form.
		if d.meter.wasCharged() || d.charge(ctx) != nil {
			return "", "", false
		}
		return d.Site.User, d.Password.Reveal(), true
	})
}

// notePrompt takes in that the browser has answered a prompt.
func (d *driver) notePrompt() {
	if d.status.Prompt.Answered && d.meter.wasCharged() && !d.secrets.prompted {
		d.secrets.prompted, d.survey.Known = true, true
		d.note("answered the HTTP Basic prompt")
	}
}

// showsPrompt reports whether an HTTP prompt stands in the way. One that was
// declined does not if the page behind it has a way of its own to sign in.
func (d *driver) showsPrompt() bool {
	prompt := d.status.Prompt
	if prompt.Refused {
		return true
	}
	hasOtherWay := d.view.Step != "" || len(d.view.Openers) > 0 || d.view.SignOn.Choice != ""
	declined := prompt.Origin != "" && !prompt.Answered && !d.survey.PasswordSent
	return declined && d.status.Page.Status == http.StatusUnauthorized && !hasOtherWay
}

func (d *driver) stopAtPrompt(ctx context.Context) *site.Failure {
	prompt := d.status.Prompt
	at, err := url.Parse(prompt.Origin)
	switch {
	case prompt.Refused && d.secrets.prompted:
		return site.Failf(session.CausePasswordRefused, "the site refused the password%s", d.forUser())
	case !prompt.Refused && !d.calmFor(shortCalm):
		return nil
	case err != nil || !d.Site.Covers(at):
		f := site.Failf(session.CauseForeignOrigin,
			"%s asks for a password in HTTP, and is not the site", prompt.Origin)
		f.Hint = "if it is part of the app, list it in origins"
		return f
	case prompt.Scheme != "basic":
		return site.Failf(session.CauseNoForm,
			"the site asks for HTTP %q, and only Basic is answered", d.clean(prompt.Scheme))
	}
	if f := d.lacksPassword(); f != nil {
		return f
	}
	return d.charge(ctx) // Only a charge that failed is left as a reason, and this repeats it.
}
