package store

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestKeySurvivesAnEditor(t *testing.T) {
	p := fixture(t)
	key := strings.TrimSpace(string(readFile(t, p.key)))
	utf16 := "\xff\xfe" + strings.Join(strings.Split(key+"\r\n", ""), "\x00") + "\x00"
	for _, spelling := range []string{key, key + "\n\n", key + "\r\n", "\ufeff" + key + " \r\n", utf16} {
		writeFile(t, p.key, []byte(spelling))
		must(t, p.open(t).Close())
	}
}

func TestOperatorsOwnKey(t *testing.T) {
	binary := strings.Repeat("\x00\x9c\xfe\x17", 7)
	for _, key := range []string{
		"abcd" + binary, "\n " + binary + "\t\r", "\xff\xfe" + binary + "\xd8\xd8", "\ufeff" + binary + "\xff",
		strings.Repeat("0f", 16), strings.Repeat("long key\n", 1000),
	} {
		p := placeIn(t.TempDir())
		writeFile(t, p.key, []byte(key))
		must(t, p.withSites(t, 1).Close())
		if len(records(t, p.open(t))) != 1 || string(readFile(t, p.key)) != key {
			t.Errorf("the key %.40q did not hold", key)
		}
	}
}

func TestBadKeys(t *testing.T) {
	p := fixture(t)
	for key, words := range map[string]string{
		"":                                "is not a key",
		"too short\n":                     "is not a key",
		strings.Repeat(" \n", 32):         "is not a key",
		strings.Repeat("k", maxKeyFile+1): "is not a key",
		strings.Repeat("ab", 32):          "is not the one that sealed",
	} {
		writeFile(t, p.key, []byte(key))
		p.refused(t, words)
		if !bytes.Equal(readFile(t, p.key), []byte(key)) {
			t.Error("the key was replaced")
		}
	}

	must(t, os.Remove(p.key))
	p.refused(t, "is missing")
	if _, err := os.Stat(p.key); err == nil {
		t.Error("a key was made for an existing store")
	}
	must(t, os.Mkdir(p.key, 0o700))
	p.refused(t, "cannot read the key")
}

func TestNothingIsMadeWithoutAKey(t *testing.T) {
	dir := t.TempDir()
	p := placeIn(dir)
	_, err := Open(p.db, p.key, false)
	wantError(t, err, "is missing")
	if made, _ := filepath.Glob(filepath.Join(dir, "*")); made != nil {
		t.Errorf("made %v", made)
	}
}
