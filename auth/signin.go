package auth

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/signedin/signedin/auth/internal/form"
	"github.com/signedin/signedin/auth/internal/probe"
	"github.com/signedin/signedin/internal/page"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// SignIn is the site.Method for site.ByPassword. It begins as a
// visit does: the password is typed only if the site asks for it.
func (b *Browser) SignIn(ctx context.Context, a site.Attempt) site.Outcome {
	options := form.Options{Screenshot: b.ScreenshotPath(a.Site.Name)}
	charge, typed := a.Charge, new(atomic.Bool)
	a.Charge = func(ctx context.Context) error {
		typed.Store(true)
		return charge(ctx)
	}
	seed := a.WithoutSession(time.Now())
	if !a.Live {
		seed.Storage = seed.Storage.Merge(sharedItems(a.Subject))
	}
	first := b.drive(ctx, a, seed, options)

	// What a page has stored may make it believe that it is signed in, and show no form.
	foundNoForm := first.Failure != nil && first.Failure.Cause == session.CauseNoForm
	if !foundNoForm || typed.Load() || a.Holding(seed).Lent().IsEmpty() {
		return first
	}
	return b.drive(ctx, a, a.Holding(first.Credential).Unlent(), options)
}

// sharedItems returns the items of which the session is only one field. A refresh token may be another.
func sharedItems(s site.Subject) session.Storage {
	return s.Storage.Filter(func(i session.Item) bool {
		return slices.ContainsFunc(s.Carriers(), func(p session.Place) bool { return p.HoldsItem(i) && len(p.Field) > 1 })
	})
}

// Visit is the site.Method for site.ByVisit. It runs up to two headless
// Chromes, one after the other.
func (b *Browser) Visit(ctx context.Context, a site.Attempt) site.Outcome {
	// Nothing on a better-auth site's page renews more than a check does.
	if a.Recipe.Kind == site.KindBetterAuth && len(a.Site.LoginOrigins) == 0 {
		failure := site.Failf(session.CauseNoPassword, "the site asks for a password")
		return site.Outcome{Credential: a.Credential, Failure: failure}
	}
	options := form.Options{TypesNothing: true}
	first := b.drive(ctx, a, a.Credential, options)
	if !a.Live || first.Failure != nil {
		return first
	}

	after := a
	after.Credential, after.Recipe = first.Credential, cmp.Or(first.Recipe, a.Recipe)
	renewed := !slices.Equal(after.CarrierValues(), after.Holding(a.Credential).CarrierValues())
	// While the session works, an app has no cause to ask its provider, and many pages renew only after a 401.
	var seed site.Credential
	switch {
	case renewed:
		return first
	case holdsProviderCookies(after.Subject):
		seed = after.WithoutSession(time.Now())
	case holdsRefreshToken(after.Subject):
		seed = probe.Spoiled(after.Subject)
	default:
		return first
	}
	second := b.drive(ctx, after, seed, options)
	if second.Failure == nil {
		second.Recipe = cmp.Or(second.Recipe, first.Recipe)
		return second
	}
	first.Credential = after.Holding(second.Credential).Unlent().Over(first.Credential)
	first.Proof = nil // It is no longer fresh.
	return first
}

func holdsProviderCookies(s site.Subject) bool {
	return slices.ContainsFunc(s.Jar.Cookies(), func(c session.Cookie) bool {
		return slices.ContainsFunc(s.Site.LoginOrigins, c.BelongsTo)
	})
}

// holdsRefreshToken reports whether a value besides the session's token is named like one that renews it.
func holdsRefreshToken(s site.Subject) bool {
	token, lent := s.Token(), s.Lent()
	renews := func(name, value string) bool {
		return page.Mentions(name, "refresh") && page.LooksRandom(value) && value != token
	}
	inCookie := slices.ContainsFunc(lent.Jar.Cookies(), func(c session.Cookie) bool { return renews(c.Name, c.Value) })
	inStorage := slices.ContainsFunc(lent.Storage.Items(), func(i session.Item) bool {
		isField := func(leaf page.Leaf) bool { return renews(leaf.Field, leaf.Value) }
		return renews(i.Key, i.Value) || slices.ContainsFunc(page.Leaves(i.Value), isField)
	})
	return token != "" && (inCookie || inStorage)
}

// drive makes the attempt in a Chrome that starts with seed.
func (b *Browser) drive(ctx context.Context, a site.Attempt, seed site.Credential, options form.Options) site.Outcome {
	options.Judge, options.Log = b.judge(a.Subject), b.log()
	a.Credential = seed.Kept(a.Site)
	c, failure := b.startHeadless(ctx, a.Subject)
	if failure != nil {
		return site.Outcome{Credential: a.Credential, Failure: failure}
	}
	defer c.close()
	return form.Drive(ctx, c.Chrome, a, options)
}

// ScreenshotPath is where the picture of a site's last failure is, or "" if none is taken.
func (b *Browser) ScreenshotPath(name string) string {
	if b.Screenshots == "" {
		return ""
	}
	return filepath.Join(b.Screenshots, name+".png")
}
