package cookiefile

import (
	"cmp"
	"encoding/json"
	"errors"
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

// readJSON reads a list of cookies, bare or under "cookies", from text[start:].
// It decodes one at a time, so that a whole browser's take little memory.
func (col *collector) readJSON(text string, start int) error {
	body := text[start:]
	dec := json.NewDecoder(strings.NewReader(body))
	found, err := col.readDocument(dec, body)
	if trailing, _ := firstLine(body[dec.InputOffset():]); err != nil || trailing != "" {
		// The parser's own message quotes the input, and a Decoder's offset is not from the start.
		end := len(text)
		if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(body), new(struct{}))); ok {
			end = start + max(int(syntax.Offset)-1, 0)
		}
		return badInput("line %d: the JSON is not valid, or is cut short", 1+strings.Count(text[:end], "\n")).
			WithHint("export the cookies again, and copy all of the text")
	}
	if !found {
		return badInput("the JSON holds no list of cookies").WithHint(formatsHint)
	}
	return nil
}

func (col *collector) readDocument(dec *json.Decoder, body string) (found bool, err error) {
	open, err := dec.Token()
	if err != nil {
		return false, err
	}
	if open == json.Delim('[') {
		col.format = formatCookieEditor
		return true, col.readList(dec, body)
	}
	col.format = formatPlaywright
	var skipped json.RawMessage
	for err == nil && dec.More() {
		var key json.Token
		if key, err = dec.Token(); err != nil {
			break
		}
		if key == "storage" {
			err = col.readOwnStorage(dec)
			found = found || len(col.items) > 0
		} else if key == "user_agent" {
			err = dec.Decode(&col.userAgent)
		} else if key != "cookies" || !strings.HasPrefix(strings.TrimLeft(body[dec.InputOffset():], ": \t\r\n"), "[") {
			err = dec.Decode(&skipped)
		} else if _, err = dec.Token(); err == nil {
			found, err = true, col.readList(dec, body)
		}
	}
	if err == nil {
		_, err = dec.Token()
	}
	return found, err
}

// readList reads the rest of an array whose opening bracket has been taken.
func (col *collector) readList(dec *json.Decoder, body string) error {
	for at := (place{"cookie", 1}); dec.More(); at.n++ {
		var b browserCookie
		from := dec.InputOffset()
		err := dec.Decode(&b)
		if _, wrongType := errors.AsType[*json.UnmarshalTypeError](err); err != nil && !wrongType {
			return err
		}
		source := strings.TrimPrefix(body[from:dec.InputOffset()], ",")
		switch c := b.cookie(); {
		case c.Domain != "" && !col.site.Keeps(c) && b.OwnHostOnly == nil:
			col.foreign++
		case !utf8.ValidString(source): // the decoder would alter the value
			col.warn(at, "it is not UTF-8")
		case b.OwnHostOnly != nil && b.Name != nil:
			col.format = formatJSON
			col.addPlain(at, source)
		case err != nil || b.Name == nil || c.Domain == "":
			col.warn(at, notACookie)
		default:
			col.add(at, c)
		}
	}
	_, err := dec.Token()
	return err
}

const notACookie = "it lacks a name or a domain, or has a field of the wrong form"

func (col *collector) addPlain(at place, source string) {
	var plain session.PlainCookie
	if json.Unmarshal([]byte(source), &plain) != nil {
		col.warn(at, notACookie)
		return
	}
	col.add(at, plain.Cookie())
}

func (col *collector) readOwnStorage(dec *json.Decoder) error {
	var plain []session.PlainItem
	if err := dec.Decode(&plain); err != nil {
		return err
	}
	storage, err := session.StorageOf(plain)
	if err != nil {
		return err
	}
	col.format, col.items = formatJSON, storage.Filter(col.site.KeepsItem).Items()
	return nil
}
