package site

import (
	"fmt"
	"net/http"
	"strings"
	"time"
)

// Probe is a read that a member and a stranger get different answers to.
type Probe struct {
	URL string `json:"url"`
	// Header has the plain headers that the page sent with it, such as Accept.
	Header map[string]string `json:"header,omitempty"`
	// Body is the JSON of a query that is sent as a POST. It is empty for a GET.
	Body string `json:"body,omitempty"`
	// Fetches is set when it needs a header whose value takes a request of its own.
	Fetches bool `json:"fetches,omitempty"`

	// TestedAt is when a stranger last asked, and did not get the member's answer.
	TestedAt time.Time `json:"tested_at,omitzero"`
	Member   Signature `json:"member,omitzero"`
	// Strangers has one signature for each way in which the site turned someone away.
	Strangers []Signature `json:"strangers,omitempty"`

	// EmailAt and UsernameAt are JSON pointers to who is signed in.
	EmailAt    string `json:"email_at,omitempty"`
	UsernameAt string `json:"username_at,omitempty"`
	// Greets is set when the page says who is signed in, as with "Signed in as ada".
	Greets bool `json:"greets,omitempty"`
}

// Method is the probe's HTTP method.
func (p Probe) Method() string {
	if p.Body != "" {
		return http.MethodPost
	}
	return http.MethodGet
}

// Signature is what stays the same from one answer of a kind to the next.
type Signature struct {
	Status int `json:"status"`
	// To is where a redirect leads, with "*" for a part of the path that changes.
	To     string `json:"to,omitempty"`
	Format Format `json:"format,omitempty"`
	// Marks must all be in an answer, and Lacks must not be.
	Marks []Mark `json:"marks,omitempty"`
	Lacks []Mark `json:"lacks,omitempty"`
	// Shape holds hashes of JSON keys or of a page's landmarks. An answer must have half of them.
	Shape []string `json:"shape,omitempty"`
}

// Format is the kind of an answer's body.
type Format string

// The formats. Text is anything else, and nothing too.
const (
	FormatJSON Format = "json"
	FormatHTML Format = "html"
	FormatText Format = "text"
)

// Mark is something in an answer that bears on who is signed in. Besides those
// below, a JSON pointer is one: the answer has a value there that is not null,
// false, zero or empty.
type Mark string

// The marks.
const (
	MarkText     Mark = "signed_in_text"
	MarkUser     Mark = "user"
	MarkSignOut  Mark = "sign-out"
	MarkSignIn   Mark = "sign-in"
	MarkPassword Mark = "password"
	MarkCode     Mark = "code"
	MarkRefusal  Mark = "refusal"
	MarkGuest    Mark = "guest"
	MarkOutage   Mark = "outage"
)

func (m Mark) describe() string {
	switch m {
	case MarkText:
		return "signed_in_text"
	case MarkUser:
		return "the user's name"
	case MarkSignOut:
		return "a way to sign out"
	case MarkSignIn:
		return "a way to sign in"
	case MarkPassword:
		return "a password form"
	case MarkCode:
		return "a form for a one-time code"
	case MarkRefusal:
		return "an error or no content"
	case MarkGuest:
		return "a guest's account"
	}
	return "a value at " + string(m)
}

// Describe says in a few lines what is asked, and what a member and a stranger get.
func (p Probe) Describe() []string {
	if p.URL == "" {
		return nil
	}
	asks := "asks for " + p.URL
	if p.Body != "" {
		asks = "posts the page's own query to " + p.URL
	}
	lines := []string{asks, "a member gets " + p.Member.describe()}
	for i, stranger := range p.Strangers {
		who := "a stranger gets "
		if i > 0 {
			who = "a guest or an ended session may get "
		}
		lines = append(lines, who+stranger.describe())
	}
	if where := strings.Fields(p.EmailAt + " " + p.UsernameAt); len(where) > 0 {
		lines = append(lines, "who is signed in is read from "+strings.Join(where, " and "))
	}
	for i, line := range lines {
		lines[i] = Printable(line)
	}
	return lines
}

func (s Signature) describe() string {
	if s.To != "" {
		return "a redirect to " + s.To
	}
	body := map[Format]string{FormatJSON: "JSON", FormatHTML: "a page", FormatText: "text"}[s.Format]
	text := fmt.Sprintf("%d %s, as %s", s.Status, http.StatusText(s.Status), body)
	if len(s.Marks) == 0 {
		return text
	}
	var marks []string
	for _, mark := range s.Marks {
		marks = append(marks, mark.describe())
	}
	return text + " with " + strings.Join(marks, " and ")
}
