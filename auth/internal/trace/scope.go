package trace

import (
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/signedin/signedin/auth/internal/sight"
	"github.com/signedin/signedin/internal/page"
	"github.com/signedin/signedin/session"
)

// scoped says which requests get h. A token goes with all of them. One that
// guards writes goes with every write, and with reads only if the page's did.
// Where its value costs a request, only reads near the page's own pay for it.
func (t *tracer) scoped(h session.Header, u usage) []session.Header {
	isToken := isCredentialName(h.Name) && !guardsWrites(h.Name)
	reads := slices.DeleteFunc(slices.Clone(u.calls), isWrite)
	everyWrite := h
	everyWrite.WritesOnly = true
	switch {
	case isToken && h.Name == "Authorization", isToken && !h.From.IsFetched():
		return []session.Header{h}
	case len(reads) == 0 && guardsWrites(h.Name):
		return []session.Header{everyWrite}
	case !h.From.IsFetched():
		return []session.Header{h}
	}
	h.Under = t.prefixes(u.calls)
	return []session.Header{everyWrite, h}
}

func isRead(x sight.Exchange) bool { return x.Method == http.MethodGet || x.Method == http.MethodHead }

func isWrite(x sight.Exchange) bool { return !isRead(x) }

// prefixes returns the parts of the site that the calls went to.
func (t *tracer) prefixes(calls []sight.Exchange) []string {
	var prefixes []string
	for _, x := range calls {
		for _, prefix := range spellings(t.prefixOf(x.URL)) {
			if !slices.Contains(prefixes, prefix) {
				prefixes = append(prefixes, prefix)
			}
		}
	}
	return prefixes
}

// prefixOf returns u up to its first segment that names an API, or else up to the first below the app's folder.
func (t *tracer) prefixOf(u *url.URL) string {
	whole := u.EscapedPath()
	if prefix := queryRoute(u); prefix != "" {
		return prefix
	}
	end := 0
	for segment := range strings.SplitAfterSeq(whole, "/") {
		end += len(segment)
		if isAPISegment(segment) {
			return whole[:end]
		}
	}
	folder := folderOf(t.site.URL)
	if !strings.HasPrefix(whole, folder) {
		folder = "/"
	}
	first := strings.SplitAfter(strings.TrimPrefix(whole, folder), "/")[0]
	if page.LooksRandom(first) {
		return folder
	}
	return folder + first
}

// queryRoute returns the start of an address whose route is in its query, as in "/index.php?route=/a/b", or "".
func queryRoute(u *url.URL) string {
	key, value, _ := strings.Cut(u.RawQuery, "=")
	isPath := strings.HasPrefix(value, "/") || strings.HasPrefix(strings.ToUpper(value), "%2F")
	if !isPath || !page.Mentions(key, "route") {
		return ""
	}
	return u.EscapedPath() + "?" + key + "="
}

// spellings adds the same prefix without the name of a folder's default file.
func spellings(prefix string) []string {
	file, query, hasQuery := strings.Cut(prefix, "?")
	folder, name := path.Split(file)
	if hasQuery && strings.HasPrefix(name, "index.") {
		return []string{prefix, folder + "?" + query}
	}
	return []string{prefix}
}

// folderOf returns the path of the app at u, with a slash at its end.
func folderOf(u *url.URL) string {
	folder, name := path.Split("/" + strings.TrimPrefix(u.EscapedPath(), "/"))
	if name == "" || strings.Contains(name, ".") {
		return folder
	}
	return folder + name + "/"
}

// isMarker reports whether a header's value is a plain word, which shows only that a script made the request.
func (t *tracer) isMarker(u usage) bool {
	const longest = 40
	value := u.value()
	if len(value) > longest || page.LooksRandom(value) {
		return false
	}
	isToken := isCredentialName(u.name) && !guardsWrites(u.name)
	return !isToken || page.IsOneOf(value, "nocheck true")
}

// markers returns a fixed header for the parts of the site where the page always
// sent it and that serve no pages. On a page it could change the answer to a fragment.
func (t *tracer) markers(u usage) []session.Header {
	changesAnswer := func(x sight.Exchange) bool { return variesBy(x, u.name) }
	if u.distinctValues() > 1 || slices.ContainsFunc(u.calls, changesAnswer) {
		return nil
	}
	h := u.fixed()
	var headers []session.Header
	if isCredentialName(u.name) || page.Mentions(u.name, "requestedby") {
		everyWrite := h
		everyWrite.WritesOnly = true
		headers = append(headers, everyWrite)
	}
	// Outside an API the same address may serve a page too, so there only writes get it.
	writes := h
	writes.WritesOnly = true
	written := t.prefixes(slices.DeleteFunc(slices.Clone(u.calls), isRead))
	for _, prefix := range t.prefixes(u.calls) {
		switch {
		case !t.alwaysSent(u, prefix):
		case t.isAPI(u.origin, prefix) || isCredentialName(u.name):
			h.Under = append(h.Under, prefix)
		case page.Mentions(u.name, "request") && slices.Contains(written, prefix):
			writes.Under = append(writes.Under, prefix)
		}
	}
	scoped := slices.DeleteFunc([]session.Header{h, writes}, func(h session.Header) bool { return h.Under == nil })
	return append(headers, scoped...)
}

func (u usage) fixed() session.Header {
	return session.Header{Name: u.name, Origin: u.origin, From: session.Place{Area: session.AreaFixed, Name: u.value()}}
}

func variesBy(x sight.Exchange, name string) bool {
	return page.Mentions(strings.Join(x.Header.Values("Vary"), ","), page.Letters(name))
}

func (t *tracer) isAPI(origin, prefix string) bool {
	return slices.ContainsFunc(strings.Split(prefix, "/"), isAPISegment) || origin != session.Origin(t.site.URL)
}

func isUnder(x sight.Exchange, origin, prefix string) bool {
	return session.Origin(x.URL) == origin && strings.HasPrefix(x.URL.RequestURI(), prefix)
}

// servesPages reports whether HTML has come from under prefix, or may: a route in a query shares its path with pages.
func (t *tracer) servesPages(origin, prefix string) bool {
	isPage := func(x sight.Exchange) bool {
		servesHTML := succeeded(x) && isHTML(x.Header)
		return isUnder(x, origin, prefix) && (x.Document || servesHTML)
	}
	return strings.Contains(prefix, "?") || slices.ContainsFunc(t.exchanges, isPage)
}

// alwaysSent reports whether every request under prefix had u's header, and none was for a page.
func (t *tracer) alwaysSent(u usage, prefix string) bool {
	lacksIt := func(x sight.Exchange) bool {
		return isUnder(x, u.origin, prefix) && x.Sent.Get(u.name) == "" && !x.BeforeSecret && !x.HoldsSecret
	}
	return !t.servesPages(u.origin, prefix) && !slices.ContainsFunc(t.exchanges, lacksIt)
}
