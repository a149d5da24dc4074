package refresher

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	day           = 24 * time.Hour
	rightPassword = "right"
	ada           = "ada@example.com"
)

type every time.Duration

func (e every) Next(t time.Time) time.Time { return t.Add(time.Duration(e)) }

func testSite() *site.Site {
	return &site.Site{
		Name: "notes", URL: &url.URL{Scheme: "https", Host: "notes.test"}, AuthPath: "/api/auth", Schedule: every(time.Hour),
		User: ada, Password: site.SecretSource{File: "/notes.pw"}, SignInsPerHour: 4,
	}
}

// conditions are what a test can change in the world.
type conditions struct {
	lifetime   time.Duration
	fixed      bool // the site extends no session
	down       *site.Failure
	stray      bool          // a gateway calls every session dead
	latency    time.Duration // of a check, besides the usual
	password   string        // what the password file holds
	noPassword error         // from reading it
	before     *site.Failure // ends a sign-in before the password
	after      *site.Failure // and after it
	worthless  bool          // a sign-in gives cookies that are no session
	diskFull   bool
	slept      time.Duration // how far the wall clock is ahead of the timers
}

// world is a site, a disk and a clock around a real Refresher. It fails the
// test when one of the refresher's rules is broken. It must be used in a
// synctest bubble.
type world struct {
	t    *testing.T
	kind kind
	site *site.Site
	r    *Refresher

	mu sync.Mutex
	conditions
	app
	disk     map[string]site.Record
	accounts map[site.AccountID]site.Account
	frozen   bool // the daemon has been killed, so nothing more is saved
	saves    int
	events   []session.Event
}

// inWorld runs test in a bubble, on a site like better-auth. setUp changes the
// world before the daemon starts.
func inWorld(t *testing.T, setUp func(*world), test func(*world)) {
	t.Helper()
	inWorldOf(t, stated, setUp, test)
}

func inWorldOf(t *testing.T, k kind, setUp func(*world), test func(*world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &world{
			t: t, kind: k, site: k.site(), conditions: conditions{lifetime: 7 * day, password: rightPassword}, app: newApp(),
			disk: map[string]site.Record{}, accounts: map[site.AccountID]site.Account{},
		}
		if setUp != nil {
			setUp(w)
		}
		w.start()
		defer func() { w.r.Close() }()
		test(w)
	})
}

// inEachWorld runs test once for each kind of site.
func inEachWorld(t *testing.T, setUp func(*world), test func(*world)) {
	t.Helper()
	for _, k := range kinds {
		t.Run(string(k), func(t *testing.T) { inWorldOf(t, k, setUp, test) })
	}
}

func (w *world) start() {
	r, err := start(&deps{now: w.now, Config: Config{
		Store: w, Log: slog.New(slog.DiscardHandler), Verifier: w, Secrets: w.secrets,
		Methods:    map[site.Way]site.Method{site.ByRequest: w.renew, site.ByVisit: w.visit, site.ByPassword: w.signIn},
		WriteSinks: func(*site.Site, *session.Session) error { return nil },
		Announce:   func(_ *site.Site, ev session.Event) { w.set(func() { w.events = append(w.events, ev) }) },
	}})
	if err != nil {
		w.t.Fatal(err)
	}
	w.r = r
	w.reload(nil)
}

func (w *world) reload(change func(*site.Site)) (notes []string) {
	edited := *w.site
	if change != nil {
		change(&edited)
	}
	w.set(func() { w.site = &edited })
	return w.r.Configure([]*site.Site{&edited}, nil)
}

// crash restarts the daemon with only what it had saved.
func (w *world) crash() {
	w.set(func() { w.frozen = true })
	w.r.Close()
	w.set(func() { w.frozen = false })
	w.start()
}

func (w *world) set(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
}

func read[T any](w *world, get func() T) (v T) {
	w.set(func() { v = get() })
	return v
}

func (w *world) now() time.Time { return read(w, w.clock) }

func (w *world) clock() time.Time { return time.Now().Round(0).Add(w.slept) }

