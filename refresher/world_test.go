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
)

type every time.Duration

func (e every) Next(t time.Time) time.Time { return t.Add(time.Duration(e)) }

func testSite() *site.Site {
	return &site.Site{
		Name: "notes", URL: &url.URL{Scheme: "https", Host: "notes.test"}, AuthPath: "/api/auth", Schedule: every(time.Hour),
		User: "ada@example.com", Password: site.SecretSource{File: "/notes.pw"}, SignInsPerHour: 4,
	}
}

func cookie(name, value string) session.Cookie {
	return session.Cookie{Name: name, Value: value, Domain: "notes.test", HostOnly: true, Path: "/"}
}

// conditions are what a test can change in the world.
type conditions struct {
	lifetime   time.Duration
	fixed      bool // the site extends no session
	down       *site.Failure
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
	site *site.Site
	r    *Refresher

	mu sync.Mutex
	conditions
	sessions  map[string]time.Time // token to expiry
	toldDead  map[string]bool
	issued    int
	passwords []time.Time
	checks    int
	attempts  int
	seed      session.Jar // of the last attempt
	disk      map[string]site.Record
	frozen    bool // the daemon has been killed, so nothing more is saved
	events    []session.Event
}

// inWorld runs test in a bubble. setUp changes the world before the daemon starts.
func inWorld(t *testing.T, setUp func(*world), test func(*world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &world{
			t: t, site: testSite(), conditions: conditions{lifetime: 7 * day, password: rightPassword},
			sessions: map[string]time.Time{}, toldDead: map[string]bool{}, disk: map[string]site.Record{},
		}
		if setUp != nil {
			setUp(w)
		}
		w.start()
		defer func() { w.r.Close() }()
		test(w)
	})
}

func (w *world) start() {
	r, err := start(&deps{now: w.now, Config: Config{
		Store: w, Log: slog.New(slog.DiscardHandler), Check: w.check, Credentials: w.credentials, SignIn: w.signIn, SignOut: w.signOut,
		Lend:     func(*site.Site, *session.Session) error { return nil },
		Announce: func(_ *site.Site, ev session.Event) { w.set(func() { w.events = append(w.events, ev) }) },
	}})
	if err != nil {
		w.t.Fatal(err)
	}
	w.r = r
	w.reload(nil)
}

