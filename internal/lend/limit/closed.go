package limit

import (
	"net/http"
	"net/url"
	"slices"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// Closed holds the routes of one site that begin, renew, reveal or end its
// session. No limited caller may use them. It is immutable.
type Closed struct {
	site   *site.Site
	recipe *site.Recipe

	folders []folder
	routes  []route
}

// folder is a path with all that is under it.
type folder struct {
	path  string
	names []string
	// origin is set for a folder that is a whole origin. Any other is closed on
	// every origin, since two of them may be one server.
	origin *url.URL
}

// NewClosed returns the closed routes of s, as far as recipe knows them.
func NewClosed(s *site.Site, recipe *site.Recipe) *Closed {
	c := &Closed{site: s, recipe: recipe}
	c.addFolder(session.Origin(s.URL) + s.AuthPath)
	c.addFolder(recipe.AuthURL)

	for _, u := range []*url.URL{s.LoginURL, c.parse(recipe.LoginURL)} {
		c.addRoute(u, http.MethodGet, signsIn)
	}
	c.addSignIn(c.parse(recipe.SignInURL))
	c.addRoute(s.LogoutURL, http.MethodGet, signsOut)
	for _, request := range recipe.SignOuts() {
		c.addRequest(request, signsOut)
	}
	if recipe.Renewal != nil {
		c.addRequest(*recipe.Renewal, renews)
	}
	for _, h := range (site.Subject{Site: s, Recipe: recipe}).Headers() {
		if h.From.Area == session.AreaJSON && site.Authorizes(h) {
			c.addRoute(c.parse(h.From.URL), http.MethodGet, renews)
		}
	}
	return c
}

// IsFor reports whether c was made from these.
func (c *Closed) IsFor(s *site.Site, recipe *site.Recipe) bool {
	return c.site == s && c.recipe == recipe
}

// parse returns nil for an address that is not set.
func (c *Closed) parse(address string) *url.URL {
	if address == "" {
		return nil
	}
	u, _ := c.site.URL.Parse(address) // nil is the right answer for an error too.
	return u
}

func (c *Closed) addFolder(address string) {
	u := c.parse(address)
	if u == nil || !c.site.Covers(u) {
		return
	}
	f := folder{path: u.Path, names: read(u.EscapedPath()).names}
	if len(f.names) == 0 {
		f.origin = u
	}
	c.folders = append(c.folders, f)
}

func (c *Closed) addRequest(r site.Request, does purpose) {
	u := c.parse(r.URL)
	if u == nil || !c.site.Covers(u) {
		return
	}
	rt := newRoute(u, r.Method, does, c.site.URL)
	c.routes = append(c.routes, rt)
	if !rt.shared {
		return
	}
	// At a shared address, the body may be what names the action.
	byBody := route{does: does, page: rt.page, isScript: rt.isScript}
	if byBody.takeFields(textFields(r.Body)) {
		c.routes = append(c.routes, byBody)
	}
}

func (c *Closed) addSignIn(u *url.URL) {
	if u == nil || !c.site.Covers(u) {
		return
	}
	rt := newRoute(u, http.MethodPost, signsIn, c.site.URL)
	// A route that is closed to reads too is named for signing in, and stays closed as a whole.
	if c.recipe.SignInShared && rt.writesOnly {
		rt.shared = true
	}
	c.routes = append(c.routes, rt)
}

func (c *Closed) addRoute(u *url.URL, method string, does purpose) {
	if u != nil && c.site.Covers(u) {
		c.routes = append(c.routes, newRoute(u, method, does, c.site.URL))
	}
}

// Allow returns an ErrForbidden error if some server could take r for one of the
// closed routes. Where only r's body can tell, it reads that and puts it back.
func (c *Closed) Allow(r Request) error {
	path := read(r.Path)
	if path.tooDeep {
		return forbid("the path has more than %d layers of percent escapes", maxEscapeDepth)
	}
	for _, f := range c.folders {
		elsewhere := f.origin != nil && !session.SameOrigin(f.origin, r.Origin)
		if !elsewhere && path.holds(f.names) {
			return forbid("%s: %s/ gives out the token and can change the account, so it is closed to this caller",
				c.site.Name, f.path)
		}
	}
	if len(c.routes) == 0 {
		return nil
	}

	fields := fieldsOf(r.URL.RawQuery)
	asked := asking{path: path, page: pageOf(path.names), fields: fields, writes: !isPlainRead(r.Request)}
	sharesAddress := func(rt route) bool { return rt.shared && rt.isAt(asked) }
	if asked.writes && slices.ContainsFunc(c.routes, sharesAddress) {
		body, ok := bodyFields(r.Request)
		if !ok {
			return forbid("%s: this address also signs in or out, so it takes only an uncompressed body"+
				" of up to %d MiB from this caller", c.site.Name, maxInspected>>20)
		}
		asked.fields = append(asked.fields, body...)
	}
	for _, rt := range c.routes {
		if rt.matches(asked) {
			return forbid("%s: this route %s, so it is closed to this caller", c.site.Name, rt.does)
		}
	}
	return nil
}
