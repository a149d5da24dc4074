package auth

import (
	"context"
	"time"

	"github.com/signedin/signedin/auth/internal/betterauth"
	"github.com/signedin/signedin/auth/internal/form"
	"github.com/signedin/signedin/auth/internal/replay"
	"github.com/signedin/signedin/auth/internal/signout"
	"github.com/signedin/signedin/auth/internal/visit"
	"github.com/signedin/signedin/internal/site"
)

// SignOut implements site.Verifier.
func (b *Browser) SignOut(ctx context.Context, s site.Subject) (bool, error) {
	if s.Recipe.Kind == site.KindBetterAuth && s.Site.LogoutURL == nil {
		return betterauth.SignOut(ctx, visit.New(s))
	}
	check := b.Check(ctx, s, s.Recipe.Kind == "")
	if check.Failure == nil && !check.Alive && s.Recipe.Renewal != nil {
		// The token may only have run out, and what renews it would outlive the sign-out.
		if renewed, failure := replay.Renew(ctx, s); failure == nil {
			s = s.Holding(renewed)
			check = b.Check(ctx, s, false)
		}
	}
	if check.Failure != nil {
		return false, check.Failure
	}
	if !check.Alive {
		return true, nil
	}

	s.Credential = s.With(check.Changes, time.Now())
	if check.Recipe != nil {
		s.Recipe = check.Recipe
	}
	if s.Recipe.Kind == site.KindBetterAuth && s.Site.LogoutURL == nil {
		return betterauth.SignOut(ctx, visit.New(s))
	}
	// The sign-out carries a remember-me cookie, so that the site can end that too, but is judged on what was lent.
	checkLent := func(ctx context.Context, c site.Credential) site.Check {
		lent := s.Holding(c).WithoutSpares()
		if check := b.Check(ctx, lent, false); check.Failure == nil {
			return check
		}
		// One who has signed out may get another answer than the stranger that the recipe knows.
		return b.Check(ctx, lent, true)
	}
	return signout.End(ctx, s, checkLent, b.presser(s))
}

// presser gives its browser nothing of a provider's, so that the session there is left alone.
func (b *Browser) presser(s site.Subject) signout.Presser {
	return func(ctx context.Context, held site.Credential) (site.Credential, bool) {
		own := s.Holding(s.Holding(held).Lent())
		c, failure := b.startHeadless(ctx, own)
		if failure != nil {
			return held, false
		}
		defer c.close()
		return form.Leave(ctx, c.Chrome, own)
	}
}
