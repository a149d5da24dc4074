package store

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/signedin/signedin/session"
)

// bbolt trusts its file. A damaged page can send it, and its own check, into an
// endless loop or a fault that nothing recovers from, and a value with a damaged
// length points into other memory. So the check runs in a child process: this program
// again, with the store's folder in checkVariable, a checkOrder as its input, and the
// store as its first extra file. It prints its error as JSON.
const (
	checkVariable = "SIGNEDIN_CHECK_STORE"
	checkTimeout  = time.Minute
	// checkMemory is what the check may allocate besides the file's size. A sound file needs a few percent of that.
	checkMemory = 32 << 20
)

var errPages = errors.New("its pages do not fit together")

// checkOrder is what the child is told. The paths are only for its messages.
type checkOrder struct {
	Path, KeyPath string
	Keys          []byte
}

// init makes any program that can open a store its checker too, test programs included.
func init() {
	folder := os.Getenv(checkVariable)
	if folder == "" {
		return
	}
	var order checkOrder
	err := json.NewDecoder(os.Stdin).Decode(&order)
	if err != nil || len(order.Keys) != 2*keyBytes {
		fmt.Fprintf(os.Stderr, "signedin: %s is for the daemon's own use; unset it\n", checkVariable)
		syscall.Exit(1)
	}
	const firstExtraFile = 3
	s := &Store{path: order.Path, file: os.NewFile(firstExtraFile, order.Path)}
	s.keys, _ = splitKeys(order.Keys) // cannot fail for keys of this length
	s.endCheck(s.checkFile(order.KeyPath, folder))
}

// checkInChild fails unless bbolt can safely be given the store's file, which must
// be locked, and every entry in it opens.
func (s *Store) checkInChild(keyPath string) error {
	program, err := os.Executable()
	if err != nil {
		return s.unchecked(err)
	}
	keys := []byte(s.keys.derived.Reveal())
	order, _ := json.Marshal(checkOrder{s.path, keyPath, keys}) // cannot fail for text and bytes
	ctx, cancel := context.WithTimeout(context.Background(), checkTimeout)
	defer cancel()
	child := exec.CommandContext(ctx, program)
	child.Env = []string{checkVariable + "=" + filepath.Dir(s.path)}
	child.Stdin, child.ExtraFiles = bytes.NewReader(order), []*os.File{s.file}
	said, err := child.Output()
	if err == nil {
		return nil
	}
	if child.ProcessState == nil || !child.ProcessState.Exited() {
		return s.unchecked(err)
	}
	var verdict session.Error
	if json.Unmarshal(said, &verdict) != nil {
		return damaged(s.path, errPages.Error()) // the child crashed
	}
	return &verdict
}

// endCheck ends the child. It skips the exit hooks of os.Exit, which take a second under the race detector.
func (s *Store) endCheck(err error) {
	if err == nil {
		syscall.Exit(0)
	}
	verdict, ok := errors.AsType[*session.Error](err)
	if !ok {
		verdict = damaged(s.path, err.Error())
	}
	_ = json.NewEncoder(os.Stdout).Encode(verdict) // without it, the parent still refuses the file
	syscall.Exit(1)
}

// given has bbolt use a file that is already open, and so the lock that is on it.
func given(f *os.File) func(string, int, os.FileMode) (*os.File, error) {
	return func(string, int, os.FileMode) (*os.File, error) { return f, nil }
}
