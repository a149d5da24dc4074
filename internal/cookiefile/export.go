package cookiefile

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/signedin/signedin/session"
)

// Formats lists the formats that Export writes.
func Formats() []string {
	return []string{formatHeader, formatNetscape, formatPlaywright, formatJSON}
}

// CheckFormat fails unless Export writes that format.
func CheckFormat(format string) error {
	if !slices.Contains(Formats(), format) {
		return badInput("the format must be one of %s", strings.Join(Formats(), ", "))
	}
	return nil
}

// Export writes s, less the cookies that have expired by now. Nothing else in
// the result depends on the time. The header format is what Header gives when
// it has no target.
func Export(format string, s *session.Session, now time.Time) ([]byte, error) {
	if err := checkCarried(format, s); err != nil {
		return nil, err
	}
	jar := s.Jar.Unexpired(now)
	switch format {
	case formatHeader:
		header, err := Header(s, "", now)
		if err != nil {
			return nil, err
		}
		return []byte(header + "\n"), nil
	case formatNetscape:
		return writeNetscape(s, jar), nil
	case formatPlaywright:
		return writeJSON(storageState{Cookies: playwrightCookies(jar), Origins: playwrightOrigins(s.Storage)})
	case formatJSON:
		return writeJSON(ownExport{
			URL: s.URL.String(), Revision: s.Revision, ExpiresAt: s.ExpiresAt.UTC(),
			Cookies: jar.Reveal(), Storage: s.Storage.Reveal(), UserAgent: s.UserAgent,
		})
	}
	return nil, CheckFormat(format)
}

// checkCarried refuses a format that would leave the token out, and so give a tool a guest's session.
func checkCarried(format string, s *session.Session) error {
	if len(s.Carriers) == 0 || !slices.Contains(Formats(), format) {
		return nil
	}
	area := s.Carriers[0].Area
	hasHTTPOnly := slices.ContainsFunc(s.Jar.Cookies(), func(c session.Cookie) bool { return c.HTTPOnly })
	switch {
	case area == session.AreaPassword:
		return session.Errorf(session.ErrNotFound, "the site takes the password with every request, and that is never exported").
			WithHint(`use "signedin fetch" or "signedin exec"`)
	case area == session.AreaCookie, format == formatJSON:
	case area == session.AreaLocal && format == formatPlaywright:
	case area == session.AreaMemory && format == formatPlaywright && hasHTTPOnly:
		// Playwright runs the page, which trades its refresh cookie for a new token.
	default:
		return session.Errorf(session.ErrNotFound, "the session is a token that the %s format has no place for", format).
			WithHint(`use the json format, "signedin token" or "signedin exec"`)
	}
	return nil
}

func writeJSON[T ownExport | storageState](document T) ([]byte, error) {
	var out bytes.Buffer
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	if err := enc.Encode(document); err != nil {
		return nil, session.Errorf(session.ErrInternal, "cannot encode the cookies: %v", err)
	}
	return out.Bytes(), nil
}
