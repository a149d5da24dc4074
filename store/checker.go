package store

import (
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"runtime"
	"time"

	bolt "go.etcd.io/bbolt"
)

// The functions in this file run in the child. It ends with its verdict, so they leave files open.

// checkFile reads f and never writes it. Its error says what is wrong, in a user's words.
func checkFile(f *os.File, scratch string) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if info.Size() == 0 {
		return errors.New("the file is empty") // bbolt would take it for a new database
	}
	go limitMemory(checkMemory + uint64(info.Size()))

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
			return nil // a full disk must not keep the daemon from starting
		}
		return fmt.Errorf("%w, and no copy of it could be checked (%w)", errPages, err)
	}
	// A bad offset in the copy must not find the right bytes in the original, which may be mapped next to it.
	if err := errors.Join(tx.Rollback(), db.Close()); err != nil {
		return err
	}
	if !isSound(trial) || !survivesWriting(trial) {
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
func limitMemory(limit uint64) {
	var stats runtime.MemStats
	for range time.Tick(20 * time.Millisecond) {
		runtime.ReadMemStats(&stats)
		if stats.HeapAlloc+stats.StackInuse > limit {
			endCheck(errPages)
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
