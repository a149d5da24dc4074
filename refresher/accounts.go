package refresher

import (
	"slices"
	"sync"
	"time"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/refresher/internal/machine"
)

// ledger holds the accounts, which site files can share.
type ledger struct {
	store Store

	mu       sync.Mutex
	accounts map[site.AccountID]*account
}

// account is one budget with its stops. A keeper holds mu across each step.
type account struct {
	id site.AccountID
	// signingIn lets one file at a time send a password, so that a refusal stops the others.
	signingIn chan struct{}

	mu      sync.Mutex
	value   site.Account
	unsaved bool
	claimed []site.AccountID // to delete once value is saved
	keepers []*Keeper
}

func newAccount(id site.AccountID, value site.Account) *account {
	return &account{id: id, value: value, signingIn: make(chan struct{}, 1)}
}

// openLedger reads the accounts, and deletes those that hold nothing back any more.
func openLedger(store Store, now time.Time) (*ledger, error) {
	stored, err := store.Accounts()
	if err != nil {
		return nil, err
	}
	l := &ledger{store: store, accounts: map[site.AccountID]*account{}}
	isRecent := func(t time.Time) bool { return now.Sub(t) < machine.BudgetWindow }
	for id, value := range stored {
		if len(value.Stops) > 0 || slices.ContainsFunc(value.Charges, isRecent) {
			l.accounts[id] = newAccount(id, value)
		} else {
			_ = store.DeleteAccount(id) // one that stays does no harm
		}
	}
	return l, nil
}

// join adds k to the account that s names.
func (l *ledger) join(k *Keeper, s *site.Site) *account {
	l.mu.Lock()
	defer l.mu.Unlock()
	id := s.AccountID()
	a := l.accounts[id]
	if a == nil {
		a = newAccount(id, site.Account{})
		l.accounts[id] = a
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.keepers = append(a.keepers, k)
	if old := l.accounts[site.Unclaimed(s.Name)]; old != nil {
		delete(l.accounts, old.id)
		a.claim(old)
	}
	return a
}

func (a *account) claim(old *account) {
	charges := slices.Concat(a.value.Charges, old.value.Charges)
	slices.SortFunc(charges, time.Time.Compare)
	a.value.Charges = slices.CompactFunc(charges, time.Time.Equal)
	a.value.Stops = slices.Concat(a.value.Stops, old.value.Stops)
	a.unsaved, a.claimed = true, append(a.claimed, old.id)
}

func (a *account) leave(k *Keeper) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.keepers = slices.DeleteFunc(a.keepers, func(other *Keeper) bool { return other == k })
}

// change needs mu. It has the other keepers look at the new value.
func (a *account) change(by *Keeper, value site.Account) {
	a.value, a.unsaved = value, true
	for _, k := range a.keepers {
		if k != by {
			k.nudge(machine.Tick{})
		}
	}
}

func (a *account) isUnsaved() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.unsaved
}

func (a *account) save(store Store) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.unsaved {
		return nil
	}
	if err := store.SaveAccount(a.id, a.value); err != nil {
		return err
	}
	for _, id := range a.claimed {
		if err := store.DeleteAccount(id); err != nil {
			return err
		}
	}
	a.unsaved, a.claimed = false, nil
	return nil
}