func (w *world) reload(change func(*site.Site)) {
	site := *w.site
	if change != nil {
		change(&site)
	}
	w.set(func() { w.site = &site })
	w.r.Configure([]*site.Site{&site}, nil)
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

func (w *world) revoke() { w.set(func() { clear(w.sessions) }) }

func (w *world) sent() int { return read(w, func() int { return len(w.passwords) }) }

func (w *world) checked() int { return read(w, func() int { return w.checks }) }

func (w *world) told(t session.EventType) int {
	return read(w, func() int {
		return len(slices.DeleteFunc(slices.Clone(w.events), func(ev session.Event) bool { return ev.Type != t }))
	})
}

func (w *world) keeper() *Keeper {
	k, err := w.r.Keeper("notes")
	if err != nil {
		w.t.Fatal(err)
	}
	return k
}

func (w *world) status() session.Status { return w.keeper().status() }

// ask gets the session as a caller does, and holds it to rule 5.
func (w *world) ask(a Ask) (*session.Session, error) {
	w.t.Helper()
	s, err := w.keeper().wait(context.Background(), a)
	if err == nil {
		synctest.Wait()
		w.set(func() {
			if !s.ExpiresAt.IsZero() && !w.clock().Before(s.ExpiresAt) {
				w.t.Errorf("served at %v a session that expired at %v", w.clock(), s.ExpiresAt)
			}
		})
	}
	return s, err
}

// token returns a token that must work.
func (w *world) token(a Ask) string {
	w.t.Helper()
	s, err := w.ask(a)
	if err != nil {
		w.t.Fatalf("no session: %v", err)
	}
	if !w.works(s.Token.Reveal()) {
		w.t.Fatalf("the site refuses the token %s", s.Token.Reveal())
	}
	return s.Token.Reveal()
}

// refused expects that error, without any wait.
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

func (w *world) works(token string) bool {
	return read(w, func() bool { return w.clock().Before(w.sessions[token]) })
}

func equal[T comparable](w *world, what string, got, want T) {
	w.t.Helper()
	if got != want {
		w.t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

// newSession needs the lock.
func (w *world) newSession() session.Jar {
	w.issued++
	c := cookie("session_token", fmt.Sprint("token-", w.issued))
	c.Expires = w.clock().Add(w.lifetime)
	w.sessions[c.Value] = c.Expires
	return session.NewJar(c)
}

func (w *world) byHand() session.Jar { return read(w, w.newSession) }

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// check answers as the site stood when the request arrived.
func (w *world) check(ctx context.Context, _ *site.Site, jar session.Jar) site.Check {
	check := read(w, func() site.Check {
		w.checks++
		c, _ := jar.Get("session_token")
		now, expires := w.clock(), w.sessions[c.Value]
		if w.down != nil || c.Expired(now) || !now.Before(expires) {
			return site.Check{Failure: w.down}
		}
		if !w.fixed && expires.Sub(now) <= w.lifetime*6/7 {
			expires = now.Add(w.lifetime)
			w.sessions[c.Value] = expires
		}
		return site.Check{Alive: true, ExpiresAt: expires, TokenCookie: c.Name, Identity: site.Identity{Email: "ada@example.com"}}
	})
	if c, _ := jar.Get("session_token"); sleep(ctx, 50*time.Millisecond) == nil && check.Failure == nil && !check.Alive {
		w.set(func() { w.toldDead[c.Value] = true })
	}
	return check
}

func (w *world) credentials(context.Context, *site.Site) (site.Secrets, error) {
	c := read(w, func() conditions { return w.conditions })
	return site.Secrets{Password: session.NewSecret(c.password)}, c.noPassword
}

func (w *world) signIn(ctx context.Context, a site.Attempt) (session.Jar, error) {
	c := read(w, func() conditions { w.attempts++; w.seed = a.Seed; return w.conditions })
	if _, ok := a.Seed.Get("session_token"); ok {
		w.t.Error("Chrome was seeded with the old session")
	}
	if err := sleep(ctx, 300*time.Millisecond); err != nil {
		return session.Jar{}, err
	}
	if c.before != nil {
		return session.Jar{}, c.before
	}
	asked := w.now()
	if err := a.Charge(ctx); err != nil {
		return session.Jar{}, err
	}
	trust := session.NewJar(cookie("trust_device", fmt.Sprint("trust-", w.takePassword(a.Site, asked))))
	switch err := sleep(ctx, 200*time.Millisecond); {
	case err != nil:
		return session.Jar{}, err
	case c.after != nil:
		return trust, c.after
	case a.Password.Reveal() != rightPassword:
		return trust, &site.Failure{Cause: session.CausePasswordRefused, Reason: "the site refused the password"}
	case c.worthless:
		return session.NewJar(cookie("session_token", "worthless")), nil
	}
	return overlay(trust, w.byHand()), nil
}

// takePassword holds a password to rule 4, and returns its number.
func (w *world) takePassword(site *site.Site, asked time.Time) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	now, saved := w.clock(), w.disk["notes"]
	w.passwords = append(w.passwords, now)
	if n := len(saved.Charges); !w.frozen && (n == 0 || saved.Charges[n-1].Before(asked)) {
		w.t.Error("a password was sent before its charge was saved")
	}
	if i := len(w.passwords) - 1 - site.SignInsPerHour; i >= 0 && now.Sub(w.passwords[i]) < time.Hour {
		w.t.Errorf("%d passwords in %v", site.SignInsPerHour+1, now.Sub(w.passwords[i]))
	}
	if saved.LoggedOut && !w.frozen {
		w.t.Error("a password was sent after a logout")
	}
	return len(w.passwords)
}

func (w *world) signOut(_ context.Context, _ *site.Site, jar session.Jar) (bool, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.down != nil {
		return false, w.down
	}
	c, _ := jar.Get("session_token")
	delete(w.sessions, c.Value)
	return true, nil
}

func (w *world) Records() (map[string]site.Record, error) {
	return read(w, func() map[string]site.Record { return maps.Clone(w.disk) }), nil
}

func (w *world) Save(name string, r site.Record) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.diskFull || w.frozen {
		return errors.New("no space left on device")
	}
	w.disk[name] = r
	return nil
}

func (w *world) Delete(name string) error {
	w.set(func() { delete(w.disk, name) })
	return nil
}

func (w *world) Fingerprint(parts ...string) string { return fmt.Sprintf("%q", parts) }

var (
	offline    = &site.Failure{Cause: session.CauseSiteDown, Reason: "the site cannot be reached"}
	crashed    = &site.Failure{Cause: session.CauseBrowser, Reason: "the browser crashed"}
	humanCheck = &site.Failure{Cause: session.CauseHumanCheck, Reason: "the site wants a person"}
)
