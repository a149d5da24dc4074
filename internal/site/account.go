package site

import (
	"strings"
	"time"

	"github.com/signedin/signedin/session"
)

// AccountID names an account by its origin and user, so that every site file
// for it shares one budget, whatever the file is called.
type AccountID string

// AccountID returns the account that s signs in to.
func (s *Site) AccountID() AccountID {
	return AccountID(session.Origin(s.URL) + " " + strings.ToLower(s.User))
}

// Unclaimed is where the budget and the stop of a site wait whose user the store
// does not know, until a site file of that name says.
func Unclaimed(name string) AccountID { return AccountID("site " + name) }

// Account guards one account against being locked.
type Account struct {
	Charges []time.Time // when passwords were sent in the last hour, oldest first
	Stops   []Stop
	CodeAt  time.Time // when a one-time code was last sent
}

// Stop is why one site file sends no more passwords. Another file that has its
// Fingerprint is stopped too.
type Stop struct {
	Site       string
	Cause      session.Cause
	Reason     string
	Hint       string
	Screenshot string
	// Fingerprint is a keyed hash of the settings and secrets that Cause
	// depends on. The stop lifts when it changes. Empty means not taken yet.
	Fingerprint string
}
