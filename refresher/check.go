package refresher

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/signedin/signedin/session"
)

// checkEnded is the result of a check.
type checkEnded struct {
	job   uint64
	check session.Check
	fresh session.Revision // for use if the credential changed
}

func (ev checkEnded) apply(m *machine, now time.Time) {
	j, ok := m.finish(ev.job)
	if !ok {
		return
	}
	check, candidate := ev.check, m.rec.Candidate.Len() > 0
	m.lastCheck = now
	if check.Failure == nil && check.Alive && !candidate && m.rec.Revision == "" {
		check.Failure = errAnyoneIsAlive
	}
	dead := check.Failure == nil && !check.Alive
	if dead && !candidate && j.revision != m.rec.Revision && m.overtaken < 3 {
		// It judged a value that has since been replaced. A site that hands
		// every signed-out visitor a new value would keep that up for ever.
		m.overtaken++
		m.hinted, m.wantValid = true, max(m.wantValid, j.valid)
		return
	}
	m.checked, m.overtaken = j.id, 0
	if j.hinted && !dead {
		m.falseAlarms++
	}
	if check.Failure != nil {
		m.checkFailed(check.Failure, now)
		return
	}

	if m.checkRetry.failure != nil {
		m.announce(session.EventRecovered, "the site answers again", now)
	}
	m.checkRetry, m.unsaved = backoff{}, saveNow
	if dead {
		m.counts.ChecksSignedOut++
	} else {
		m.counts.ChecksAlive++
	}
	switch {
	case candidate:
		m.judgeCandidate(check, j.follows, ev.fresh, now)
	case check.Alive:
		m.stillAlive(check, j.valid, ev.fresh, now)
	default:
		m.signedOut(now)
		m.trySignIn(now)
	}
}

var errAnyoneIsAlive = &session.Failure{
	Cause:  session.CauseSetup,
	Reason: "the check passes with no cookies at all, so it proves nothing (set check_url to a page that needs a session)",
}

func (m *machine) checkFailed(f *session.Failure, now time.Time) {
	m.counts.ChecksUnknown++
	if m.checkRetry.failure == nil || m.checkRetry.failure.Cause != f.Cause {
		m.announce(session.EventFailing, f.Reason, now)
	}
	m.checkRetry = m.checkRetry.failed(f, now, time.Second, 2, 5*time.Minute)
	m.checkRetry.eager = true
	m.leaveAlone(f, now)
}

func (m *machine) leaveAlone(f *session.Failure, now time.Time) {
	if f.RetryAfter > 0 {
		m.rec.NotBefore, m.unsaved = now.Add(f.RetryAfter), saveNow
	}
}

func (m *machine) stillAlive(check session.Check, valid time.Duration, fresh session.Revision, now time.Time) {
	extended := m.takeCheck(check, fresh, now)
	if extended {
		m.announce(session.EventRenewed, "", now)
	}
	m.forgiveIfLasting(now)
	m.nearEnd = !extended && m.isNearEnd(now)
	// The lifetime of a session that was handed in may be only its remainder.
	short := m.endsWithin(valid, now) && (valid < m.rec.Lifetime || m.rec.TypedUser == "")
	if short {
		m.forgive()
	}
	if m.nearEnd || short {
		m.trySignIn(now)
	}
}

func (m *machine) endsWithin(d time.Duration, now time.Time) bool {
	return d > 0 && !m.rec.ExpiresAt.IsZero() && m.rec.ExpiresAt.Before(now.Add(d))
}

// takeCheck applies what an "alive" said, and reports whether the expiry moved on.
func (m *machine) takeCheck(check session.Check, fresh session.Revision, now time.Time) bool {
	r := &m.rec
	r.CheckedAt = now
	r.TokenCookie = cmp.Or(r.TokenCookie, check.TokenCookie)
	if _, ok := r.Jar.Get(r.TokenCookie); !ok {
		r.TokenCookie = check.TokenCookie
	}
	r.Identity = cmp.Or(check.Identity, r.Identity)
	m.merge(check.Changes.Cookies(), fresh, now)
	if m.site.CheckURL == nil {
		r.TokenCookie = cmp.Or(check.TokenCookie, r.TokenCookie)
	}

	cookie, _ := r.Jar.Get(m.tokenCookie())
	expires := cmp.Or(check.ExpiresAt, cookie.Expires)
	if now.Sub(expires) > 10*time.Second {
		expires = time.Time{} // the site honours it past its time, by more than clocks differ
	}
	extended := m.setExpiry(expires, now)
	r.Jar = r.Jar.Filter(func(c session.Cookie) bool { return !c.Expired(now) || c.Name == cookie.Name })
	return extended
}

