package store

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// place is where one test's store and key are.
type place struct{ db, key string }

func placeIn(dir string) place {
	return place{db: filepath.Join(dir, "state", "sessions.db"), key: filepath.Join(dir, "config", "key")}
}

func (p place) open(t testing.TB) *Store {
	t.Helper()
	s, err := Open(p.db, p.key, true)
	must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// refused asserts that Open fails with a hint and these words, and leaves the file as it was.
func (p place) refused(t *testing.T, words string) {
	t.Helper()
	before := readFile(t, p.db)
	s, err := Open(p.db, p.key, true)
	if err == nil {
		_ = s.Close()
	}
	wantError(t, err, words)
	if !bytes.Equal(readFile(t, p.db), before) {
		t.Error("the refused file was changed")
	}
}

func wantError(t testing.TB, err error, words string) {
	t.Helper()
	if e, ok := errors.AsType[*session.Error](err); !ok || e.Hint == "" || !strings.Contains(e.Message, words) {
		t.Fatalf("got %#v, want a *session.Error with a hint that says %q", err, words)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readFile(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}

func writeFile(t testing.TB, path string, data []byte) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, data, 0o600))
}

func records(t testing.TB, s *Store) map[string]site.Record {
	t.Helper()
	all, err := s.Records()
	must(t, err)
	return all
}

// sameRecord compares all that two records hold, and counts an empty list as none.
func sameRecord(a, b site.Record) bool {
	return slices.Equal(spell(reflect.ValueOf(a), ""), spell(reflect.ValueOf(b), ""))
}

// spell returns a line for each value under v that is set, secrets included.
func spell(v reflect.Value, name string) (lines []string) {
	switch value := v.Interface().(type) {
	case session.Jar:
		return spell(reflect.ValueOf(value.Cookies()), name)
	case session.Storage:
		return spell(reflect.ValueOf(value.Items()), name)
	case time.Time:
		return spell(reflect.ValueOf(value.UTC().String()), name)
	}
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() {
			lines = spell(v.Elem(), name)
		}
	case reflect.Slice:
		for i := range v.Len() {
			lines = append(lines, spell(v.Index(i), fmt.Sprintf("%s[%d]", name, i))...)
		}
	case reflect.Map:
		for key, value := range v.Seq2() {
			lines = append(lines, fmt.Sprintf("%s[%q] exists", name, key))
			lines = append(lines, spell(value, fmt.Sprintf("%s[%q]", name, key))...)
		}
		slices.Sort(lines)
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				lines = append(lines, spell(value, name+"."+field.Name)...)
			}
		}
	default:
		if !v.IsZero() {
			lines = []string{fmt.Sprintf("%s = %#v", name, v)}
		}
	}
	return lines
}

// contents is all that a store holds.
type contents struct {
	Records  map[string]site.Record
	Accounts map[site.AccountID]site.Account
	Grants   []site.Grant
	Claims   map[string]site.SinkClaims
}

func contentsOf(t testing.TB, s *Store) contents {
	t.Helper()
	accounts, accountsErr := s.Accounts()
	grants, grantsErr := s.Grants()
	claims, claimsErr := s.SinkClaims()
	must(t, errors.Join(accountsErr, grantsErr, claimsErr))
	return contents{Records: records(t, s), Accounts: accounts, Grants: grants, Claims: claims}
}

// failer is a *testing.T or a *rapid.T.
type failer interface {
	Helper()
	Errorf(format string, args ...any)
}

func wantContents(t failer, got, want contents) {
	t.Helper()
	gotLines, wantLines := spell(reflect.ValueOf(got), ""), spell(reflect.ValueOf(want), "")
	if slices.Equal(gotLines, wantLines) {
		return
	}
	lacking := func(lines, in []string) []string {
		return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(in, line) })
	}
	t.Errorf("the store lacks %q\nand has %q", lacking(wantLines, gotLines), lacking(gotLines, wantLines))
}

func numbered(n int) site.Record { return site.Record{Strikes: site.Strikes{Total: n}} }

func day(n int) time.Time { return time.Date(2026, time.March, n, 4, 5, 6, 789, time.UTC) }

