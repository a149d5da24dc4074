package form

import (
	"bytes"
	"encoding/json"
	"maps"
	"regexp"
	"slices"

	"github.com/signedin/signedin/internal/lazy"
)

const (
	maxAnswerBody = 64 << 10 // A larger one is no error message.
	maxTextBody   = 300
	maxDepth      = 6
)

// answerBody is the body of an answer to a password or a code, if it is no page.
// The exported fields are better-auth's. Other sites fill in some of them, or none.
type answerBody struct {
	Code              string   `json:"code"`
	Token             string   `json:"token"`
	TwoFactorRedirect bool     `json:"twoFactorRedirect"`
	TwoFactorMethods  []string `json:"twoFactorMethods"`

	texts   []string // every string in it, and the keys whose value is true
	message string   // the one that is meant for a person
}

func parseBody(data []byte) answerBody {
	var body answerBody
	data = bytes.TrimSpace(data)
	switch {
	case len(data) > maxAnswerBody:
	case json.Valid(data):
		_ = json.Unmarshal(data, &body) // What does not fit stays empty.
		body.collect("message", data, 0)
	case len(data) <= maxTextBody && !bytes.HasPrefix(data, []byte("<")):
		body.message = string(data)
		body.texts = []string{body.message}
	}
	return body
}

var isMessageKey = lazy.Regexp(`(?i)^(message|msg|errors?|error_?description|error_?message|detail|reason)$`)

// collect reads the texts of a JSON value that stands under key.
func (b *answerBody) collect(key string, value json.RawMessage, depth int) {
	var (
		text   string
		object map[string]json.RawMessage
		array  []json.RawMessage
	)
	switch {
	case depth > maxDepth:
	case string(value) == "true":
		b.texts = append(b.texts, key)
	case json.Unmarshal(value, &text) == nil:
		b.texts = append(b.texts, text)
		if isMessageKey().MatchString(key) && len(text) > len(b.message) {
			b.message = text
		}
	case json.Unmarshal(value, &object) == nil:
		for _, name := range slices.Sorted(maps.Keys(object)) {
			b.collect(name, object[name], depth+1)
		}
	case json.Unmarshal(value, &array) == nil:
		for _, item := range array {
			b.collect(key, item, depth+1)
		}
	}
}

func (b *answerBody) says(words *regexp.Regexp) bool {
	return slices.ContainsFunc(b.texts, words.MatchString)
}

// wantsCode reports whether an error only asks for the second factor.
func (b *answerBody) wantsCode() bool {
	return b.says(saysSecondFactor()) && !b.says(saysWrongSecret())
}

// What a site's error may say. These only ever tell one failure from another.
var (
	saysCaptcha      = lazy.Regexp(`(?i)captcha`)
	saysSecondFactor = lazy.Regexp(`(?i)(^|[^a-z])(mfa|2fa|tfa|t?otp)|(two|second|multi).?factor`)
	saysWrongSecret  = lazy.Regexp(`(?i)` + wrong + near + secretWord + `|` + secretWord + near + wrong)
	saysExpired      = lazy.Regexp(`(?i)password.{0,20}expired|expired.password`)
	saysMustChange   = lazy.Regexp(
		`(?i)(must|need to|have to).(change|reset).(your.)?password|password.(change|reset).(is.)?required`)
	saysLocked = lazy.Regexp(
		`(?i)(account|user).{0,30}(locked|disabled|suspended|banned|blocked|deactivated|` +
			`not (yet )?(verified|activated))`)
	saysBadRequest = lazy.Regexp(
		`(?i)[cx]srf|forgery|referr?er|origin\b|cookies|(form|page|session|token).{0,20}(expired|timed out|mismatch)|` +
			`(wrong|missing|invalid) (form |security )?token`)
)

const (
	near  = `.{0,40}`
	wrong = `(wrong|incorrect|invalid|bad\b|not (correct|valid|right|match|recogni)|n.t match|` +
		`falsch|ungültig|inválid|errat|onjuist|невер)`
	secretWord = `(password|credentials|passwort|mot de passe|contraseña|senha|wachtwoord|парол)`
)
