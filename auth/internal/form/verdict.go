package form

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/signedin/signedin/auth/internal/chrome"
	"github.com/signedin/signedin/internal/retryafter"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// signInBody is better-auth's answer to a password or a code. Other sites fill
// in some of it, or none.
type signInBody struct {
	Code              string   `json:"code"`
	Token             string   `json:"token"`
	TwoFactorRedirect bool     `json:"twoFactorRedirect"`
	TwoFactorMethods  []string `json:"twoFactorMethods"`
}

// readResponses judges the site's answers to the password and the code.
func (s *signIn) readResponses() *site.Failure {
	for _, r := range s.chrome.Responses() {
		switch {
		case !r.Posted:
		case s.survey.PasswordSent && s.carriesSecret(r):
			if f := s.judge(r); f != nil {
				return f
			}
			s.judged = true
		case s.isOurs(r.URL) && (s.posted == nil || r.Status/100 != 2):
			s.posted = &r
		}
	}
	return nil
}

// judgePosted falls back on what the page posted when no request was seen to
// hold the secret, as when the page hashes it.
func (s *signIn) judgePosted() *site.Failure {
	if s.judged || s.posted == nil {
		return nil
	}
	return s.judge(*s.posted)
}

func (s *signIn) carriesSecret(r chrome.Response) bool {
	if u, err := url.Parse(r.URL); err == nil && (strings.HasPrefix(u.Path, s.Site.AuthPath+"/sign-in/") ||
		strings.HasPrefix(u.Path, s.Site.AuthPath+"/two-factor/verify")) {
		return true
	}
	secret := cmp.Or(s.code.Reveal(), s.Password.Reveal())
	var quoted bytes.Buffer
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(secret)
	form, _ := url.QueryUnescape(string(r.Sent))
	return bytes.Contains(r.Sent, []byte(secret)) || bytes.Contains(r.Sent, bytes.TrimSpace(quoted.Bytes())) || strings.Contains(form, secret)
}

// judge returns the failure that an answer spells out, if any.
func (s *signIn) judge(r chrome.Response) *site.Failure {
	var body signInBody
	_ = json.Unmarshal(r.Body, &body) // what does not fit stays empty
	if f := byErrorCode(body.Code); f != nil {
		return f
	}
	switch {
	case isChallenge(r), r.Status/100 == 4 && bytes.Contains(bytes.ToLower(r.Body), []byte("captcha")):
		return humanCheck()
	case r.Error != "" && s.survey.PasswordSent && !slices.Contains([]string{"ConnectionRefused", "NameNotResolved", "InternetDisconnected", "AddressUnreachable"}, r.Error):
		return site.Failf(session.CauseBrowser, "the connection broke before the site answered the sign-in")
	case isOutage(r):
		return s.outage(r, s.judged || s.entry.step == stepCode)
	case r.Status == http.StatusLocked:
		return byErrorCode("ACCOUNT_TEMPORARILY_LOCKED")
	case r.Status == http.StatusBadRequest, r.Status == http.StatusUnauthorized, r.Status == http.StatusForbidden, r.Status == http.StatusUnprocessableEntity:
		// A page may yet show a human check, and some APIs ask for the code this way.
		if body.Code == "" && s.Site.CheckURL != nil || strings.Contains(r.Header.Get("Content-Type"), "html") {
			s.denied = true
			return nil
		}
		return s.refused()
	case r.Status >= 400:
		return site.Failf(session.CauseNotSignedIn, "the site answered the sign-in with %d %s", r.Status, http.StatusText(r.Status))
	case body.TwoFactorRedirect:
		s.survey.CodeOwed = true
		clear(s.search.tried)
		if body.TwoFactorMethods != nil && !slices.Contains(body.TwoFactorMethods, "totp") {
			return site.Failf(session.CauseSecondFactor, "the site asks for a second factor other than an authenticator code")
		}
		if s.Code == nil {
			return needsCode()
		}
	}
	s.denied = false
	s.proof.accepted = body.Token != "" || body.TwoFactorRedirect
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
	return r.Error != "" || r.Status >= 500 || r.Status == http.StatusTooManyRequests || r.Status == http.StatusRequestTimeout
}

// isChallenge goes by the headers with which Cloudflare, AWS and Vercel mark one.
func isChallenge(r chrome.Response) bool {
	return r.Header.Get("Cf-Mitigated") == "challenge" || r.Header.Get("X-Amzn-Waf-Action") == "captcha" ||
		r.Header.Get("X-Vercel-Mitigated") == "challenge"
}

// outage describes a site that is out of order. CauseSiteDown would tell the
// caller that no password was judged.
func (s *signIn) outage(r chrome.Response, passwordJudged bool) *site.Failure {
	if f := s.chrome.SetupFailure(r); f != nil {
		return f
	}
	f := site.Failf(session.CauseSiteDown, "the site answered %d %s", r.Status, http.StatusText(r.Status))
	if r.Error != "" {
		f.Reason = "the site cannot be reached: " + r.Error
	}
	if passwordJudged {
		f.Cause, f.Reason = session.CauseBrowser, "after the password, "+f.Reason
	}
	f.RetryAfter = retryafter.Of(r.Header)
	return f
}

func (s *signIn) refused() *site.Failure {
	switch s.entry.step {
	case stepCode:
		return site.Failf(session.CauseSecondFactor, "the site refused the one-time code")
	case stepUser:
		return site.Failf(session.CausePasswordRefused, "the site refused the user name %s", s.Site.User)
	}
	return site.Failf(session.CausePasswordRefused, "the site refused the password for %s", s.Site.User)
}

func (s *signIn) rejectedByPage() *site.Failure {
	return site.Failf(session.CausePasswordRefused, "the page marks the user name %s or its password as invalid", s.Site.User)
}

// noPasswordStep explains a user step that led to no password step.
func (s *signIn) noPasswordStep() *site.Failure {
	if f := s.judgePosted(); f != nil {
		return f
	}
	if s.denied || s.view.Step == stepUser && s.view.Rejected {
		return s.refused()
	}
	return site.Failf(session.CauseSecondFactor, "the site took the user name, but asks for something other than a password")
}

func humanCheck() *site.Failure {
	return site.Failf(session.CauseHumanCheck, "the site asks for a human check")
}

func needsCode() *site.Failure {
	return site.Failf(session.CauseSecondFactor, "the site asks for a one-time code, and neither totp_file nor totp_command is set")
}

func foreignOrigin(origin string) *site.Failure {
	if origin == "null" {
		return site.Failf(session.CauseForeignOrigin, "the sign-in form is in a frame that has no origin")
	}
	return site.Failf(session.CauseForeignOrigin, "signing in leads to %s, which is not in login_origins", origin)
}
