package machine

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

func (m *Machine) activity() session.Activity {
	switch {
	case m.isRenewing():
		return session.ActivitySigningIn
	case m.Job.Kind != Idle:
		return session.ActivityChecking
	case m.demand.holds > 0:
		return session.ActivityPerson
	}
	return ""
}

// Status says whether the site is fine, why not, and what happens next.
func (m *Machine) Status(now time.Time) session.Status {
	p, live := m.problem(now), m.Record.Live
	s := session.Status{
		Name: m.Site.Name, State: m.State(), Activity: m.activity(),
		URL: m.Site.URL.String(), Protocol: m.Site.Protocol, User: m.Site.User,
		Cause: p.cause, Reason: p.reason, Hint: p.hint, Screenshot: p.screenshot,
		Notes:      slices.Concat(m.AsideNotes(), m.Live().Recipe.Notes),
		Expiring:   m.personNeeded() == session.EventExpiring,
		BudgetLeft: max(m.Site.SignInsPerHour-len(m.budget().recent(m.Account.Charges, now)), 0),
		Counts:     m.counts,
	}
	for _, origin := range m.Site.Origins {
		s.Origins = append(s.Origins, session.Origin(origin))
	}
	if s.State == session.StateActive {
		s.User = cmp.Or(live.Owner.String(), s.User)
		s.Revision, s.SignedInAt, s.CheckedAt, s.ExpiresAt = live.Revision, live.SignedInAt, live.CheckedAt, live.ExpiresAt
	}
	if m.Job.Kind == Idle && s.State != session.StateNeedsLogin {
		s.NextAt = notBefore(m.nextTry(), now)
	}
	return s
}

// AsideNotes tell of the sessions that an edit has set aside, while no other is lent.
func (m *Machine) AsideNotes() []string {
	var notes []string
	for _, a := range m.Record.Aside {
		if m.Record.Live.Exists() || m.fits(a) {
			continue
		}
		whose := "the session"
		if name := cmp.Or(a.Owner.String(), a.Owner.Typed); name != "" {
			whose += " of " + site.Printable(name)
		}
		notes = append(notes, fmt.Sprintf("%s at %s is set aside, and comes back if url and user name it again", whose, a.Origin))
	}
	return notes
}
