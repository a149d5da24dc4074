package store

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"reflect"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/internal/testing/seed"
	"github.com/signedin/signedin/session"
)

func TestMain(m *testing.M) {
	if dir := os.Getenv(saverEnv); dir != "" {
		saveUntilKilled(placeIn(dir))
	}
	if dir := os.Getenv(migratorEnv); dir != "" {
		migrateAndWait(placeIn(dir))
	}
	seed.Rapid()
	os.Exit(m.Run())
}

var writeFixture = flag.Bool("write-fixture", false, "write testdata/format-N.db for this format, once it is released")

// fixtureOf returns a copy of a store in testdata. Never write the original of a
// released format again: users have files like it.
func fixtureOf(t testing.TB, name string) place {
	p := placeIn(t.TempDir())
	writeFile(t, p.db, readFile(t, "testdata/"+name+".db"))
	writeFile(t, p.key, readFile(t, "testdata/"+name+".key"))
	return p
}

func fixture(t testing.TB) place { return fixtureOf(t, "format-1") }

// TestPresentFormat reads the samples back from a new store, and from this format's fixture once it has one.
func TestPresentFormat(t *testing.T) {
	p := placeIn(t.TempDir())
	s := p.open(t)
	saveSamples(t, s)
	must(t, s.Close())
	wantContents(t, contentsOf(t, p.open(t)), samples())

	name := fmt.Sprint("format-", format)
	if *writeFixture {
		writeFile(t, "testdata/"+name+".db", readFile(t, p.db))
		writeFile(t, "testdata/"+name+".key", readFile(t, p.key))
	}
	wantContents(t, contentsOf(t, fixtureOf(t, name).open(t)), samples())
}

// fill gives every exported field under v a random value. It finds the fields
// by reflection, so one that is added later is covered.
func fill(t *rapid.T, v reflect.Value, name string) {
	switch p := v.Addr().Interface().(type) {
	case *site.Recipe:
		*p = site.Recipe{Basis: rapid.String().Draw(t, name)} // the rest travels by its own JSON tags
		return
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
	case *session.Storage:
		var items []session.Item
		fill(t, reflect.ValueOf(&items).Elem(), name)
		*p = session.NewStorage(items...)
		return
	}
	switch v.Kind() {
	case reflect.String:
		v.SetString(rapid.String().Draw(t, name))
	case reflect.Bool:
		v.SetBool(rapid.Bool().Draw(t, name))
	case reflect.Int, reflect.Int64:
		v.SetInt(rapid.Int64().Draw(t, name))
	case reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64:
		v.SetUint(rapid.Uint64().Draw(t, name))
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(t, v.Elem(), name)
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

// A failure here means that a field is missing from format.go or convert.go.
func TestEveryFieldRoundTrips(test *testing.T) {
	s := placeIn(test.TempDir()).withSites(test, 0)
	s.db.NoSync = true
	rapid.Check(test, func(t *rapid.T) {
		var one struct {
			Record  site.Record
			Account site.Account
			Grant   site.Grant
			Claims  site.SinkClaims
		}
		fill(t, reflect.ValueOf(&one).Elem(), "")
		one.Grant.Name = "editor"
		one.Claims.Inherited = one.Claims.Inherited || len(one.Claims.Files) == 0 // empty ones are not kept
		want := contents{
			Records:  map[string]site.Record{"notes": one.Record},
			Accounts: map[site.AccountID]site.Account{"ada": one.Account},
			Grants:   []site.Grant{one.Grant},
			Claims:   map[string]site.SinkClaims{"notes": one.Claims},
		}
		if err := want.saveIn(s); err != nil {
			t.Fatal(err)
		}
		wantContents(t, contentsOf(test, s), want)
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
		s, err = Open(p.db, p.key, false)
		if err != nil {
			rt.Fatal(err)
		}
		defer s.Close()
		if got := records(t, s); !maps.EqualFunc(got, want, sameRecord) {
			rt.Fatalf("got %d records, want %d", len(got), len(want))
		}
	})
}

func recordOfSize(size int) site.Record {
	return site.Record{Seed: site.Credential{Jar: session.NewJar(session.Cookie{Value: string(make([]byte, size))})}}
}
