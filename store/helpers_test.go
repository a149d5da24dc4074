package store

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"reflect"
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

func sameRecord(a, b site.Record) bool {
	jars := a.Jar.Equal(b.Jar) && a.Candidate.Equal(b.Candidate)
	a.Jar, a.Candidate, b.Jar, b.Candidate = session.Jar{}, session.Jar{}, session.Jar{}, session.Jar{}
	return jars && reflect.DeepEqual(a, b)
}

func day(n int) time.Time { return time.Date(2026, time.March, n, 4, 5, 6, 789, time.UTC) }

// sampleRecord and sampleGrant are also what the format-1 fixture holds.
func sampleRecord() site.Record {
	return site.Record{
		Origin: "https://canary.example",
		Jar: session.NewJar(
			session.Cookie{
				Name: "__Secure-canary.session_token", Value: "canary-token.c2ln%3D", Domain: "canary.example", HostOnly: true,
				Path: "/", Expires: day(1), Secure: true, HTTPOnly: true, SameSite: session.SameSiteLax,
			},
			session.Cookie{Name: "caf\xe9", Value: "{\"k\":\"\xff\"}", Domain: "canary.example", Path: "/\xe9", Partition: "https://canary.example", Guessed: true},
		),
		Revision: "canaryrevisioncanaryrevi", TokenCookie: "__Secure-canary.session_token",
		Identity:  site.Identity{Email: "ada@canary.example", Username: "canary-ada"},
		TypedUser: "Ada@canary.example", SignedInAt: day(2), CheckedAt: day(3), ExpiresAt: day(4), Lifetime: 168 * time.Hour,
		Candidate: session.NewJar(session.Cookie{Name: "next", Value: "canary-candidate", Domain: "canary.example", Path: "/"}),
		Charges:   []time.Time{day(5), day(6)}, Strikes: 2, NotBefore: day(7),
		Stop:      site.Stop{Cause: session.CausePasswordRefused, Reason: "canary reason", Screenshot: "/canary.png", Fingerprint: "canary-print"},
		LoggedOut: true, ToldAt: day(8),
	}
}

func sampleGrant() site.Grant {
	return site.Grant{
		Name: "editor", Site: "canary-site", Scope: site.ScopeProxy, KeyHash: [32]byte([]byte("canary-hash-canary-hash-canary-h")),
		CreatedAt: day(9), ExpiresAt: day(10), UsedAt: day(11),
	}
}
