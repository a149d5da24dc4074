package trace

import (
	"net/http"
	"slices"

	"github.com/signedin/signedin/auth/internal/sight"
	"github.com/signedin/signedin/internal/page"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// Memory returns what a new sign-in has in place of the values that r's headers take from the page's memory.
func Memory(r *site.Recipe, seen sight.Sighting) session.Storage {
	t := &tracer{exchanges: slices.DeleteFunc(slices.Clone(seen.Exchanges), func(x sight.Exchange) bool {
		toOrigin := func(h session.Header) bool { return h.Origin == session.Origin(x.URL) }
		return x.URL == nil || !slices.ContainsFunc(r.Headers, toOrigin)
	})}
	usages := t.usages()
	var items []session.Item
	for _, h := range r.Headers {
		i := slices.IndexFunc(usages, func(u usage) bool { return isHeader(h, u.origin, u.name) })
		item := session.Item{Origin: h.Origin, Area: session.AreaMemory}
		if i >= 0 {
			item = t.remembered(usages[i])
		} else if h.Name == "Authorization" && seen.Settled {
			item.Value = t.bearerOfSignIn()
		}
		item.Key = h.From.Name
		if item.Area == h.From.Area && item.Value != "" {
			items = append(items, item)
		}
	}
	return session.NewStorage(items...)
}

// bearerOfSignIn returns the header that the sign-in's answer calls for, or "".
func (t *tracer) bearerOfSignIn() string {
	signIn, _ := t.signIn()
	for _, leaf := range page.Leaves(string(signIn.Body)) {
		if page.IsOneOf(page.Key(leaf.Field), "accesstoken access token jwt") && len(leaf.Value) >= shortestToken {
			return "Bearer " + t.successor(leaf.Value)
		}
	}
	return ""
}

// signIn returns the request that carried the password. Where a person typed that, its fields tell.
func (t *tracer) signIn() (sight.Exchange, bool) {
	var found []sight.Exchange
	for _, x := range t.exchanges {
		byHand := isWrite(x) && page.Mentions(string(x.SentBody), "passw pwd") && !isRenewal(x)
		if x.HoldsSecret || byHand {
			found = append(found, x)
		}
	}
	if found == nil {
		return sight.Exchange{}, false
	}
	accepted := func(x sight.Exchange) bool { return x.Status < http.StatusBadRequest }
	return found[max(slices.IndexFunc(found, accepted), 0)], true
}
