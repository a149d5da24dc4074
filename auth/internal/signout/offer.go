package signout

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/signedin/signedin/auth/internal/visit"
	"github.com/signedin/signedin/internal/lend/transport"
	"github.com/signedin/signedin/internal/page"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

const (
	mostOffers = 4
	emptyJSON  = "{}"
	formType   = "application/x-www-form-urlencoded"
)

// offer is a control on a page that may sign out.
type offer struct {
	method string
	url    *url.URL
	fields url.Values // of its form; nil if it has none
	signs  int        // how sure that is
	saysSo bool       // its label speaks of signing out, or says yes
}

// Shown reports whether the page at u shows a way to sign out, and returns those
// that have an address of their own, less their tokens.
func Shown(s *site.Site, u *url.URL, body []byte) (requests []site.Request, found bool) {
	offers := offersIn(s, u, page.Parse(body))
	for _, o := range offers {
		route := url.URL{Path: o.url.Path, RawPath: o.url.RawPath}
		if !isNamedByPath(o.url) {
			route.RawQuery = namingQuery(o.url).Encode()
		}
		if o.hasOwnAddress(s, u) && !page.LooksRandom(route.Path) {
			requests = add(requests, site.Request{Method: o.method, URL: session.Origin(o.url) + route.RequestURI()})
		}
	}
	return requests, len(offers) > 0
}

// hasOwnAddress is false where o's address may be that of a page too, as when a script does the work of a link.
func (o offer) hasOwnAddress(s *site.Site, shownAt *url.URL) bool {
	if IsNamed(o.url) {
		return true
	}
	isPage := slices.Contains([]string{"/", s.URL.Path, shownAt.Path}, o.url.Path)
	return !isPage && o.fields == nil && o.url.RawQuery == "" && !page.Mentions(o.url.Path, "login signin")
}

func add(requests []site.Request, r site.Request) []site.Request {
	if slices.ContainsFunc(requests, func(old site.Request) bool { return old.URL == r.URL && old.Body == r.Body }) {
		return requests
	}
	return append(requests, r)
}

// offersIn returns the surest ways to sign out that the page at u shows.
func offersIn(s *site.Site, u *url.URL, doc *page.Document) []offer {
	var offers []offer
	for _, c := range doc.Controls {
		o := offerOf(c, u, doc)
		if o.url == nil || !s.Covers(o.url) || doesTooMuch(c, o) {
			continue
		}
		label := cmp.Or(page.Letters(c.Label), c.Attribute("aria-label", "title"))
		if page.IsOneOf(label, labelWords) {
			o.signs++
		}
		saysYes := c.Form != nil && page.IsOneOf(label, "yes ok confirm continue")
		o.saysSo = saysYes || page.Mentions(label, labelWords)
		confirms := saysYes && IsNamed(u) && o.url.Path == u.Path
		namedByField := len(namingQuery(&url.URL{RawQuery: o.fields.Encode()})) > 0
		if IsNamed(o.url) || confirms || namedByField {
			o.signs += 2
		}
		if o.signs > 0 {
			offers = append(offers, o)
		}
	}
	// A script may send a form that has no button.
	for _, form := range doc.Forms {
		o := offerOf(&page.Control{Form: form}, u, doc)
		if o.url != nil && s.Covers(o.url) && isNamedByPath(o.url) && !doesTooMuch(&page.Control{Form: form}, o) {
			o.signs = 2
			offers = append(offers, o)
		}
	}
	slices.SortStableFunc(offers, func(a, b offer) int { return b.signs - a.signs })
	return offers[:min(len(offers), mostOffers)]
}

func doesTooMuch(c *page.Control, o offer) bool {
	asksForInput := c.Form != nil && c.Form.AsksForInput
	if asksForInput || namesAnother(o.url) {
		return true
	}
	words := c.Label + " " + c.Attribute("name") + " " + c.Attribute("value") + " " + o.url.Path
	return page.Mentions(words, tooMuchWords) || page.IsOneOf(c.Label, "cancel no") || o.url.Query().Has("all")
}

func offerOf(c *page.Control, u *url.URL, doc *page.Document) offer {
	o := offer{method: http.MethodGet, url: doc.Resolve(u, c.Attribute(page.AddressAttributes()...))}
	switch stated := strings.ToUpper(c.Attribute("data-method", "data-turbo-method", "formmethod")); {
	case stated == http.MethodDelete, c.Attribute("hx-delete") != "":
		o.method = http.MethodDelete
	case stated == http.MethodPost, c.Attribute("hx-post") != "":
		o.method = http.MethodPost
	case c.Form != nil && c.Form.Method == http.MethodPost:
		o.method = http.MethodPost
	case c.Attribute("data-url") != "" && o.url != nil && isOnlySignOut(o.url):
		o.method = http.MethodPost // it is no plain link for a reason
	}
	if c.Form == nil {
		return o
	}

	o.fields = url.Values{}
	const mostFields = 50
	for _, field := range c.Form.Hidden[:min(len(c.Form.Hidden), mostFields)] {
		o.fields.Add(field.Name, field.Value)
	}
	if name := c.Attribute("name"); name != "" {
		o.fields.Add(name, c.Attribute("value"))
	}
	if o.url == nil && c.Form.Action == "" {
		o.url = u
	} else if o.url == nil {
		o.url = doc.Resolve(u, c.Form.Action)
	}
	return o
}

// request is what a browser would send. tokens go with a write that has no form.
func (o offer) request(tokens url.Values) visit.Request {
	r := visit.Request{Method: o.method, URL: o.url, Header: http.Header{"Accept": {transport.PreferHTML}}}
	if o.signs == 0 && IsNamed(o.url) {
		r.Header.Set("Accept", "*/*") // No page showed it, so it may be an API's, and get what the page asks of that.
	}
	switch {
	case o.method == http.MethodGet && len(o.fields) > 0:
		withFields := *o.url
		withFields.RawQuery = o.fields.Encode()
		r.URL = &withFields
	case o.method == http.MethodGet:
	case o.fields != nil:
		r.Header.Set("Content-Type", formType)
		r.Body = []byte(o.fields.Encode())
	case len(tokens) > 0:
		r.Header.Set("Content-Type", formType)
		r.Body = []byte(tokens.Encode())
	default:
		r.Header, r.Body = http.Header{"Content-Type": {"application/json"}}, []byte(emptyJSON)
	}
	return r
}

// tokensIn returns the fields with which a page's forms prove where they come from.
func tokensIn(doc *page.Document) url.Values {
	tokens := url.Values{}
	for _, field := range doc.Hidden {
		isToken := page.IsCSRFName(field.Name) || page.IsOneOf(field.Name, "token formtoken")
		if isToken && field.Value != "" && !tokens.Has(field.Name) {
			tokens.Set(field.Name, field.Value)
		}
	}
	if name := page.Find(doc.Metas, "csrf-param"); name != "" {
		tokens.Set(name, page.Find(doc.Metas, "csrf-token"))
	}
	return tokens
}
