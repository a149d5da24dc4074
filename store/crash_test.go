package store

import (
	"bufio"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/signedin/signedin/internal/site"
)

// saverEnv turns the test binary into a process that saves in the folder it names.
const saverEnv = "STORE_TEST_SAVER"

// saveUntilKilled prints 0 before it opens the store, then each number that it has saved.
func saveUntilKilled(p place) {
	fmt.Println(0)
	s, err := Open(p.db, p.key, true)
	for n := 1; err == nil; n++ {
		if err = s.Save("notes", numbered(n)); err == nil {
			fmt.Println(n)
		}
	}
	log.Fatal(err)
}

func TestKilledAtAnyMoment(t *testing.T) {
	for round := range 40 {
		dir := t.TempDir()
		cmd := exec.Command(os.Args[0])
		cmd.Env, cmd.Stderr = append(os.Environ(), saverEnv+"="+dir), os.Stderr
		stdout, err := cmd.StdoutPipe()
		must(t, errors.Join(err, cmd.Start()))
		lines := bufio.NewScanner(stdout)
		lines.Scan()
		// The delay only picks the moment; any moment must do.
		time.AfterFunc(time.Duration(round*round)*15*time.Microsecond, func() { _ = cmd.Process.Kill() })
		acknowledged := 0
		for lines.Scan() {
			acknowledged, _ = strconv.Atoi(lines.Text())
		}
		if err := cmd.Wait(); cmd.ProcessState.Exited() {
			t.Fatalf("the saver ended by itself: %v", err)
		}

		if got := records(t, placeIn(dir).open(t))["notes"].Strikes.Total; got < acknowledged {
			t.Errorf("save %d was acknowledged, and %d is in the store", acknowledged, got)
		}
		if files, _ := filepath.Glob(filepath.Join(dir, "*", "*")); len(files) != 2 {
			t.Errorf("left behind: %v", files)
		}
	}
}

// inOwnProcess runs the test's body in a new process, where a limit on files
// cannot hit those that "go test" itself writes.
func inOwnProcess(t *testing.T, body func(*testing.T)) {
	const env = "STORE_TEST_OWN_PROCESS"
	if os.Getenv(env) != "" {
		body(t)
		return
	}
	cmd := exec.Command(os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), env+"=1")
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()) {
		t.Fatalf("%v\n%s", err, out)
	}
}

// withDiskFullAt runs f while no file can be written past size bytes. The limit
// binds root too.
func withDiskFullAt(t *testing.T, size uint64, f func() error) error {
	var old syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &old))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: size, Max: old.Max}))
	defer func() { must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &old)) }()
	return f()
}

func TestFullDisk(t *testing.T) {
	inOwnProcess(t, func(t *testing.T) {
		fullDiskAtFirstStart(t)
		fullDiskAtSave(t)
		fullDiskAtMigration(t)
		fullDiskAtLaterStart(t)
	})
}

func fullDiskAtSave(t *testing.T) {
	p := fixture(t)
	s := p.open(t)
	for _, record := range []site.Record{numbered(1), recordOfSize(1 << 20)} {
		before := records(t, s)["notes"]
		wantError(t, withDiskFullAt(t, 2*fixturePage, func() error { return s.Save("notes", record) }), "cannot write the store")
		if !sameRecord(records(t, s)["notes"], before) {
			t.Error("a failed save changed the record")
		}
		must(t, errors.Join(s.Save("notes", record), s.Close()))
		if s = p.open(t); !sameRecord(records(t, s)["notes"], record) {
			t.Error("the save after the failed one is lost")
		}
	}
}

func fullDiskAtMigration(t *testing.T) {
	p := fixture(t)
	wantError(t, withDiskFullAt(t, 2*fixturePage, func() error {
		_, err := Open(p.db, p.key, false)
		return err
	}), "cannot write the store")
	wantContents(t, contentsOf(t, p.open(t)), contentsOf(t, fixture(t).open(t)))
}

func fullDiskAtLaterStart(t *testing.T) {
	p := placeIn(t.TempDir())
	must(t, p.withSites(t, 9).Close())
	for room := 0; room <= len(readFile(t, p.db)); room += fixturePage {
		must(t, withDiskFullAt(t, uint64(room), func() error { return p.open(t).Close() }))
	}
}

func fullDiskAtFirstStart(t *testing.T) {
	p := placeIn(t.TempDir())
	for _, tt := range []struct {
		room  uint64
		words string
	}{{10, "cannot make the key"}, {5000, "cannot make the store"}} {
		wantError(t, withDiskFullAt(t, tt.room, func() error {
			_, err := Open(p.db, p.key, true)
			return err
		}), tt.words)
	}
	must(t, p.open(t).Save("notes", sampleRecord()))
}
