package betterauth

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/signedin/signedin/auth/internal/sight"
	"github.com/signedin/signedin/auth/internal/visit"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

const (
	// trustFor leaves the ten quiet seconds after which better-auth's rate limiter forgets a client.
	trustFor   = 15 * time.Second
	checkEvery = time.Hour
	maxBases   = 3
)

// telltaleRoutes are those by which a page gives away better-auth's base path.
var telltaleRoutes = []string{
	"/get-session", "/sign-in/email", "/sign-in/username", "/sign-in/social", "/sign-in/oauth2",
}

// Bases returns the addresses at which the site may have better-auth, likeliest first.
func Bases(s site.Subject, seen sight.Sighting) []string {
	var bases []string
	add := func(base string) {
		if !slices.Contains(bases, base) {
			bases = append(bases, base)
		}
	}
	for _, x := range seen.Exchanges {
		for _, route := range telltaleRoutes {
			if base, ok := strings.CutSuffix(x.URL.EscapedPath(), route); ok && s.Site.Covers(x.URL) {
				add(session.Origin(x.URL) + base)
			}
		}
	}
	if len(bases) > 0 {
		return bases[:min(len(bases), maxBases)]
	}
	for _, origin := range s.Site.OwnOrigins() {
		add(session.Origin(origin) + s.Site.AuthPath)
	}
	if HasToken(s) {
		add(session.Origin(s.Site.URL) + strings.TrimSuffix(s.Site.URL.EscapedPath(), "/") + s.Site.AuthPath)
	}
	return bases[:min(len(bases), maxBases)]
}

// HasToken reports whether s holds a cookie that has the form of better-auth's token.
func HasToken(s site.Subject) bool {
	jar := s.Lent().Jar
	token, ok := jar.Get(TokenCookie(jar, ""))
	return ok && isSigned(token)
}

// Recognise judges the visit's credential if better-auth answers at its recipe's
// AuthURL. Otherwise the result is a Misfit. With none of better-auth's cookies
// in hand a stranger asks first, so that other apps get no guessed request from a member.
func Recognise(ctx context.Context, v *visit.Visit) Result {
	stranger := v.As(site.Credential{})
	likely := HasToken(v.Subject)
	if !likely && !givesNull(ctx, stranger) {
		return Result{Misfit: true}
	}
	a, failure := send(ctx, v, http.MethodGet, authURL(v, "/get-session", pastCache))
	if failure != nil {
		return Result{Check: site.Check{Failure: failure}}
	}
	var body sessionBody
	isStandard := json.Unmarshal(a.Body, &body) == nil && body.Session.ExpiresAt != ""
	var known bool
	switch {
	case visit.IsOutage(a.Status), isStandard:
		known = true
	case isNull(a):
		known = likely || saysOK(ctx, stranger)
	case a.Status == http.StatusOK && json.Valid(a.Body):
		known = likely || saysOK(ctx, stranger)
		known = known && givesNull(ctx, stranger)
	}
	if !known {
		v.TakeUnlessEnding(a)
		if !likely {
			return Result{Misfit: true}
		}
		return Result{Check: site.Check{Failure: visit.Unclear(a)}, Misfit: true}
	}
	return judge(ctx, v, a)
}

func givesNull(ctx context.Context, stranger *visit.Visit) bool {
	a, failure := send(ctx, stranger, http.MethodGet, authURL(stranger, "/get-session", ""))
	return failure == nil && isNull(a)
}

func saysOK(ctx context.Context, stranger *visit.Visit) bool {
	a, failure := send(ctx, stranger, http.MethodGet, authURL(stranger, "/ok", ""))
	var body struct {
		OK bool `json:"ok"`
	}
	return failure == nil && json.Unmarshal(a.Body, &body) == nil && body.OK
}

// Describe fills in r for a session that a check found alive. It reports whether that changed r's cookies.
func Describe(r *site.Recipe, jar session.Jar, token string) (changed bool) {
	r.Kind, r.AnyAgent, r.TrustFor, r.CheckEvery = site.KindBetterAuth, true, trustFor, checkEvery
	carrier := session.Place{Area: session.AreaCookie, Name: token}
	if token != "" && !slices.Contains(r.Carriers, carrier) {
		r.Carriers, changed = []session.Place{carrier}, true
	}
	if len(r.Carriers) == 0 { // the bearer plugin
		for _, h := range r.Headers {
			if strings.EqualFold(h.Name, "Authorization") && !h.From.IsFetched() {
				r.Carriers = []session.Place{h.From}
			}
		}
	}
	for _, c := range jar.Cookies() {
		if trustsDevice(c) && !slices.Contains(r.Withheld, c.Name) {
			r.Withheld, changed = append(slices.Clip(r.Withheld), c.Name), true
		}
	}
	return changed
}

// isSigned reports whether c ends in the signature that better-auth gives a cookie.
func isSigned(c session.Cookie) bool { return strings.HasSuffix(c.Value, "%3D") }

// trustsDevice recognises the cookie that skips the second factor under a name
// of the site's own. It alone joins two parts with an exclamation mark.
func trustsDevice(c session.Cookie) bool {
	hasTwoParts := strings.Contains(c.Value, "!") || strings.Contains(c.Value, "%21")
	return site.RoleOf(c) == site.RoleOther && isSigned(c) && hasTwoParts
}
