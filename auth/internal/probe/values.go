package probe

import (
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// shortestToken is the length below which a value is taken for a setting.
const shortestToken = 8

// givenScore is that of the cookie that token_cookie names, which is not tested.
const givenScore = 200

// bareTokenScore is that of a long random cookie with no telling name, which scripts may read.
const bareTokenScore = -10

// What cookies are called, by the conventions of frameworks and proxies.
var (
	sessionCookie = pattern(`sess|sid($|[^a-z])`)
	authCookie    = pattern(`auth|token|jwt|login|logged|ticket|identity|access|user`)
	// A spare cookie signs a visitor in again when the session is missing.
	spareCookie = pattern(`remember|persist|autologin|refresh|keep|stay`)
	otherCookie = pattern(`csrf|xsrf|antiforgery|trust|device|2fa|mfa|consent|lang|locale|theme|flash|` +
		`callback|redirect|nonce|pkce|state$|` +
		`^_(ga|gid|gcl|fbp|pk|hj)|^_?_?cf|awsalb|awselb|bigip|affinity|sticky|serverid|balanc|` +
		`backend|ingress|^route|(^|[^a-z])lb($|[^a-z])`)
)

var storageAreas = []session.Area{session.AreaLocal, session.AreaSession, session.AreaMemory}

// value is one part of a credential that may carry the session.
type value struct {
	place  session.Place
	text   string
	cookie session.Cookie // zero for a value in storage
	// score is above zero for a value that looks like a session's, and highest for the likeliest.
	score int
	spare bool
	// handed is set when strangers are given a cookie of this name too.
	handed bool
}

func (v value) isCookie() bool { return v.place.Area == session.AreaCookie }

// mayBeToken also holds for a long random value that has no other sign of being one.
func (v value) mayBeToken() bool { return v.score >= bareTokenScore }

// valuesOf returns what the subject holds that could carry its session, likeliest first.
// Those that go with a request for u are in sent, and the other cookies in rest.
func valuesOf(s site.Subject, u *url.URL, fetches bool, handed session.Jar) (sent, rest []value) {
	lent, now := s.Lent(), time.Now()
	for _, h := range s.Headers() {
		isHeld := slices.Contains(storageAreas, h.From.Area)
		text := h.From.Find(session.Jar{}, lent.Storage)
		isKnown := slices.ContainsFunc(sent, func(v value) bool { return v.place == h.From })
		if !isHeld || h.WritesOnly || text == "" || isKnown {
			continue
		}
		v := value{place: h.From, text: text}
		isKey := strings.HasSuffix(squeeze(h.Name), "key")
		if isKey || authCookie().MatchString(h.Name) || sessionCookie().MatchString(h.Name) {
			v.score = 100
		}
		if otherCookie().MatchString(h.Name) {
			v.score = 0
		}
		sent = append(sent, v)
	}

	goes := lent.Jar.For(u, now).Cookies()
	for _, c := range lent.Jar.Unexpired(now).Cookies() {
		if site.RoleOf(c) == site.RoleCompanion {
			continue // its name may hold a token
		}
		v := value{place: placeOf(c, lent.Jar), text: c.Value, cookie: c, spare: spareCookie().MatchString(c.Name)}
		_, v.handed = handed.Get(c.Name)
		v.score = scoreCookie(c, s.Site.TokenCookie, v.handed)
		if fetches || slices.Contains(goes, c) {
			sent = append(sent, v)
		} else {
			rest = append(rest, v)
		}
	}
	slices.SortStableFunc(sent, func(a, b value) int { return b.score - a.score })
	return sent, rest
}

// placeOf names c, with its scope only where the name alone is not enough.
func placeOf(c session.Cookie, jar session.Jar) session.Place {
	place := session.Place{Area: session.AreaCookie, Name: c.Name}
	if jar.Filter(func(other session.Cookie) bool { return other.Name == c.Name }).Len() > 1 {
		place.Domain, place.Path = c.Domain, c.Path
	}
	return place
}

func scoreCookie(c session.Cookie, given string, handed bool) int {
	if c.Name == given {
		return givenScore
	}
	total := 0
	add := func(points int, holds bool) {
		if holds {
			total += points
		}
	}
	isToken := len(c.Value) >= 2*shortestToken || looksRandom(c.Value)
	isSession := sessionCookie().MatchString(c.Name)
	mayBeHidden := c.HTTPOnly || c.Guessed
	add(-20, true)
	add(15, c.HTTPOnly)
	add(10, isToken)
	add(30, isSession)
	add(12, !isSession && isToken && authCookie().MatchString(c.Name))
	// What strangers get too is the server's id for the session, or a load balancer's cookie.
	// Either is safe to leave out.
	add(20, handed && isToken && mayBeHidden)
	add(11, c.Guessed && isToken) // it may be HttpOnly
	// A server's own session usually lasts as long as the browser, and what seals or renews it has a date.
	add(3, c.Expires.IsZero())
	add(-2, strings.HasSuffix(c.Name, "sig"))
	add(-100, otherCookie().MatchString(c.Name))
	if !isToken && !isSession {
		return min(total, 0)
	}
	return total
}

// without returns c less some of its values.
func without(c site.Credential, values []value) site.Credential {
	c.Jar = c.Jar.Filter(func(cookie session.Cookie) bool {
		return !slices.ContainsFunc(values, func(v value) bool { return v.place.HoldsCookie(cookie) })
	})
	c.Storage = c.Storage.Filter(func(item session.Item) bool {
		return !slices.ContainsFunc(values, func(v value) bool { return v.place.HoldsItem(item) })
	})
	return c
}

// Spoiled returns the subject's credential with a token that the site will refuse. The subject must have a token.
func Spoiled(s site.Subject) site.Credential {
	return spoiled(s.Credential, []value{{place: s.Carriers()[0], text: s.Token()}})
}

// spoiled returns c with some of its values replaced by ones that the site never gave.
func spoiled(c site.Credential, values []value) site.Credential {
	cookies, items := slices.Clone(c.Jar.Cookies()), slices.Clone(c.Storage.Items())
	for _, v := range values {
		for i := range cookies {
			if v.place.HoldsCookie(cookies[i]) {
				cookies[i].Value = spoil(cookies[i].Value)
			}
		}
		for i := range items {
			if v.place.HoldsItem(items[i]) {
				items[i].Value = strings.ReplaceAll(items[i].Value, v.text, spoil(v.text))
			}
		}
	}
	c.Jar, c.Storage = session.NewJar(cookies...), session.NewStorage(items...)
	return c
}

var (
	tokenRun  = pattern(`%[0-9a-f]{2}|[0-9a-z]+`)
	signedJWT = pattern(`^((?:\S+ )?eyJ[\w-]+\.[\w-]+\.)([\w-]+)$`)
)

// spoil returns a value of the same form, so that the site takes it for a
// session that has ended, and not for a broken request.
func spoil(text string) string {
	if parts := signedJWT().FindStringSubmatch(text); parts != nil {
		return parts[1] + spoil(parts[2])
	}
	scheme := text[:strings.IndexByte(text, ' ')+1]
	changed := scheme + tokenRun().ReplaceAllStringFunc(text[len(scheme):], func(run string) string {
		isNumber := strings.Trim(run, "0123456789") == ""
		if len(run) < shortestToken || isNumber {
			return run
		}
		// The last character of base64 has bits that must stay zero.
		return strings.Map(nextInClass, run[:len(run)-1]) + run[len(run)-1:]
	})
	if changed == text {
		return scheme + "ended" // a short value's neighbour might be someone's session
	}
	return changed
}

// nextInClass keeps hexadecimal text hexadecimal.
func nextInClass(r rune) rune {
	for _, class := range []string{"09", "af", "gz", "AF", "GZ"} {
		first, last := rune(class[0]), rune(class[1])
		if r >= first && r <= last {
			return first + (r-first+1)%(last-first+1)
		}
	}
	return r
}
