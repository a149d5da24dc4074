package session

import (
	"encoding/json"
	"net/url"
	"strconv"
	"strings"
)

// Area is a kind of place where a page finds a value.
type Area string

// The areas that a session holds.
const (
	AreaCookie  Area = "cookie"
	AreaLocal   Area = "local"   // localStorage
	AreaSession Area = "session" // sessionStorage
	// AreaMemory holds a header's whole value as it was seen, under the header's
	// name and the origin that it was sent to.
	AreaMemory Area = "memory"
	// AreaPassword is AreaMemory for a value that holds the password, as HTTP
	// Basic's does. It is never stored or shown.
	AreaPassword Area = "password"
)

// The areas that are read from the answer to a GET of Place.URL.
const (
	AreaMeta   Area = "meta"   // the content of the meta tag called Name
	AreaInput  Area = "input"  // the value of the first input called Name
	AreaText   Area = "text"   // the token that follows the text Name
	AreaJSON   Area = "json"   // the body, at Field
	AreaHeader Area = "header" // the response header called Name
)

// AreaFixed is a value that is no secret and never changes: Name itself.
const AreaFixed Area = "fixed"

// Place says where a value is found. It holds no secret.
type Place struct {
	Area Area   `json:"area"`
	Name string `json:"name,omitempty"`
	// Domain and Path narrow down a cookie, and Origin an item. Empty means any.
	Domain string `json:"domain,omitempty"`
	Path   string `json:"path,omitempty"`
	Origin string `json:"origin,omitempty"`
	URL    string `json:"url,omitempty"`

	// Unescape undoes percent escapes, as a page does that reads a cookie.
	Unescape bool `json:"unescape,omitempty"`
	// Field is a JSON pointer, such as "/user/token", when the value is inside
	// JSON. It reaches into a string that holds JSON too, and "/" is JSON's whole value.
	Field string `json:"field,omitempty"`
}

// IsFetched reports whether the value must be asked of the site.
func (p Place) IsFetched() bool { return p.URL != "" }

// HoldsCookie reports whether p names c.
func (p Place) HoldsCookie(c Cookie) bool {
	if p.Area != AreaCookie || p.Name != c.Name {
		return false
	}
	sameScope := matchesOrAny(p.Domain, c.Domain) && matchesOrAny(p.Path, c.Path)
	return c.Guessed || sameScope
}

// HoldsItem reports whether p names i.
func (p Place) HoldsItem(i Item) bool {
	return p.Area == i.Area && p.Name == i.Key && matchesOrAny(p.Origin, i.Origin)
}

func matchesOrAny(want, got string) bool { return want == "" || want == got }

// Find returns the value at p among what a session holds, or "".
func (p Place) Find(jar Jar, storage Storage) string {
	if p.Area == AreaFixed {
		return p.Name
	}
	for _, c := range jar.Cookies() {
		if p.HoldsCookie(c) {
			return p.Extract(c.Value)
		}
	}
	for _, i := range storage.Items() {
		if p.HoldsItem(i) {
			return p.Extract(i.Value)
		}
	}
	return ""
}

// Extract applies Unescape and Field to text. It returns "" if the field is
// missing, or is not a string or a number.
func (p Place) Extract(text string) string {
	if p.Unescape {
		if plain, err := url.PathUnescape(text); err == nil {
			text = plain
		}
	}
	if p.Field == "" {
		return text
	}
	value := json.RawMessage(text)
	if p.Field != "/" {
		for key := range strings.SplitSeq(strings.TrimPrefix(p.Field, "/"), "/") {
			value = member(value, strings.NewReplacer("~1", "/", "~0", "~").Replace(key))
		}
	}
	var number json.Number
	var result string
	if json.Unmarshal(value, &result) != nil && json.Unmarshal(value, &number) == nil {
		return number.String()
	}
	return result
}

// member returns one member of a JSON object or array, or nil.
func member(value json.RawMessage, key string) json.RawMessage {
	var inner string
	if json.Unmarshal(value, &inner) == nil {
		value = json.RawMessage(inner)
	}
	var object map[string]json.RawMessage
	if json.Unmarshal(value, &object) == nil {
		return object[key]
	}
	var array []json.RawMessage
	index, err := strconv.ParseUint(key, 10, 31)
	if err != nil || json.Unmarshal(value, &array) != nil || int(index) >= len(array) {
		return nil
	}
	return array[index]
}

// Header is a header that the site's page adds to its requests. It holds no secret.
type Header struct {
	Name   string `json:"name"`
	Prefix string `json:"prefix,omitempty"` // goes before the value, as "Bearer " does
	From   Place  `json:"from"`

	// Origin is the one origin that gets the header.
	Origin string `json:"origin"`
	// Under lists the path prefixes that get it. None means every path.
	Under []string `json:"under,omitempty"`
	// WritesOnly leaves it off GET, HEAD and OPTIONS.
	WritesOnly bool `json:"writes_only,omitempty"`
}
