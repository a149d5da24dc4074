package trace

import (
	"cmp"
	"context"
	"encoding/base64"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/signedin/signedin/internal/page"
	"github.com/signedin/signedin/session"
)

const (
	usualGuard = "X-CSRF-Token"
	// mostNames bounds how many headers carry one token, where it is not clear which the site reads.
	mostNames = 3
)

// token is a value that guards writes, and the headers that it may go in.
type token struct {
	from  session.Place
	names []string
	// sure is set where a convention or the page pairs the value with its header, and stated where the page does.
	sure, stated bool
}

// guards returns the headers that guard writes, for the origins to which the page was not seen to send one.
func (rd *reader) guards(ctx context.Context, traced []session.Header) []session.Header {
	isGuarded := func(u *url.URL) bool {
		return slices.ContainsFunc(traced, func(h session.Header) bool {
			return guardsWrites(h.Name) && h.Origin == session.Origin(u)
		})
	}
	rd.openFirst(ctx)
	// The page that a sign-in ends on may be one that writes nothing.
	_, hasToken := rd.bestToken(rd.site.URL)
	if !isGuarded(rd.site.URL) && !hasToken && rd.bestNonce(rd.site.URL).root == nil {
		rd.open(ctx, cmp.Or(rd.membersFolder(), rd.site.URL))
	}
	var headers []session.Header
	for _, origin := range rd.site.OwnOrigins() {
		if !isGuarded(origin) {
			headers = slices.Concat(headers, rd.nonceHeaders(ctx, origin), rd.guardsOf(ctx, origin))
		}
	}
	return headers
}

func (rd *reader) guardsOf(ctx context.Context, origin *url.URL) []session.Header {
	found, exists := rd.bestToken(origin)
	if !exists {
		return nil
	}
	spelled := rd.spelledNames(page.IsCSRFName, nil)
	if len(spelled) == 0 && !found.sure {
		spelled = rd.spelledNames(page.IsCSRFName, rd.scripts(ctx))
	}
	names := distinct(slices.Concat(found.names, spelled))
	var headers []session.Header
	for _, name := range names[:min(len(names), mostNames)] {
		h := session.Header{Name: name, From: found.from, Origin: session.Origin(origin), WritesOnly: true}
		headers = append(headers, h)
	}
	return headers
}

// bestToken prefers a cookie that is made for scripts to copy, since that costs no
// request. Any other cookie comes last: it is often the secret behind the token.
func (rd *reader) bestToken(origin *url.URL) (token, bool) {
	var inPages []token
	for _, p := range rd.pages {
		if session.SameOrigin(p.url, origin) {
			inPages = append(inPages, tokenIn(p)...)
		}
	}
	if i := slices.IndexFunc(inPages, func(t token) bool { return t.stated }); i >= 0 {
		return inPages[i], true
	}
	forScripts, others := rd.cookieTokens(origin)
	all := slices.Concat(forScripts, inPages, rd.routeTokens(origin), others)
	if len(all) == 0 {
		return token{}, false
	}
	return all[0], true
}

func (rd *reader) cookieTokens(origin *url.URL) (forScripts, others []token) {
	jar := rd.visit.Lent().Jar
	// Those that the app's page can read come first. The rest may be another app's, under another path.
	for _, c := range slices.Concat(jar.For(origin, time.Now()).Cookies(), jar.Cookies()) {
		if !c.BelongsTo(origin) || !page.IsCSRFName(c.Name) || page.Mentions(c.Name, "refresh oauth oidc state") {
			continue
		}
		t := token{from: session.Place{Area: session.AreaCookie, Name: c.Name, Unescape: true}, sure: true}
		switch name := strings.ToLower(c.Name); {
		case page.Mentions(name, "xsrftoken"):
			t.names = []string{"X-XSRF-TOKEN"}
		case strings.Contains(name, "_xsrf"):
			t.names = []string{"X-XSRFToken"}
		case strings.Contains(c.Name, "csrftoken"):
			t.names = []string{"X-CSRFToken"}
		default:
			t.names, t.sure = []string{usualGuard, "X-CSRFToken"}, false
		}
		if t.sure && !c.HTTPOnly {
			forScripts = append(forScripts, t)
		} else if t.sure || !c.HTTPOnly {
			others = append(others, t)
		}
	}
	return forScripts, others
}

