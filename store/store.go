// Package store keeps sites' records, accounts, grants and claims to sinks, sealed,
// in a bbolt file. It holds no policy, and it never replaces or empties a file
// that it cannot read. Its errors are of type *session.Error.
package store

import (
	"os"
	"sync"

	bolt "go.etcd.io/bbolt"

	"github.com/signedin/signedin/internal/site"
)

// Store is an open store. Its methods are safe for concurrent use, and a
// change is on the disk when its method returns.
type Store struct {
	path string
	keys keys
	file *os.File

	mu sync.Mutex
	db *bolt.DB // nil after a panic, which can leave bbolt's own locks held
}

// Records returns every site's record by name.
func (s *Store) Records() (map[string]site.Record, error) {
	records := map[string]site.Record{}
	err := each(s, sitesBucket, func(name string, r storedRecord) { records[name] = r.load() })
	if err != nil {
		return nil, err
	}
	return records, nil
}

// Save replaces a site's record.
func (s *Store) Save(name string, r site.Record) error {
	return put(s, sitesBucket, name, storeRecord(r))
}

// Delete removes a site's record, if there is one.
func (s *Store) Delete(name string) error { return s.remove(sitesBucket, name) }

// Accounts returns every account.
func (s *Store) Accounts() (map[site.AccountID]site.Account, error) {
	accounts := map[site.AccountID]site.Account{}
	err := each(s, accountsBucket, func(_ string, a storedAccount) { accounts[a.ID] = a.load() })
	if err != nil {
		return nil, err
	}
	return accounts, nil
}

// SaveAccount replaces an account.
func (s *Store) SaveAccount(id site.AccountID, a site.Account) error {
	return put(s, accountsBucket, s.accountEntry(id), storeAccount(id, a))
}

// DeleteAccount removes an account, if there is one.
func (s *Store) DeleteAccount(id site.AccountID) error {
	return s.remove(accountsBucket, s.accountEntry(id))
}

func (s *Store) accountEntry(id site.AccountID) string { return s.Fingerprint("account", string(id)) }

// Grants returns every grant, sorted by name.
func (s *Store) Grants() ([]site.Grant, error) {
	var grants []site.Grant
	err := each(s, grantsBucket, func(name string, g storedGrant) { grants = append(grants, g.load(name)) })
	if err != nil {
		return nil, err
	}
	return grants, nil
}

// SaveGrant replaces the grant of g's name.
func (s *Store) SaveGrant(g site.Grant) error { return put(s, grantsBucket, g.Name, storeGrant(g)) }

// DeleteGrant removes a grant, if there is one.
func (s *Store) DeleteGrant(name string) error { return s.remove(grantsBucket, name) }

// SinkClaims returns every site's claims by name.
func (s *Store) SinkClaims() (map[string]site.SinkClaims, error) {
	claims := map[string]site.SinkClaims{}
	err := each(s, sinksBucket, func(name string, c storedClaims) { claims[name] = c.load() })
	if err != nil {
		return nil, err
	}
	return claims, nil
}

// SaveSinkClaims replaces a site's claims. Empty ones leave no entry.
func (s *Store) SaveSinkClaims(name string, c site.SinkClaims) error {
	if len(c.Files) == 0 && !c.Inherited {
		return s.remove(sinksBucket, name)
	}
	return put(s, sinksBucket, name, storeClaims(c))
}

// Fingerprint returns a keyed hash of parts, so that a change in a secret can
// be noticed without keeping it. Different lists never share their input to
// the hash.
func (s *Store) Fingerprint(parts ...string) string { return s.keys.fingerprint(parts) }

// Close releases the file and its lock.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.db != nil {
		return s.failed("close", s.db.Close())
	}
	unlock(s.file) // the mapping that bbolt leaves behind would keep the lock
	_ = s.file.Close()
	return nil
}
