package signout

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/signedin/signedin/internal/page"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

const (
	mostGuesses  = 16
	mostSpelled  = 3
	longestRoute = 100
)

// Clues are what hints at the sign-out of a site besides what its pages show.
type Clues struct {
	Site    *site.Site
	Recipe  *site.Recipe
	Visited []*url.URL // what the page asked the site for
	Scripts []string   // their text
	// Refresh is the refresh token that the sign-in gave, under the name that it came by. It may be nil.
	Refresh *site.Blank
}

// Guess returns shown, and then at least one more request that may sign out, the likeliest first.
// Each is named like a sign-out, or undoes the sign-in's own route, so a wrong one does nothing.
func Guess(shown []site.Request, c Clues) []site.Request {
	g := guesser{Clues: c, requests: shown}
	signIn := g.parse(c.Recipe.SignInURL)
	g.besideRenewal()
	if signIn != nil && c.Refresh != nil {
		body, _ := json.Marshal(map[string]string{page.Key(c.Refresh.Field): ""}) // a map of strings always encodes
		r := site.Request{Type: "application/json", Body: string(body), Blanks: []site.Blank{*c.Refresh}}
		g.add(r, beside(signIn, "logout"))
	}
	if signIn != nil {
		g.opposite(signIn)
		g.revocation(signIn)
	}
	g.spelled(signIn)
	if login := g.parse(c.Recipe.LoginURL); login != nil {
		g.opposite(login)
	}
	// The commonest name comes first everywhere, since a site may limit the requests beside its sign-in.
	for _, folder := range g.folders(signIn) {
		g.add(site.Request{}, folder.JoinPath("logout"))
	}
	for _, route := range []string{"api/logout", "auth/logout", "api/auth/logout", "api/auth/signout"} {
		g.add(site.Request{}, g.home().JoinPath(route))
	}
	for _, folder := range g.folders(signIn) {
		g.add(site.Request{}, folder.JoinPath("signout"))
		g.add(site.Request{}, folder.JoinPath("sign_out"))
	}
	return g.requests[:min(len(g.requests), mostGuesses)]
}

type guesser struct {
	Clues
	requests []site.Request
}

func (g *guesser) parse(text string) *url.URL {
	u, err := url.Parse(text)
	if err != nil || !g.Site.Covers(u) {
		return nil
	}
	return u
}

func (g *guesser) add(r site.Request, u *url.URL) {
	if g.Site.Covers(u) {
		r.Method = cmp.Or(r.Method, http.MethodPost)
		r.URL = session.Origin(u) + "/" + strings.TrimPrefix(u.RequestURI(), "/")
		g.requests = add(g.requests, r)
	}
}

// besideRenewal counts on a site that needs a body to find the session that it renews needing the same to end it.
func (g *guesser) besideRenewal() {
	renewal := g.Recipe.Renewal
	if renewal == nil {
		return
	}
	if u := g.parse(renewal.URL); u != nil && renewal.Body != "" {
		r := site.Request{Type: renewal.Type, Body: renewal.Body, Blanks: renewal.Blanks}
		g.add(r, beside(u, "logout"))
	}
}

func at(u *url.URL, route string) *url.URL {
	return &url.URL{Scheme: u.Scheme, Host: u.Host, Path: route}
}

// beside returns u's sibling of that name, with a slash at its end if u has one.
func beside(u *url.URL, name string) *url.URL {
	if strings.HasSuffix(u.Path, "/") {
		name += "/"
	}
	return at(u, u.Path).JoinPath("..", name)
}

// home returns the app's folder.
func (g *guesser) home() *url.URL {
	folder := path.Join("/", g.Site.URL.Path)
	if path.Ext(folder) != "" {
		folder = path.Dir(folder)
	}
	return at(g.Site.URL, folder)
}

