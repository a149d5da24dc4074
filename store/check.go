package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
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

// given has bbolt use a file that is already open, and so the lock that is on it.
func given(f *os.File) func(string, int, os.FileMode) (*os.File, error) {
	return func(string, int, os.FileMode) (*os.File, error) { return f, nil }
}
