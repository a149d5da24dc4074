package replay

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/signedin/signedin/auth/internal/visit"
	"github.com/signedin/signedin/internal/page"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// Renew makes the recipe's renewal, and stores its answer as the page would. The credential
// is good after a failure too: it has the cookies that the site replaced, and lacks none.
func Renew(ctx context.Context, s site.Subject) (site.Credential, *site.Failure) {
	renewal := s.Recipe.Renewal
	if renewal == nil {
		return s.Credential, site.Failf(session.CauseNotSignedIn, "no request that renews the session is known")
	}
	request, complete := Prepare(*renewal, s.Lent())
	if !complete {
		return s.Credential, site.Failf(session.CauseNotSignedIn, "the session lacks the token that renews it")
	}
	recipe := *s.Recipe
	recipe.Headers = renewal.Headers
	s.Recipe = &recipe
	v := visit.New(s)

	a, failure := v.Send(ctx, request)
	if failure == nil && a.Status/100 == 2 {
		v.Take(a)
		store(v, renewal.Results, a)
		return v.Credential, nil
	}
	now := time.Now()
	set := session.NewJar(s.Site.ParseSetCookies(a.Header["Set-Cookie"], request.URL, now)...)
	v.Apply(site.Changes{Cookies: set.Filter(func(c session.Cookie) bool { return c.Value != "" && !c.Expired(now) })})
	switch {
	case failure != nil:
		return v.Credential, failure
	case a.Status >= http.StatusInternalServerError, a.Status == http.StatusTooManyRequests:
		return v.Credential, visit.Unclear(a)
	}
	return v.Credential, site.Failf(session.CauseNotSignedIn, "%s", visit.Unclear(a).Reason)
}

func store(v *visit.Visit, results []site.Result, a visit.Answer) {
	for _, result := range results {
		value := valueIn(a, result.From)
		if value == "" {
			continue // a site that does not rotate its refresh token does not repeat it
		}
		if result.To.Area == session.AreaCookie {
			v.Apply(site.Changes{Cookies: withCookie(v.Jar, result.To, result.Prefix+value)})
		} else {
			v.Apply(site.Changes{Storage: withItem(v.Storage, result.To, result.Prefix+value)})
		}
	}
}

// valueIn also looks for a field's name elsewhere, since the field may be known only from the sign-in's answer.
func valueIn(a visit.Answer, from session.Place) string {
	value := page.Value(from, a.Header, a.Body)
	if from.Area == session.AreaHeader {
		return value[strings.LastIndexByte(value, ' ')+1:]
	}
	if value != "" {
		return value
	}
	for _, leaf := range page.Leaves(string(a.Body)) {
		if page.Letters(page.Key(leaf.Field)) == page.Letters(page.Key(from.Field)) {
			return leaf.Value
		}
	}
	return ""
}

func withItem(storage session.Storage, place session.Place, value string) session.Storage {
	item := session.Item{Origin: place.Origin, Area: place.Area, Key: place.Name}
	if i := slices.IndexFunc(storage.Items(), place.HoldsItem); i >= 0 {
		item = storage.Items()[i]
	}
	var replaced bool
	item.Value, replaced = page.Replace(item.Value, place.Field, value)
	if !replaced {
		return session.Storage{}
	}
	return session.NewStorage(item)
}

// withCookie sets a cookie that the page's script writes. How long the script would keep it is not known.
func withCookie(jar session.Jar, place session.Place, value string) session.Jar {
	i := slices.IndexFunc(jar.Cookies(), place.HoldsCookie)
	if i < 0 {
		return session.Jar{}
	}
	c := jar.Cookies()[i]
	old := session.Place{Unescape: place.Unescape}.Extract(c.Value)
	text, replaced := page.Replace(old, place.Field, value)
	if old != c.Value {
		text = url.PathEscape(text)
	}
	c.Value, c.Expires = text, time.Time{}
	if !replaced || c.Validate() != nil {
		return session.Jar{}
	}
	return session.NewJar(c)
}