// opposite turns the "in" of a sign-in's address into "out", keeping its spelling.
func (g *guesser) opposite(signIn *url.URL) {
	route := signIn.RequestURI()
	for word := range strings.FieldsSeq("login Login log_in log-in signin sign_in sign-in signIn SignIn") {
		start := strings.LastIndex(route, word)
		if start < 0 {
			continue
		}
		stem, ending := word[:len(word)-len("in")], "out"
		if strings.HasSuffix(word, "In") {
			ending = "Out"
		}
		for _, rest := range []string{route[start+len(word):], ""} {
			if u, err := signIn.Parse(route[:start] + stem + ending + rest); err == nil && IsNamed(u) {
				g.add(site.Request{}, u)
				return
			}
		}
	}
}

// revocation undoes a route that makes a token or a session. The form is that of RFC 7009.
func (g *guesser) revocation(signIn *url.URL) {
	name := path.Base(signIn.Path)
	if page.IsOneOf(name, "token") && len(g.Recipe.Carriers) > 0 {
		blanks := []site.Blank{{Field: "token", From: g.Recipe.Carriers[0]}}
		g.add(site.Request{Type: formType, Body: "token=", Blanks: blanks}, beside(signIn, "revoke"))
	}
	// In the plural, this could end every session.
	if page.IsOneOf(name, "session login auth token") {
		g.add(site.Request{Method: http.MethodDelete}, at(signIn, signIn.Path))
	}
}

// spelled adds the routes that the scripts spell, also below the prefix that they may give every call.
func (g *guesser) spelled(signIn *url.URL) {
	var routes []string
	for _, script := range g.Scripts {
		for literal := range page.Literals(script) {
			route := literal[strings.LastIndexByte(literal, '}')+1:] // a template may begin with the API's address
			if isRoute(route) && len(routes) < mostSpelled && !slices.Contains(routes, route) {
				routes = append(routes, route)
			}
		}
	}
	for _, route := range routes {
		if signIn != nil {
			for _, base := range basesFor(route, signIn.Path) {
				g.add(site.Request{}, at(signIn, base).JoinPath(route))
			}
		}
		base := g.home()
		if strings.HasPrefix(route, "/") {
			base.Path = "/"
		}
		g.add(site.Request{}, base.JoinPath(route))
	}
}

func isRoute(literal string) bool {
	if len(literal) > longestRoute || !strings.Contains(literal, "/") || strings.HasPrefix(literal, ".") {
		return false
	}
	isPlain := !strings.ContainsAny(literal, ":?#%()[]<>*+,;=&|!\\") && !strings.Contains(literal, "//")
	u := &url.URL{Path: literal}
	isFile := page.IsOneOf(path.Ext(literal), "js mjs ts vue svg png css")
	return isPlain && !isFile && isNamedByPath(u) && !page.Mentions(literal, tooMuchWords) && !page.LooksRandom(literal)
}

// basesFor returns the parts of the sign-in's path that a script may leave out of route.
func basesFor(route, signIn string) []string {
	first, rest, _ := strings.Cut(strings.TrimPrefix(route, "/"), "/")
	if base, _, found := strings.Cut(signIn, "/"+first+"/"); found {
		return []string{base + "/"}
	}
	folder := path.Dir(strings.TrimSuffix(signIn, "/"))
	if rest == "" {
		return []string{folder}
	}
	// The route's own folder may stand beside the sign-in's, as "/v1/account" does beside "/v1/auth".
	return []string{path.Dir(folder), folder}
}

// folders returns where the site keeps its routes for signing in, and then the app's own.
func (g *guesser) folders(signIn *url.URL) []*url.URL {
	var folders []*url.URL
	for _, u := range g.Visited {
		if folder, _, found := strings.Cut(u.Path, "/callback"); found && !page.LooksRandom(folder) {
			folders = append(folders, at(u, folder+"/"))
		}
	}
	if signIn != nil && folders == nil {
		folders = append(folders, at(signIn, path.Dir(strings.TrimSuffix(signIn.Path, "/"))))
	}
	return append(folders, g.home())
}
