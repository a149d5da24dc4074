package form

import (
	"slices"
	"testing"
)

func TestParseBody(t *testing.T) {
	for body, want := range map[string]struct {
		message   string
		wantsCode bool
	}{
		`{"code":"mfa_required"}`:                                            {"", true},
		`{"two_factor_required":true}`:                                       {"", true},
		`{"errors":[{"message":"No.","extensions":{"code":"INVALID_OTP"}}]}`: {"No.", true},
		`{"error":"Invalid credentials","mfa":false}`:                        {"Invalid credentials", false},
		`{"detail":"Wrong password or OTP"}`:                                 {"Wrong password or OTP", false},
		`{"message":"You forgotPassword"}`:                                   {"You forgotPassword", false},
		"Fails.\r\n":                                                         {"Fails.", false},
		"<html>2FA":                                                          {"", false},
	} {
		if got := parseBody([]byte(body)); got.message != want.message || got.wantsCode() != want.wantsCode {
			t.Errorf("%s says %q, and wants a code: %t", body, got.message, got.wantsCode())
		}
	}
}

func FuzzParseBody(f *testing.F) {
	f.Add([]byte(`{"errors":[{"message":"no"}],"mfa":true}`))
	f.Add([]byte("Missing CAPTCHA response"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if body := parseBody(data); body.message != "" && !slices.Contains(body.texts, body.message) {
			t.Errorf("the message %q is not among the texts", body.message)
		}
	})
}
