package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

func draftPrefix(path string) string { return "." + filepath.Base(path) + ".draft-" }

// createOnce makes path, 0600, unless it exists. fill writes a draft that gets
// the name only when it is whole and on the disk, so a crash leaves all of the
// file or none, and of two racing processes one wins.
func createOnce(path string, fill func(draft string) error) error {
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	dir := filepath.Dir(path)
	if err := makeDir(dir); err != nil {
		return err
	}
	draft, err := os.CreateTemp(dir, draftPrefix(path))
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	err = errors.Join(fill(draft.Name()), draft.Sync(), draft.Close())
	if err == nil {
		err = os.Link(draft.Name(), path)
	}
	if _, statErr := os.Lstat(path); statErr != nil {
		return err
	}
	return syncDir(dir)
}

// makeDir is os.MkdirAll, with each new folder private and on the disk.
func makeDir(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || dir == filepath.Dir(dir) {
		return err
	}
	if err := makeDir(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncDir(filepath.Dir(dir))
}

func syncDir(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer f.Close()
	return f.Sync()
}

// sweepDrafts removes what a killed createOnce left beside path.
func sweepDrafts(path string) {
	dir := filepath.Dir(path)
	entries, _ := os.ReadDir(dir) // a draft that stays does no harm
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), draftPrefix(path)) {
			_ = os.Remove(filepath.Join(dir, e.Name()))
		}
	}
}
