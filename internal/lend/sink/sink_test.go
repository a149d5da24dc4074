package sink

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/internal/testing/rig"
	"github.com/signedin/signedin/internal/testing/seed"
	"github.com/signedin/signedin/session"
	"github.com/signedin/signedin/store"
)

func TestMain(m *testing.M) {
	seed.Rapid()
	os.Exit(m.Run())
}

// home is a folder with a real store, and a Writer that can be restarted.
type home struct {
	*Writer
	t     *testing.T
	dir   string
	store *store.Store
	sites []*site.Site
}

func newHome(t *testing.T) *home {
	h := &home{t: t, dir: follow(t.TempDir())}
	var err error
	h.store, err = store.Open(h.path("state/db"), h.path("config/key"), true)
	rig.Must(t, err)
	t.Cleanup(func() { _ = h.store.Close() })
	h.restart()
	return h
}

func (h *home) path(name string) string { return filepath.Join(h.dir, name) }

func (h *home) restart() {
	var err error
	h.Writer, err = Open(h.store)
	rig.Must(h.t, err)
	h.reload(h.sites...)
}

func (h *home) reload(sites ...*site.Site) {
	h.sites = sites
	own := map[string]string{h.path("state/db"): "the store", h.path("config/key"): "the key"}
	rig.Must(h.t, h.Configure(sites, nil, own))
}

func (h *home) site(name string, sinks ...string) *site.Site {
	s := &site.Site{Name: name, URL: &url.URL{Scheme: "https", Host: name + ".test"}}
	s.Password.File = h.path(name + ".pw")
	for _, sink := range sinks {
		s.Sinks = append(s.Sinks, site.Sink{Path: h.path(sink), Format: "header"})
	}
	return s
}

// signIn gives s a session whose cookie holds the site's name.
func (h *home) signIn(s *site.Site) error {
	cookie := session.Cookie{Name: "sid", Value: s.Name, Domain: s.URL.Host, Path: "/"}
	return h.Write(s, &session.Session{URL: s.URL, Jar: session.NewJar(cookie)})
}

// put replaces a file by renaming another over it.
func (h *home) put(name, text string) { rig.Must(h.t, Replace(h.path(name), []byte(text))) }

const absent = "(no file)"

func (h *home) read(name string) string {
	data, err := os.ReadFile(h.path(name))
	if err != nil {
		return absent
	}
	return strings.TrimSpace(string(data))
}

func (h *home) want(name, text string) {
	h.t.Helper()
	rig.Equal(h.t, name, h.read(name), text)
}

func TestAnotherFileIsNeverWrittenOrDeleted(t *testing.T) {
	for path, cause := range map[string]string{
		"state/db": "is the store", "config/key": "is the key", "linked/key": "is the key",
		"hard": "is the key", "soft": "is the key", "wiki.pw": "is the password_file of wiki",
		"hard.pw": "is the password_file of wiki", "late.pw": "is the password_file of late",
		"state": "a folder", "mine.lnk": "is a link", "mine": "this sink did not make",
	} {
		for _, inherited := range []bool{false, true} {
			if inherited && path == "mine" {
				continue // that is what a sink from before the upgrade looks like
			}
			t.Run(fmt.Sprint(path, " ", inherited), func(t *testing.T) {
				h := newHome(t)
				h.put("wiki.pw", "secret")
				h.put("mine", "the user's own")
				rig.Must(t, errors.Join(
					os.Symlink("config", h.path("linked")), os.Symlink("config/key", h.path("soft")),
					os.Symlink("mine", h.path("mine.lnk")), os.Link(h.path("config/key"), h.path("hard")),
					os.Link(h.path("wiki.pw"), h.path("hard.pw")),
					h.store.SaveSinkClaims("notes", site.SinkClaims{Inherited: inherited}),
				))
				notes := h.site("notes", path, "good")
				h.sites = []*site.Site{notes, h.site("wiki"), h.site("late")}
				h.restart()
				before := h.read(path)

				rig.Contains(t, fmt.Sprint(h.signIn(notes)), filepath.Base(path), cause, "give the sink")
				h.want("good", "sid=notes")
				rig.Must(t, errors.Join(h.Write(notes, nil), h.Forget("notes")))
				h.want("good", absent)
				if path != "state/db" {
					h.want(path, before)
				}
				rig.Must(t, h.store.Save("notes", site.Record{})) // it fails if the store was replaced
			})
		}
	}
}

func TestOwnFileOutlastsRestartsAndTools(t *testing.T) {
	h := newHome(t)
	notes := h.site("notes", "new/folder/jar")
	h.reload(notes)
	rig.Must(t, h.signIn(notes))
	for _, rewrite := range []func(){
		func() { rig.Must(t, os.WriteFile(h.path("new/folder/jar"), []byte("in place"), 0o600)) },
		func() { h.put("new/folder/jar", "by rename") },
	} {
		rewrite()
		h.restart()
		rig.Must(t, h.signIn(notes))
		h.want("new/folder/jar", "sid=notes")
	}
	h.sites = nil
	h.restart()
	h.want("new/folder/jar", absent)
	claims, err := h.store.SinkClaims()
	rig.Must(t, err)
	rig.Equal(t, "claims left", len(claims), 0)
}

