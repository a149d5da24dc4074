package cookiefile

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/signedin/signedin/session"
)

// harEntry is what matters here of one request and its answer.
type harEntry struct {
	request
	setCookies []string
}

// harCookie is a cookie that a request sent. Only Chrome gives more than its name and value.
type harCookie struct {
	browserCookie
	Expires string `json:"expires"`
}

// readHAR replays a HAR file's entries, so that it ends with the values that
// the browser held last.
func (col *collector) readHAR(in *jsonStream) error {
	return in.member("entries", func() error {
		col.format = formatHAR
		return in.elements(func(int) error {
			entry, err := col.readHAREntry(in)
			col.observe(entry.request)
			col.noteSetCookies(entry)
			return err
		})
	})
}

func (col *collector) endHAR() error {
	bare := badInput("the HAR file holds no cookie or token for the site: a sanitized export leaves them out").
		WithHint(`in Chrome's DevTools settings, tick "Allow to generate HAR with sensitive data" ` +
			`and export that kind; or use "Copy as cURL"`)
	return col.endTraffic("the HAR file", bare)
}

func (col *collector) readHAREntry(in *jsonStream) (entry harEntry, err error) {
	err = in.members(func(name string) error {
		switch name {
		case "request":
			return col.readHARRequest(in, &entry.request)
		case "response":
			return in.member("headers", func() error { return readHARHeaders(in, entry.addResponseHeader) })
		}
		return in.SkipValue()
	})
	return entry, err
}

func (col *collector) readHARRequest(in *jsonStream, r *request) error {
	return in.members(func(name string) (err error) {
		switch name {
		case "url":
			r.address, err = in.text()
			return err
		case "headers":
			return readHARHeaders(in, r.addHeader)
		case "cookies":
			return in.values(func(_ int, value []byte) { col.addHARCookie(r, value) })
		}
		return in.SkipValue()
	})
}

func readHARHeaders(in *jsonStream, take func(header)) error {
	return in.values(func(_ int, value []byte) {
		var h header
		if json.Unmarshal(value, &h) == nil {
			take(h)
		}
	})
}

func (e *harEntry) addResponseHeader(h header) {
	if !strings.EqualFold(h.Name, "Set-Cookie") {
		return
	}
	// Firefox joins an answer's Set-Cookie lines into one value.
	for line := range strings.SplitSeq(h.Value, "\n") {
		if len(e.setCookies) < session.MaxCookies {
			e.setCookies = append(e.setCookies, line)
		}
	}
}

func (col *collector) addHARCookie(r *request, value []byte) {
	var given harCookie
	if json.Unmarshal(value, &given) != nil || len(r.scoped) >= session.MaxCookies {
		return
	}
	c := given.cookie()
	// Chrome dates a cookie that lasts as long as the browser to 1969.
	if expires, err := time.Parse(time.RFC3339, given.Expires); err == nil && expires.Unix() > 0 {
		c.Expires = expires.UTC()
	}
	if c.Validate() == nil && col.site.Keeps(c) {
		r.scoped = append(r.scoped, c)
	}
}

func (col *collector) noteSetCookies(entry harEntry) {
	if len(entry.setCookies) == 0 {
		return
	}
	u := col.locate(entry.address)
	if u == nil || !col.site.MayTypeAt(u) {
		return
	}
	changes := col.site.ParseSetCookies(entry.setCookies, u, col.now)
	col.traffic.jar = col.traffic.jar.Merge(changes, col.now)
}
