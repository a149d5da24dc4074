package store

import (
	"bytes"
	"errors"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	bolt "go.etcd.io/bbolt"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/internal/testing/seed"
)

const fixturePage = 4096

func TestDamagedFiles(t *testing.T) {
	p := fixture(t)
	good := readFile(t, p.db)
	for name, tt := range map[string]struct {
		file  []byte
		words string
	}{
		"empty":           {nil, "the file is empty"},
		"text":            {bytes.Repeat([]byte("not a store\n"), 3000), "does not start as a store"},
		"50 bytes":        {good[:50], "does not start as a store"},
		"100 bytes":       {good[:100], "does not start as a store"},
		"2 pages":         {good[:2*fixturePage], "cut short"},
		"5 pages":         {good[:5*fixturePage], "cut short"},
		"both meta pages": {slices.Concat(make([]byte, 2*fixturePage), good[2*fixturePage:]), "does not start as"},
		"a renamed site":  {bytes.ReplaceAll(good, []byte("notes"), []byte("nutes")), "has been altered"},
		"a lost bucket":   {bytes.ReplaceAll(good, []byte("sites"), []byte("sitez")), "entries are missing"},
	} {
		t.Run(name, func(t *testing.T) {
			writeFile(t, p.db, tt.file)
			p.refused(t, tt.words)
		})
	}
}

func TestEditedEntries(t *testing.T) {
	type buckets struct{ meta, sites, grants *bolt.Bucket }
	for name, tt := range map[string]struct {
		edit  func(buckets) error
		words string
	}{
		"a newer format": {func(b buckets) error { return setEntry(b.meta, formatEntry, []byte("3")) }, "has format 3"},
		"no format":      {func(b buckets) error { return setEntry(b.meta, formatEntry, nil) }, "no format version"},
		"a hidden site":  {func(b buckets) error { return b.sites.Delete([]byte("notes")) }, "entries are missing"},
		"the key check":  {func(b buckets) error { return setEntry(b.meta, keyCheckEntry, []byte("x")) }, "has been altered"},
		"another name":   {func(b buckets) error { return setEntry(b.sites, "blank", b.sites.Get([]byte("notes"))) }, "has been altered"},
		"another bucket": {func(b buckets) error { return setEntry(b.grants, "notes", b.sites.Get([]byte("notes"))) }, "has been altered"},
	} {
		t.Run(name, func(t *testing.T) {
			p := fixture(t)
			db, err := bolt.Open(p.db, 0o600, nil)
			must(t, err)
			must(t, errors.Join(db.Update(func(tx *bolt.Tx) error {
				return tt.edit(buckets{tx.Bucket([]byte(metaBucket)), tx.Bucket([]byte(sitesBucket)), tx.Bucket([]byte(grantsBucket))})
			}), db.Close()))
			p.refused(t, tt.words)
		})
	}
}

func TestPathsThatCannotBeAStore(t *testing.T) {
	p := fixture(t)
	dangling := filepath.Join(t.TempDir(), "link")
	must(t, os.Symlink("unmounted/sessions.db", dangling))
	for _, path := range []string{t.TempDir(), filepath.Join(p.key, "sessions.db"), dangling} {
		_, err := Open(path, p.key, true)
		wantError(t, err, "cannot open the store "+path)
	}
}

// sound is a store that is large enough to have branch pages.
type sound struct {
	place
	file []byte
	want map[string]site.Record
}

// newSound saves its last record twice, so that it holds the same if bbolt goes back one commit.
func newSound(t testing.TB) sound {
	p := placeIn(t.TempDir())
	s := p.withSites(t, 9)
	must(t, s.Save("site8", sampleRecord()))
	want := records(t, s)
	must(t, s.Close())
	return sound{p, readFile(t, p.db), want}
}

// overwrite asserts that, with patch written at offset, the store is either
// refused untouched or works in full.
func (g sound) overwrite(t *testing.T, offset int, patch []byte) (refused bool) {
	file := bytes.Clone(g.file)
	copy(file[offset%len(file):], patch)
	writeFile(t, g.db, file)
	s, err := Open(g.db, g.key, true)
	if err != nil {
		wantError(t, err, g.db)
		if strings.Contains(err.Error(), "cannot ") || !bytes.Equal(readFile(t, g.db), file) {
			t.Fatalf("%x at %d: the file was changed, or the check gave no verdict: %v", patch, offset, err)
		}
		return true
	}
	defer s.Close()
	s.db.NoSync = true
	must(t, errors.Join(s.Save("extra", recordOfSize(9000)), s.Delete("extra")))
	if got := records(t, s); !maps.EqualFunc(got, g.want, sameRecord) {
		t.Fatalf("%x at %d left %v", patch, offset, slices.Sorted(maps.Keys(got)))
	}
	return false
}

