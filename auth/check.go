package auth

import (
	"context"
	"time"

	"github.com/signedin/signedin/auth/internal/betterauth"
	"github.com/signedin/signedin/auth/internal/probe"
	"github.com/signedin/signedin/auth/internal/sight"
	"github.com/signedin/signedin/auth/internal/visit"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// Check implements site.Verifier.
func (b *Browser) Check(ctx context.Context, s site.Subject, _ bool) site.Check {
	v := visit.New(s)
	recipe := site.Recipe{Basis: s.Site.Basis(), LearnedAt: time.Now()}
	var check site.Check
	if s.Site.CheckURL != nil {
		check = probe.Check(ctx, v)
		recipe.Kind, recipe.Carriers = site.KindProbe, probe.Carriers(v.Lent().Jar)
	} else {
		var token string
		check, token = betterauth.Check(ctx, v)
		recipe.Kind, recipe.AnyAgent = site.KindBetterAuth, true
		recipe.TrustFor, recipe.CheckEvery = 15*time.Second, time.Hour
		if token != "" {
			recipe.Carriers = []session.Place{{Area: session.AreaCookie, Name: token}}
		}
	}
	if check.Alive || check.Failure != nil {
		check.Changes = v.Changes
	}
	if check.Alive && s.Recipe.Basis != recipe.Basis {
		check.Recipe = &recipe
	}
	return check
}

// judge returns the judge of a browser that is signing in to s.
func (b *Browser) judge(s site.Subject) sight.Judge {
	return func(ctx context.Context, seen sight.Sighting) site.Check {
		return b.Check(ctx, s.Holding(seen.Credential), false)
	}
}