// routeTokens finds a route that the page asked for a token, as it may do only for its sign-in.
func (rd *reader) routeTokens(origin *url.URL) []token {
	for _, x := range rd.exchanges {
		isRoute := x.Method == http.MethodGet && succeeded(x) && isRepeatable(x.URL)
		if !isRoute || isHTML(x.Header) || !session.SameOrigin(x.URL, origin) {
			continue
		}
		for _, leaf := range page.Leaves(string(x.Body)) {
			named := page.IsCSRFName(page.Key(leaf.Field)) || page.IsCSRFName(x.URL.Path)
			if named && isTokenValue(leaf.Value) {
				from := session.Place{Area: session.AreaJSON, URL: address(x.URL), Field: leaf.Field}
				return []token{{from: from, names: []string{usualGuard}}}
			}
		}
	}
	return nil
}

// tokenIn returns the page's token, if it has one. A hidden input comes last, as it may be good for its own form only.
func tokenIn(p memberPage) []token {
	for _, field := range slices.Concat(p.doc.Metas, assignments(p.doc), p.doc.Hidden) {
		named := page.IsCSRFName(field.Name) || field.Name == "_token"
		if !named || !isTokenValue(field.Value) {
			continue
		}
		from, found := page.Locate(p.body, field.Value)
		if !found {
			continue
		}
		from.URL = address(p.url)
		t := token{from: from, names: []string{usualGuard}, sure: from.Area == session.AreaMeta}
		switch stated := statedHeader(p.doc); {
		case stated != "":
			t.names, t.sure, t.stated = []string{stated}, true, true
		case page.Mentions(field.Name, "csrfmiddlewaretoken"):
			t.names, t.sure = []string{"X-CSRFToken"}, true
		case page.Mentions(field.Name, "requestverificationtoken"):
			t.names = []string{"RequestVerificationToken"}
		case page.Mentions(field.Name, "requesttoken"):
			t.names = []string{"requesttoken", usualGuard}
		case page.Mentions(field.Name, "xsrf"):
			t.names = []string{"X-XSRF-TOKEN", "X-XSRFToken"}
		case from.Area != session.AreaMeta:
			t.names = append(t.names, "X-CSRFToken")
		}
		return []token{t}
	}
	return nil
}

// statedHeader returns the header that a page names beside its token, as in <meta name="_csrf_header">.
func statedHeader(doc *page.Document) string {
	for _, field := range slices.Concat(doc.Metas, doc.Data) {
		namesHeader := page.Mentions(field.Name, "header") && page.Mentions(field.Name, "csrf xsrf crumb")
		if namesHeader && isGuardHeader(field.Value) {
			return field.Value
		}
	}
	return ""
}

func isTokenValue(value string) bool {
	// Slashes can make base64 look like a path, or cut it into short words.
	_, err := base64.StdEncoding.DecodeString(value)
	isBase64 := err == nil && len(value) >= 32
	if isBase64 && (strings.ContainsAny(value, "+=") || page.LooksRandom(value)) {
		return true
	}
	isPath := strings.HasPrefix(value, "/") && strings.Count(value, "/") > 2
	isAddress := isPath || strings.Contains(value, "://")
	return page.LooksRandom(value) && !isAddress && !strings.ContainsAny(value, " \t\r\n\"{")
}

func distinct(names []string) []string {
	var kept []string
	for _, name := range names {
		if !slices.ContainsFunc(kept, func(k string) bool { return strings.EqualFold(k, name) }) {
			kept = append(kept, name)
		}
	}
	return kept
}
