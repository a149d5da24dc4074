package site

import "github.com/signedin/signedin/session"

// Request is a request that the site's page makes, and that the daemon can make without it. It holds no secret.
type Request struct {
	Method string `json:"method"`
	URL    string `json:"url"`

	// Body is JSON or a form, as Type says, with nothing where the Blanks go.
	Type   string  `json:"type,omitempty"`
	Body   string  `json:"body,omitempty"`
	Blanks []Blank `json:"blanks,omitempty"`

	// These two are a renewal's. It carries Headers in place of the recipe's, since
	// a site may refuse it beside a token that has run out.
	Headers []session.Header `json:"headers,omitempty"`
	Results []Result         `json:"results,omitempty"`
}

// Blank is a field of a request's body that is filled from the credential.
type Blank struct {
	Field string        `json:"field"` // a JSON pointer, or the name of a form's field
	From  session.Place `json:"from"`
}

// Result is a value of an answer that the page would store.
type Result struct {
	From   session.Place `json:"from"`
	Prefix string        `json:"prefix,omitempty"`
	To     session.Place `json:"to"`
}

// SignOuts returns every request that may sign out, the likeliest first.
func (r *Recipe) SignOuts() []Request {
	if r.SignOut == nil {
		return nil
	}
	return append([]Request{*r.SignOut}, r.OtherSignOuts...)
}

// SignOutURLs returns the addresses of SignOuts. Each has only the part of its query that names it.
func (r *Recipe) SignOutURLs() []string {
	var urls []string
	for _, request := range r.SignOuts() {
		urls = append(urls, request.URL)
	}
	return urls
}
