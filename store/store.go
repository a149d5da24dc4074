// Package store keeps one sealed record per site, the accounts and the grants in a bbolt
// file. It holds no policy, and it never replaces or empties a file that it
// cannot read. Its errors are of type *session.Error.
package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"sync"

	bolt "go.etcd.io/bbolt"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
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

// entry is what a bucket can hold.
type entry interface {
	storedRecord | storedAccount | storedGrant | format1Record
}

func each[T entry](s *Store, bucket string, yield func(name string, value T)) error {
	return s.transact("read", (*bolt.DB).View, func(tx *bolt.Tx) error { return eachIn(s, tx, bucket, yield) })
}

func eachIn[T entry](s *Store, tx *bolt.Tx, bucket string, yield func(name string, value T)) error {
	return tx.Bucket([]byte(bucket)).ForEach(func(name, sealed []byte) error {
		var value T
		plain, err := s.keys.open(bucket, string(name), sealed)
		if err != nil || json.Unmarshal(plain, &value) != nil {
			return damaged(s.path, "an entry cannot be read")
		}
		yield(string(name), value)
		return nil
	})
}

func put[T entry](s *Store, bucket, name string, value T) error {
	return s.update(func(tx *bolt.Tx) error { return putIn(s, tx, bucket, name, value) })
}

func putIn[T entry](s *Store, tx *bolt.Tx, bucket, name string, value T) error {
	plain, err := json.Marshal(value)
	if err != nil {
		return session.Errorf(session.ErrInternal, "cannot encode %s for the store: %v", name, err)
	}
	return setEntry(tx.Bucket([]byte(bucket)), name, s.keys.seal(bucket, name, plain))
}

func (s *Store) remove(bucket, name string) error {
	return s.update(func(tx *bolt.Tx) error { return setEntry(tx.Bucket([]byte(bucket)), name, nil) })
}

func (s *Store) update(fn func(*bolt.Tx) error) error {
	return s.transact("write", (*bolt.DB).Update, func(tx *bolt.Tx) error {
		if err := s.stillInPlace(); err != nil {
			return err
		}
		return fn(tx)
	})
}

// setEntry keeps the number of entries in the bucket's sequence, so that
// damage which hides some is noticed.
func setEntry(b *bolt.Bucket, name string, value []byte) error {
	key, count := []byte(name), b.Sequence()
	if b.Get(key) != nil {
		count--
	}
	if value == nil {
		return errors.Join(b.Delete(key), b.SetSequence(count))
	}
	return errors.Join(b.Put(key, value), b.SetSequence(count+1))
}

// stillInPlace fails if a write would go to a file that the next start will not find.
func (s *Store) stillInPlace() error {
	open, openErr := s.file.Stat()
	named, namedErr := os.Stat(s.path)
	if openErr != nil || namedErr != nil || !os.SameFile(open, named) {
		return session.Errorf(session.ErrInternal, "the store %s was moved, replaced or deleted while in use", s.path).
			WithHint("put it back, or restart the daemon")
	}
	return nil
}

// transact runs fn in a transaction. bbolt panics or faults on a file that is
// damaged while it is mapped; that ends the store, not the process.
func (s *Store) transact(verb string, run func(*bolt.DB, func(*bolt.Tx) error) error, fn func(*bolt.Tx) error) (err error) {
	const why = "its pages cannot be read"
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.db == nil {
		return damaged(s.path, why)
	}
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			s.db, err = nil, damaged(s.path, why)
		}
	}()
	return s.failed(verb, run(s.db, fn))
}

// failed gives a system error the store's name and a hint. It passes nil on.
func (s *Store) failed(verb string, err error) error {
	if err == nil {
		return nil
	}
	if _, ok := errors.AsType[*session.Error](err); ok {
		return err
	}
	return fileError(fmt.Sprintf("%s the store %s", verb, s.path), err)
}