// sampleRecord is also what the record in the format-1 fixture becomes.
func sampleRecord() site.Record {
	const tokenCookie = "__Secure-canary.session_token"
	jar := session.NewJar(
		session.Cookie{
			Name: tokenCookie, Value: "canary-token.c2ln%3D", Domain: "canary.example", HostOnly: true,
			Path: "/", Expires: day(1), Secure: true, HTTPOnly: true, SameSite: session.SameSiteLax,
		},
		session.Cookie{
			Name: "caf\xe9", Value: "{\"k\":\"\xff\"}", Domain: "canary.example", Path: "/\xe9",
			Partition: "https://canary.example", Guessed: true,
		},
	)
	candidate := session.Cookie{Name: "next", Value: "canary-candidate", Domain: "canary.example", Path: "/"}
	identity := site.Identity{Email: "ada@canary.example", Username: "canary-ada"}
	return site.Record{
		Origin: "https://canary.example",
		Recipe: &site.Recipe{Carriers: []session.Place{{Area: session.AreaCookie, Name: tokenCookie}}},
		Live: site.Held{
			Credential: site.Credential{Jar: jar}, Revision: "canaryrevisioncanaryrevi",
			Owner: site.Owner{Identity: identity, Typed: "Ada@canary.example"}, By: site.ByPassword,
			SignedInAt: day(2), CheckedAt: day(3), ExpiresAt: day(4), Lifetime: 168 * time.Hour,
		},
		Candidate: site.Credential{Jar: session.NewJar(candidate)},
		Strikes:   site.Strikes{Total: 2, LastAt: day(6)},
		NotBefore: day(7), LoggedOut: true, ToldAt: day(8),
	}
}

func sampleAccount() site.Account {
	stop := site.Stop{
		Site: "notes", Cause: session.CausePasswordRefused, Reason: "canary reason",
		Screenshot: "/canary.png", Fingerprint: "canary-print",
	}
	return site.Account{Charges: []time.Time{day(5), day(6)}, Stops: []site.Stop{stop}}
}

// samples has an entry for every bucket.
func samples() contents {
	full := sampleRecord()
	item := session.Item{Origin: full.Origin, Area: session.AreaLocal, Key: "canary-key", Value: "canary-item"}
	full.Live.Storage, full.Live.UserAgent = session.NewStorage(item), "canary-agent"
	full.Seed = full.Candidate
	full.Aside = []site.Aside{{Held: full.Live, Origin: full.Origin, Recipe: full.Recipe, Since: day(12), Refused: true}}
	full.Last = site.Trail{Way: site.ByVisit, Began: day(13), Steps: []site.Step{{After: time.Second, Text: "canary"}}}

	grant := sampleGrant()
	grant.URL, grant.User, grant.ReadOnly, grant.Paths = full.Origin, "canary-ada", true, []string{"/canary"}
	return contents{
		Records:  map[string]site.Record{"notes": full, "blank": {}},
		Accounts: map[site.AccountID]site.Account{"https://canary.example canary-ada": sampleAccount()},
		Grants:   []site.Grant{grant},
		Claims:   map[string]site.SinkClaims{"notes": {Files: []site.SinkFile{{Path: "/canary.txt", Removed: true}}}},
	}
}

func saveSamples(t testing.TB, s *Store) { must(t, samples().saveIn(s)) }

func (c contents) saveIn(s *Store) error {
	var errs []error
	for name, record := range c.Records {
		errs = append(errs, s.Save(name, record))
	}
	for id, account := range c.Accounts {
		errs = append(errs, s.SaveAccount(id, account))
	}
	for _, grant := range c.Grants {
		errs = append(errs, s.SaveGrant(grant))
	}
	for name, claims := range c.Claims {
		errs = append(errs, s.SaveSinkClaims(name, claims))
	}
	return errors.Join(errs...)
}

func sampleGrant() site.Grant {
	return site.Grant{
		Name: "editor", Site: "canary-site", Scope: site.ScopeProxy,
		KeyHash:   [32]byte([]byte("canary-hash-canary-hash-canary-h")),
		CreatedAt: day(9), ExpiresAt: day(10), UsedAt: day(11),
	}
}
