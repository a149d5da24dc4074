package cookiefile

import (
	"bytes"
	"encoding/json"
	"strings"
	"time"

	"github.com/signedin/signedin/session"
)

// Formats lists the formats that Export writes.
func Formats() []string {
	return []string{formatHeader, formatNetscape, formatPlaywright, formatJSON}
}

// Export writes the cookies of s that have not expired by now. Nothing else in
// the result depends on the time. The header format is the value of a Cookie
// header for the site's URL, without the header's name.
func Export(format string, s *session.Session, now time.Time) ([]byte, error) {
	jar := s.Jar.Unexpired(now)
	switch format {
	case formatHeader:
		return []byte(jar.Header(s.URL, now) + "\n"), nil
	case formatNetscape:
		return writeNetscape(s, jar), nil
	case formatPlaywright:
		return writeJSON(playwrightState(jar))
	case formatJSON:
		return writeJSON(ownExport{URL: s.URL.String(), Revision: s.Revision, ExpiresAt: s.ExpiresAt.UTC(), Cookies: jar.Reveal()})
	}
	return nil, badInput("there is no format %q", format).WithHint("choose one of %s", strings.Join(Formats(), ", "))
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
