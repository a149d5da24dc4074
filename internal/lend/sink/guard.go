package sink

import (
	"bufio"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// guarded is the files that no claim makes a sink: the daemon's own, and every site's secrets.
type guarded struct {
	// files describes them by path, with links followed. It is worked out only if there is a sink.
	files func() map[string]string
}

func newGuarded(own map[string]string, sites map[string]*site.Site) *guarded {
	return &guarded{files: sync.OnceValue(func() map[string]string {
		named := map[string]string{}
		for name, s := range sites {
			named[s.Password.File] = "the password_file of " + name
			named[s.TOTP.File] = "the totp_file of " + name
		}
		maps.Copy(named, own)
		delete(named, "")
		files := map[string]string{}
		for path, what := range named {
			files[locate(path)] = what
			files[follow(path)] = what
		}
		return files
	})}
}

// refusePath fails if path is that of a guarded file, which need not exist yet.
func (g *guarded) refusePath(path string) error {
	if what := g.files()[path]; what != "" {
		return refusal(path, what)
	}
	return nil
}

// refuseFile fails if the file at path is a guarded one under any name, such as a hard link's.
func (g *guarded) refuseFile(path string, info fs.FileInfo) error {
	for other, what := range g.files() {
		if otherInfo, err := os.Stat(other); err == nil && os.SameFile(info, otherInfo) {
			return refusal(path, what)
		}
	}
	return g.refusePath(follow(path))
}

func refusal(path, what string) error {
	return fmt.Errorf(`%s is %s; give the sink another path, and run "signedin reload"`, path, what)
}

// isPlain reports whether a file is an ordinary one that has no other name.
func isPlain(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && stat.Nlink == 1 && info.Mode().IsRegular()
}

// locate follows the links among the folders of path, so that each place has one spelling.
func locate(path string) string {
	return filepath.Join(follow(filepath.Dir(path)), filepath.Base(path))
}

// follow follows every link in as much of path as exists.
func follow(path string) string {
	if followed, err := filepath.EvalSymlinks(path); err == nil {
		return followed
	}
	if filepath.Dir(path) == path {
		return path
	}
	return locate(path)
}

// holdsOnlyCookiesOf reports whether path is a cookies.txt with nothing in it but
// the site's cookies. A tool such as "curl -c" makes one where a sink was deleted,
// and that must not block the sink once there is a session again.
func holdsOnlyCookiesOf(s *site.Site, path string) bool {
	const fieldsInLine = 7
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	lines := bufio.NewScanner(f)
	for lines.Scan() {
		line := strings.TrimPrefix(lines.Text(), "#HttpOnly_")
		if strings.TrimSpace(line) == "" || strings.HasPrefix(line, "#") {
			continue
		}
		fields := strings.Split(line, "\t")
		domain := strings.ToLower(strings.TrimPrefix(fields[0], "."))
		if len(fields) != fieldsInLine || !s.Owns(session.Cookie{Domain: domain}) {
			return false
		}
	}
	return lines.Err() == nil
}
