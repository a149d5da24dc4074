package store

import (
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"runtime"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/signedin/signedin/session"
)

// The functions in this file run in the child. It ends with its verdict, so they leave files open.

// checkFile reads the store's file and never writes it. Its error says what is wrong, in a user's words.
func (s *Store) checkFile(keyPath, scratch string) error {
	f := s.file
	checkEntries := func(tx *bolt.Tx) error { return s.checkEntries(tx, keyPath) }
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if info.Size() == 0 {
		return errors.New("the file is empty") // bbolt would take it for a new database
	}
	go s.limitMemory(checkMemory + uint64(info.Size()))

	db, err := bolt.Open(f.Name(), 0, &bolt.Options{ReadOnly: true, Timeout: lockWait, OpenFile: given(f)})
	if err != nil {
		return fmt.Errorf("it does not start as a store does (%w)", err)
	}
	tx, err := db.Begin(false)
	if err != nil {
		return err
	}
	if tx.Size() > info.Size() {
		return errors.New("the file is cut short")
	}

	// A copy is checked, for two reasons. It has two good meta pages, where Tx.Check
	// would fail on a torn one that bbolt recovers from. And it may be written.
	trial, err := copyOf(tx, scratch)
	if err != nil {
		if isSound(db) {
			return db.View(checkEntries) // a full disk must not keep the daemon from starting
		}
		return fmt.Errorf("%w, and no copy of it could be checked (%w)", errPages, err)
	}
	// A bad offset in the copy must not find the right bytes in the original, which may be mapped next to it.
	if err := errors.Join(tx.Rollback(), db.Close()); err != nil {
		return err
	}
	if !isSound(trial) {
		return errPages
	}
	if err := trial.View(checkEntries); err != nil {
		return err
	}
	if !survivesWriting(trial) {
		return errPages
	}
	return nil
}

// copyOf opens a copy, which is in dir and has no name.
func copyOf(tx *bolt.Tx, dir string) (*bolt.DB, error) {
	f, err := os.CreateTemp(dir, ".check-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(f.Name()); err != nil {
		return nil, err
	}
	if _, err := tx.WriteTo(f); err != nil {
		return nil, err
	}
	return bolt.Open(f.Name(), 0, &bolt.Options{NoSync: true, NoGrowSync: true, OpenFile: given(f)})
}

func isSound(db *bolt.DB) bool {
	tx, err := db.Begin(false)
	if err != nil || <-tx.Check() != nil {
		return false // Check may still be running, so the transaction stays open
	}
	defer tx.Rollback() //nolint:errcheck // it fails only if it is closed already
	return freePagesExist(tx) && readAll(tx) == nil
}

// survivesWriting rewrites every page of db. Tx.Check passes a branch page with a
// changed key if its keys are still in order, and the next write then corrupts the tree.
func survivesWriting(db *bolt.DB) bool {
	// Adding a bucket has bbolt copy the others' headers as they are, which the second step would repair.
	addErr := db.Update(func(tx *bolt.Tx) error {
		_, err := tx.CreateBucket([]byte("trial"))
		return err
	})
	blankErr := db.Update(func(tx *bolt.Tx) error {
		return tx.ForEach(func(_ []byte, bucket *bolt.Bucket) error { return blankValues(bucket) })
	})
	if addErr != nil || blankErr != nil {
		return true // the disk is full, which says nothing about the file
	}
	tx, err := db.Begin(false)
	return err == nil && <-tx.Check() == nil
}

func blankValues(bucket *bolt.Bucket) error {
	var names [][]byte
	err := bucket.ForEach(func(name, _ []byte) error {
		names = append(names, name)
		return nil
	})
	for _, name := range names {
		err = errors.Join(err, bucket.Put(name, []byte{}))
	}
	return errors.Join(err, bucket.SetSequence(0)) // this has an empty bucket written too
}

// limitMemory ends a check that is going round in a circle.
func (s *Store) limitMemory(limit uint64) {
	var stats runtime.MemStats
	for range time.Tick(20 * time.Millisecond) {
		runtime.ReadMemStats(&stats)
		if stats.HeapAlloc+stats.StackInuse > limit {
			s.endCheck(errPages)
		}
	}
}

// freePagesExist reports whether each page that is listed as free is one that
// may be written. Tx.Check does not look at that.
func freePagesExist(tx *bolt.Tx) bool {
	const metaPages = 2
	var free int
	for id := metaPages; ; id++ {
		page, err := tx.Page(id)
		if page == nil {
			return err == nil && free == tx.DB().Stats().FreePageN
		}
		if page.Type == "free" {
			free++
		}
	}
}

// readAll touches every name and value, since Tx.Check passes over values and small buckets.
func readAll(tx *bolt.Tx) error {
	return tx.ForEach(func(_ []byte, bucket *bolt.Bucket) error {
		if bucket == nil {
			return errPages
		}
		return bucket.ForEach(func(name, value []byte) error {
			crc32.ChecksumIEEE(name)
			crc32.ChecksumIEEE(value)
			return nil
		})
	})
}

// checkEntries opens every sealed value. If none opens, the key is at fault.
func (s *Store) checkEntries(tx *bolt.Tx, keyPath string) error {
	version, err := s.readFormat(tx)
	if err != nil {
		return err
	}
	var good, bad int
	var room []byte
	for _, bucket := range bucketsOf(version) {
		b := tx.Bucket([]byte(bucket))
		if b == nil {
			return damaged(s.path, "entries are missing")
		}
		var found uint64
		c := b.Cursor()
		for name, sealed := c.First(); name != nil; name, sealed = c.Next() {
			found++
			if bucket == metaBucket && string(name) == formatEntry {
				continue
			}
			room, err = s.keys.open(room[:0], bucket, string(name), sealed)
			if err != nil {
				bad++
			} else {
				good++
			}
		}
		if found != b.Sequence() {
			return damaged(s.path, "entries are missing")
		}
	}
	switch {
	case good == 0:
		return session.Errorf(session.ErrInternal, "the key %s is not the one that sealed the store %s", keyPath, s.path).
			WithHint(restoreKey)
	case bad > 0:
		return damaged(s.path, "an entry has been altered")
	}
	return nil
}
