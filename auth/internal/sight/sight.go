// Package sight describes what a browser saw of a site. The browser's driver
// makes a Sighting, and the learners read it. It holds secrets, so none of it
// may be printed or stored.
package sight

import (
	"context"
	"net/http"
	"net/url"

	"github.com/signedin/signedin/internal/site"
)

// Limits on what is kept of a page's traffic.
const (
	MaxExchanges = 500
	MaxBody      = 1 << 20 // of one request or answer
)

// Sighting is a browser at one moment.
type Sighting struct {
	// Credential is what it holds now, for the site's origins and its login origins.
	Credential site.Credential
	// Settled is set when the page has come to rest with no form for a password
	// in view. Until then only Credential and Exchanges need be filled in.
	Settled bool
	// NoWayIn is set by a Look whose page shows nothing that leads to a form, whatever its markup hides.
	NoWayIn bool

	URL  *url.URL // of the top document
	HTML []byte   // that document as it stands now, after its scripts
	// Scripts are the addresses of the scripts that it loaded.
	Scripts []string

	// Exchanges are the documents and calls that the tab asked for, in order,
	// on any origin. Each hop of a redirect is one.
	Exchanges []Exchange
	// FormURL is the app's page that showed the form, or the button that led to it. It is nil if there was none.
	FormURL *url.URL
}

// Exchange is one request that the page made, and its answer.
type Exchange struct {
	Method   string
	URL      *url.URL
	Document bool // a navigation of the top frame, and not a call or a frame
	// Sent has the headers that the page's script set, and Accept and Content-Type. It lacks Cookie.
	Sent     http.Header
	SentBody []byte // nil where HoldsSecret is set
	// HoldsSecret marks a request that carried the password or a one-time code.
	HoldsSecret bool
	// BeforeSecret marks one that was begun before the last such request. It is never set if nothing was typed.
	BeforeSecret bool

	Status int // 0 if no answer has come
	Header http.Header
	Body   []byte // of HTML, JSON and plain text, where it could be read
}

// Judge says whether a browser is signed in. Where the site has no recipe that
// fits, it can say only of a settled sighting, and the result then has the recipe
// that it learned. The result's Changes belong on top of the sighting's credential,
// and a browser that goes on must be given them.
type Judge func(context.Context, Sighting) site.Check

// Look opens the site in a browser that holds the subject's credential, types
// and clicks nothing, and waits for the page to come to rest. The sighting is
// not Settled if the page asks for a password.
type Look func(context.Context, site.Subject) (Sighting, *site.Failure)
