package probe

import (
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/signedin/signedin/internal/lend/transport"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// partsOf returns the segments of u's path with no extension, and the keys and
// values of its query, less a return address. An app may route by any of them.
func partsOf(u *url.URL) []string {
	var parts []string
	for segment := range strings.SplitSeq(u.Path, "/") {
		segment, _, _ = strings.Cut(segment, ";")
		parts = append(parts, strings.TrimSuffix(segment, path.Ext(segment)))
	}
	for key, values := range u.Query() {
		if !returnKey().MatchString(key) {
			parts = append(parts, key)
			parts = append(parts, strings.FieldsFunc(values[0], func(r rune) bool { return r == '/' || r == ':' })...)
		}
	}
	return parts
}

func anyPart(u *url.URL, matches func(string) bool) bool {
	return slices.ContainsFunc(partsOf(u), func(part string) bool { return matches(squeeze(part)) })
}

func anyWord(u *url.URL, matches func(string) bool) bool {
	return slices.ContainsFunc(wordsOf(strings.Join(partsOf(u), " ")), matches)
}

func isSignOut(u *url.URL) bool { return anyPart(u, signOutName().MatchString) }

func isNamedLikeLogin(u *url.URL) bool {
	return anyPart(u, signInName().MatchString) || signInName().MatchString(squeeze(u.Path))
}

// IsSignInPage reports whether u is plainly an address to sign in at. The session
// must not be sent there, since some apps end it as they show their form.
func IsSignInPage(s *site.Site, u *url.URL) bool {
	return isGivenLogin(s, u) || isNamedLikeLogin(u)
}

// isGivenLogin reports whether u is login_url, and that is not the app's own page too.
func isGivenLogin(s *site.Site, u *url.URL) bool {
	return s.LoginURL != nil && transport.IsPage(u, s.LoginURL) && !transport.IsPage(s.URL, s.LoginURL)
}

// asksToSignIn reports whether a redirect to u is plainly one to sign in, with nothing learned.
func asksToSignIn(s *site.Site, u *url.URL) bool {
	if isGivenLogin(s, u) {
		return true
	}
	if !s.Covers(u) {
		isSignOn := u.Query().Has("client_id") || u.Query().Has("SAMLRequest")
		return s.MayTypeAt(u) || isSignOn || isNamedLikeLogin(u)
	}
	// The app's own address may hold such a word, as in /sso/.
	rest := *u
	if !isNamedLikeLogin(s.URL) {
		rest.Path = strings.TrimPrefix(u.Path, strings.TrimSuffix(s.URL.Path, "/"))
	}
	return isNamedLikeLogin(&rest) || anyPart(&rest, stepName().MatchString)
}

// isHarmless reports whether u can be asked for again and again, and be stored.
func isHarmless(s site.Subject, u *url.URL) bool {
	if !s.Site.Covers(u) || u.User != nil || isSignOut(u) {
		return false
	}
	rest := *u
	rest.Path = strings.TrimPrefix(u.Path, strings.TrimSuffix(s.Site.URL.Path, "/"))
	// A wiki's first page and a start page are not commands.
	acts := func(word string) bool { return actionName().MatchString(word) && !isStartPage(u, word) }
	if anyWord(&rest, acts) || anyPart(&rest, streamName().MatchString) {
		return false
	}
	return !mayHoldSecret(&rest) && !holdsCredential(s.Credential, u.RequestURI())
}

func mayHoldSecret(u *url.URL) bool {
	segments := strings.Split(u.Path, "/")
	for i, segment := range segments {
		isRecord := i > 0 && recordName().MatchString(segments[i-1]) && isID(segment)
		if looksRandom(segment) && !isRecord {
			return true
		}
	}
	query, err := url.ParseQuery(u.RawQuery)
	for key, values := range query {
		isRecord := recordName().MatchString(squeeze(key)) && isID(values[0])
		isFolder := strings.HasPrefix(values[0], "/") && slices.Contains([]string{"folder", "dir", "workspace"}, key)
		if secretKey().MatchString(squeeze(key)) || looksRandom(key) {
			return true
		}
		if slices.ContainsFunc(values, looksRandom) && !isRecord && !isFolder {
			return true
		}
	}
	return err != nil
}

// isID reports whether text is a number, a UUID or the like.
func isID(text string) bool {
	const uuidLength = 36
	return len(text) <= uuidLength && strings.Trim(text, "0123456789abcdef-") == ""
}

func isStartPage(u *url.URL, word string) bool {
	return word == "start" && slices.Contains([]string{u.Query().Get("id"), strings.Trim(u.Path, "/")}, word)
}

func holdsCredential(c site.Credential, text string) bool {
	holds := func(value string) bool { return len(value) >= shortestToken && strings.Contains(text, value) }
	inCookie := slices.ContainsFunc(c.Jar.Cookies(), func(c session.Cookie) bool {
		return c.HTTPOnly && holds(c.Value)
	})
	return inCookie || slices.ContainsFunc(c.Storage.Items(), func(i session.Item) bool {
		return secretKey().MatchString(i.Key) && holds(i.Value)
	})
}

// plain returns u with no fragment, and less the parameters that only defeat a cache.
func plain(u *url.URL) *url.URL {
	clean := *u
	clean.Fragment, clean.RawFragment, clean.ForceQuery = "", "", false
	if clean.Path == "" {
		clean.Path = "/"
	}
	isClock := func(pair string) bool {
		value := pair[strings.IndexByte(pair, '=')+1:]
		return len(value) >= 10 && strings.Trim(value, "0123456789.") == ""
	}
	clean.RawQuery = strings.Join(slices.DeleteFunc(strings.Split(u.RawQuery, "&"), isClock), "&")
	return &clean
}

// pageOf names the page that a redirect leads to, less all that changes from one redirect to the next.
func pageOf(s *site.Site, to *url.URL) string {
	segments := strings.Split(to.EscapedPath(), "/")
	for i, segment := range segments {
		segments[i], _, _ = strings.Cut(segment, ";")
		if looksRandom(segments[i]) && !strings.Contains(s.URL.EscapedPath(), segments[i]) {
			segments[i] = "*"
		}
	}
	page := session.Origin(to) + strings.Join(segments, "/")
	if !s.Covers(to) || isNamedLikeLogin(&url.URL{Path: to.Path}) {
		return page
	}
	naming, others := url.Values{}, url.Values{}
	for key, values := range to.Query() {
		value := values[0]
		switch {
		case looksRandom(key), looksRandom(value), strings.ContainsAny(value, "@?="):
		case signInName().MatchString(squeeze(value)), value == "" && signInName().MatchString(squeeze(key)):
			naming.Set(key, value)
		case !returnKey().MatchString(key) && !secretKey().MatchString(squeeze(key)):
			others.Set(key, value)
		}
	}
	if len(naming) == 0 {
		naming = others
	}
	if len(naming) == 0 {
		return page
	}
	return page + "?" + naming.Encode()
}