// Loss of power can tear the meta page that a commit writes last. That commit was never acknowledged.
func TestOneTornMetaPage(t *testing.T) {
	size := os.Getpagesize()
	for page := range 2 {
		for offset, patch := range map[int][]byte{0: make([]byte, size), 8: {0xff}, 40: bytes.Repeat([]byte{0xa5}, 40)} {
			g := newSound(t)
			if g.overwrite(t, page*size+offset, patch) {
				t.Fatalf("a store with meta page %d torn at %d was refused", page, offset)
			}
			if len(records(t, g.open(t))) != len(g.want) {
				t.Error("it is not whole at the next start")
			}
		}
	}
}

// A page that names itself as its child sends bbolt round in a circle.
func TestPagesInACircle(t *testing.T) {
	g, size := newSound(t), os.Getpagesize()
	const firstChild = 24 // where a branch page has the number of its first child
	var refused int
	for page := 2; page < len(g.file)/size; page++ {
		if g.overwrite(t, page*size+firstChild, []byte{byte(page)}) {
			refused++
		}
	}
	if refused == 0 {
		t.Error("no damage was noticed")
	}
}

// bbolt's check passes these, as long as the keys stay in order.
func TestEachNameWithItsFirstLetterChanged(t *testing.T) {
	g := newSound(t)
	for _, at := range regexp.MustCompile(`site\d`).FindAllIndex(g.file, -1) {
		g.overwrite(t, at[0], []byte("0"))
	}
}

// bbolt copies a small bucket to the heap, so a value that claims to be longer points at other objects there.
func TestAValueThatRunsPastItsBucket(t *testing.T) {
	g := newSound(t)
	for _, at := range regexp.MustCompile(`format2key-check`).FindAllIndex(g.file, -1) {
		const thirdByteOfLength = 2 // how far before the first key it lies
		for length := range 24 {
			g.overwrite(t, at[0]-thirdByteOfLength, []byte{byte(length)})
			runtime.GC()
		}
	}
}

func TestRandomDamageIsRefusedOrHarmless(t *testing.T) {
	g, source := newSound(t), rand.NewChaCha8([32]byte{byte(seed.Value())})
	random, refused, size := rand.New(source), 0, os.Getpagesize()
	for page := 0; page < len(g.file); page += size {
		noise := make([]byte, size)
		_, _ = source.Read(noise)
		g.overwrite(t, page, noise)
		g.overwrite(t, page, make([]byte, size))
		for range 10 { // the numbers that bbolt follows are at a page's start
			if g.overwrite(t, page+random.IntN(96), []byte{byte(random.IntN(256) >> random.IntN(8))}) {
				refused++
			}
		}
	}
	if refused == 0 {
		t.Error("no damage was noticed")
	}
}

func FuzzDamage(f *testing.F) {
	g := newSound(f)
	for page := range 8 {
		f.Add(uint8(page), uint16(10), []byte{0xff, 0xff})
	}
	f.Fuzz(func(t *testing.T, page uint8, offset uint16, patch []byte) {
		g.overwrite(t, int(page)*os.Getpagesize()+int(offset), patch)
	})
}

func TestDamageWhileOpen(t *testing.T) {
	p := placeIn(t.TempDir())
	s := p.withSites(t, 3)
	good := readFile(t, p.db)
	must(t, os.Truncate(p.db, 0))
	for range 2 {
		wantError(t, s.Save("notes", sampleRecord()), "is damaged")
		_, err := s.Records()
		wantError(t, err, "is damaged")
	}
	must(t, s.Close())
	writeFile(t, p.db, good)
	if len(records(t, p.open(t))) != 3 {
		t.Error("the restored store is not whole")
	}
}

func TestMovedWhileOpen(t *testing.T) {
	p := placeIn(t.TempDir())
	s := p.open(t)
	must(t, os.Rename(p.db, p.db+".aside"))
	wantError(t, s.Save("notes", sampleRecord()), "moved, replaced or deleted")
	must(t, os.Rename(p.db+".aside", p.db))
	must(t, s.Save("notes", sampleRecord()))
}
