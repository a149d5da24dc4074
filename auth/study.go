package auth

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/signedin/signedin/auth/internal/betterauth"
	"github.com/signedin/signedin/auth/internal/probe"
	"github.com/signedin/signedin/auth/internal/sight"
	"github.com/signedin/signedin/auth/internal/trace"
	"github.com/signedin/signedin/auth/internal/visit"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// The requests that one study may make: to find how to check a session, and then for the rest of the recipe.
const (
	checkRequests = 14
	traceRequests = 6
)

// study is one try at learning a site's recipe from a credential.
type study struct {
	v       *visit.Visit
	old     *site.Recipe
	fitted  bool // the old recipe is of the same settings
	draft   *site.Recipe
	learner *probe.Learner
	asked   []string // where better-auth has been looked for
	// elsewhere is what answered in better-auth's place, to a credential that has its cookie.
	elsewhere *site.Failure
	refused   bool // check_url or the old probe has plainly turned the credential away
}

// newStudy takes over v, whose recipe becomes the draft.
func newStudy(v *visit.Visit) *study {
	st := &study{v: v, old: v.Recipe, fitted: v.RecipeFits(), learner: probe.NewLearner(v)}
	st.draft = &site.Recipe{Basis: v.Site.Basis(), LearnedAt: time.Now(), Withheld: st.old.Withheld}
	st.draft.Spares = st.old.Spares
	if st.fitted {
		st.learner.Before = st.old.Probe
	}
	v.Recipe = st.draft
	v.Limit(checkRequests)
	return st
}

// of learns from a browser that has come to rest.
func (st *study) of(ctx context.Context, seen sight.Sighting) site.Check {
	st.watch(seen)
	st.draft.Watched = true
	shown := pageOf(st.v.Site, seen)
	hidesItsForm := seen.NoWayIn && !shown.Guest
	st.learner.Doubting = !tookSecret(seen) && shown.Invites && !hidesItsForm
	check, done := st.fromSighting(ctx, seen)
	if !done {
		check = st.conclude(shown, seen)
	}
	check.Studied = true
	return check
}

func (st *study) fromSighting(ctx context.Context, seen sight.Sighting) (check site.Check, done bool) {
	if st.v.Lent().IsEmpty() {
		return site.Check{}, false
	}
	if st.v.Site.CheckURL != nil {
		return st.byCheckURL(ctx, seen)
	}
	if check, done := st.byBetterAuth(ctx, seen); done {
		return check, true
	}
	return st.byProbe(ctx, seen)
}

// watch puts the headers that the page sent into the draft, and their values into the credential.
func (st *study) watch(seen sight.Sighting) {
	headers, memory := trace.Headers(st.v.Site, seen)
	st.v.Apply(site.Changes{Storage: memory})
	st.draft.Headers = headers
	if len(seen.Exchanges) == 0 {
		st.draft.Headers = withOldHeaders(st.v.Subject, headers, st.old.Headers)
	}
	st.learner.Typed = wasTyped(seen)
}

// withOldHeaders adds those of old that have another name, and still have a value and an origin to go to.
func withOldHeaders(s site.Subject, headers, old []session.Header) []session.Header {
	for _, h := range old {
		isKnown := slices.ContainsFunc(headers, func(other session.Header) bool {
			return strings.EqualFold(other.Name, h.Name) && other.Origin == h.Origin
		})
		hasSource := h.WritesOnly || h.From.IsFetched() || h.From.Find(s.Jar, s.Storage) != ""
		if !isKnown && hasSource && s.Site.OwnsItem(session.Item{Origin: h.Origin}) {
			headers = append(headers, h)
		}
	}
	return headers
}

