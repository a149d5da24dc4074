package machine

import (
	"cmp"
	"slices"
	"time"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

const (
	// BudgetWindow is the time that sign_ins_per_hour counts over.
	BudgetWindow = time.Hour
	// lasting is the age at which a session shows that its sign-in was good.
	lasting = 5 * time.Minute
	// maxStops bounds what an account keeps of site files that have gone.
	maxStops = 64
)

// Fingerprints are keyed hashes of what a failed sign-in depended on.
type Fingerprints struct {
	Password string // the URL, the user and the password
	All      string // those, and every other setting of the sign-in
}

func (p Fingerprints) of(cause session.Cause) string {
	if cause == session.CausePasswordRefused {
		return p.Password
	}
	return p.All
}

func (m *Machine) budget() limit { return limit{count: m.Site.SignInsPerHour, window: BudgetWindow} }

// budgetAt is the first time at which the budget allows a password.
func (m *Machine) budgetAt() time.Time { return m.budget().allowsAt(m.Account.Charges) }

func (m *Machine) budgetSpent(now time.Time) bool {
	return m.Record.Candidate.IsEmpty() && m.hasUsablePassword() && now.Before(m.budgetAt())
}

func (m *Machine) isOwnStop(s site.Stop) bool { return s.Site == m.Site.Name }

// ownStop returns this site file's stop. Its Cause is empty if there is none.
func (m *Machine) ownStop() site.Stop {
	if i := slices.IndexFunc(m.Account.Stops, m.isOwnStop); i >= 0 {
		return m.Account.Stops[i]
	}
	return site.Stop{}
}

func (m *Machine) isStopped() bool { return m.ownStop().Cause != "" }

func (m *Machine) hasUsablePassword() bool { return m.Site.Password.IsSet() && !m.isStopped() }

func (m *Machine) removeStops(which func(site.Stop) bool) {
	if slices.ContainsFunc(m.Account.Stops, which) {
		m.Account.Stops, m.AccountChanged = slices.DeleteFunc(slices.Clone(m.Account.Stops), which), true
	}
}

func (m *Machine) setStop(stop site.Stop) {
	stop.Site = m.Site.Name
	m.removeStops(m.isOwnStop)
	others := m.Account.Stops[:min(len(m.Account.Stops), maxStops-1)]
	m.Account.Stops, m.AccountChanged = slices.Concat([]site.Stop{stop}, others), true
}

func (m *Machine) stop(f *site.Failure, prints Fingerprints) {
	m.setStop(site.Stop{
		Cause: f.Cause, Reason: f.Reason, Hint: f.Hint, Screenshot: f.Screenshot, Fingerprint: prints.of(f.Cause),
	})
	m.Record.ToldAt, m.renewal.retry = time.Time{}, backoff{}
	m.save(SaveNow)
}

// liftStop lets this site file send passwords again.
func (m *Machine) liftStop() {
	m.removeStops(m.isOwnStop)
	m.Record.Strikes, m.renewal.retry = site.Strikes{}, backoff{}
	m.save(SaveNow)
}

// resume lifts the stop, and its copies under other names, which would bring it back.
func (m *Machine) resume() {
	if own := m.ownStop().Fingerprint; own != "" {
		m.removeStops(func(s site.Stop) bool { return s.Fingerprint == own })
	}
	m.liftStop()
}

// forgive clears the strikes, unless a password was sent since the session began.
func (m *Machine) forgive() {
	r := &m.Record
	if r.Strikes.Total > 0 && !r.Strikes.LastAt.After(r.Live.SignedInAt) {
		r.Strikes = site.Strikes{}
		m.save(SaveNow)
	}
}

func (m *Machine) forgiveIfLasting(now time.Time) {
	live := m.Record.Live
	if now.Sub(live.SignedInAt) >= min(lasting, cmp.Or(live.Lifetime/2, lasting)) {
		m.forgive()
	}
}

// SecretsRead comes before an attempt by password starts its browser. It ends
// the job if the site has refused the same under another file's name.
type SecretsRead struct {
	Job    uint64
	Prints Fingerprints
}

func (ev SecretsRead) apply(m *Machine, _ time.Time) {
	i := slices.IndexFunc(m.Account.Stops, func(s site.Stop) bool { return s.Fingerprint == ev.Prints.of(s.Cause) })
	if i >= 0 && m.isRunning(ev.Job) {
		m.finish()
		m.setStop(m.Account.Stops[i])
	}
}

// Charging asks to send the password. It is granted if it sets Job.Charged.
type Charging struct{ Job uint64 }

func (ev Charging) apply(m *Machine, now time.Time) {
	mayType := m.isRunning(ev.Job) && m.Job.Way == site.ByPassword && !m.Job.Charged
	if !mayType || now.Before(m.budgetAt()) {
		return
	}
	m.Job.Charged = true
	m.Account.Charges, m.AccountChanged = m.budget().add(m.Account.Charges, now), true
	m.Record.Strikes.Total++
	m.Record.Strikes.LastAt = now
	m.save(SaveNow)
}

// Refunded undoes a Charging that could not be saved, so that no password was typed.
type Refunded struct{}

func (Refunded) apply(m *Machine, _ time.Time) {
	m.Job.Charged = false
	m.Account.Charges, m.AccountChanged = slices.Clone(m.Account.Charges[:len(m.Account.Charges)-1]), true
	m.Record.Strikes.Total--
}

// CodeTaken says that a one-time code is about to be sent.
type CodeTaken struct{}

func (CodeTaken) apply(m *Machine, now time.Time) { m.Account.CodeAt, m.AccountChanged = now, true }

// Fingerprinted is the present fingerprint of a stopped site's settings and
// secrets. It is zero if a secret could not be read.
type Fingerprinted struct {
	Job    uint64
	Prints Fingerprints
}

func (ev Fingerprinted) apply(m *Machine, _ time.Time) {
	if !m.isRunning(ev.Job) {
		return
	}
	m.finish()
	stop := m.ownStop()
	switch present := ev.Prints.of(stop.Cause); {
	case present == "" || stop.Cause == "":
	case stop.Fingerprint == "":
		stop.Fingerprint = present
		m.setStop(stop)
	case stop.Fingerprint != present:
		m.liftStop()
	}
}
