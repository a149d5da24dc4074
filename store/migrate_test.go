package store

import (
	"bufio"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"testing"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/internal/testing/seed"
)

func TestFormat1(t *testing.T) {
	want := contents{
		Records:  map[string]site.Record{"notes": sampleRecord(), "blank": {}},
		Accounts: map[site.AccountID]site.Account{site.Unclaimed("notes"): sampleAccount()},
		Grants:   []site.Grant{sampleGrant()},
		Claims:   map[string]site.SinkClaims{"notes": {Inherited: true}},
	}
	p := fixture(t)
	for range 2 {
		s := p.open(t)
		wantContents(t, contentsOf(t, s), want)
		const fingerprint = "6d4a3cf093865f5c8c2ff469148812879e7228d6417d085efe0d2a56e8fb15ef"
		if got := s.Fingerprint("ada", "password"); got != fingerprint {
			t.Errorf("fingerprint = %s; a change would lift every stored stop", got)
		}
		must(t, s.Close())
	}
}

// The end-to-end tests had the program itself write this store, and run the daemon on it.
func TestStoreThatTheFirstReleaseWrote(t *testing.T) {
	got := contentsOf(t, fixtureOf(t, "0.1.0").open(t))
	notes := got.Records["notes"]
	if token, _ := notes.Live.Jar.Get("sid"); token.Value != "notes" || !notes.Live.Exists() {
		t.Errorf("notes is %+v", notes)
	}
	if len(got.Grants) != 1 || got.Grants[0].URL != "http://127.0.0.1:28417" {
		t.Errorf("the grants are %+v", got.Grants)
	}
	if len(got.Claims) != 2 || !got.Claims["notes"].Inherited || !got.Claims["nothing_lasts"].Inherited {
		t.Errorf("only the sites that signed in may inherit sinks: %+v", got.Claims)
	}
	delete(got.Records, "notes")
	for name := range got.Records { // each is named after its stop
		stops := got.Accounts[site.Unclaimed(name)].Stops
		if len(stops) != 1 || string(stops[0].Cause) != name || stops[0].Fingerprint == "" {
			t.Errorf("the stops of %s are %+v", name, stops)
		}
	}
	if len(got.Records) != 8 {
		t.Errorf("%d stopped sites came through", len(got.Records))
	}
}

// migratorEnv turns the test binary into a process that opens the store in the folder it names.
const migratorEnv = "STORE_TEST_MIGRATOR"

// migrateAndWait prints a line before it opens the store and one after, and then waits to be killed.
func migrateAndWait(p place) {
	fmt.Println("opening")
	if _, err := Open(p.db, p.key, false); err != nil {
		log.Fatal(err)
	}
	fmt.Println("open")
	time.Sleep(time.Hour)
}

// largeFormat1 returns the fixture with many copies of its site, so that a migration takes a while.
func largeFormat1(t *testing.T) place {
	p := fixture(t)
	k, err := readKeys(p.key, false)
	must(t, err)
	db, err := bolt.Open(p.db, 0o600, nil)
	must(t, err)
	err = db.Update(func(tx *bolt.Tx) error {
		sites := tx.Bucket([]byte(sitesBucket))
		plain, err := k.open(nil, sitesBucket, "notes", sites.Get([]byte("notes")))
		for i := range 200 {
			name := fmt.Sprint("site", i)
			err = errors.Join(err, setEntry(sites, name, k.seal(sitesBucket, name, plain)))
		}
		return err
	})
	must(t, errors.Join(err, db.Close()))
	return p
}

// killMigration kills a migration of a copy of old after delay, or once it has
// ended. It returns the copy, and how long the process lived.
func killMigration(t *testing.T, old place, delay time.Duration) (place, time.Duration) {
	dir := t.TempDir()
	p := placeIn(dir)
	writeFile(t, p.db, readFile(t, old.db))
	writeFile(t, p.key, readFile(t, old.key))

	cmd := exec.Command(os.Args[0])
	cmd.Env, cmd.Stderr = append(os.Environ(), migratorEnv+"="+dir), os.Stderr
	stdout, err := cmd.StdoutPipe()
	must(t, errors.Join(err, cmd.Start()))
	lines := bufio.NewScanner(stdout)
	lines.Scan()
	began := time.Now()
	defer time.AfterFunc(delay, func() { _ = cmd.Process.Kill() }).Stop()
	lines.Scan()
	took := time.Since(began)
	_ = cmd.Process.Kill()
	if err := cmd.Wait(); cmd.ProcessState.Exited() {
		t.Fatalf("the migration failed: %v", err)
	}
	return p, took
}

func TestKilledInMidMigration(t *testing.T) {
	old := largeFormat1(t)
	whole, took := killMigration(t, old, time.Hour)
	want := contentsOf(t, whole.open(t))
	if len(want.Records) != 202 || len(want.Accounts) != 201 {
		t.Fatalf("%d records and %d accounts came through", len(want.Records), len(want.Accounts))
	}
	random := rand.New(rand.NewPCG(seed.Value(), 0))
	var written int
	for range 25 {
		// The delay only picks the moment; any moment must do. The file is written towards the end.
		p, _ := killMigration(t, old, took/2+time.Duration(random.Int64N(int64(took/2))))
		if string(readFile(t, p.db)) != string(readFile(t, old.db)) {
			written++
		}
		wantContents(t, contentsOf(t, p.open(t)), want)
	}
	t.Logf("%d of the kills came after the first write", written)
}
