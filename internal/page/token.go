package page

import (
	"encoding/base64"
	"encoding/json"
	"strings"
	"time"
	"unicode"
)

// Expiry returns when the JWT in text expires, or zero. A scheme or quotes may surround it.
func Expiry(text string) time.Time {
	const lastSecond = 253402300799 // of the year 9999
	_, token, _ := strings.Cut(text, "eyJ")
	parts := strings.SplitN(token, ".", 3)
	if len(parts) < 3 {
		return time.Time{}
	}
	payload, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(parts[1], "="))
	var claims struct {
		Exp float64 `json:"exp"`
	}
	if err != nil || json.Unmarshal(payload, &claims) != nil || claims.Exp < 1 || claims.Exp > lastSecond {
		return time.Time{}
	}
	return time.Unix(int64(claims.Exp), 0)
}

// LooksRandom reports whether text may hold a token, and is not only words, small numbers and punctuation.
func LooksRandom(text string) bool {
	for run := range strings.FieldsFuncSeq(text, isPunctuation) {
		if isRandomRun(run) {
			return true
		}
	}
	return false
}

func isPunctuation(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }

func isRandomRun(run string) bool {
	const shortest, longestWord = 8, 28
	if len(run) < shortest {
		return false
	}
	var digits, capitals int
	for _, r := range run {
		if unicode.IsDigit(r) {
			digits++
		}
		if unicode.IsUpper(r) {
			capitals++
		}
	}
	isHex := strings.Trim(run, "0123456789abcdefABCDEF") == ""
	endsInVersion := digits == 1 && unicode.IsDigit(rune(run[len(run)-1]))
	mixesCase := capitals*5 > len(run)*2 && capitals < len(run)
	if digits > 0 && !endsInVersion {
		return true
	}
	return isHex || mixesCase || len(run) > longestWord
}

// Letters returns text's letters in lower case, so that "Log-out" and "logOut" compare equal.
func Letters(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, text)
}

// Mentions reports whether the Letters of name contain one of the words, which spaces separate.
func Mentions(name, words string) bool {
	name = Letters(name)
	for word := range strings.FieldsSeq(words) {
		if strings.Contains(name, word) {
			return true
		}
	}
	return false
}

// IsOneOf reports whether the Letters of name are one of the words, which spaces separate.
func IsOneOf(name, words string) bool {
	name = Letters(name)
	return name != "" && strings.Contains(" "+words+" ", " "+name+" ")
}

// IsTokenName reports whether a header, cookie or field is named like a token or a key.
func IsTokenName(name string) bool {
	return IsOneOf(name, "sid xsid key xkey") ||
		Mentions(name, "auth token session jwt bearer secret ticket credential apikey accesskey")
}

// IsCSRFName reports whether a header, cookie or field is named like a token against forged requests.
func IsCSRFName(name string) bool {
	if Mentions(name, "crumb") {
		return !Mentions(name, "breadcrumb")
	}
	return Mentions(name, "csrf xsrf antiforgery requestverification requesttoken authenticitytoken")
}