func (w *world) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (w *world) sent() int { return read(w, func() int { return len(w.passwords) }) }

func (w *world) checked() int { return read(w, func() int { return w.checks }) }

func (w *world) told(t session.EventType) int {
	return read(w, func() int {
		return len(slices.DeleteFunc(slices.Clone(w.events), func(ev session.Event) bool { return ev.Type != t }))
	})
}

func (w *world) keeper() *Keeper {
	k, err := w.r.Keeper(w.site.Name)
	if err != nil {
		w.t.Fatal(err)
	}
	return k
}

func (w *world) status() session.Status { return w.keeper().status() }

// afterA401 is what a tool asks when the site has refused it.
var afterA401 = Ask{Check: CheckIfPossible}

// ask gets the session as a caller does, and holds it to the rules of lending.
func (w *world) ask(a Ask) (*session.Session, error) {
	w.t.Helper()
	s, err := w.keeper().wait(context.Background(), a)
	if err != nil {
		return nil, err
	}
	if now := w.now(); !s.ExpiresAt.IsZero() && !now.Before(s.ExpiresAt) {
		w.t.Errorf("served at %v a session that expired at %v", now, s.ExpiresAt)
	}
	if slices.ContainsFunc(s.Jar.Cookies(), isNeverLent) {
		w.t.Error("lent a cookie that must only seed a browser")
	}
	synctest.Wait()
	return s, nil
}

// token returns a token that must work.
func (w *world) token(a Ask) string {
	w.t.Helper()
	s, err := w.ask(a)
	if err != nil {
		w.t.Fatalf("no session: %v", err)
	}
	if !w.works(s.Token.Reveal()) {
		w.t.Fatalf("the site refuses the token %q", s.Token.Reveal())
	}
	return s.Token.Reveal()
}

// refused expects that error, with next to no wait.
func (w *world) refused(a Ask, code session.Code, words string) session.Error {
	w.t.Helper()
	synctest.Wait()
	began := time.Now()
	_, err := w.ask(a)
	if !errors.Is(err, code) || !strings.Contains(err.Error(), words) {
		w.t.Fatalf("got %v, want %s with %q", err, code, words)
	}
	if waited := time.Since(began); waited > 2*time.Second {
		w.t.Fatalf("waited %v for %v", waited, err)
	}
	return *session.AsError(err, "")
}

func (w *world) adopt() {
	w.t.Helper()
	if err := w.keeper().Adopt(context.Background(), w.byHand()); err != nil {
		w.t.Fatal(err)
	}
}

func noPassword(w *world) { w.site.Password = site.SecretSource{} }

func equal[T comparable](w *world, what string, got, want T) {
	w.t.Helper()
	if got != want {
		w.t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func (w *world) Records() (map[string]site.Record, error) {
	return read(w, func() map[string]site.Record { return maps.Clone(w.disk) }), nil
}

func (w *world) Accounts() (map[site.AccountID]site.Account, error) {
	return read(w, func() map[site.AccountID]site.Account { return maps.Clone(w.accounts) }), nil
}

func (w *world) write(change func()) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.diskFull || w.frozen {
		return errors.New("no space left on device")
	}
	w.saves++
	change()
	return nil
}

func (w *world) Save(name string, r site.Record) error { return w.write(func() { w.disk[name] = r }) }

func (w *world) Delete(name string) error { return w.write(func() { delete(w.disk, name) }) }

func (w *world) SaveAccount(id site.AccountID, a site.Account) error {
	return w.write(func() { w.accounts[id] = a })
}

func (w *world) DeleteAccount(id site.AccountID) error {
	return w.write(func() { delete(w.accounts, id) })
}

func (w *world) Fingerprint(parts ...string) string { return fmt.Sprintf("%q", parts) }

var (
	offline    = site.Failf(session.CauseSiteDown, "the site cannot be reached")
	crashed    = site.Failf(session.CauseBrowser, "the browser crashed")
	humanCheck = site.Failf(session.CauseHumanCheck, "the site wants a person")
)
