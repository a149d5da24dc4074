package store

import (
	"errors"
	"io/fs"
	"os"
	"strconv"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/signedin/signedin/session"
)

// lockWait covers a daemon that is just exiting.
const lockWait = 500 * time.Millisecond

// Open opens the store at path with the key in keyPath, and makes the store if
// there is none. With makeKey, a missing key is made along with a new store,
// but never for an existing one. The whole file is verified first.
//
// errors.Is(err, ErrLocked) reports that another process has the store open.
func Open(path, keyPath string, makeKey bool) (*Store, error) {
	_, err := os.Lstat(path)
	isNew := errors.Is(err, fs.ErrNotExist)
	if err != nil && !isNew {
		return nil, fileError("open the store "+path, err)
	}
	if isNew && makeKey {
		if err := createOnce(keyPath, writeNewKey); err != nil {
			return nil, fileError("make the key "+keyPath, err)
		}
	}
	s := &Store{path: path}
	s.keys, err = readKeys(keyPath, isNew)
	if err != nil {
		return nil, err
	}
	if isNew {
		if err := createOnce(path, s.writeEmpty); err != nil {
			return nil, s.failed("make", err)
		}
	}
	s.file, err = os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, s.failed("open", err)
	}
	if err := s.load(keyPath); err != nil {
		_ = s.Close()
		return nil, s.failed("open", err)
	}
	_ = s.file.Chmod(0o600) // a restored backup may be looser; its values are sealed all the same
	sweepDrafts(path)
	if makeKey {
		sweepDrafts(keyPath)
	}
	return s, nil
}

func (s *Store) writeEmpty(path string) error {
	db, err := bolt.Open(path, 0o600, nil)
	if err != nil {
		return err
	}
	err = db.Update(func(tx *bolt.Tx) error {
		for _, name := range bucketsOf(format) {
			if _, err := tx.CreateBucket([]byte(name)); err != nil {
				return err
			}
		}
		meta := tx.Bucket([]byte(metaBucket))
		return errors.Join(
			setEntry(meta, formatEntry, []byte(strconv.Itoa(format))),
			setEntry(meta, keyCheckEntry, s.keys.seal(metaBucket, keyCheckEntry, nil)),
		)
	})
	return errors.Join(err, db.Close())
}

// load locks the file, and lets bbolt see it only once it is known to be sound.
func (s *Store) load(keyPath string) error {
	if err := lock(s.file); err != nil {
		return err
	}
	if err := s.checkInChild(keyPath); err != nil {
		return err
	}
	db, err := bolt.Open(s.path, 0o600, &bolt.Options{Timeout: lockWait, NoStatistics: true, OpenFile: given(s.file)})
	if err != nil {
		return err
	}
	s.db = db
	var found int
	err = s.view(func(tx *bolt.Tx) (err error) {
		found, err = s.readFormat(tx)
		return err
	})
	if err != nil || found == format {
		return err
	}
	return s.update(s.migrate)
}

func bucketsOf(version int) []string {
	if version == 1 {
		return []string{metaBucket, sitesBucket, grantsBucket}
	}
	return []string{metaBucket, sitesBucket, grantsBucket, accountsBucket, sinksBucket}
}

func lock(f *os.File) error {
	for deadline := time.Now().Add(lockWait); time.Now().Before(deadline); time.Sleep(lockWait / 20) {
		err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return err
		}
	}
	return session.Errorf(ErrLocked, "another daemon is using the store %s", f.Name()).
		WithHint(`run "signedin status" to see it, or set SIGNEDIN_STATE_DIR to run a second one`)
}

func unlock(f *os.File) { _ = syscall.Flock(int(f.Fd()), syscall.LOCK_UN) }

func (s *Store) readFormat(tx *bolt.Tx) (int, error) {
	var found int
	if meta := tx.Bucket([]byte(metaBucket)); meta != nil {
		found, _ = strconv.Atoi(string(meta.Get([]byte(formatEntry))))
	}
	switch {
	case found > format:
		const message = "the store %s has format %d, and this signedin reads format %d"
		return 0, session.Errorf(session.ErrInternal, message, s.path, found, format).
			WithHint("upgrade signedin, or " + startOver)
	case found < 1:
		return 0, damaged(s.path, "it has no format version")
	}
	return found, nil
}
