package store

import (
	"errors"
	"io/fs"

	"github.com/signedin/signedin/session"
)

// ErrLocked is the code of Open's error when another process has the store open.
const ErrLocked session.Code = "store_locked"

const startOver = "move the store aside to start with no sessions"

func damaged(path, why string) *session.Error {
	return session.Errorf(session.ErrInternal, "the store %s is damaged: %s", path, why).
		WithHint("restore it from a backup, or " + startOver)
}

// unchecked reports a check that came to no verdict, which says nothing about the file.
func (s *Store) unchecked(err error) *session.Error {
	return session.Errorf(session.ErrInternal, "cannot check the store %s: %v", s.path, err).
		WithHint("the daemon checks it by running its own program; see that it may, and start it again")
}

// fileError reports that the system refused to do what, which names the file.
func fileError(what string, err error) *session.Error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return session.Errorf(session.ErrInternal, "cannot %s: %v", what, err).
		WithHint("check that this user may use the file and its folder, and that the disk has room")
}
