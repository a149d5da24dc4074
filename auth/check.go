package auth

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/signedin/signedin/auth/internal/betterauth"
	"github.com/signedin/signedin/auth/internal/probe"
	"github.com/signedin/signedin/auth/internal/sight"
	"github.com/signedin/signedin/auth/internal/trace"
	"github.com/signedin/signedin/auth/internal/visit"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// retestAfter is how long a probe is believed before a stranger asks for it again.
const retestAfter = time.Hour

// Check implements site.Verifier.
func (b *Browser) Check(ctx context.Context, s site.Subject, mayLearn bool) site.Check {
	return verify(ctx, s, mayLearn, b.look)
}

// verify is Check, with the browser as a function.
func verify(ctx context.Context, s site.Subject, mayLearn bool, look sight.Look) site.Check {
	if !mayLearn {
		look = nil
	}
	if s.Lent().IsEmpty() {
		return checkSiteIsUp(ctx, s, look)
	}
	v := visit.New(s)
	isOutdated := mayLearn && !s.RecipeFits()
	// With no recipe at all, plain requests are the only way to any answer, so those are made even without mayLearn.
	if s.Recipe.Kind == "" || isOutdated {
		return finish(v, newStudy(v).unseen(ctx, look))
	}
	if mayLearn && lacksMemory(s) {
		fetchMemory(ctx, v, look)
	}

	check, misfit := follow(ctx, v)
	switch {
	case !mayLearn:
	case misfit:
		check = orElse(newStudy(v).unseen(ctx, look), check)
	case check.Alive && lacksToken(v.Subject):
		check = orElse(newStudy(v).unseen(ctx, nil), check)
	case check.Alive && s.Recipe.Kind == site.KindProbe && time.Since(s.Recipe.Probe.TestedAt) > retestAfter:
		check = retest(ctx, v, check, look)
	case isSignedOut(check) && hasUnusedHeader(s):
		check = orElse(newStudy(v).unseen(ctx, nil), check)
	}
	return finish(v, check)
}

// judge returns the judge of a browser that is signing in to s.
func (b *Browser) judge(s site.Subject) sight.Judge {
	return func(ctx context.Context, seen sight.Sighting) site.Check {
		v := visit.New(s.Holding(seen.Credential))
		if !s.RecipeFits() {
			if !seen.Settled {
				return site.Check{}
			}
			return finish(v, newStudy(v).of(ctx, seen))
		}
		v.Subject = v.WithoutSpares() // It must work as tools will get it.
		v.Apply(site.Changes{Storage: trace.Memory(s.Recipe, seen)})
		check, misfit := follow(ctx, v)
		isIncomplete := lacksToken(v.Subject) || !s.Recipe.Watched
		switch {
		case !seen.Settled:
		case misfit, check.Alive && isIncomplete:
			check = orElse(newStudy(v).of(ctx, seen), check)
		case isSignedOut(check) && wasTyped(seen):
			// The site took a password and shows no form, so the recipe may be what is wrong.
			check = orElse(newStudy(v).of(ctx, seen), check)
		}
		if check.Alive && check.Recipe == nil {
			check.Recipe = trace.WithRenewal(v.Subject, seen)
		}
		return finish(v, check)
	}
}

func isSignedOut(check site.Check) bool { return !check.Alive && check.Failure == nil }

func wasTyped(seen sight.Sighting) bool {
	return slices.ContainsFunc(seen.Exchanges, func(x sight.Exchange) bool { return x.HoldsSecret })
}

// follow judges the visit's credential by its recipe. It also reports whether the site has outgrown that.
func follow(ctx context.Context, v *visit.Visit) (check site.Check, misfit bool) {
	if v.Recipe.Kind != site.KindBetterAuth {
		return probe.Ask(ctx, v)
	}
	result := betterauth.Check(ctx, v)
	if result.Alive {
		recipe := *v.Recipe
		if betterauth.Describe(&recipe, v.Jar, result.Token) {
			result.Recipe = &recipe
		}
	}
	return result.Check, result.Misfit
}

// retest makes sure that a stranger has not come to get the answer that a check
// has just believed, as when a site opens a page to everyone.
func retest(ctx context.Context, v *visit.Visit, check site.Check, look sight.Look) site.Check {
	if probe.Check(ctx, v.As(site.Credential{})).Alive {
		emptied := withoutProbe(v.Recipe)
		v.Recipe = emptied
		check = newStudy(v).unseen(ctx, look)
		check.Recipe = cmp.Or(check.Recipe, emptied)
		return check
	}
	tested := *v.Recipe
	tested.Probe.TestedAt = time.Now()
	check.Recipe = &tested
	return check
}

// withoutProbe returns r with no way to check a session, so that the next check learns one.
func withoutProbe(r *site.Recipe) *site.Recipe {
	emptied := *r
	emptied.Kind, emptied.Probe = "", site.Probe{}
	return &emptied
}

// orElse returns what a study found, or the check that came before it if the study could not say more.
func orElse(studied, before site.Check) site.Check {
	before.Studied = true
	switch {
	case studied.Alive:
		if before.Alive {
			studied.Identity = cmp.Or(studied.Identity, before.Identity)
		}
		return studied
	case before.Failure == nil:
		return before
	case studied.Failure == nil, studied.Failure.Cause == session.CauseSetup && studied.Failure.Hint != "":
		return studied
	}
	return before
}

// finish adds what the visit's answers did, and when a token runs out.
func finish(v *visit.Visit, check site.Check) site.Check {
	if isSignedOut(check) {
		return check
	}
	check.Changes = v.Changes
	if check.Alive && check.ExpiresAt.IsZero() {
		s := v.Subject
		s.Recipe = cmp.Or(check.Recipe, s.Recipe)
		check.ExpiresAt = trace.Expiry(s)
	}
	return check
}

// lacksToken reports whether a session is not where the recipe has it, as when each sign-in names its cookie anew.
func lacksToken(s site.Subject) bool {
	carriers := s.Recipe.Carriers
	return s.Recipe.Kind == site.KindProbe && len(carriers) > 0 && carriers[0].Find(s.Jar, s.Storage) == ""
}

// lacksMemory reports whether the recipe needs a value that only the site's page can get.
func lacksMemory(s site.Subject) bool {
	return slices.ContainsFunc(s.Recipe.Carriers, func(p session.Place) bool {
		return p.Area == session.AreaMemory && p.Find(s.Jar, s.Storage) == ""
	})
}

func fetchMemory(ctx context.Context, v *visit.Visit, look sight.Look) {
	seen, failure := look(ctx, v.Subject)
	if failure == nil && seen.Settled {
		v.Apply(v.ChangesTo(seen.Credential))
		v.Apply(site.Changes{Storage: trace.Memory(v.Recipe, seen)})
	}
}

// hasUnusedHeader reports whether an import brought a header that the recipe would not send.
func hasUnusedHeader(s site.Subject) bool {
	return slices.ContainsFunc(s.Storage.Items(), func(i session.Item) bool {
		isSent := slices.ContainsFunc(s.Headers(), func(h session.Header) bool { return h.From.HoldsItem(i) })
		return i.Area == session.AreaMemory && !isSent
	})
}
