package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// Header is one [[header]] table.
type Header struct {
	Name       string `toml:"name"`
	Prefix     string `toml:"prefix"`
	Origin     string `toml:"origin"`
	WritesOnly bool   `toml:"writes_only"`

	// Exactly one of these five is set.
	Cookie         string `toml:"cookie"`
	Storage        string `toml:"storage"`
	SessionStorage string `toml:"session_storage"`
	Meta           string `toml:"meta"`
	JSON           string `toml:"json"`

	Page  string `toml:"page"` // the one that has Meta
	Field string `toml:"field"`
}

const headerSources = "cookie, storage, session_storage, meta or json"

// isReserved reports whether the header belongs to HTTP itself or to the daemon.
func isReserved(name string) bool {
	name = strings.ToLower(name)
	switch name {
	case "cookie", "set-cookie", "host", "user-agent", "origin", "referer", "expect",
		"content-length", "content-type", "content-encoding", "accept-encoding",
		"connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade":
		return true
	}
	return strings.HasPrefix(name, "proxy-") || strings.HasPrefix(name, "sec-")
}

func (c *checker) headers(tables []Header, s *site.Site) {
	seen := map[string]bool{}
	for i, table := range tables {
		key := fmt.Sprintf("header.%d", i+1)
		h := c.header(key, table, s)
		slot := h.Origin + " " + strings.ToLower(h.Name)
		if seen[slot] {
			c.fail(key+".name", "an earlier [[header]] already sends it to %s", h.Origin)
		}
		seen[slot] = true
		s.Headers = append(s.Headers, h)
	}
}

func (c *checker) header(key string, table Header, s *site.Site) session.Header {
	h := session.Header{
		Name:       strings.TrimSpace(table.Name),
		Prefix:     table.Prefix,
		Origin:     session.Origin(s.URL),
		WritesOnly: table.WritesOnly,
	}
	switch {
	case !httpguts.ValidHeaderFieldName(h.Name):
		c.fail(key+".name", `write a header's name, such as "X-CSRF-Token"`)
	case isReserved(h.Name):
		c.fail(key+".name", "%s cannot be set here, since it belongs to HTTP or to the daemon", h.Name)
	case !httpguts.ValidHeaderFieldValue(h.Prefix):
		c.fail(key+".prefix", "it holds a character that a header cannot")
	}
	if table.Origin != "" {
		if origin := c.origin(key+".origin", table.Origin); origin != nil {
			c.requireOwn(key+".origin", origin, s)
			h.Origin = session.Origin(origin)
		}
	}
	h.From = c.source(key, table, s)
	h.From.Field = c.pointer(key+".field", table.Field)
	return h
}

// source returns the place that a header's value comes from, less its field.
func (c *checker) source(key string, table Header, s *site.Site) session.Place {
	var places []session.Place
	if name := strings.TrimSpace(table.Cookie); name != "" {
		places = append(places, session.Place{Area: session.AreaCookie, Name: name, Unescape: true})
	}
	if table.Storage != "" {
		places = append(places, session.Place{Area: session.AreaLocal, Name: table.Storage})
	}
	if table.SessionStorage != "" {
		places = append(places, session.Place{Area: session.AreaSession, Name: table.SessionStorage})
	}
	if name := strings.TrimSpace(table.Meta); name != "" {
		page := cmp.Or(c.ownURL(key+".page", table.Page, s), s.URL)
		places = append(places, session.Place{Area: session.AreaMeta, Name: name, URL: page.String()})
	}
	if route := c.ownURL(key+".json", table.JSON, s); route != nil {
		places = append(places, session.Place{Area: session.AreaJSON, URL: route.String()})
	}
	if len(places) != 1 {
		c.fail(key, "it needs exactly one source: %s", headerSources)
		return session.Place{}
	}
	place := places[0]
	if table.Page != "" && place.Area != session.AreaMeta {
		c.fail(key+".page", "it goes only with meta")
	}
	if table.Field == "" && place.Area == session.AreaJSON {
		c.fail(key+".json", `it needs field, such as "token", or "/" if the whole answer is one JSON string`)
	}
	return place
}

// pointer turns a field such as "user.token" into a JSON pointer, unless it is one.
func (c *checker) pointer(key, field string) string {
	if field == "" || strings.HasPrefix(field, "/") {
		return field
	}
	if slices.Contains(strings.Split(field, "."), "") {
		c.fail(key, `write it as "user.token", or as a JSON pointer such as "/user/token"`)
	}
	return "/" + strings.NewReplacer("~", "~0", "/", "~1", ".", "/").Replace(field)
}
