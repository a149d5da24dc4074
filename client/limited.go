package client

import (
	"net/http"

	"github.com/signedin/signedin/internal/api"
)

// Limits narrow what a client may ask of a site.
type Limits struct {
	// ReadOnly allows only GET and HEAD.
	ReadOnly bool
	// Paths are the prefixes that it may ask under, such as "/api/notes" or
	// "https://api.example.com/notes". None means every path.
	Paths []string
	// Via names the caller in the audit log.
	Via string
}

// LimitedClient is HTTPClient for requests that something else chooses, such as
// a language model. The daemon treats it as the holder of a proxy grant: it
// enforces the limits, closes the routes that sign in and out, and keeps the
// session's secrets out of the answers. It reaches no other site. The error of a
// refused request is session.ErrForbidden.
func (c *Client) LimitedClient(site string, limits Limits) *http.Client {
	from := &source{conn: c.daemon(), path: api.SitePath(site)}
	return &http.Client{Transport: &viaDaemon{source: from, scope: api.Scope(limits).Encode()}}
}
