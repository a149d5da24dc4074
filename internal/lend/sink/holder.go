package sink

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/signedin/signedin/internal/cookiefile"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// holder keeps one site's sinks.
type holder struct {
	w    *Writer
	name string
	site atomic.Pointer[site.Site] // nil while it has no site file

	mu     sync.Mutex
	claims site.SinkClaims // as they are in the store
}

// configure gives up the files that s, which may be nil, does not name.
func (h *holder) configure(s *site.Site) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.site.Store(s)
	var named []string
	if s != nil {
		for _, sink := range s.Sinks {
			named = append(named, locate(sink.Path))
		}
	}
	if h.claims.Inherited {
		return h.inherit(named)
	}
	var errs []error
	for _, file := range h.claims.Files {
		if !slices.Contains(named, file.Path) {
			errs = append(errs, h.giveUp(file.Path))
		}
	}
	return errors.Join(errs...)
}

// inherit claims the files that an earlier release, which kept no claims, would have written.
func (h *holder) inherit(paths []string) error {
	var claims site.SinkClaims
	for _, path := range paths {
		info, err := os.Lstat(path)
		if err != nil || !info.Mode().IsRegular() || h.w.guarded.Load().refuseFile(path, info) != nil {
			continue
		}
		if h.w.reserve(path, h.name) == nil {
			claims.Files = append(claims.Files, site.SinkFile{Path: path})
		}
	}
	return h.save(claims)
}

func (h *holder) write(sinks []site.Sink, s *session.Session) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	var faults []string
	var done []string
	for _, sink := range sinks {
		// A keeper may still have the settings from before a reload.
		if current := h.site.Load(); current == nil || !slices.Contains(current.Sinks, sink) {
			continue
		}
		var err error
		switch path := locate(sink.Path); {
		case s == nil:
			err = h.vacate(path)
		case slices.Contains(done, path):
			err = fmt.Errorf("%s is the path of two sinks; give each its own", path)
		default:
			err = h.fill(path, sink.Format, s)
			done = append(done, path)
		}
		if err != nil {
			faults = append(faults, err.Error())
		}
	}
	if len(faults) > 0 {
		return errors.New(strings.Join(faults, "; ")) // status gives a site one line
	}
	return nil
}

// fill writes one sink.
func (h *holder) fill(path, format string, s *session.Session) error {
	data, err := cookiefile.Export(format, s, time.Now())
	if err != nil {
		return err
	}
	if err := h.w.reserve(path, h.name); err != nil {
		return err
	}
	defer h.unreserveUnlessClaimed(path)
	info, err := h.inspect(path)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if err := h.setClaim(site.SinkFile{Path: path}); err != nil {
		return err
	}
	if info != nil && holdsExactly(path, info, data) {
		return nil
	}
	err = Replace(path, data)
	if err != nil && info == nil {
		_ = h.setClaim(site.SinkFile{Path: path, Removed: true}) // the first error is the one to report
	}
	return err
}

// inspect fails unless the site may write at path. It returns the file that is there, or nil.
func (h *holder) inspect(path string) (fs.FileInfo, error) {
	guarded := h.w.guarded.Load()
	if err := guarded.refusePath(path); err != nil {
		return nil, err
	}
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	claim, claimed := h.claim(path)
	if !claimed || !isPlain(info) {
		if err := guarded.refuseFile(path, info); err != nil {
			return nil, err
		}
	}
	switch {
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is a link, a folder or a device; give the sink the path of an ordinary file", path)
	case claimed && !claim.Removed:
		return info, nil
	case claimed && holdsOnlyCookiesOf(h.site.Load(), path):
		return info, nil
	}
	return nil, fmt.Errorf("%s is a file that this sink did not make; "+
		`give the sink another path, or move the file away, and run "signedin reload"`, path)
}

// vacate deletes the file at path if it is the site's own. The path stays the site's.
func (h *holder) vacate(path string) error {
	if claim, claimed := h.claim(path); !claimed || claim.Removed {
		return nil
	}
	if info, err := os.Lstat(path); err == nil && h.mayDelete(path, info) {
		if err := remove(path); err != nil {
			return err
		}
	}
	return h.setClaim(site.SinkFile{Path: path, Removed: true})
}

func (h *holder) mayDelete(path string, info fs.FileInfo) bool {
	// A folder on the way may have become a link since the path was claimed.
	return info.Mode().IsRegular() && locate(path) == path && h.w.guarded.Load().refuseFile(path, info) == nil
}

// giveUp is vacate, and then lets other sites have the path.
func (h *holder) giveUp(path string) error {
	if err := h.vacate(path); err != nil {
		return err
	}
	defer h.unreserveUnlessClaimed(path)
	return h.save(site.SinkClaims{Files: h.claimsBut(path)})
}

func (h *holder) claim(path string) (claim site.SinkFile, claimed bool) {
	for _, file := range h.claims.Files {
		if file.Path == path {
			return file, true
		}
	}
	return site.SinkFile{}, false
}

func (h *holder) claimsBut(path string) []site.SinkFile {
	return slices.DeleteFunc(slices.Clone(h.claims.Files), func(f site.SinkFile) bool { return f.Path == path })
}

func (h *holder) setClaim(file site.SinkFile) error {
	if slices.Contains(h.claims.Files, file) {
		return nil
	}
	return h.save(site.SinkClaims{Files: append(h.claimsBut(file.Path), file)})
}

func (h *holder) save(claims site.SinkClaims) error {
	if err := h.w.store.SaveSinkClaims(h.name, claims); err != nil {
		return err
	}
	h.claims = claims
	return nil
}

func (h *holder) unreserveUnlessClaimed(path string) {
	if _, claimed := h.claim(path); !claimed {
		h.w.unreserve(path)
	}
}

func holdsExactly(path string, info fs.FileInfo, data []byte) bool {
	if info.Mode() != 0o600 || info.Size() != int64(len(data)) {
		return false
	}
	old, err := os.ReadFile(path)
	return err == nil && bytes.Equal(old, data)
}
