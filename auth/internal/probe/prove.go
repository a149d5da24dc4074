package probe

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/signedin/signedin/auth/internal/sight"
	"github.com/signedin/signedin/auth/internal/visit"
	"github.com/signedin/signedin/internal/lend/transport"
	"github.com/signedin/signedin/internal/site"
)

// Prove tests a lead against a guest and an ended session, finds what carries
// the session, and asks once more. If the lead is good, it fills in recipe, and
// returns that last check. Otherwise the lead is not found again.
func (l *Learner) Prove(ctx context.Context, lead *Lead, seen sight.Sighting, recipe *site.Recipe) (site.Check, bool) {
	l.rejected[lead.request.key()] = true
	if l.v.Left() < proofCost || !l.turnsGuestAway(ctx, lead) {
		return site.Check{}, false
	}
	carriers, ok := l.findCarriers(ctx, lead, recipe)
	if !ok {
		return site.Check{}, false
	}
	login := l.loginURL(ctx, lead, seen)

	again := l.askAsMember(ctx, lead.probe)
	if again == nil {
		return site.Check{}, false
	}
	p := lead.probe
	p.TestedAt = time.Now()
	s := l.v.Site
	if slices.ContainsFunc(lead.strangers, func(r *reading) bool { return r.verdict(s, p) != isStranger }) {
		return site.Check{}, false
	}
	var check site.Check
	if again.verdict(s, p) == isStranger && len(carriers) > 1 && !lead.isWeak() {
		const hint = `a sign-in with a password does not try that again; otherwise add: token_cookie = "NAME"`
		check.Failure = visit.Mistake(hint, "the site ended the session when it was sent only some of its cookies")
	} else {
		isGone := func(hash string) bool { return !again.has(hash) }
		p.Member.Shape = slices.DeleteFunc(slices.Clone(p.Member.Shape), isGone)
		isSteady := len(p.Member.Shape) > 0 || !lead.isWeak()
		if !isSteady || again.verdict(s, p) != isMember {
			return site.Check{}, false
		}
		check = site.Check{Alive: true, Identity: again.identity(s, p)}
	}

	hadName := keyOf(p) == keyOf(l.Before) && slices.Contains(l.Before.Member.Marks, site.MarkUser)
	if hadName && !namesSomeone(p) && !l.Typed && s.User != "" {
		return site.Check{Identity: site.Identity{Username: someoneElse}}, true
	}
	recipe.Kind, recipe.Probe, recipe.Carriers, recipe.LoginURL = site.KindProbe, p, carriers, login
	return check, true
}

// handedOut returns the cookies that the site gave to strangers.
func (l *Learner) handedOut() site.Credential {
	guest := l.v.As(site.Credential{})
	for _, key := range slices.Sorted(maps.Keys(l.strangers)) {
		if r := l.strangers[key]; r != nil {
			guest.Take(r.Answer)
		}
	}
	return guest.Credential
}

// turnsGuestAway reports whether the lead still tells the member from a stranger who has kept the site's cookies.
func (l *Learner) turnsGuestAway(ctx context.Context, lead *Lead) bool {
	guest := l.handedOut()
	// An answer with the user's name or a way to sign out, against one with a form, leaves no doubt.
	isPlain := lead.member.showsMember() && lead.strangers[0].turnsAway(l.v.Site)
	if guest.IsEmpty() || isPlain || l.v.Left() <= proofCost {
		return true
	}
	r, failure := askOnce(ctx, l.v.As(guest), lead.probe, lead.request.url)
	if failure != nil || r.isOutage() {
		return true
	}
	if !tellsApart(l.v.Site, lead.member, r) {
		return false
	}
	l.addStranger(lead, r)
	return true
}

// loginURL returns where strangers are sent, if that is a page which is no use to a member.
func (l *Learner) loginURL(ctx context.Context, lead *Lead, seen sight.Sighting) string {
	s := l.v.Site
	for _, r := range slices.Concat(lead.strangers, []*reading{l.strangers[plain(s.URL).String()]}) {
		if r == nil || r.to == "" || strings.Contains(r.to, "*") {
			continue
		}
		page, err := url.Parse(r.to)
		if err != nil || transport.IsPage(s.URL, page) || transport.IsPage(lead.request.url, page) {
			continue
		}
		if seen.URL != nil && transport.IsPage(seen.URL, page) {
			continue
		}
		if asksToSignIn(s, r.Redirect()) || l.isFormPage(ctx, page, seen) {
			return r.to
		}
	}
	return ""
}

// isFormPage reports whether a page with no telling name is there only to ask for the password.
func (l *Learner) isFormPage(ctx context.Context, page *url.URL, seen sight.Sighting) bool {
	name := path.Base(page.Path)
	isIndex := name == "/" || name == "." || strings.HasPrefix(name, "index.")
	isFront := isIndex && page.RawQuery == ""
	if isFront || !isHarmless(l.v.Subject, page) {
		return false
	}
	shownToMember := slices.ContainsFunc(seen.Exchanges, func(x sight.Exchange) bool {
		isAfterSecret := !x.BeforeSecret && !x.HoldsSecret
		return x.Document && isAfterSecret && x.Status == http.StatusOK && transport.IsPage(x.URL, page)
	})
	if shownToMember {
		return false
	}
	if seen.FormURL != nil && transport.IsPage(seen.FormURL, page) {
		return true
	}
	if l.v.Left() <= 1 {
		return false
	}
	c := pageCandidate(page)
	r, failure := askOnce(ctx, l.v.As(site.Credential{}), c.probe(), c.url)
	return failure == nil && r.marks[site.MarkPassword]
}
