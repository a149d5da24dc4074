package probe

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/signedin/signedin/auth/internal/sight"
	"github.com/signedin/signedin/auth/internal/visit"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

const maxAccountLinks = 2

// candidate is a request that may make a probe.
type candidate struct {
	url     *url.URL
	header  map[string]string
	body    string // of a query that is sent as a POST
	fetches bool
	isPage  bool
	seen    *reading // what a member got, if that is known
	score   int
}

func (c candidate) key() string { return keyOf(c.probe()) }

// keyOf tells one request from another.
func keyOf(p site.Probe) string { return p.URL + p.Body }

func (c candidate) probe() site.Probe {
	return site.Probe{URL: c.url.String(), Header: c.header, Body: c.body, Fetches: c.fetches}
}

func pageCandidate(u *url.URL) candidate {
	return candidate{url: plain(u), header: PageHeader(), isPage: true}
}

// candidatesOf returns what the signed-in page asked for, url, and links to an account page, best first.
func candidatesOf(s site.Subject, seen sight.Sighting) []candidate {
	refused := map[string]bool{}
	byKey := map[string]candidate{}
	for _, x := range seen.Exchanges {
		if x.Method != http.MethodGet || x.HoldsSecret || x.Status == 0 {
			continue
		}
		c := candidate{url: plain(x.URL), header: plainHeaders(s, x), isPage: x.Document}
		c.fetches = hasFetchedHeader(s, x)
		if x.Status == http.StatusUnauthorized || x.Status == http.StatusForbidden {
			refused[c.key()] = true
			continue
		}
		if x.Status/100 != 2 && x.Status != http.StatusNotModified {
			continue
		}
		if x.BeforeSecret || !isHarmless(s, c.url) || isAsset(x) {
			continue
		}
		if x.Document && asksToSignIn(s.Site, c.url) {
			continue
		}
		if len(x.Body) > 0 {
			c.seen = read(s.Site, visit.Answer{URL: c.url, Status: http.StatusOK, Header: x.Header, Body: x.Body})
		}
		byKey[c.key()] = c
	}

	for key, c := range byKey {
		c.score = score(s.Site, c, refused[key])
		byKey[key] = c
	}
	all := withVariety(ranked(byKey))

	var more []candidate
	hasMovedOn := seen.URL != nil && !IsSignInPage(s.Site, seen.URL)
	if !hasMovedOn || !IsSignInPage(s.Site, s.Site.URL) {
		more = append(more, pageCandidate(s.Site.URL))
	}
	if seen.URL != nil {
		shown := read(s.Site, visit.Answer{URL: seen.URL, Status: http.StatusOK, Body: seen.HTML})
		more = append(more, accountLinks(s, shown)...)
	}
	next := wave // these come before the less likely calls, which may be too many to try
	for _, c := range more {
		if !slices.ContainsFunc(all, func(old candidate) bool { return old.key() == c.key() }) {
			all = slices.Insert(all, min(len(all), next), c)
			next++
		}
	}
	return all
}

func ranked(candidates map[string]candidate) []candidate {
	return slices.SortedFunc(maps.Values(candidates), func(a, b candidate) int {
		return cmp.Or(b.score-a.score, strings.Compare(a.key(), b.key()))
	})
}

// withVariety keeps a page among the first wave, since a page's many calls may all be public.
func withVariety(all []candidate) []candidate {
	i := slices.IndexFunc(all, func(c candidate) bool { return c.isPage })
	if i < wave {
		return all
	}
	page := all[i]
	return slices.Insert(slices.Delete(all, i, i+1), wave-1, page)
}

func isAsset(x sight.Exchange) bool {
	kind := x.Header.Get("Content-Type")
	isKind := func(word string) bool { return strings.Contains(kind, word) }
	kinds := []string{"image/", "font/", "audio/", "video/", "css", "javascript", "event-stream", "wasm"}
	isNamedSo := !x.Document && anyPart(x.URL, assetName().MatchString)
	if isNamedSo || slices.ContainsFunc(kinds, isKind) {
		return true
	}
	return slices.Contains([]string{".js", ".css", ".map", ".svg", ".woff2"}, path.Ext(x.URL.Path))
}

var (
	assetName  = pattern(`^(locales?|i18n|translations?|assets|icons)$`)
	publicName = pattern(`^(lang|static|public|manifest|version|health|ping|theme)$`)
)

