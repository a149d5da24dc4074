// Package probe verifies a site by a request that a member and a stranger get
// different answers to, and learns which request that is.
package probe

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"net/http"
	"slices"
	"strings"

	"github.com/signedin/signedin/auth/internal/visit"
	"github.com/signedin/signedin/internal/site"
)

const (
	// maxLandmarks bounds what is kept of one answer's shape.
	maxLandmarks = 400
	// shortText is the length up to which a page is one message, and not content that may quote one.
	shortText = 600
	// statusLoginTimeout is how Microsoft's servers say that a session has ended.
	statusLoginTimeout = 440
)

// reading is all that one answer shows of who is signed in.
type reading struct {
	visit.Answer
	to     string // the page that it redirects to
	format site.Format
	marks  map[site.Mark]bool
	shape  []string // in the order of the answer
	shaped map[string]bool

	// These are read from JSON.
	fields                   []field
	items                    []string // a hash for each item of its lists
	namesGuest, lacksAccount bool

	// These are read from a page.
	greeted   string // whom a page says is signed in
	links     []link
	isShort   bool // it is one message, and no script adds to it
	saysEnded bool // it says in words that the asker is not signed in
	scripted  bool // the page may show more in a browser
}

// link is a plain link on a page.
type link struct {
	address string
	label   string
}

func read(s *site.Site, a visit.Answer) *reading {
	r := &reading{Answer: a, marks: map[site.Mark]bool{}, shaped: map[string]bool{}}
	if to := a.Redirect(); to != nil {
		r.to = pageOf(s, to)
		return r
	}
	user := strings.ToLower(s.User)
	body := bytes.TrimSpace(bytes.TrimPrefix(a.Body, []byte("\ufeff")))
	// Some APIs put this before JSON, so that it cannot run as a script.
	data := bytes.TrimLeft(bytes.TrimPrefix(body, []byte(")]}'")), ",\n")
	switch {
	case json.Valid(data):
		r.format = site.FormatJSON
		r.readJSON(data, user)
	case bytes.HasPrefix(body, []byte("<")), isHTML(a.Header) && bytes.Contains(body, []byte("</")):
		r.format = site.FormatHTML
		r.readHTML(body, user)
	default:
		r.format = site.FormatText
		r.readText(string(body), user)
		r.markIf(site.MarkGuest, len(body) < shortText && isGuest(string(body), user))
	}
	r.markIf(site.MarkText, s.SignedInText != "" && bytes.Contains(a.Body, []byte(s.SignedInText)))
	return r
}

func isHTML(h http.Header) bool { return strings.Contains(h.Get("Content-Type"), "html") }

// readText reads what a person would see, with a line for each piece of it.
func (r *reading) readText(text, user string) {
	r.markIf(site.MarkUser, hasName(strings.ToLower(text), user))
	r.isShort = len(text) <= shortText && !r.scripted
	if len(text) <= shortText {
		r.readMessage(text)
	}
}

// readMessage reads a short text in which the site may say why it does not answer.
func (r *reading) readMessage(text string) {
	text = text[:min(len(text), shortText)]
	if endedWords().MatchString(text) {
		r.saysEnded = true
	}
	r.markIf(site.MarkOutage, outageWords().MatchString(text))
	r.markIf(site.MarkRefusal, r.saysEnded || refusalWords().MatchString(text))
}

func isGuest(name, user string) bool {
	return guestName().MatchString(name) && !strings.EqualFold(name, user)
}

func (r *reading) hasMark(mark site.Mark) bool { return r.marks[mark] }

func (r *reading) markIf(mark site.Mark, holds bool) {
	if holds {
		r.marks[mark] = true
	}
}

// landmark adds to the shape. Only a short hash is kept, since a key or a title may be private.
func (r *reading) landmark(kind, name string) {
	if name == "" || len(r.shape) >= maxLandmarks || looksRandom(name) {
		return
	}
	if hash := digest(kind, name); !r.shaped[hash] {
		r.shaped[hash] = true
		r.shape = append(r.shape, hash)
	}
}

func digest(kind, name string) string {
	sum := fnv.New32a()
	sum.Write([]byte(kind + " " + name))
	return fmt.Sprintf("%06x", sum.Sum32()>>8)
}

func (r *reading) isOK() bool { return r.Status/100 == 2 }

// isOutage reports whether the answer is about the site's state, and not about who asked.
func (r *reading) isOutage() bool {
	if visit.IsOutage(r.Status) {
		return true
	}
	if r.to != "" {
		return anyWord(r.Redirect(), func(word string) bool { return word == "maintenance" })
	}
	// A page that works may announce maintenance too.
	works := r.marks[site.MarkPassword] || slices.ContainsFunc(memberMarks, r.hasMark)
	return r.marks[site.MarkOutage] && !works
}

// showsMember reports whether the answer has something that sites show only to members.
func (r *reading) showsMember() bool {
	if r.marks[site.MarkGuest] || r.marks[site.MarkCode] {
		return false
	}
	if r.marks[site.MarkText] || r.marks[site.MarkSignOut] {
		return true
	}
	// A form may have the name filled in from a cookie that outlasts the session.
	asks := r.marks[site.MarkPassword] || r.marks[site.MarkSignIn] || r.saysEnded
	return r.marks[site.MarkUser] && !asks
}

// turnsAway reports whether the answer plainly says that the asker is not signed in, with nothing learned.
func (r *reading) turnsAway(s *site.Site) bool {
	switch {
	case r.Status == http.StatusUnauthorized, r.Status == statusLoginTimeout:
		return true
	case r.to != "":
		return asksToSignIn(s, r.Redirect())
	case r.isOutage(), r.marks[site.MarkText]:
		return false
	case r.marks[site.MarkGuest], r.marks[site.MarkCode]:
		return true
	}
	asks := r.marks[site.MarkPassword] || r.saysEnded
	return asks && !r.showsMember()
}

// invitesSignIn is turnsAway, or a guest's page that offers to sign in.
func (r *reading) invitesSignIn(s *site.Site) bool {
	offers := r.marks[site.MarkSignIn] && !r.showsMember() && !r.isOutage()
	return offers || r.turnsAway(s)
}
