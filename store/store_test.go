package store

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/signedin/signedin/internal/site"
)

func TestSavedThingsOutliveTheProcess(t *testing.T) {
	p := placeIn(t.TempDir())
	s := p.open(t)
	second := sampleGrant()
	second.Name = "agent"
	must(t, errors.Join(
		s.Save("notes", numbered(9)), s.Save("notes", sampleRecord()), s.Save("blank", site.Record{}),
		s.Save("gone", sampleRecord()), s.Delete("gone"), s.Delete("never there"),
		s.SaveGrant(sampleGrant()), s.SaveGrant(second),
		s.SaveGrant(site.Grant{Name: "notes"}), s.DeleteGrant("notes"), s.DeleteGrant("never there"),
		s.Close(),
	))

	s = p.open(t)
	if got := records(t, s); !maps.EqualFunc(got, map[string]site.Record{"notes": sampleRecord(), "blank": {}}, sameRecord) {
		t.Errorf("records = %v", got)
	}
	if got, err := s.Grants(); err != nil || !reflect.DeepEqual(got, []site.Grant{second, sampleGrant()}) {
		t.Errorf("grants = %v, %v", got, err)
	}
}

func TestFilesArePrivateAndAlone(t *testing.T) {
	p := placeIn(t.TempDir())
	must(t, p.open(t).Close())
	must(t, os.Chmod(p.db, 0o644))
	p.open(t)
	for _, file := range []string{p.db, p.key} {
		for path, want := range map[string]fs.FileMode{file: 0o600, filepath.Dir(file): 0o700} {
			if info, err := os.Stat(path); err != nil || info.Mode().Perm() != want {
				t.Errorf("%s: %v, %v; want mode %o", path, info, err, want)
			}
		}
		if entries, _ := os.ReadDir(filepath.Dir(file)); len(entries) != 1 {
			t.Errorf("beside %s: %v", file, entries)
		}
	}
}

func TestNoSecretIsInTheFile(t *testing.T) {
	p := placeIn(t.TempDir())
	s := p.open(t)
	saveSamples(t, s)
	file, key := readFile(t, p.db), strings.TrimSpace(string(readFile(t, p.key)))
	for _, secret := range []string{"canary", base64.StdEncoding.EncodeToString([]byte("canary")), key} {
		if bytes.Contains(file, []byte(secret)) {
			t.Errorf("the file holds %q", secret)
		}
	}
}

func TestSecondDaemon(t *testing.T) {
	p := placeIn(t.TempDir())
	first := p.open(t)
	_, err := Open(p.db, p.key, true)
	wantError(t, err, "another daemon")
	if !errors.Is(err, ErrLocked) {
		t.Errorf("%v is not ErrLocked", err)
	}
	must(t, errors.Join(first.Save("notes", sampleRecord()), first.Close()))
	if len(records(t, p.open(t))) != 1 {
		t.Error("the first daemon's save is gone")
	}
}

func TestRacingFirstStartsAgreeOnOneKey(t *testing.T) {
	p := placeIn(t.TempDir())
	stores, errs := make([]*Store, 6), make([]error, 6)
	var wg sync.WaitGroup
	for i := range stores {
		wg.Go(func() { stores[i], errs[i] = Open(p.db, p.key, true) })
	}
	wg.Wait()
	winners := 0
	for i, s := range stores {
		if errs[i] == nil {
			winners++
			must(t, s.Close())
		} else if !errors.Is(errs[i], ErrLocked) {
			t.Error(errs[i])
		}
	}
	if winners != 1 {
		t.Errorf("%d opened the store at once", winners)
	}
	p.open(t)
}

func TestConcurrentUse(t *testing.T) {
	s := placeIn(t.TempDir()).open(t)
	var wg sync.WaitGroup
	for i := range 8 {
		wg.Go(func() {
			for n := range 5 {
				name := fmt.Sprint("site", i)
				saveErr := errors.Join(s.Save(name, numbered(n)), s.SaveGrant(site.Grant{Name: name, Site: s.Fingerprint(name)}))
				if got, err := s.Records(); err != nil || saveErr != nil || got[name].Strikes.Total != n {
					t.Errorf("%s: read %d after saving %d: %v, %v", name, got[name].Strikes.Total, n, saveErr, err)
				}
			}
		})
	}
	wg.Wait()
}

func TestUseAfterClose(t *testing.T) {
	s := placeIn(t.TempDir()).open(t)
	must(t, errors.Join(s.Close(), s.Close()))
	wantError(t, s.Save("notes", site.Record{}), "not open")
}

func TestFingerprint(t *testing.T) {
	s, other := placeIn(t.TempDir()).open(t), placeIn(t.TempDir()).open(t)
	seen := map[string][]string{other.Fingerprint("ab", "c"): {"under another key"}}
	for _, parts := range [][]string{{}, {""}, {"", ""}, {"ab", "c"}, {"a", "bc"}, {"abc"}, {"abc", ""}, {"ab\x01c"}, {"ab\x00c"}} {
		sum := s.Fingerprint(parts...)
		if earlier, ok := seen[sum]; ok {
			t.Errorf("%q and %q share a fingerprint", parts, earlier)
		}
		seen[sum] = parts
	}
}

func BenchmarkStart(b *testing.B) {
	for _, sites := range []int{10, 100, 1000} {
		b.Run(fmt.Sprint(sites, " sites"), func(b *testing.B) {
			p := placeIn(b.TempDir())
			must(b, p.withSites(b, sites).Close())
			b.ReportAllocs()
			for b.Loop() {
				s, err := Open(p.db, p.key, false)
				must(b, err)
				records(b, s)
				must(b, s.Close())
			}
			b.ReportMetric(float64(len(readFile(b, p.db))), "file-bytes")
		})
	}
}

func BenchmarkSave(b *testing.B) {
	s, r := placeIn(b.TempDir()).withSites(b, 1000), sampleRecord()
	b.ReportAllocs()
	for b.Loop() {
		must(b, s.Save("site500", r))
	}
}

func (p place) withSites(t testing.TB, n int) *Store {
	s := p.open(t)
	s.db.NoSync = true
	for i := range n {
		must(t, s.Save(fmt.Sprint("site", i), sampleRecord()))
	}
	s.db.NoSync = false
	return s
}
