package audit

import (
	"log/slog"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/signedin/signedin/internal/api"
)

var quiet = slog.New(slog.DiscardHandler)

func paths(t *testing.T, l *Log, filter Filter) (found []string) {
	t.Helper()
	err := l.Read(filter, func(e api.AuditEntry) error {
		found = append(found, e.Path)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func TestEntriesAreWrittenSoonAndFiltered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, start := t.TempDir(), time.Now()
		l := New(dir, quiet)
		for _, use := range []api.Use{
			{Site: "a", Path: "/1"}, {Site: "b", Grant: "g", Path: "/2"}, {Site: "a", Path: "/1"},
			{Site: "a", Path: "/3"},
		} {
			l.Record(use)
			time.Sleep(400 * time.Millisecond)
		}
		time.Sleep(flushAfter)

		restarted := New(dir, quiet)
		for want, filter := range map[string]Filter{
			"/1 /2 /1 /3": {}, "/1 /1 /3": {Site: "a"}, "/2": {Grant: "g"},
			"/2 /1": {Since: start.Add(400 * time.Millisecond), Until: start.Add(1200 * time.Millisecond)},
		} {
			if got := strings.Join(paths(t, restarted, filter), " "); got != want {
				t.Errorf("%+v gave %s", filter, got)
			}
		}

		if err := os.Remove(l.files.path); err != nil {
			t.Fatal(err)
		}
		time.Sleep(48 * time.Hour)
		if left, _ := os.ReadDir(dir); len(left) > 0 || l.timer.Stop() {
			t.Errorf("an idle log has a timer running, or wrote %v", left)
		}
	})
}

func TestOldestEntriesMakeRoom(t *testing.T) {
	l := New(t.TempDir(), quiet)
	l.files.limit = 4 << 10
	var all []string
	for i := range 200 {
		all = append(all, "/"+strconv.Itoa(i))
		l.Record(api.Use{Path: all[i]})
		l.Flush()
	}
	kept := paths(t, l, Filter{})
	if len(kept) < 20 || len(kept) == len(all) || !slices.Equal(kept, all[len(all)-len(kept):]) {
		t.Errorf("kept %v", kept)
	}
	for _, path := range []string{l.files.path, l.files.older()} {
		if info, err := os.Stat(path); err != nil || info.Size() > l.files.limit || info.Mode() != 0o600 {
			t.Errorf("%s: %+v, %v", path, info, err)
		}
	}
}

func TestLineCutByACrashCostsOnlyItself(t *testing.T) {
	l := New(t.TempDir(), quiet)
	if err := os.WriteFile(l.files.path, []byte(`{"began":"20`), 0o600); err != nil {
		t.Fatal(err)
	}
	l.Record(api.Use{Path: strings.Repeat("x", 2*MaxText)})
	if got := paths(t, l, Filter{}); len(got) != 1 || len(got[0]) != MaxText {
		t.Errorf("got %v", got)
	}
}

func FuzzDamagedFile(f *testing.F) {
	f.Add(`{"uses":[{"site":"a"}],"which":[0,-1,7],"after_ms":[1,2]}`)
	f.Fuzz(func(t *testing.T, text string) {
		if err := readBatches(strings.NewReader(text), Filter{},
			func(api.AuditEntry) error { return nil }); err != nil {
			t.Fatal(err)
		}
	})
}
