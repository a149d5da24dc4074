package store

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
)

// bbolt trusts its file. A damaged page can send it, and its own check, into an
// endless loop or a fault that nothing recovers from. So the check runs in a child
// process: this program again, with the store as its input and the store's folder in
// checkVariable.
const (
	checkVariable = "SIGNEDIN_CHECK_STORE"
	checkTimeout  = time.Minute
	// checkMemory is what the check may allocate besides the file's size. A sound file needs a few percent of that.
	checkMemory = 32 << 20
)

var errPages = errors.New("its pages do not fit together")

// init makes any program that can open a store its checker too, test programs included.
func init() {
	if folder := os.Getenv(checkVariable); folder != "" {
		endCheck(checkFile(os.Stdin, folder))
	}
}

// checkInChild fails unless bbolt can safely be given the store's file, which must be locked.
func (s *Store) checkInChild() error {
	program, err := os.Executable()
	if err != nil {
		return s.unchecked(err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), checkTimeout)
	defer cancel()
	child := exec.CommandContext(ctx, program)
	child.Env = []string{checkVariable + "=" + filepath.Dir(s.path)}
	child.Stdin = s.file
	said, err := child.Output()
	switch {
	case err == nil:
		return nil
	case child.ProcessState == nil || !child.ProcessState.Exited():
		return s.unchecked(err)
	case len(said) == 0:
		return damaged(s.path, errPages.Error()) // the child crashed
	}
	return damaged(s.path, strings.TrimSpace(string(said)))
}

// endCheck ends the child. It skips the exit hooks of os.Exit, which take a second under the race detector.
func endCheck(err error) {
	if err != nil {
		fmt.Println(err)
		syscall.Exit(1)
	}
	syscall.Exit(0)
}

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

	tx, err := beginReading(f)
	if err != nil {
		return fmt.Errorf("it does not start as a store does (%w)", err)
	}
	if tx.Size() > info.Size() {
		return errors.New("the file is cut short")
	}
	if isSound(tx) {
		return nil
	}
	// bbolt recovers from one torn meta page, yet its check fails on that. A copy has two good ones.
	tx, err = copyOf(tx, scratch)
	if err != nil {
		return fmt.Errorf("%w, and a copy could not be checked: %w", errPages, err)
	}
	if !isSound(tx) {
		return errPages
	}
	return nil
}

// beginReading returns a transaction that lasts as long as the child.
func beginReading(f *os.File) (*bolt.Tx, error) {
	db, err := bolt.Open(f.Name(), 0, &bolt.Options{ReadOnly: true, Timeout: lockWait, OpenFile: given(f)})
	if err != nil {
		return nil, err
	}
	return db.Begin(false)
}

// copyOf returns a transaction on a copy, which is in dir and has no name.
func copyOf(tx *bolt.Tx, dir string) (*bolt.Tx, error) {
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
	return beginReading(f)
}

func isSound(tx *bolt.Tx) bool {
	firstFault := <-tx.Check()
	return firstFault == nil && freePagesExist(tx) && readAll(tx) == nil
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

// given has bbolt use a file that is already open, and so the lock that is on it.
func given(f *os.File) func(string, int, os.FileMode) (*os.File, error) {
	return func(string, int, os.FileMode) (*os.File, error) { return f, nil }
}