func TestAFileThatAppearsAfterTheSinkWasDeleted(t *testing.T) {
	const curls = "# Netscape HTTP Cookie File\n\n#HttpOnly_notes.test\tFALSE\t/\tTRUE\t0\tguest\t1"
	for text, isOwn := range map[string]bool{
		curls: true, curls + "\n.bank.test\tTRUE\t/\tTRUE\t0\tsid\t1": false, "a shopping list": false,
	} {
		h := newHome(t)
		notes := h.site("notes", "jar")
		h.reload(notes)
		rig.Must(t, errors.Join(h.signIn(notes), h.Write(notes, nil)))
		h.put("jar", text)
		h.restart()
		rig.Must(t, h.Write(notes, nil))
		h.want("jar", text)
		rig.Equal(t, "it is written", h.signIn(notes) == nil, isOwn)
		rig.Equal(t, "it is kept", h.read("jar") == text, !isOwn)
	}
}

func TestASinkThatBecomesASecretIsLeftAlone(t *testing.T) {
	h := newHome(t)
	notes := h.site("notes", "wiki.pw")
	h.reload(notes)
	rig.Must(t, h.signIn(notes))
	h.put("wiki.pw", "secret")
	h.reload(notes, h.site("wiki"))
	rig.Contains(t, fmt.Sprint(h.signIn(notes)), "the password_file of wiki")
	rig.Must(t, h.Forget("notes"))
	h.want("wiki.pw", "secret")
}

func TestTwoSitesCannotShareAPath(t *testing.T) {
	h := newHome(t)
	rig.Must(t, os.Symlink(".", h.path("linked")))
	wiki, notes := h.site("wiki", "jar"), h.site("notes", "linked/jar")
	h.reload(wiki, notes)
	rig.Must(t, h.signIn(wiki))
	h.restart()
	rig.Contains(t, fmt.Sprint(h.signIn(notes)), "already a sink of wiki")
	rig.Must(t, h.Write(notes, nil))
	h.want("jar", "sid=wiki")

	rig.Must(t, h.Write(wiki, nil))
	rig.Contains(t, fmt.Sprint(h.signIn(notes)), "already a sink of wiki")

	h.reload(notes)
	rig.Must(t, errors.Join(h.signIn(wiki), h.signIn(notes))) // wiki's keeper has not ended yet
	h.want("jar", "sid=notes")
}

func TestInheritanceIsTakenOnce(t *testing.T) {
	h := newHome(t)
	h.put("old", "from before the upgrade")
	h.put("mine", "the user's own")
	rig.Must(t, h.store.SaveSinkClaims("notes", site.SinkClaims{Inherited: true}))
	w, err := Open(h.store)
	rig.Must(t, err)
	rig.Must(t, w.Configure(nil, map[string]error{"notes": errors.New("a broken file does not use it up")}, nil))

	h.sites = []*site.Site{h.site("notes", "old")}
	h.restart()
	notes := h.site("notes", "old", "mine")
	h.reload(notes)
	rig.Contains(t, fmt.Sprint(h.signIn(notes)), "mine is a file that this sink did not make")
	h.want("old", "sid=notes")
	h.want("mine", "the user's own")
}

func TestAnyHistoryKeepsFilesToTheirOwners(test *testing.T) {
	h := newHome(test)
	paths := []string{"a", "b", "c"}
	rapid.Check(test, func(t *rapid.T) {
		h.reload()
		for _, path := range paths {
			rig.Must(test, remove(h.path(path)))
		}
		sites := []*site.Site{h.site("notes"), h.site("wiki")}
		h.reload(sites...)
		users := map[string]bool{}
		for range rapid.IntRange(1, 12).Draw(t, "steps") {
			i, path := rapid.IntRange(0, 1).Draw(t, "site"), rapid.SampledFrom(paths).Draw(t, "path")
			switch rapid.SampledFrom([]string{"edit", "edit", "in", "in", "out", "restart", "save"}).Draw(t, "step") {
			case "edit":
				sites[i] = h.site(sites[i].Name, path)
				h.reload(sites...)
			case "in":
				_ = h.signIn(sites[i]) // it may be refused
			case "out":
				rig.Must(test, h.Write(sites[i], nil))
			case "restart":
				h.restart()
			case "save":
				if h.read(path) == absent {
					h.put(path, "the user's own")
					users[path] = true
				}
			}
			for _, path := range paths {
				if text := h.read(path); !mayHold(text, h.path(path), users[path], sites) {
					t.Fatalf("%s holds %s", path, text)
				}
			}
		}
	})
}

// mayHold reports whether text is the user's, if the file is, and otherwise nothing or a site's that names it.
func mayHold(text, path string, isUsers bool, sites []*site.Site) bool {
	if isUsers {
		return text == "the user's own"
	}
	for _, s := range sites {
		if text == "sid="+s.Name {
			return len(s.Sinks) == 1 && s.Sinks[0].Path == path
		}
	}
	return text == absent
}
