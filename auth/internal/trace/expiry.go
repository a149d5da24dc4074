package trace

import (
	"path"
	"strconv"
	"time"

	"github.com/signedin/signedin/internal/page"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// Expiry returns when the first of the session's carriers runs out, as far as they say, or zero.
func Expiry(s site.Subject) time.Time {
	var first time.Time
	lent := s.Lent()
	for _, place := range s.Carriers() {
		at := page.Expiry(place.Find(lent.Jar, lent.Storage))
		// A renewal made without the page would leave the page's own note of the expiry behind.
		if at.IsZero() && s.Recipe.Renewal == nil {
			at = expiryBeside(place, lent)
		}
		isEarlier := first.IsZero() || at.Before(first)
		if isEarlier && !at.IsZero() {
			first = at
		}
	}
	return first
}

// expiryBeside reads a point in time from the object that holds the token at place.
func expiryBeside(place session.Place, c site.Credential) time.Time {
	if len(place.Field) <= len("/") {
		return time.Time{}
	}
	object := path.Dir(place.Field)
	for _, key := range []string{"expires_at", "expiresAt"} {
		place.Field = path.Join(object, key)
		if at := parseMoment(place.Find(c.Jar, c.Storage)); !at.IsZero() {
			return at
		}
	}
	return time.Time{}
}

// parseMoment reads RFC 3339, or seconds or milliseconds since 1970 that fall between 2001 and 2286.
func parseMoment(text string) time.Time {
	number, err := strconv.ParseUint(text, 10, 63)
	switch {
	case err != nil:
		at, _ := time.Parse(time.RFC3339, text) // zero is the right answer for an error too
		return at
	case len(text) == len("1000000000"):
		return time.Unix(int64(number), 0)
	case len(text) == len("1000000000000"):
		return time.UnixMilli(int64(number))
	}
	return time.Time{}
}
