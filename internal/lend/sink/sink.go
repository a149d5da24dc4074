// Package sink keeps files up to date with a site's cookies.
package sink

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/signedin/signedin/internal/cookiefile"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// Writer writes sinks. The zero value works. Different sites may use it at once.
type Writer struct {
	written sync.Map // a site's name to its []site.Sink of the last call
}

// Write writes s to each of a site's sinks, or removes them if s is nil. It also
// removes a sink that has been taken out of the site file.
func (w *Writer) Write(of *site.Site, s *session.Session) (err error) {
	if before, ok := w.written.Swap(of.Name, of.Sinks); ok {
		for _, old := range before.([]site.Sink) {
			if !slices.ContainsFunc(of.Sinks, func(s site.Sink) bool { return s.Path == old.Path }) {
				err = errors.Join(err, remove(old.Path))
			}
		}
	}
	for _, sink := range of.Sinks {
		if s == nil {
			err = errors.Join(err, remove(sink.Path))
		} else {
			err = errors.Join(err, write(sink, s))
		}
	}
	return err
}

func remove(path string) error {
	if err := syscall.Unlink(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return &fs.PathError{Op: "remove", Path: path, Err: err}
	}
	return nil
}

func write(sink site.Sink, s *session.Session) error {
	data, err := cookiefile.Export(sink.Format, s, time.Now())
	if err != nil {
		return err
	}
	if info, err := os.Lstat(sink.Path); err == nil && info.Mode() == 0o600 && info.Size() == int64(len(data)) {
		if old, _ := os.ReadFile(sink.Path); bytes.Equal(old, data) {
			return nil
		}
	} else if err == nil && info.Mode()&(fs.ModeDir|fs.ModeDevice|fs.ModeNamedPipe|fs.ModeSocket) != 0 {
		return &fs.PathError{Op: "replace", Path: sink.Path, Err: errors.New("not a regular file")}
	}
	if err := os.MkdirAll(filepath.Dir(sink.Path), 0o700); err != nil {
		return err
	}
	return Replace(sink.Path, data)
}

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
	if err = errors.Join(err, f.Close()); err == nil {
		err = os.Rename(temp, path)
	}
	if err != nil {
		_ = remove(temp) // the first error is the one to report
	}
	return err
}
