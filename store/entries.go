package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"syscall"

	bolt "go.etcd.io/bbolt"

	"github.com/signedin/signedin/session"
)

// entry is what a bucket can hold.
type entry interface {
	storedRecord | storedAccount | storedGrant | storedClaims | format1Record
}

func each[T entry](s *Store, bucket string, yield func(name string, value T)) error {
	return s.view(func(tx *bolt.Tx) error { return eachIn(s, tx, bucket, yield) })
}

func eachIn[T entry](s *Store, tx *bolt.Tx, bucket string, yield func(name string, value T)) error {
	var plain []byte
	return tx.Bucket([]byte(bucket)).ForEach(func(name, sealed []byte) (err error) {
		var value T
		plain, err = s.keys.open(plain[:0], bucket, string(name), sealed)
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

// view reads the store. Each entry is read once, so the pages are then given
// back; they would count as the daemon's memory for as long as it runs.
func (s *Store) view(fn func(*bolt.Tx) error) error {
	return s.transact("read", (*bolt.DB).View, func(tx *bolt.Tx) error {
		err := fn(tx)
		_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, tx.DB().Info().Data, uintptr(tx.Size()), syscall.MADV_DONTNEED)
		return err
	})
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

// transaction is (*bolt.DB).View or (*bolt.DB).Update.
type transaction func(*bolt.DB, func(*bolt.Tx) error) error

// transact runs fn in a transaction. bbolt panics or faults on a file that is
// damaged while it is mapped; that ends the store, not the process.
func (s *Store) transact(verb string, run transaction, fn func(*bolt.Tx) error) (err error) {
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
