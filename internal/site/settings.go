package site

import (
	"fmt"
	"strings"
)

// Settings spells out what checks and sign-ins depend on, less the secrets.
//
// Stored stops hold a hash of it and lift when it changes, so the spelling is
// part of the store's format: a new key is added at the end, and only when it is set.
func (s *Site) Settings() string {
	sel := s.Selectors
	selectors := fmt.Sprintf("{%q %q %q %q %q %q %q %q %q %q}",
		sel.Consent, sel.Open, sel.User, sel.Next, sel.Password, sel.Remember, sel.Submit, sel.Code, sel.Trust, sel.Verify)
	addresses := fmt.Sprint(s.LoginURL, s.CheckURL, s.LoginOrigins, s.Password.IsSet(), s.TOTP.Command)

	var b strings.Builder
	fmt.Fprintf(&b, "%q", []string{s.URL.String(), addresses, s.AuthPath, s.User, s.TokenCookie, selectors})
	add := func(key, value string, set bool) {
		if set {
			fmt.Fprintf(&b, " %s=%q", key, value)
		}
	}
	add("origins", fmt.Sprint(s.Origins), len(s.Origins) > 0)
	add("signed_in_text", s.SignedInText, s.SignedInText != "")
	add("provider", s.Provider, s.Provider != "")
	add("choose", s.Choose, s.Choose != "")
	add("fields", fmt.Sprintf("%q", s.Fields), len(s.Fields) > 0)
	add("ca_file", s.Roots, s.Roots != "")
	for _, h := range s.Headers {
		add("header", fmt.Sprintf("%q", []string{h.Name, h.Prefix, h.Origin, h.From.Name, h.From.URL, h.From.Field}), true)
	}
	return b.String()
}

// Basis spells out the settings that a recipe depends on. One that was learned
// under others must be learned again.
func (s *Site) Basis() string {
	return fmt.Sprintf("%v %v %v %q %q", s.URL, s.Origins, s.CheckURL, s.SignedInText, s.AuthPath)
}