// setExpiry moves the session's expiry, and its cookie's with it. It reports
// whether the session gained time, by more than rounding.
func (m *machine) setExpiry(expires, now time.Time) bool {
	r := &m.rec
	known := !r.ExpiresAt.IsZero()
	extended := known && expires.Sub(r.ExpiresAt) > min(2*time.Second, r.Lifetime/4)
	if !expires.IsZero() && (extended || !known) {
		r.Lifetime = max(expires.Sub(now), 0)
	}
	r.ExpiresAt = expires
	if cookie, _ := r.Jar.Get(m.tokenCookie()); !cookie.Expires.IsZero() && !cookie.Expires.Equal(expires) {
		r.Jar = r.Jar.WithExpiry(cookie.Name, expires)
	}
	return extended
}

// merge applies cookie changes to the live session.
func (m *machine) merge(changes []session.Cookie, fresh session.Revision, now time.Time) {
	before := m.token()
	m.rec.Jar = m.rec.Jar.Merge(changes, now)
	if m.token() != before {
		m.rec.Revision = m.rec.Revision.Rotated(fresh)
	}
}

func (m *machine) signedOut(now time.Time) {
	if m.rec.Revision == "" {
		return
	}
	m.forgiveIfLasting(now)
	m.dropSession(m.seed(now))
	m.announce(session.EventSignedOut, "the site ended the session", now)
}

// dropSession forgets the session and keeps only the given cookies. Who it
// belonged to stays known, since those cookies may sign that person in again.
func (m *machine) dropSession(keep session.Jar) {
	r := &m.rec
	r.Jar, r.Revision, r.ExpiresAt, r.Lifetime, r.ToldAt = keep, "", time.Time{}, 0, time.Time{}
	m.nearEnd, m.hinted, m.wantValid, m.falseAlarms = false, false, 0, 0
	m.unsaved = saveNow
}

// install makes jar, which check found alive, the session.
func (m *machine) install(jar session.Jar, check session.Check, typed string, fresh session.Revision, now time.Time) {
	m.dropSession(overlay(m.rec.Jar.Filter(m.seedOnly), jar))
	r := &m.rec
	r.Revision, r.SignedInAt, r.TypedUser, r.TokenCookie, r.Identity = fresh, now, typed, "", session.Identity{}
	r.Candidate, r.LoggedOut = session.Jar{}, false
	m.takeCheck(check, fresh, now)
	m.checkRetry, m.signInRetry = backoff{}, backoff{}
	m.announce(session.EventSignedIn, "", now)
}

// seedOnly reports whether c is kept for Chrome and never lent.
func (m *machine) seedOnly(c session.Cookie) bool { return m.site.Keeps(c) && !m.site.Lends(c) }

// overlay returns top, and after it the cookies of base that it has none like.
func overlay(base, top session.Jar) session.Jar {
	all := slices.Concat(top.Cookies(), base.Filter(func(old session.Cookie) bool {
		return !slices.ContainsFunc(top.Cookies(), func(c session.Cookie) bool { return c.Name == old.Name && c.Domain == old.Domain })
	}).Cookies())
	return session.NewJar(all[:min(len(all), session.MaxCookies)]...)
}

// isUser reports whether a session may be user's. typed is the name that
// opened it, if the daemon typed one; a site may know it as an alias.
func isUser(user, typed string, who session.Identity) bool {
	known := who.Username
	if strings.Contains(user, "@") {
		known = who.Email
	}
	return user == "" || strings.EqualFold(user, typed) || strings.EqualFold(user, known) || known == "" && typed == ""
}

// cookiesSet is a tool's report of what a response set.
type cookiesSet struct {
	revision session.Revision
	changes  []session.Cookie
	fresh    session.Revision
}

func (ev cookiesSet) apply(m *machine, now time.Time) {
	if !ev.revision.SameSignIn(m.rec.Revision) {
		return
	}
	before := *m
	m.merge(ev.changes, ev.fresh, now)
	if before.token() != "" && m.token() == "" {
		// Only a check can say signed out.
		m.rec, m.hinted = before.rec, true
		return
	}
	if cookie, ok := m.rec.Jar.Get(m.tokenCookie()); ok {
		// better-auth can reissue the cookie without extending the session.
		expires := m.rec.ExpiresAt
		if m.site.CheckURL != nil {
			expires = cookie.Expires
		}
		if m.setExpiry(expires, now) {
			m.nearEnd = false
		}
	}
	sameValue := func(a, b session.Cookie) bool { return a.Name == b.Name && a.Value == b.Value }
	if !slices.EqualFunc(before.rec.Jar.Cookies(), m.rec.Jar.Cookies(), sameValue) {
		m.unsaved = saveNow
	} else if !before.rec.Jar.Equal(m.rec.Jar) {
		m.unsaved = max(m.unsaved, saveLater)
	}
}
