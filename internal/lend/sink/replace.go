package sink

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// Replace puts a 0600 file at path. A reader sees the old one or the new one, whole.
func Replace(path string, data []byte) error {
	// One fixed name, so that a kill leaves at most one file, which the next write reuses.
	temp := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".signedin")
	if err := remove(temp); err != nil {
		return err
	}
	f, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	err = errors.Join(err, f.Close())
	if err == nil {
		err = os.Rename(temp, path)
	}
	if err != nil {
		_ = remove(temp) // the first error is the one to report
	}
	return err
}

// remove deletes a file, if there is one, and never a folder.
func remove(path string) error {
	if err := syscall.Unlink(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return &fs.PathError{Op: "remove", Path: path, Err: err}
	}
	return nil
}
