package cookiefile

import (
	"cmp"
	"encoding/json"
	"io"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/signedin/signedin/session"
)

// ownExport is the json format.
type ownExport struct {
	URL       string                `json:"url"`
	Revision  session.Revision      `json:"revision"`
	ExpiresAt time.Time             `json:"expires_at,omitzero"`
	Cookies   []session.PlainCookie `json:"cookies"`
	Storage   []session.PlainItem   `json:"storage,omitempty"`
	UserAgent string                `json:"user_agent,omitempty"`
}

// browserCookie is a cookie as Playwright, Puppeteer, Selenium or a browser
// extension writes it.
type browserCookie struct {
	Name           *string      `json:"name"`
	Value          string       `json:"value"`
	Domain         string       `json:"domain"`
	Path           string       `json:"path"`
	HostOnly       *bool        `json:"hostOnly"`
	Secure         bool         `json:"secure"`
	HTTPOnly       bool         `json:"httpOnly"`
	SameSite       string       `json:"sameSite"`
	Session        bool         `json:"session"`
	Expires        float64      `json:"expires"`
	ExpirationDate float64      `json:"expirationDate"`
	Expiry         float64      `json:"expiry"`
	PartitionKey   partitionKey `json:"partitionKey"`

	OwnHostOnly *bool `json:"host_only"` // marks a session.PlainCookie
}

// partitionKey is a string in Playwright and an object in extensions.
type partitionKey struct {
	TopLevelSite string `json:"topLevelSite"`
}

func (k *partitionKey) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, &k.TopLevelSite)
	}
	type object partitionKey
	return json.Unmarshal(data, (*object)(k))
}

func (b browserCookie) cookie() session.Cookie {
	c := session.Cookie{
		Value: b.Value, Domain: cleanDomain(b.Domain), HostOnly: !strings.HasPrefix(b.Domain, "."),
		Path: cmp.Or(b.Path, "/"), Secure: b.Secure, HTTPOnly: b.HTTPOnly,
		SameSite: session.ParseSameSite(b.SameSite), Partition: b.PartitionKey.TopLevelSite,
	}
	if b.Name != nil {
		c.Name = *b.Name
	}
	if b.HostOnly != nil {
		c.HostOnly = *b.HostOnly
	}
	if b.SameSite == "no_restriction" {
		c.SameSite = session.SameSiteNone
	}
	if !b.Session {
		c.Expires = expiryAt(cmp.Or(b.ExpirationDate, b.Expires, b.Expiry))
	}
	return c
}

// readJSON reads a list of cookies, a storage state, signedin's own export or a
// HAR file. source begins on that line of the input.
func (col *collector) readJSON(source io.Reader, line int) error {
	in := newJSONStream(source, line)
	var err error
	if in.PeekKind() == '[' {
		col.format = formatCookieEditor
		err = col.readCookies(in)
	} else {
		err = in.members(func(name string) error { return col.readMember(in, name) })
	}
	if err == nil {
		err = in.end()
	}
	switch {
	case err != nil:
		return in.explain(err)
	case col.format == "":
		return badInput("the JSON holds no list of cookies").WithHint(formatsHint)
	case col.format == formatHAR:
		return col.endHAR()
	}
	return nil
}

func (col *collector) readMember(in *jsonStream, name string) (err error) {
	isList := in.PeekKind() == '['
	switch {
	case name == "cookies" && isList:
		col.format = cmp.Or(col.format, formatPlaywright)
		return col.readCookies(in)
	case name == "origins" && isList:
		col.format = cmp.Or(col.format, formatPlaywright)
		return col.readOrigins(in)
	case name == "storage":
		return col.readOwnStorage(in)
	case name == "user_agent":
		col.userAgent, err = in.text()
		return err
	case name == "log":
		return col.readHAR(in)
	}
	return in.SkipValue()
}

func (col *collector) readCookies(in *jsonStream) error {
	return in.values(func(n int, value []byte) { col.addJSONCookie(place{"cookie", n}, value) })
}

func (col *collector) addJSONCookie(at place, source []byte) {
	var b browserCookie
	err := json.Unmarshal(source, &b)
	c, isOwn := b.cookie(), b.OwnHostOnly != nil
	switch {
	case c.Domain != "" && !col.site.Keeps(c) && !isOwn:
		col.foreign++
	case !utf8.Valid(source): // the decoder has altered the value
		col.warn(at, "it is not UTF-8")
	case isOwn && b.Name != nil:
		col.format = formatJSON
		col.addPlain(at, source)
	case err != nil || b.Name == nil || c.Domain == "":
		col.warn(at, notACookie)
	default:
		col.add(at, c)
	}
}

const notACookie = "it lacks a name or a domain, or has a field of the wrong form"

func (col *collector) addPlain(at place, source []byte) {
	var plain session.PlainCookie
	if json.Unmarshal(source, &plain) != nil {
		col.warn(at, notACookie)
		return
	}
	col.add(at, plain.Cookie())
}
