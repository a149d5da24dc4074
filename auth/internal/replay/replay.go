// Package replay makes a request that was learned from a site's page, without the page.
package replay

import (
	"encoding/json"
	"net/http"
	"net/url"

	"github.com/signedin/signedin/auth/internal/visit"
	"github.com/signedin/signedin/internal/page"
	"github.com/signedin/signedin/internal/site"
)

// Prepare fills r's blanks from c. It reports false if c lacks one of the values.
func Prepare(r site.Request, c site.Credential) (visit.Request, bool) {
	u, err := url.Parse(r.URL)
	if err != nil {
		return visit.Request{}, false
	}
	body := r.Body
	for _, blank := range r.Blanks {
		value := blank.From.Find(c.Jar, c.Storage)
		var filled bool
		body, filled = Set(body, blank.Field, value)
		if !filled || value == "" {
			return visit.Request{}, false
		}
	}
	request := visit.Request{Method: r.Method, URL: u, Body: []byte(body)}
	if r.Type != "" {
		request.Header = http.Header{"Content-Type": {r.Type}}
	}
	return request, true
}

// Set returns a JSON or form body with value in the given field.
func Set(body, field, value string) (string, bool) {
	if json.Valid([]byte(body)) {
		return page.Replace(body, field, value)
	}
	form, err := url.ParseQuery(body)
	if err != nil {
		return "", false
	}
	form.Set(field, value)
	return form.Encode(), true
}
