package trace

import (
	"context"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/signedin/signedin/internal/page"
	"github.com/signedin/signedin/session"
)

// nonce is a value that a page calls so.
type nonce struct {
	value string   // empty if there is none
	root  *url.URL // of the API that it is for; nil if the page does not say
	page  memberPage
}

// bestNonce is strict, because a page may have a nonce for each action, and a wrong one
// is refused where none would pass. It must be given beside an API's root, or be the only one.
func (rd *reader) bestNonce(origin *url.URL) nonce {
	var best nonce
	for _, p := range rd.pages {
		if !session.SameOrigin(p.url, origin) {
			continue
		}
		value, root := nonceIn(p)
		if root != nil {
			return nonce{value, root, p}
		}
		if best.value == "" {
			best = nonce{value, nil, p}
		}
	}
	return best
}

// nonceHeaders returns the header for the page's nonce, if the site spells its name.
func (rd *reader) nonceHeaders(ctx context.Context, origin *url.URL) []session.Header {
	n := rd.bestNonce(origin)
	from, found := page.Locate(n.page.body, n.value)
	if n.value == "" || !found {
		return nil
	}
	from.URL = address(n.page.url)
	names := rd.spelledNames(isNonceName, nil)
	if len(names) == 0 && n.root != nil {
		names = rd.allowedNonces(ctx, n.root)
	}
	if len(names) == 0 {
		names = rd.spelledNames(isNonceName, rd.scripts(ctx))
	}
	if len(names) == 0 {
		return nil
	}
	h := session.Header{Name: names[0], From: from, Origin: session.Origin(origin), WritesOnly: true}
	if n.root == nil {
		return []session.Header{h}
	}
	return rd.tryAtRoot(ctx, h, n.value, n.root)
}

// nonceIn returns the page's nonce or "", and the root that it is for, if the page gives one.
func nonceIn(p memberPage) (value string, root *url.URL) {
	var all []string
	isNonce := func(field page.Field) bool {
		forPolicy := page.Mentions(field.Name, "csp") || field.Value == p.doc.PolicyNonce
		return page.Mentions(field.Name, "nonce") && !forPolicy && isTokenValue(field.Value)
	}
	for _, script := range p.doc.Inline {
		fields := page.Assignments(script)
		for i, field := range fields {
			if !isNonce(field) {
				continue
			}
			all = append(all, field.Value)
			for _, near := range fields[max(i-1, 0):min(i+2, len(fields))] {
				if u := rootAt(near, p.url); u != nil {
					return field.Value, u
				}
			}
		}
	}
	for _, field := range slices.Concat(p.doc.Metas, p.doc.Data) {
		if isNonce(field) {
			all = append(all, field.Value)
		}
	}
	if all = slices.Compact(all); len(all) == 1 {
		return all[0], nil
	}
	return "", nil
}

func rootAt(field page.Field, base *url.URL) *url.URL {
	named := page.Mentions(field.Name, "root resturl apiurl apibase restbase")
	isFolder := strings.HasSuffix(field.Value, "/") || isAPISegment(path.Base(field.Value))
	if !named || !isFolder {
		return nil
	}
	u, err := base.Parse(field.Value)
	if err != nil || !session.SameOrigin(u, base) || holdsToken(u) {
		return nil
	}
	return u
}

// allowedNonces asks an API which headers it takes, which many say in every answer.
func (rd *reader) allowedNonces(ctx context.Context, root *url.URL) []string {
	allowed := rd.get(ctx, root, nil).Header.Values("Access-Control-Allow-Headers")
	names := strings.FieldsFunc(strings.Join(allowed, ","), func(r rune) bool { return r == ',' || r == ' ' })
	return slices.DeleteFunc(names, func(name string) bool { return !isNonceName(name) || !isGuardHeader(name) })
}

// tryAtRoot drops a nonce that the API refuses, and adds to reads one that it looks at there.
func (rd *reader) tryAtRoot(ctx context.Context, h session.Header, value string, root *url.URL) []session.Header {
	h.Under = []string{root.RequestURI()}
	if prefix := queryRoute(root); prefix != "" {
		h.Under = spellings(prefix)
	}
	isRefused := func(value string) bool {
		status := rd.get(ctx, root, http.Header{h.Name: {value}}).Status
		return status == http.StatusForbidden || status == http.StatusUnauthorized
	}
	if isRefused(value) {
		return nil
	}
	h.WritesOnly = !isRefused(strings.Repeat("0", len(value)))
	return []session.Header{h}
}
