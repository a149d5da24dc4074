package probe

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/signedin/signedin/internal/site"
)

// longLived is how much longer than the session a remember-me cookie lasts, at the least.
const longLived = 24 * time.Hour

// settleSpares returns the remember-me cookies among candidates if the session works
// without them, and names them in the recipe. It finds new ones only after a password,
// since another can replace the session if the test ends it.
func (l *Learner) settleSpares(
	ctx context.Context, lead *Lead, recipe *site.Recipe, carriers, candidates []value,
) []value {
	spares := only(candidates, func(v value) bool {
		mayTest := l.Typed || slices.Contains(recipe.Spares, v.cookie.Name)
		return mayTest && slices.ContainsFunc(carriers, v.remembers)
	})
	if len(spares) == 0 || !l.getsInWithout(ctx, lead, spares) {
		return nil
	}
	for _, v := range spares {
		if !slices.Contains(recipe.Spares, v.cookie.Name) {
			recipe.Spares = append(slices.Clip(recipe.Spares), v.cookie.Name)
		}
	}
	return spares
}

// remembers reports whether v is a cookie that lasts far longer than token. One that
// renews a short-lived token does not count: the page and the site need it all the time.
func (v value) remembers(token value) bool {
	if !v.isCookie() || !token.isCookie() || v.score == givenScore {
		return false
	}
	if strings.Contains(strings.ToLower(v.cookie.Name), "refresh") {
		return false
	}
	tokenEnds := token.cookie.Expires
	if tokenEnds.IsZero() {
		return time.Until(v.cookie.Expires) > longLived
	}
	return time.Until(tokenEnds) > shortLived && v.cookie.Expires.Sub(tokenEnds) > longLived
}
