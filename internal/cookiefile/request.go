package cookiefile

import (
	"net/url"
	"slices"
	"strings"

	"github.com/signedin/signedin/session"
)

// request is one request as a cURL command, a fetch call, a block of headers or
// a HAR file records it.
type request struct {
	address string // with or without a scheme
	headers []header
	// scoped holds the same cookies as the Cookie header, where the format gives their scopes.
	scoped []session.Cookie
}

type header struct {
	Name  string `json:"name"`
	Value string `json:"value"`

	at place // where a warning points, if the format has a better place than the cookie's number
}

// addHeader keeps h if it could be part of a session.
func (r *request) addHeader(h header) {
	matters := strings.EqualFold(h.Name, "Cookie") || isCredentialHeader(h.Name)
	if matters && len(r.headers) <= session.MaxCookies {
		r.headers = append(r.headers, h)
	}
}

// traffic is what a series of requests has shown so far.
type traffic struct {
	jar      session.Jar // what the browser held after the last of them
	forSite  bool        // one went to the site
	password bool        // one held the password
}

// observe takes what r sent. A later request's values replace an earlier one's.
func (col *collector) observe(r request) {
	u := col.locate(r.address)
	if u == nil {
		return
	}
	own := slices.ContainsFunc(col.site.OwnOrigins(), func(origin *url.URL) bool { return sameHost(origin, u) })
	col.traffic.forSite = col.traffic.forSite || own

	var sent []session.Cookie
	for _, h := range r.headers {
		if strings.EqualFold(h.Name, "Cookie") {
			sent = col.appendPairs(sent, h, u)
		} else if col.site.Covers(u) {
			col.addCredential(h, u)
		}
	}
	col.noteCookies(withScopes(sent, r.scoped), u)
}

// locate returns the URL that address spells, or nil if it is not on a host
// whose cookies are kept. As with cookies, the port does not count.
func (col *collector) locate(address string) *url.URL {
	scheme, rest, hasScheme := strings.Cut(address, "://")
	if !hasScheme || strings.ContainsAny(scheme, "/?#") {
		scheme, rest = "", address
	}
	end := strings.IndexAny(rest+"/", "/?#")
	given, err := url.Parse("//" + rest[:end])
	if err != nil {
		return nil
	}
	path, _, _ := strings.Cut(rest[end:], "?")

	var found *url.URL
	for _, origin := range slices.Concat(col.site.OwnOrigins(), col.site.LoginOrigins) {
		if !sameHost(origin, given) {
			continue
		}
		found = &url.URL{Scheme: httpScheme(scheme, origin), Host: given.Host, Path: path, RawPath: path}
		if plain, err := url.PathUnescape(path); err == nil {
			found.Path = plain
		}
		if session.SameOrigin(found, origin) {
			break
		}
	}
	return found
}

// httpScheme returns the scheme under which a request to origin's host was made.
func httpScheme(given string, origin *url.URL) string {
	switch strings.ToLower(given) {
	case "http", "ws":
		return "http"
	case "https", "wss":
		return "https"
	}
	return origin.Scheme
}

func sameHost(a, b *url.URL) bool { return strings.EqualFold(a.Hostname(), b.Hostname()) }

// appendPairs appends the cookies of a header that was sent to u. Their scope
// can only be guessed, so they go to the whole host.
func (col *collector) appendPairs(sent []session.Cookie, h header, u *url.URL) []session.Cookie {
	guess := session.Cookie{Domain: strings.ToLower(u.Hostname()), HostOnly: true, Path: "/", Guessed: true}
	isPlainOrigin := u.Scheme == "http" && col.site.MayTypeAt(u)
	guess.Secure = col.site.URL.Scheme == "https" && !isPlainOrigin
	if sameHost(u, col.site.URL) {
		guess.GuessedFor = strings.TrimSuffix(col.site.URL.EscapedPath(), "/")
	}
	n := len(sent)
	for pair := range strings.SplitSeq(h.Value, ";") {
		if len(sent) > session.MaxCookies {
			break
		}
		if strings.Trim(pair, " \t") == "" {
			continue
		}
		n++
		at := h.at
		if at == (place{}) {
			at = place{"cookie", n}
		}
		c := guess
		c.Value = pair
		if name, value, named := strings.Cut(pair, "="); named {
			c.Name, c.Value = name, value
		}
		if c, ok := col.vet(at, c); ok {
			sent = append(sent, c)
		}
	}
	return sent
}

// pair is all that a Cookie header says of a cookie.
type pair struct{ name, value string }

func pairOf(c session.Cookie) pair { return pair{c.Name, c.Value} }

// withScopes replaces each guess in sent for which scoped has the real cookie.
func withScopes(sent, scoped []session.Cookie) []session.Cookie {
	known := map[pair][]session.Cookie{}
	for _, c := range scoped {
		known[pairOf(c)] = append(known[pairOf(c)], c)
	}
	for i, c := range sent {
		if same := known[pairOf(c)]; len(same) > 0 {
			sent[i], known[pairOf(c)] = same[0], same[1:]
		}
	}
	return sent
}

// noteCookies brings the jar up to date with the cookies that were sent to u.
// One that the jar has already keeps its scope, which may be known.
func (col *collector) noteCookies(sent []session.Cookie, u *url.URL) {
	if len(sent) == 0 || col.tooMany {
		return
	}
	names, pairs := map[string]bool{}, map[pair]bool{}
	for _, c := range sent {
		names[c.Name], pairs[pairOf(c)] = true, true
	}
	held, outdated := map[pair]bool{}, map[session.Cookie]bool{}
	for _, c := range col.traffic.jar.For(u, col.now).Cookies() {
		held[pairOf(c)] = true
		if names[c.Name] && !pairs[pairOf(c)] {
			outdated[c] = true
		}
	}
	fresh := slices.DeleteFunc(sent, func(c session.Cookie) bool { return held[pairOf(c)] })
	if len(fresh) == 0 && len(outdated) == 0 {
		return
	}
	kept := col.traffic.jar.Filter(func(c session.Cookie) bool { return !outdated[c] })
	col.traffic.jar = session.NewJar(slices.Concat(kept.Cookies(), fresh)...)
	col.tooMany = col.traffic.jar.Len() > session.MaxCookies
}

// endTraffic keeps what the requests have shown. what names the input, and bare
// is the error for requests to the site that hold no session.
func (col *collector) endTraffic(what string, bare error) error {
	if !col.traffic.forSite {
		return badInput("%s is for a host other than %s", what, col.site.URL.Hostname()).
			WithHint("copy a request that goes to %s, or add that one's to origins", session.Origin(col.site.URL))
	}
	for i, c := range col.traffic.jar.Cookies() {
		col.add(place{"cookie", i + 1}, c)
	}
	switch {
	case !col.isEmpty():
		return nil
	case col.traffic.password:
		return badInput("%s holds only a password for HTTP authentication, which is never stored", what).
			WithHint("put user and password_file in the site file instead")
	case col.faults > 0, col.expired > 0:
		return nil // result names the cause
	}
	return bare
}
