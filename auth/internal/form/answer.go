package form

import (
	"net/http"
	"net/url"
	"slices"

	"github.com/signedin/signedin/auth/internal/chrome"
	"github.com/signedin/signedin/internal/lazy"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// answer is what the site has said to the form that was last submitted.
type answer struct {
	came     bool             // it has answered the secret
	accepted bool             // in a way that only a right one gets
	denied   bool             // with a status that may be a refusal
	fault    *chrome.Response // with 500, which some sites send for a wrong password
	message  string           // what the body said, if it was no page
	other    *chrome.Response // the last answer to a request that was not seen to hold the secret
}

// readAnswers takes in the site's answers to the password and the code.
func (d *driver) readAnswers() *site.Failure {
	for _, r := range d.chrome.Responses() {
		switch {
		case !r.Posted:
		case d.survey.PasswordSent && d.carriesSecret(r):
			if f := d.readAnswer(r); f != nil {
				return f
			}
			d.answer.came = true
		case !d.isOurs(r.URL), isForGuests().MatchString(r.URL):
		case d.answer.other == nil || r.Status/100 != 2:
			d.answer.other = &r
		}
	}
	return nil
}

var isForGuests = lazy.Regexp(`(?i)/(anonymous|guest)\b`)

// readOtherAnswer falls back on what the page posted when no request was seen to
// hold the secret, as when the page hashes it.
func (d *driver) readOtherAnswer() *site.Failure {
	if d.answer.came || d.answer.other == nil {
		return nil
	}
	return d.readAnswer(*d.answer.other)
}

func (d *driver) carriesSecret(r chrome.Response) bool {
	secret := d.Password.Reveal()
	if d.entry.step == stepCode {
		secret = d.secrets.code.Reveal()
	}
	return r.Carried(secret)
}

// readAnswer returns the failure that an answer spells out. One that leaves
// doubt is noted, for the page to settle.
func (d *driver) readAnswer(r chrome.Response) *site.Failure {
	body := parseBody(r.Body)
	if f := byErrorCode(body.Code); f != nil {
		return f
	}
	isError := r.Status/100 == 4
	d.answer.denied, d.answer.fault, d.answer.message = false, nil, body.message
	switch {
	case isChallenge(r), isError && body.says(saysCaptcha()):
		return humanCheck()
	case r.Error != "" && d.survey.PasswordSent && !slices.Contains(neverConnected, r.Error):
		return site.Failf(session.CauseBrowser, "the connection broke before the site answered the sign-in")
	case r.Status == http.StatusInternalServerError:
		d.answer.fault = &r
	case isOutage(r):
		return d.outage(r, d.answer.came || d.entry.step == stepCode)
	case r.Status == http.StatusLocked:
		return byErrorCode("ACCOUNT_TEMPORARILY_LOCKED")
	case body.TwoFactorRedirect, isError && d.entry.step == stepPassword && !d.secrets.codeTyped && body.wantsCode():
		return d.oweCode(body)
	case slices.Contains(refusals, r.Status):
		d.answer.denied = true
	case isError:
		d.answer.denied = body.says(saysWrongSecret())
		if !d.answer.denied {
			return site.Failf(session.CauseNotSignedIn, "the site answered the sign-in with %d %s%s",
				r.Status, http.StatusText(r.Status), d.quote(body.message))
		}
	default:
		d.answer.accepted = body.Token != "" || d.leadsOnward(r)
	}
	return nil
}

var (
	refusals = []int{
		http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden, http.StatusUnprocessableEntity,
	}
	// neverConnected are Chrome's errors for a request that cannot have reached the site.
	neverConnected = []string{"ConnectionRefused", "NameNotResolved", "InternetDisconnected", "AddressUnreachable"}

	saysSignIn = lazy.Regexp(`(?i)log.?[io]n|sign.?in|auth|session|error|fail`)
)

// leadsOnward reports whether r redirects away from the form.
func (d *driver) leadsOnward(r chrome.Response) bool {
	from, err := url.Parse(r.URL)
	if err != nil || r.Status/100 != 3 {
		return false
	}
	to, err := from.Parse(r.Header.Get("Location"))
	if err != nil || to.Path == from.Path || routeOf(to) == d.entry.page.route() {
		return false
	}
	return !saysSignIn().MatchString(to.RequestURI())
}

func (d *driver) oweCode(body answerBody) *site.Failure {
	d.survey.CodeOwed, d.answer.accepted = true, true
	clear(d.search.tried)
	if body.TwoFactorMethods != nil && !slices.Contains(body.TwoFactorMethods, "totp") {
		return site.Failf(session.CauseSecondFactor,
			"the site asks for a second factor other than an authenticator code")
	}
	if d.Code == nil {
		return needsCode()
	}
	return nil
}

// byErrorCode knows those of better-auth's errors that are not about a wrong
// password or code.
func byErrorCode(code string) *site.Failure {
	switch code {
	case "MISSING_RESPONSE", "VERIFICATION_FAILED":
		return humanCheck()
	case "EMAIL_NOT_VERIFIED":
		return site.Failf(session.CauseAccount, "the account's email address is not verified")
	case "BANNED_USER":
		return site.Failf(session.CauseAccount, "the account is banned")
	case "ACCOUNT_TEMPORARILY_LOCKED":
		return site.Failf(session.CauseAccount, "the account is locked for now")
	case "EMAIL_PASSWORD_DISABLED":
		return site.Failf(session.CauseNoForm, "the site has switched off signing in by password")
	case "INVALID_ORIGIN", "MISSING_OR_NULL_ORIGIN":
		return site.Failf(session.CauseNotSignedIn, "the site does not accept sign-ins at this address (see url)")
	}
	return nil
}

func isOutage(r chrome.Response) bool {
	if r.Error != "" || r.Status >= http.StatusInternalServerError {
		return true
	}
	return r.Status == http.StatusTooManyRequests || r.Status == http.StatusRequestTimeout
}

// isChallenge goes by the headers with which Cloudflare, AWS and Vercel mark one.
func isChallenge(r chrome.Response) bool {
	return r.Header.Get("Cf-Mitigated") == "challenge" || r.Header.Get("X-Amzn-Waf-Action") == "captcha" ||
		r.Header.Get("X-Vercel-Mitigated") == "challenge"
}
