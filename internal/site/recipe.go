package site

import (
	"slices"
	"time"

	"github.com/signedin/signedin/session"
)

// Kind names the verifier of a site.
type Kind string

// The kinds. Only package auth tells them apart.
const (
	KindBetterAuth Kind = "better-auth"
	KindProbe      Kind = "probe"
)

// Recipe is what was learned of a site. It holds no secret, and nothing changes
// it once it is made. Its JSON form is part of the store's format, and is what
// "signedin explain --json" prints. The zero value has learned nothing.
type Recipe struct {
	Kind      Kind      `json:"kind,omitempty"`
	LearnedAt time.Time `json:"learned_at,omitzero"`
	// Basis is the Site.Basis that it was learned under.
	Basis string `json:"basis,omitempty"`
	// Watched is set when it was learned from a browser's traffic, and not from plain requests alone.
	Watched bool `json:"watched,omitempty"`

	AuthURL string `json:"auth_url,omitempty"` // better-auth's base address
	Probe   Probe  `json:"probe,omitzero"`

	// Carriers are the values without which the site sees a stranger. The first is the token.
	Carriers []session.Place `json:"carriers,omitempty"`
	// Spares names the remember-me cookies that a session was shown to work without.
	// Tools get them only with a session that a person handed in.
	Spares []string `json:"spares,omitempty"`
	// Withheld names the app's own cookies that only ever seed a browser.
	Withheld []string         `json:"withheld,omitempty"`
	Headers  []session.Header `json:"headers,omitempty"`
	// AnyAgent is set when the site is known not to tie a session to its User-Agent.
	AnyAgent bool `json:"any_agent,omitempty"`

	// FormURL is the page that showed the form, or the button that led to it.
	FormURL string `json:"form_url,omitempty"`
	// Arrival is how the last sign-in that was watched to its end ended.
	Arrival *Arrival `json:"arrival,omitempty"`
	// LoginURL is where the site redirects strangers, with only the part of the
	// query that names that page. It is empty if members are sent there too.
	LoginURL string `json:"login_url,omitempty"`
	// SignInURL is where the password was sent.
	SignInURL string `json:"sign_in_url,omitempty"`
	// SignInShared is set where the signed-in page posts its other calls to that address too, as with GraphQL.
	SignInShared bool `json:"sign_in_shared,omitempty"`
	// SignOut is the likeliest way to sign out, and OtherSignOuts are tried after it. None has been tried.
	SignOut       *Request  `json:"sign_out,omitempty"`
	OtherSignOuts []Request `json:"other_sign_outs,omitempty"`
	// SignOutPage shows a link or a form that signs out. It is read afresh, for its tokens.
	SignOutPage string   `json:"sign_out_page,omitempty"`
	Renewal     *Request `json:"renewal,omitempty"`

	// TrustFor and CheckEvery are zero where the defaults suit.
	TrustFor   time.Duration `json:"trust_for_ns,omitempty"`
	CheckEvery time.Duration `json:"check_every_ns,omitempty"`

	// Notes are advice for the person, such as an origin to list.
	Notes []string `json:"notes,omitempty"`
}

// Rotates reports whether a check has been seen to replace a value that carries the session.
func (r *Recipe) Rotates() bool { return r.Arrival != nil && r.Arrival.Rotates }

// SendsFromMemory reports whether a header's value can be had only by watching the page send it.
func (r *Recipe) SendsFromMemory() bool {
	return slices.ContainsFunc(r.Headers, func(h session.Header) bool { return h.From.Area == session.AreaMemory })
}

// Arrival describes the end of a sign-in, so that the next need not wait for the page to load.
type Arrival struct {
	// Page is a digest of the route and the title of the page that follows the
	// form. It is empty where the form stays in view.
	Page string `json:"page,omitempty"`
	// Calls are the writes with which the page completes a sign-in, each as "POST /path".
	Calls []string `json:"calls,omitempty"`
	// Rotates is set where a check replaces the token, so that none may overlap the page's requests.
	Rotates bool `json:"rotates,omitempty"`
}
