package chrome

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/signedin/signedin/internal/lazy"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

const (
	// exitPatience is how long Chrome's other processes get to finish writing the profile.
	exitPatience = 5 * time.Second
	readTimeout  = 30 * time.Second
)

// Left is what a person left in a plain window's profile.
type Left struct {
	Credential site.Credential // cookies and localStorage
	Visited    []*url.URL      // in no order, and perhaps with stray bytes at the end
}

// RunPlain shows page in an ordinary Chrome: nothing is attached to it, and nothing
// about it is disguised. Once the person has closed it, a second Chrome reads the
// profile. The profile is then removed, as it is when ctx ends.
func RunPlain(ctx context.Context, options Options, page *url.URL) (Left, error) {
	profile, err := options.makeProfile(true)
	if err != nil {
		return Left{}, err
	}
	if err := options.showPlain(ctx, profile.path(), page); err != nil {
		return Left{}, errors.Join(err, profile.remove())
	}
	// With the tabs restored, the site's scripts would run from the cache, find no
	// network, and perhaps sign out.
	data := filepath.Join(profile.path(), userDataDir, "Default")
	for _, name := range []string{"Sessions", "Sessions_Encrypted", "Service Worker"} {
		if err := os.RemoveAll(filepath.Join(data, name)); err != nil {
			return Left{}, errors.Join(err, profile.remove())
		}
	}
	left := Left{Visited: addressesIn(filepath.Join(data, "History"))}

	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	offline := Options{Path: options.Path, Site: options.Site, Proxy: noNetwork()}
	c, err := startIn(ctx, profile, offline)
	if err != nil {
		return Left{}, err
	}
	left.Credential, err = c.readProfile(ctx)
	return left, errors.Join(err, c.Close())
}

func (o Options) showPlain(ctx context.Context, dir string, page *url.URL) error {
	arguments := []string{"--user-data-dir=" + filepath.Join(dir, userDataDir), "--disable-background-mode"}
	for _, flag := range o.commonFlags() {
		arguments = append(arguments, "--"+flag)
	}
	if !CanSandbox() {
		arguments = append(arguments, "--no-sandbox")
	}
	cmd := exec.CommandContext(ctx, o.Path, append(arguments, page.String())...)
	confine(cmd, dir)
	var printed opening
	cmd.Env, cmd.Stderr, cmd.WaitDelay = o.environment(dir), &printed, exitPatience
	err := cmd.Run()
	if cmd.Process != nil {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // as a rule, none is left
	}
	if err == nil || errors.Is(err, exec.ErrWaitDelay) {
		return ctx.Err()
	}
	return fmt.Errorf("%s%w", printed, err)
}

// opening keeps the first of what Chrome prints, which says why it did not start.
type opening []byte

func (o *opening) Write(p []byte) (int, error) {
	const limit = 8 << 10
	*o = append(*o, p[:min(len(p), limit-len(*o))]...)
	return len(p), nil
}

// readProfile returns the credential, less the User-Agent, which was not the window's.
func (c *Chrome) readProfile(ctx context.Context) (site.Credential, error) {
	s := c.options.Site
	for _, u := range slices.Concat(s.OwnOrigins(), s.LoginOrigins) {
		if err := c.showBlank(ctx, session.Origin(u)); err != nil {
			return site.Credential{}, err
		}
		c.rereadStorage(ctx, session.Origin(u))
	}
	credential, err := c.Credential(ctx)
	credential.UserAgent = ""
	return credential, err
}

var addressPattern = lazy.Regexp(`https?://[!-~]+`)

// addressesIn finds the addresses in Chrome's history, where they stand as plain text.
func addressesIn(path string) []*url.URL {
	data, _ := os.ReadFile(path) // they serve only a hint
	var found []*url.URL
	for _, text := range addressPattern().FindAll(data, -1) {
		if u, err := url.Parse(string(text)); err == nil {
			found = append(found, u)
		}
	}
	return found
}