// score guesses how good a probe c makes: small, with the user's name, and closed to strangers.
func score(s *site.Site, c candidate, wasRefused bool) int {
	total := 0
	add := func(points int, holds bool) {
		if holds {
			total += points
		}
	}
	add(40, wasRefused)
	add(30, anyWord(c.url, identityName().MatchString))
	add(-60, anyWord(c.url, publicName().MatchString))
	add(-20, !c.isPage && slices.Contains([]string{".json", ".html"}, path.Ext(c.url.Path)))
	add(-70, c.fetches)
	add(-min(20, 5*len(c.url.Query())), true)
	r := c.seen
	if r == nil {
		return total
	}
	var p site.Probe
	findIdentity(&p, s, r, nil, false)
	add(100, r.marks[site.MarkUser] || namesSomeone(p))
	add(30, r.format == site.FormatJSON)
	add(25, r.marks[site.MarkSignOut])
	add(-min(40, len(r.Body)/4096), true)
	add(-200, !couldBeMember(s, r))
	// A cache may go on giving a member's answer after the session has ended.
	add(-80, r.Header.Get("Age") != "" || strings.Contains(r.Header.Get("Cache-Control"), "s-maxage"))
	return total
}

// plainHeaders returns the headers of x that choose the answer's form, and hold no secret.
func plainHeaders(s site.Subject, x sight.Exchange) map[string]string {
	if x.Document {
		return PageHeader()
	}
	header := map[string]string{}
	for name, values := range x.Sent {
		hasName := func(h session.Header) bool { return strings.EqualFold(h.Name, name) }
		isTraced := slices.ContainsFunc(s.Headers(), hasName)
		isPlain := slices.Contains([]string{"true", "1", "XMLHttpRequest"}, values[0])
		if isPlain && !isTraced || strings.EqualFold(name, "Accept") {
			header[http.CanonicalHeaderKey(name)] = values[0]
		}
	}
	return header
}

func isFetchedForReads(h session.Header) bool { return h.From.IsFetched() && !h.WritesOnly }

func hasFetchedHeader(s site.Subject, x sight.Exchange) bool {
	return slices.ContainsFunc(s.Headers(), func(h session.Header) bool {
		goesAlong := !h.WritesOnly || x.Method != http.MethodGet
		return h.From.IsFetched() && goesAlong && x.Sent.Get(h.Name) != ""
	})
}

// accountLinks returns the plain links on a page that lead to the member's own account.
func accountLinks(s site.Subject, page *reading) []candidate {
	var found []candidate
	for _, l := range page.links {
		u, err := page.URL.Parse(l.address)
		if err != nil {
			continue
		}
		c := pageCandidate(u)
		isAccount := accountName().MatchString(squeeze(l.label)) || anyPart(c.url, accountName().MatchString)
		choosesAccount := page.marks[site.MarkPassword] && selectsUser(c.url, s.Site.User)
		isKnown := slices.ContainsFunc(found, func(old candidate) bool { return old.key() == c.key() })
		isSafe := isHarmless(s, c.url) && !asksToSignIn(s.Site, c.url) && !signOutLabel().MatchString(l.label)
		labelActs := slices.ContainsFunc(wordsOf(l.label), actionName().MatchString)
		isNew := !isKnown && c.key() != plain(page.URL).String()
		isOwn := isAccount || choosesAccount
		if isOwn && isSafe && isNew && !labelActs && isUnder(s.Site, c.url) {
			found = append(found, c)
		}
	}
	slices.SortStableFunc(found, func(a, b candidate) int { return len(a.key()) - len(b.key()) })
	return found[:min(len(found), maxAccountLinks)]
}

// selectsUser reports whether u's query names user, as on a form that lists who is signed in already.
func selectsUser(u *url.URL, user string) bool {
	for _, values := range u.Query() {
		if user != "" && strings.EqualFold(values[0], user) {
			return true
		}
	}
	return false
}

// isUnder reports whether u is in the folder of the site's url. Another app may live beside it.
func isUnder(s *site.Site, u *url.URL) bool {
	folder := s.URL.Path
	if path.Ext(folder) != "" {
		folder = path.Dir(folder)
	}
	folder = strings.TrimSuffix(folder, "/") + "/"
	return !session.SameOrigin(u, s.URL) || strings.HasPrefix(u.Path, folder)
}
