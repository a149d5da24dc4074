package chrome

import (
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"
)

const (
	profilePrefix = "signedin-chrome-"
	userDataDir   = "profile" // within one; the rest is Chrome's home and temporary folder
)

// profile is a throwaway folder. Its owner holds a lock on it, which the kernel
// drops however the owner dies.
type profile struct{ dir *os.File }

var errTaken = errors.New("the profile is in use or gone")

func newProfile(workDir string) (*profile, error) {
	workDir, err := filepath.Abs(workDir)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(workDir, 0o700); err != nil {
		return nil, err
	}
	for {
		path, err := os.MkdirTemp(workDir, profilePrefix)
		if err != nil {
			return nil, err
		}
		// A sweep can take the folder before it is locked.
		p, err := lockProfile(path)
		if !errors.Is(err, errTaken) {
			return p, err
		}
	}
}

func lockProfile(path string) (*profile, error) {
	dir, err := os.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		if errors.Is(err, fs.ErrNotExist) {
			return nil, errTaken
		}
		return nil, err
	}
	err = syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if err == nil {
		_, err = os.Lstat(path)
	}
	if err == nil {
		return &profile{dir}, nil
	}
	dir.Close()
	if errors.Is(err, syscall.EWOULDBLOCK) || errors.Is(err, fs.ErrNotExist) {
		return nil, errTaken
	}
	return nil, fmt.Errorf("locking %s: %w", path, err)
}

func (p *profile) path() string { return p.dir.Name() }

// makeProfile returns a profile that is ready for Chrome. Its errors are ErrProfile.
func (o Options) makeProfile(keepSession bool) (*profile, error) {
	p, err := newProfile(o.WorkDir)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrProfile, err)
	}
	err = errors.Join(p.writePreferences(o.Roots, keepSession), writeRoots(p.path(), o.Roots))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrProfile, errors.Join(err, p.remove()))
	}
	return p, nil
}

// The password manager is off, since it would offer to save the password and send
// a hash of it to Google's leak check.
const preferences = `{
	"credentials_enable_service": false,
	"profile": {"password_manager_leak_detection": false},
	"browser": {"enable_spellchecking": false},
	"session": {"restore_on_startup": %d},
	"certificates": {"ca_certificates": %s}
}`

// Values of restore_on_startup. Only with the first do session cookies outlast the window.
const (
	restoreSession = 1
	openNewTab     = 5
)

func (p *profile) writePreferences(roots []*x509.Certificate, keepSession bool) error {
	startup := openNewTab
	if keepSession {
		startup = restoreSession
	}
	authorities := [][]byte{}
	if runtime.GOOS == "darwin" { // Chrome reads no NSS database there
		for _, root := range roots {
			authorities = append(authorities, root.Raw)
		}
	}
	encoded, _ := json.Marshal(authorities) // cannot fail for bytes
	dir := filepath.Join(p.path(), userDataDir, "Default")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "Preferences"), fmt.Appendf(nil, preferences, startup, encoded), 0o600)
}

// remove keeps trying for a moment, since a dying Chrome may still add a file.
func (p *profile) remove() error {
	defer p.dir.Close()
	for deadline := time.Now().Add(2 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		err := os.RemoveAll(p.path())
		if err == nil || time.Now().After(deadline) {
			return err
		}
	}
}

// Sweep removes the profiles under workDir whose owners have died.
func Sweep(workDir string) error {
	entries, err := os.ReadDir(workDir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), profilePrefix) {
			continue
		}
		p, failure := lockProfile(filepath.Join(workDir, entry.Name()))
		if failure == nil {
			failure = p.remove()
		}
		// In a shared folder, another user's profiles are not ours to judge.
		if !errors.Is(failure, errTaken) && !errors.Is(failure, fs.ErrPermission) {
			err = errors.Join(err, failure)
		}
	}
	return err
}
