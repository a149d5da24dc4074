package session

import "time"

// State is where a site stands.
type State string

// The states.
const (
	StateActive     State = "active"      // there is a session to lend
	StateSignedOut  State = "signed_out"  // the daemon will sign in by itself
	StateNeedsLogin State = "needs_login" // a person must sign in
	StateLoggedOut  State = "logged_out"  // by the operator's wish
	StateInvalid    State = "invalid"     // the site file has never loaded
)

// Activity is what is being done for a site at this moment.
type Activity string

// The activities.
const (
	ActivityChecking  Activity = "checking"
	ActivitySigningIn Activity = "signing_in"
	ActivityPerson    Activity = "waiting_for_person" // "signedin login" is open
)

// Status says whether a site is fine, why not, and what happens next. It holds
// no secret.
type Status struct {
	Name     string   `json:"name"`
	State    State    `json:"state"`
	Activity Activity `json:"activity,omitempty"`
	URL      string   `json:"url,omitempty"`
	Origins  []string `json:"origins,omitempty"`
	Protocol string   `json:"protocol,omitempty"`
	User     string   `json:"user,omitempty"`

	Cause      Cause  `json:"cause,omitempty"`
	Reason     string `json:"reason,omitempty"`
	Hint       string `json:"hint,omitempty"`
	Screenshot string `json:"screenshot,omitempty"`
	// Notes are advice about a site that may well be working, such as a line to add to its file.
	Notes []string `json:"notes,omitempty"`
	// Expiring is set when the session is near its end and only a person can replace it.
	Expiring bool `json:"expiring,omitempty"`

	Revision   Revision  `json:"revision,omitempty"`
	SignedInAt time.Time `json:"signed_in_at,omitzero"`
	CheckedAt  time.Time `json:"checked_at,omitzero"`
	ExpiresAt  time.Time `json:"expires_at,omitzero"`
	NextAt     time.Time `json:"next_at,omitzero"` // the next check, or attempt to sign in
	BudgetLeft int       `json:"budget_left"`

	ConfigError string `json:"config_error,omitempty"`
	SaveError   string `json:"save_error,omitempty"`
	SinkError   string `json:"sink_error,omitempty"`

	Counts Counts `json:"counts,omitzero"`
}

// Counts are totals since the daemon loaded the site.
type Counts struct {
	ChecksAlive     int `json:"checks_alive"`
	ChecksSignedOut int `json:"checks_signed_out"`
	ChecksUnknown   int `json:"checks_unknown"`
	SignIns         int `json:"sign_ins"`
	SignInsFailed   int `json:"sign_ins_failed"`
}

// EventType is what happened to a site.
type EventType string

// The event types.
const (
	EventSigningIn  EventType = "signing_in"
	EventSignedIn   EventType = "signed_in" // a new session was verified
	EventRenewed    EventType = "renewed"   // a check moved the session's expiry on
	EventSignedOut  EventType = "signed_out"
	EventLoggedOut  EventType = "logged_out"
	EventFailing    EventType = "failing" // a passing failure, once for each reason
	EventRecovered  EventType = "recovered"
	EventExpiring   EventType = "expiring"    // repeated daily
	EventNeedsLogin EventType = "needs_login" // repeated daily
)

// Event is one change, with the state that it left. It holds no secret.
type Event struct {
	Time      time.Time `json:"time"`
	Site      string    `json:"site"`
	Type      EventType `json:"type"`
	State     State     `json:"state"`
	Reason    string    `json:"reason,omitempty"`
	Hint      string    `json:"hint,omitempty"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
}
