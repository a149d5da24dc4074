package trace

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/signedin/signedin/auth/internal/sight"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

const mostUnlisted = 3

// Unlisted returns the origins that the page sent the session to and the site
// file does not name, and the line of the file that would name them.
func Unlisted(s *site.Site, seen sight.Sighting) (origins []string, line string) {
	t := newTracer(s, seen)
	for _, x := range seen.Exchanges {
		if x.URL == nil || x.Document || !succeeded(x) || s.MayTypeAt(x.URL) {
			continue
		}
		origin := site.Printable(session.Origin(x.URL))
		if t.carriesSession(x) && !slices.Contains(origins, origin) && len(origins) < mostUnlisted {
			origins = append(origins, origin)
		}
	}
	var quoted []string
	for _, u := range s.Origins {
		quoted = append(quoted, strconv.Quote(session.Origin(u)))
	}
	for _, origin := range origins {
		quoted = append(quoted, strconv.Quote(origin))
	}
	return origins, "origins = [" + strings.Join(quoted, ", ") + "]"
}

// carriesSession tells a call to the app's own API from one to another party, which has a key of its own.
func (t *tracer) carriesSession(x sight.Exchange) bool {
	sameParty := session.TopLevelSite(x.URL) == session.TopLevelSite(t.site.URL)
	takesCookies := sameParty && x.Header.Get("Access-Control-Allow-Credentials") == "true"
	if x.HoldsSecret || takesCookies {
		return true
	}
	for name := range x.Sent {
		if !isCredentialName(name) || isBlank(x.Sent.Get(name)) || x.BeforeSecret {
			continue
		}
		if _, held := t.fromHeld(name, x); held || sameParty || name == "Authorization" {
			return true
		}
	}
	return false
}

func (t *tracer) originNotes(seen sight.Sighting) []string {
	origins, line := Unlisted(t.site, seen)
	if origins == nil {
		return nil
	}
	const note = "the page also sends its session to %s; if that is part of this app, add this to the site file: %s"
	return []string{fmt.Sprintf(note, strings.Join(origins, " and "), line)}
}
