package chrome

import (
	"net/http"
	"slices"
	"strings"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// Some pages have a form and no session: their script sends the password as HTTP
// Basic with every call. That is held as the answer to a prompt is, in memory alone.

// takeBasic moves a header that has password out of what a sighting shows, and reports whether x had one.
func (h *history) takeBasic(x *exchange, password string) bool {
	request := &http.Request{Header: x.Sent}
	// A password that is given to XMLHttpRequest.open is in the address, and Chrome makes the header of it.
	if inAddress, _ := x.URL.User.Password(); inAddress == password {
		request.SetBasicAuth(x.URL.User.Username(), password)
		x.URL.User = nil
	}
	_, sent, ok := request.BasicAuth()
	if !ok || sent != password {
		return false
	}
	x.basic = x.Sent.Get(basicHeader)
	x.Sent.Del(basicHeader)
	pair := strings.TrimRight(x.basic[len(basicPrefix):], "=")
	if !slices.Contains(h.basicPairs, pair) {
		h.basicPairs = append(h.basicPairs, pair)
	}
	return true
}

// keepBasic adds the header of x, which may be nil, to the credential once the site has taken it.
func (c *Chrome) keepBasic(x *exchange) {
	if x != nil && x.basic != "" && x.Status/100 == 2 {
		c.storage.set(shelf{session.Origin(x.URL), session.AreaPassword}, basicHeader, x.basic)
	}
}

// withoutPassword leaves out the cookies and items in which such a page keeps the password for itself.
func (h *history) withoutPassword(c site.Credential) site.Credential {
	if len(h.basicPairs) == 0 {
		return c
	}
	hasPassword := func(value string) bool {
		// A page may escape a value, and then again as a part of a cookie.
		return slices.ContainsFunc(h.basicPairs, func(pair string) bool { return holds(unescapeURL(value), pair) })
	}
	c.Jar = c.Jar.Filter(func(cookie session.Cookie) bool { return !hasPassword(cookie.Value) })
	c.Storage = c.Storage.Filter(func(i session.Item) bool {
		return i.Area == session.AreaPassword || !hasPassword(i.Value)
	})
	return c
}
