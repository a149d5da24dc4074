package form

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// signOn is what a page offers by way of sign-in providers. It is the result of
// the page script's findSignOn.
type signOn struct {
	Labels []string `json:"labels"`
	// Choice is the label of the button to press, if one stands out.
	Choice string `json:"choice"`
	// Listed is set when the site file names that button, or its origin.
	Listed bool `json:"listed"`
}

// isAtProvider reports whether the tab shows a page of one of login_origins.
func (d *driver) isAtProvider() bool {
	top := d.view.top
	return !top.foreign && !d.Site.Covers(top.url)
}

func (d *driver) signOnKey() string { return "provider " + d.view.Origin + " " + d.view.SignOn.Choice }

// showsSignOn reports whether a provider's button is the way in.
func (d *driver) showsSignOn() bool {
	v := d.view
	_, leadsToForm := d.nextOpener(func(o opener) bool { return !o.Faint })
	switch {
	case v.SignOn.Choice == "", d.search.tried[d.signOnKey()], d.entry.step != "":
		return false
	case v.SignOn.Listed:
		return true
	case len(d.Site.LoginOrigins) > 0:
		return !leadsToForm || v.Step != ""
	}
	// With no provider listed, the button is pressed only to learn which origin to name.
	return v.Step == "" && !leadsToForm && !d.TypesNothing
}

func (d *driver) signOn(ctx context.Context) *site.Failure {
	v := d.view
	ready := d.loaded()
	if len(d.Site.LoginOrigins) == 0 && !v.SignOn.Listed {
		ready = d.calmFor(calm) // The site's own form may be on its way.
	}
	if !ready {
		return nil
	}
	d.markFormPage()
	if v.Sure && !v.SignOn.Listed {
		d.search.passedForm = v.top.url
	}
	d.search.click(d.signOnKey(), v.frame)
	d.survey.SignedOn = true
	d.note("pressed %q", d.clean(v.SignOn.Choice))
	d.do(ctx, v.frame, "pressSignOn")
	return nil
}

// lacksProvider reports whether the site file names a button that has not been found.
// The password is then the provider's, and not for the app's own form.
func (d *driver) lacksProvider() bool {
	return d.Site.Provider != "" && !d.survey.SignedOn && !d.search.metProvider && d.Site.Covers(d.view.address())
}

func (d *driver) noProvider(labels []string) *site.Failure {
	f := site.Failf(session.CauseNoForm, "the page offers several ways to sign in: %s", d.list(labels))
	if d.Site.Provider != "" {
		f.Reason = fmt.Sprintf("the page has no button for provider = %q", d.Site.Provider)
		if len(labels) == 0 {
			return f
		}
		f.Reason += ", only " + d.list(labels)
	}
	f.Hint = fmt.Sprintf("name one in the site file, as in provider = %q", d.clean(labels[0]))
	return f
}

// turnBack leaves an origin that is not listed for the form that was passed over, if there was one.
func (d *driver) turnBack(ctx context.Context, origin string) *site.Failure {
	if d.search.passedForm == nil {
		return d.foreignOrigin(origin)
	}
	d.open(ctx, d.search.passedForm)
	d.search.passedForm = nil
	return nil
}

// foreignOrigin names the line that would allow the origin.
func (d *driver) foreignOrigin(origin string) *site.Failure {
	if origin == "null" {
		return site.Failf(session.CauseForeignOrigin, "the sign-in form is in a frame that has no origin")
	}
	var listed []string
	for _, u := range d.Site.LoginOrigins {
		listed = append(listed, strconv.Quote(session.Origin(u)))
	}
	listed = append(listed, strconv.Quote(origin))
	f := site.Failf(session.CauseForeignOrigin, "signing in leads to %s, which is not in login_origins", origin)
	f.Hint = fmt.Sprintf("if you trust it, write login_origins = [%s] in the site file", strings.Join(listed, ", "))
	return f
}
