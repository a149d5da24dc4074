package store

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

func TestMain(m *testing.M) {
	if dir := os.Getenv(saverEnv); dir != "" {
		saveUntilKilled(placeIn(dir))
	}
	_ = flag.Set("rapid.seed", "1") // the command line overrides it
	os.Exit(m.Run())
}

// fixture returns a copy of a store that the first release wrote. Never write
// the original again: users have files like it.
func fixture(t testing.TB) place {
	p := placeIn(t.TempDir())
	writeFile(t, p.db, readFile(t, "testdata/format-1.db"))
	writeFile(t, p.key, readFile(t, "testdata/format-1.key"))
	return p
}

func TestFormat1(t *testing.T) {
	s := fixture(t).open(t)
	if got := records(t, s); !maps.EqualFunc(got, map[string]site.Record{"notes": sampleRecord(), "blank": {}}, sameRecord) {
		t.Errorf("records = %v", got)
	}
	if got, err := s.Grants(); err != nil || !slices.Equal(got, []site.Grant{sampleGrant()}) {
		t.Errorf("grants = %v, %v", got, err)
	}
	if got := s.Fingerprint("ada", "password"); got != "6d4a3cf093865f5c8c2ff469148812879e7228d6417d085efe0d2a56e8fb15ef" {
		t.Errorf("fingerprint = %s; a change would lift every stored stop", got)
	}
}

// fill gives every exported field under v a random value. It finds the fields
// by reflection, so one that is added later is covered.
func fill(t *rapid.T, v reflect.Value, name string) {
	switch p := v.Addr().Interface().(type) {
	case *time.Time:
		*p = time.Unix(0, rapid.Int64().Draw(t, name)).UTC()
		return
	case *session.Jar:
		var cookies []session.Cookie
		fill(t, reflect.ValueOf(&cookies).Elem(), name)
		for i := range cookies {
			cookies[i].Value += string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes"))
		}
		*p = session.NewJar(cookies...)
		return
	}
	switch v.Kind() {
	case reflect.String:
		v.SetString(rapid.String().Draw(t, name))
	case reflect.Bool:
		v.SetBool(rapid.Bool().Draw(t, name))
	case reflect.Int, reflect.Int64:
		v.SetInt(rapid.Int64().Draw(t, name))
	case reflect.Uint8:
		v.SetUint(uint64(rapid.Byte().Draw(t, name)))
	case reflect.Slice:
		v.Grow(rapid.IntRange(0, 3).Draw(t, name))
		v.SetLen(v.Cap())
		fallthrough
	case reflect.Array:
		for i := range v.Len() {
			fill(t, v.Index(i), name)
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				fill(t, value, name+"."+field.Name)
			} else if field.Type.Size() > 0 {
				t.Fatalf("%s.%s is unexported, so the store cannot keep it", name, field.Name)
			}
		}
	default:
		t.Fatalf("%s is a %s: teach fill that kind, and add the field to format.go", name, v.Kind())
	}
}

func TestEveryFieldRoundTrips(t *testing.T) {
	s := placeIn(t.TempDir()).withSites(t, 0)
	s.db.NoSync = true
	rapid.Check(t, func(t *rapid.T) {
		var record site.Record
		var grant site.Grant
		fill(t, reflect.ValueOf(&record).Elem(), "Record")
		fill(t, reflect.ValueOf(&grant).Elem(), "Grant")
		grant.Name = "editor"
		saveErr := errors.Join(s.Save("notes", record), s.SaveGrant(grant))
		if got, err := s.Records(); saveErr != nil || err != nil || !sameRecord(got["notes"], record) {
			t.Fatalf("is a field missing from format.go? %v, %v\ngot  %+v\nwant %+v", saveErr, err, got["notes"], record)
		}
		if got, err := s.Grants(); err != nil || !reflect.DeepEqual(got, []site.Grant{grant}) {
			t.Fatalf("is a field missing from format.go? %v\ngot  %+v\nwant %+v", err, got, grant)
		}
	})
}

// The checks at Open must pass every file that the store itself can write.
func TestAnyHistoryReopens(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(rt *rapid.T) {
		run, err := os.MkdirTemp(dir, "")
		must(t, err)
		p, want := placeIn(run), map[string]site.Record{}
		s := p.open(t)
		s.db.NoSync = true
		nameLength := rapid.SampledFrom([]int{1, 1500}).Draw(rt, "name length")
		for range rapid.IntRange(0, 60).Draw(rt, "steps") {
			// Long names make the tree deep with few entries.
			name := fmt.Sprintf("%-*d", nameLength, rapid.IntRange(0, 20).Draw(rt, "site"))
			if size := rapid.SampledFrom([]int{0, 0, 10, 1000, 9000}).Draw(rt, "size"); size == 0 {
				delete(want, name)
				must(t, s.Delete(name))
			} else {
				want[name] = recordOfSize(size)
				must(t, s.Save(name, want[name]))
			}
		}
		must(t, s.Close())
		if s, err = Open(p.db, p.key, false); err != nil {
			rt.Fatal(err)
		}
		defer s.Close()
		if got := records(t, s); !maps.EqualFunc(got, want, sameRecord) {
			rt.Fatalf("got %d records, want %d", len(got), len(want))
		}
	})
}

func recordOfSize(size int) site.Record {
	return site.Record{Jar: session.NewJar(session.Cookie{Value: string(make([]byte, size))})}
}