func (st *study) byBetterAuth(ctx context.Context, seen sight.Sighting) (check site.Check, done bool) {
	bases := betterauth.Bases(st.v.Subject, seen)
	if old := st.old.AuthURL; old != "" && len(seen.Exchanges) == 0 && st.fitted {
		bases = append(bases, old)
	}
	for _, base := range bases {
		if slices.Contains(st.asked, base) {
			continue
		}
		st.asked = append(st.asked, base)
		st.draft.AuthURL = base
		result := betterauth.Recognise(ctx, st.v)
		switch {
		case result.Misfit:
			st.elsewhere = cmp.Or(st.elsewhere, result.Failure)
		case result.Alive:
			betterauth.Describe(st.draft, st.v.Jar, result.Token)
			result.Recipe = st.complete(ctx, seen)
			return result.Check, true
		case result.Failure != nil:
			st.learner.Outage = result.Failure
			return result.Check, true
		case st.isOwnBase(base):
			return result.Check, true
		}
	}
	st.draft.AuthURL = ""
	return site.Check{}, false
}

// isOwnBase reports whether better-auth at base speaks for this site, and not
// for another app on the same host, and has been shown all that the site holds.
func (st *study) isOwnBase(base string) bool {
	if betterauth.HasToken(st.v.Subject) {
		return true
	}
	if st.v.Lent().Storage.Len() > 0 && !st.draft.Watched {
		st.asked = slices.DeleteFunc(st.asked, func(asked string) bool { return asked == base })
		return false
	}
	s := st.v.Site
	return strings.HasPrefix(base, session.Origin(s.URL)+strings.TrimSuffix(s.URL.EscapedPath(), "/"))
}

func (st *study) byCheckURL(ctx context.Context, seen sight.Sighting) (check site.Check, done bool) {
	lead, signedOut := st.learner.Given(ctx, seen)
	if check, done := st.prove(ctx, lead, seen); done {
		return check, true
	}
	if failure := st.learner.Outage; failure != nil {
		return site.Check{Failure: failure}, true
	}
	st.refused = signedOut && lead == nil
	// If the page is a member's all the same, it is check_url that is wrong.
	return site.Check{}, st.refused && !pageOf(st.v.Site, seen).Member
}

func (st *study) byProbe(ctx context.Context, seen sight.Sighting) (check site.Check, done bool) {
	for {
		lead := st.learner.Find(ctx, seen)
		if lead == nil {
			return site.Check{}, false
		}
		if check, done := st.prove(ctx, lead, seen); done {
			return check, true
		}
	}
}

// prove tests a lead, which may be nil, and completes the recipe if it is good.
func (st *study) prove(ctx context.Context, lead *probe.Lead, seen sight.Sighting) (check site.Check, done bool) {
	if lead == nil {
		return site.Check{}, false
	}
	check, done = st.learner.Prove(ctx, lead, seen, st.draft)
	if done && st.draft.Kind != "" {
		check.Recipe = st.complete(ctx, seen)
	}
	return check, done
}

// complete adds the rest of the recipe, and what the old one knew that this study could not see.
func (st *study) complete(ctx context.Context, seen sight.Sighting) *site.Recipe {
	r, old := st.draft, st.old
	if seen.FormURL != nil {
		r.FormURL = seen.FormURL.String()
	}
	// These hint at the sign-out, if this study does not see them.
	r.SignInURL, r.SignInShared, r.Renewal = old.SignInURL, old.SignInShared, old.Renewal
	st.v.Limit(traceRequests)
	trace.Complete(ctx, st.v, seen, r)

	r.FormURL, r.SignInURL = cmp.Or(r.FormURL, old.FormURL), cmp.Or(r.SignInURL, old.SignInURL)
	r.Arrival, r.Renewal = old.Arrival, cmp.Or(r.Renewal, old.Renewal)
	// A guess made with no browser is worth less than what was known.
	isGuess := r.SignOutPage == "" && !r.Watched
	sawLess := r.SignOut == nil || isGuess
	if old.SignOut != nil && sawLess {
		r.SignOut, r.OtherSignOuts, r.SignOutPage = old.SignOut, old.OtherSignOuts, old.SignOutPage
	}
	if !r.Watched && st.fitted {
		r.Notes = old.Notes
	}
	forWrites := slices.DeleteFunc(slices.Clone(old.Headers), func(h session.Header) bool { return !h.WritesOnly })
	r.Headers = withOldHeaders(st.v.Subject, r.Headers, forWrites)
	return r
}
