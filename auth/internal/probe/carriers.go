package probe

import (
	"context"
	"slices"
	"time"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// shortLived is the life of a cookie that only passes a message or caches something.
const shortLived = time.Hour

// maxCarriers bounds a list that is mostly judged by looks. A jar may hold a
// hundred cookies that look like tokens, and no session is in that many parts.
const maxCarriers = 8

// findCarriers returns what carries the session, token first. It reports false
// if the lead takes a spoiled session for a member's.
//
// Some apps end a session when they get its id without the cookie that goes with
// it. So values are left out from the likeliest down, and only until the site sees
// a stranger: the id is then never sent without the rest, which are judged by their looks.
func (l *Learner) findCarriers(ctx context.Context, lead *Lead, recipe *site.Recipe) ([]session.Place, bool) {
	if basic := l.settleBasic(ctx, lead, recipe); basic != nil {
		return basic, true
	}
	values, elsewhere := valuesOf(l.v.Subject, lead.request.url, lead.probe.Fetches, l.handedOut().Jar)
	// A spare that is sent alone may be used up, so it is left out of every test.
	spares := only(values, func(v value) bool { return v.spare })
	if slices.ContainsFunc(values, func(v value) bool { return !v.spare && v.score > 0 }) {
		values = only(values, func(v value) bool { return !v.spare })
	} else {
		spares = nil
	}
	if len(values) == 0 {
		return nil, false
	}

	needed := 0
	if isGiven := values[0].score == givenScore; !isGiven {
		needed = l.firstNeeded(ctx, lead, values, spares)
	}
	token := values[needed]
	// A setting in a cookie can make a list longer too, and a POST fails for anyone who lacks the CSRF cookie.
	needsSure := lead.isWeak() || lead.probe.Body != ""
	if needsSure && token.score <= 0 {
		return nil, false
	}
	isCompanion := func(v value) bool { return v.accompanies(token) }
	carriers := slices.Concat([]value{token}, only(values[needed+1:], isCompanion))

	var alternatives []value // each part of these gets in without the other
	// What could be left out may still be enough by itself, as a session is beside a remember-me cookie.
	if others := only(values[:needed], value.mayBeToken); len(others) > 0 {
		if l.getsInWithout(ctx, lead, slices.Concat(carriers, spares)) {
			carriers = slices.Concat(others, carriers)
			alternatives = carriers
		} else {
			// A token for one folder leaves the other pages to a cookie of their own.
			isWider := func(v value) bool { return len(v.cookie.Path) < len(token.cookie.Path) }
			elsewhere = append(elsewhere, only(others, isWider)...)
		}
	}
	ended := l.askEnded(ctx, lead, carriers, spares)
	if ended != nil {
		if !tellsApart(l.v.Site, lead.member, ended) {
			return nil, false
		}
		l.addStranger(lead, ended)
	}

	spares = only(spares, func(v value) bool { return len(v.text) >= shortestToken })
	needless := l.settleSpares(ctx, lead, recipe, carriers, slices.Concat(alternatives, spares))
	var places []session.Place
	for _, v := range slices.Concat(carriers, only(elsewhere, isCompanion), spares) {
		if !slices.Contains(needless, v) && len(places) < maxCarriers {
			places = append(places, v.place)
		}
	}
	return places, true
}

func only(values []value, keep func(value) bool) []value {
	return slices.DeleteFunc(slices.Clone(values), func(v value) bool { return !keep(v) })
}

// accompanies reports whether v looks like a part of the session that token carries.
func (v value) accompanies(token value) bool {
	if v.score <= 0 {
		return false
	}
	if !v.isCookie() {
		return true
	}
	// A load balancer gives its cookie to everyone.
	if v.handed && !sessionCookie().MatchString(v.cookie.Name) {
		return false
	}
	ends, tokenEnds := v.cookie.Expires, token.cookie.Expires
	endsFirst := tokenEnds.IsZero() || tokenEnds.Sub(ends) > time.Minute
	return ends.IsZero() || !endsFirst || time.Until(ends) > shortLived
}

// firstNeeded returns the least index for which the site sees a stranger when
// the values up to and including it are left out.
func (l *Learner) firstNeeded(ctx context.Context, lead *Lead, values, spares []value) int {
	low, high := 0, len(values)-1
	// The guess is usually right or nearly so. After that, the range is halved.
	for try := 0; low < high && l.v.Left() > proofCost; try++ {
		at := low
		if try >= 2 {
			at = (low + high) / 2
		}
		r := l.askWithPart(ctx, lead, without(l.v.Credential, slices.Concat(values[:at+1], spares)))
		switch {
		case r == nil:
			return low
		case r.verdict(l.v.Site, lead.probe) == isMember:
			low = at + 1
		default:
			high = at
			if tellsApart(l.v.Site, lead.member, r) {
				l.addStranger(lead, r)
			}
		}
	}
	return low
}

// getsInWithout reports whether the site still sees a member when some values are left out.
func (l *Learner) getsInWithout(ctx context.Context, lead *Lead, values []value) bool {
	if l.v.Left() <= proofCost {
		return false
	}
	r := l.askWithPart(ctx, lead, without(l.v.Credential, values))
	return r != nil && r.verdict(l.v.Site, lead.probe) == isMember
}

// askEnded returns the answer to what a browser holds after its session has ended, or nil.
func (l *Learner) askEnded(ctx context.Context, lead *Lead, carriers, spares []value) *reading {
	if l.v.Left() < proofCost {
		return nil
	}
	return l.askWithPart(ctx, lead, spoiled(without(l.v.Credential, spares), carriers))
}

// askWithPart sends the lead with a part of the credential. It returns nil for an outage.
func (l *Learner) askWithPart(ctx context.Context, lead *Lead, part site.Credential) *reading {
	partial := l.v.As(part)
	r, failure := askOnce(ctx, partial, lead.probe, lead.request.url)
	if failure != nil || r.isOutage() {
		return nil
	}
	// A site that took a single-use cookie has replaced it, and the old value is now worthless.
	partial.Take(r.Answer)
	usedUp := slices.ContainsFunc(part.Jar.Cookies(), func(sent session.Cookie) bool {
		isReal := slices.Contains(l.v.Jar.Cookies(), sent) && !otherCookie().MatchString(sent.Name)
		succeeds := func(c session.Cookie) bool { return c.Replaces(sent) && c.Value != sent.Value }
		return isReal && slices.ContainsFunc(partial.Jar.Cookies(), succeeds)
	})
	if usedUp && r.verdict(l.v.Site, lead.probe) == isMember {
		l.v.Take(r.Answer)
	}
	return r
}

// settleBasic returns the place of an HTTP password if the site needs that with
// every request. If a cookie is enough, it takes the header out of the recipe.
// A password is never spoiled, since the site would count that against the account.
func (l *Learner) settleBasic(ctx context.Context, lead *Lead, recipe *site.Recipe) []session.Place {
	isBasic := func(h session.Header) bool { return h.From.Area == session.AreaPassword }
	i := slices.IndexFunc(recipe.Headers, isBasic)
	if i < 0 {
		return nil
	}
	basic := value{place: recipe.Headers[i].From}
	if !without(l.v.Credential, []value{basic}).IsEmpty() && l.getsInWithout(ctx, lead, []value{basic}) {
		recipe.Headers = slices.DeleteFunc(slices.Clone(recipe.Headers), isBasic)
		return nil
	}
	return []session.Place{basic.place}
}
