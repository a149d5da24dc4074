package refresher

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// kind is a way for a site to keep its sessions.
type kind string

const (
	// stated says who is signed in and until when, as better-auth does.
	stated kind = "stated"
	// probed says neither, and has a load balancer's cookie beside its own.
	probed kind = "probed"
	// provided signs in at a provider, whose cookie has the same name as its own.
	provided kind = "provided"
	// bearer keeps a token in storage, and renews it with one request.
	bearer kind = "bearer"
	// singleUse replaces its cookie in every answer.
	singleUse kind = "single-use"
)

var kinds = []kind{stated, probed, provided, bearer, singleUse}

const (
	origin      = "https://notes.test"
	tokenName   = "session_token"
	checkTime   = 50 * time.Millisecond
	providerFor = 30 * day
)

var tokenItem = session.Place{Area: session.AreaLocal, Name: "auth", Field: "/token"}

func (k kind) site() *site.Site {
	s := testSite()
	switch k {
	case probed:
		s.CheckURL = s.URL.JoinPath("me")
	case provided:
		s.LoginOrigins = []*url.URL{{Scheme: "https", Host: "notes.test:9443"}}
	}
	return s
}

func (k kind) recipe() *site.Recipe {
	r := &site.Recipe{Kind: site.KindProbe, Carriers: []session.Place{{Area: session.AreaCookie, Name: tokenName}}}
	switch k {
	case stated:
		r.Kind, r.TrustFor = site.KindBetterAuth, 15*time.Second
	case probed:
		r.Spares = []string{spareName}
	case bearer:
		r.Carriers, r.Renewal = []session.Place{tokenItem}, &site.Request{}
	}
	return r
}

func cookie(name, value string) session.Cookie {
	return session.Cookie{Name: name, Value: value, Domain: "notes.test", HostOnly: true, Path: "/", HTTPOnly: true, Port: 443}
}

func isProviders(c session.Cookie) bool { return c.Port == 9443 }

func isNeverLent(c session.Cookie) bool { return isProviders(c) || c.Name == "trust_device" }

// app is the site's side of the world. Its methods that take no context need the world's lock.
type app struct {
	sessions  map[string]time.Time // token to expiry
	owners    map[string]string    // token to user, if that is not ada
	toldDead  map[string]bool
	remembers bool // the provider knows the person
	issued    int

	passwords []time.Time
	codes     []time.Time // what each call for a code was told of the last
	checks    int
	attempts  int // by password
	visits    int
	seed      site.Credential // of the last attempt by password
}

func newApp() app {
	return app{sessions: map[string]time.Time{}, owners: map[string]string{}, toldDead: map[string]bool{}}
}

func (w *world) revoke() { w.set(func() { clear(w.sessions) }) }

func (w *world) works(token string) bool {
	return read(w, func() bool { return w.clock().Before(w.sessions[token]) })
}

func (w *world) issue(expires time.Time) site.Credential {
	w.issued++
	token := fmt.Sprint("token-", w.issued)
	w.sessions[token] = expires
	if w.kind == bearer {
		item := session.Item{Origin: origin, Area: session.AreaLocal, Key: "auth", Value: fmt.Sprintf(`{"token":%q}`, token)}
		return site.Credential{Storage: session.NewStorage(item)}
	}
	c := cookie(tokenName, token)
	c.Expires = expires
	return site.Credential{Jar: session.NewJar(c)}
}

func (w *world) newSession() site.Credential {
	c := w.issue(w.clock().Add(w.lifetime))
	var other []session.Cookie
	switch w.kind {
	case probed:
		other = append(other, cookie("balancer", "node-1"))
	case provided:
		remembered := cookie(tokenName, "at-the-provider")
		remembered.Port, remembered.Expires, w.remembers = 9443, w.clock().Add(providerFor), true
		other = append(other, remembered)
	}
	return site.Credential{Jar: session.NewJar(other...)}.Over(c)
}

func (w *world) byHand() site.Credential { return read(w, w.newSession) }

// tokenOf returns what the site would receive from s.
func (w *world) tokenOf(s site.Subject) string {
	lent := s.Lent()
	return w.kind.recipe().Carriers[0].Find(lent.Jar.For(s.Site.URL, w.clock()), lent.Storage)
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Check answers as the site stood when the request arrived.
func (w *world) Check(ctx context.Context, s site.Subject, _ bool) site.Check {
	var token string
	var latency time.Duration
	check := read(w, func() site.Check {
		w.checks++
		token, latency = w.tokenOf(s), w.latency
		return w.judge(s, token)
	})
	if sleep(ctx, checkTime+latency) != nil {
		return site.Check{Failure: offline}
	}
	w.set(func() { w.toldDead[token] = check.Failure == nil && !check.Alive })
	return check
}

func (w *world) judge(s site.Subject, token string) site.Check {
	now, expires := w.clock(), w.sessions[token]
	if w.down != nil || w.stray || !now.Before(expires) || s.Site.URL.Host != "notes.test" {
		return site.Check{Failure: w.down}
	}
	check := site.Check{Alive: true}
	if s.Recipe.Kind == "" {
		check.Recipe = w.kind.recipe()
	}
	if !w.fixed && w.kind != bearer && expires.Sub(now) <= w.lifetime*6/7 {
		expires = now.Add(w.lifetime)
		w.sessions[token] = expires
	}
	switch w.kind {
	case stated, bearer:
		check.ExpiresAt, check.Identity.Email = expires, ada
		if other := w.owners[token]; other != "" {
			check.Identity.Email = other
		}
	case singleUse:
		delete(w.sessions, token)
		check.Changes.Cookies = w.issue(expires).Jar
	default:
		again := cookie(tokenName, token)
		again.Expires = expires
		check.Changes.Cookies = session.NewJar(again)
	}
	return check
}

func (w *world) SignOut(_ context.Context, s site.Subject) (bool, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.down != nil {
		return false, w.down
	}
	delete(w.sessions, w.tokenOf(s))
	return true, nil
}

func (w *world) secrets(context.Context, *site.Site) (site.Secrets, error) {
	c := read(w, func() conditions { return w.conditions })
	code := func(_ context.Context, last time.Time) (session.Secret, error) {
		w.set(func() { w.codes = append(w.codes, last) })
		return session.NewSecret("123456"), nil
	}
	return site.Secrets{Password: session.NewSecret(c.password), Code: code}, c.noPassword
}

var asksForPassword = site.Failf(session.CauseNoPassword, "the site asks for a password")

// renew swaps a token that still works for a new one.
func (w *world) renew(ctx context.Context, a site.Attempt) site.Outcome {
	if sleep(ctx, checkTime) != nil {
		return site.Outcome{Failure: offline}
	}
	return read(w, func() site.Outcome {
		switch {
		case w.down != nil:
			return site.Outcome{Failure: w.down}
		case w.fixed || !w.clock().Before(w.sessions[w.tokenOf(a.Subject)]):
			return site.Outcome{Failure: asksForPassword}
		}
		return site.Outcome{Credential: w.newSession()}
	})
}

// visit works only where a provider remembers the person.
func (w *world) visit(ctx context.Context, a site.Attempt) site.Outcome {
	w.set(func() { w.visits++ })
	if sleep(ctx, 300*time.Millisecond) != nil {
		return site.Outcome{Failure: crashed}
	}
	return read(w, func() site.Outcome { return w.arrive(a) })
}

func (w *world) arrive(a site.Attempt) site.Outcome {
	if w.remembers && slices.ContainsFunc(a.Jar.Unexpired(w.clock()).Cookies(), isProviders) {
		return site.Outcome{Credential: w.newSession()}
	}
	return site.Outcome{Failure: asksForPassword}
}

func (w *world) signIn(ctx context.Context, a site.Attempt) site.Outcome {
	c := read(w, func() conditions {
		w.attempts++
		w.seed = a.Credential
		return w.conditions
	})
	a.Note("opened the login page")
	switch {
	case sleep(ctx, 300*time.Millisecond) != nil:
		return site.Outcome{Failure: crashed}
	case c.before != nil:
		return site.Outcome{Failure: c.before}
	}
	if outcome := read(w, func() site.Outcome { return w.arrive(a) }); outcome.Failure == nil {
		return outcome
	}
	asked := w.now()
	if a.Charge(ctx) != nil {
		return site.Outcome{Failure: crashed}
	}
	trust := cookie("trust_device", fmt.Sprint("trust-", w.takePassword(a.Site, asked)))
	outcome := site.Outcome{Credential: site.Credential{Jar: session.NewJar(trust)}}
	_, codeErr := a.Code(ctx)
	switch {
	case codeErr != nil || sleep(ctx, 200*time.Millisecond) != nil:
		return site.Outcome{Failure: crashed}
	case c.after != nil:
		outcome.Failure = c.after
	case a.Password.Reveal() != rightPassword:
		outcome.Failure = site.Failf(session.CausePasswordRefused, "the site refused the password")
	case c.worthless:
		outcome.Credential.Jar = session.NewJar(cookie(tokenName, "worthless"))
	default:
		outcome.Credential = w.byHand().Over(outcome.Credential)
	}
	return outcome
}

// takePassword holds a password to the rules of the budget, and returns its number.
func (w *world) takePassword(s *site.Site, asked time.Time) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	now, charges := w.clock(), w.accounts[s.AccountID()].Charges
	w.passwords = append(w.passwords, now)
	charged := len(charges) > 0 && !charges[len(charges)-1].Before(asked)
	if !charged && !w.frozen {
		w.t.Error("a password was sent before its charge was saved")
	}
	if i := len(w.passwords) - 1 - s.SignInsPerHour; i >= 0 && now.Sub(w.passwords[i]) < time.Hour {
		w.t.Errorf("%d passwords in %v", s.SignInsPerHour+1, now.Sub(w.passwords[i]))
	}
	if w.disk[s.Name].LoggedOut && !w.frozen {
		w.t.Error("a password was sent after a logout")
	}
	return len(w.passwords)
}
