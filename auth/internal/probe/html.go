package probe

import (
	"bytes"
	"path"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/html"

	"github.com/signedin/signedin/internal/site"
)

const (
	maxLinks = 500
	maxLabel = 40
	// maxGreeted is how much of a page's text is searched for a greeting.
	maxGreeted = 4 << 10
)

// pageReader goes through a page once. It builds no tree, so nesting costs nothing.
type pageReader struct {
	*reading
	user string
	text strings.Builder
	tag  string // the last that was opened, until one is closed
	// control is set inside a link or a button, and href inside a link.
	control bool
	href    string
	// filledIn is the first user name or email that a field holds.
	filledIn string
	// inert counts the templates around, whose content is not shown.
	inert int
}

func (r *reading) readHTML(body []byte, user string) {
	p := pageReader{reading: r, user: user}
	tokens := html.NewTokenizer(bytes.NewReader(body))
	for kind := tokens.Next(); kind != html.ErrorToken; kind = tokens.Next() {
		switch token := tokens.Token(); kind {
		case html.StartTagToken, html.SelfClosingTagToken:
			p.open(token)
		case html.EndTagToken:
			p.close(token.Data)
		case html.TextToken:
			p.content(token.Data)
		}
	}
	text := p.text.String()
	r.readText(text, user)
	if name := greetedIn(text[:min(len(text), maxGreeted)]); name != "" {
		r.greeted = name
	}
	isOwnPage := r.marks[site.MarkSignOut] && anyPart(r.URL, ownPageName().MatchString)
	if r.greeted == "" && !r.marks[site.MarkUser] && isOwnPage {
		r.greeted = p.filledIn
	}
	r.markIf(site.MarkGuest, isGuest(r.greeted, user))
}

func isNoLetter(r rune) bool { return !unicode.IsLetter(r) }

func attr(t html.Token, key string) string {
	for _, a := range t.Attr {
		if a.Key == key {
			return a.Val
		}
	}
	return ""
}

func (p *pageReader) open(t html.Token) {
	p.tag = t.Data
	if t.Data == "template" {
		p.inert++
	}
	if p.inert > 0 {
		return
	}
	p.landmark("id", attr(t, "id"))
	p.landmark("class", attr(t, "class"))
	for _, a := range t.Attr {
		shown := a.Key == "value" || a.Key == "content" || a.Key == "title" || strings.Contains(a.Key, "user")
		p.markIf(site.MarkUser, shown && p.user != "" && strings.EqualFold(a.Val, p.user))
	}
	switch t.Data {
	case "a":
		p.control, p.href = true, strings.TrimSpace(attr(t, "href"))
		p.target(p.href)
		p.label(attr(t, "title"))
		p.label(attr(t, "aria-label"))
		p.markIf(site.MarkSignOut, signOutName().MatchString(squeeze(attr(t, "id"))))
	case "button":
		p.control = true
		p.label(attr(t, "title"))
		p.label(attr(t, "aria-label"))
		p.markIf(site.MarkSignOut, signOutName().MatchString(squeeze(attr(t, "id"))))
	case "form":
		p.target(attr(t, "action"))
	case "input":
		p.input(t)
	case "script":
		p.scripted = true
		p.landmark("script", path.Base(strings.Split(attr(t, "src"), "?")[0]))
	case "meta":
		p.meta(t)
	}
}

// target marks what a link or a form leads to.
func (p *pageReader) target(address string) {
	// A page may have thousands of links and is read every second, so most are passed over unparsed.
	lower := strings.ToLower(address)
	mentions := func(stem string) bool { return strings.Contains(lower, stem) }
	if !slices.ContainsFunc([]string{"log", "sign", "session", "abmelden"}, mentions) || address[0] == '#' {
		return
	}
	u, err := p.URL.Parse(strings.TrimSpace(address))
	if err != nil || u.Hostname() != p.URL.Hostname() {
		return
	}
	if isSignOut(u) {
		p.marks[site.MarkSignOut] = true
	} else if isNamedLikeLogin(u) {
		p.marks[site.MarkSignIn] = true
	}
}

func (p *pageReader) input(t html.Token) {
	name := attr(t, "name")
	p.landmark("input", name)
	switch strings.ToLower(attr(t, "type")) {
	case "password":
		p.markIf(site.MarkPassword, attr(t, "autocomplete") != "new-password")
	case "submit", "button":
		p.label(attr(t, "value"))
	case "hidden", "checkbox", "radio":
	default:
		isAccountField := emailKey().MatchString(squeeze(name)) || usernameKey().MatchString(squeeze(name))
		if p.filledIn == "" && isAccountField && isHandle(attr(t, "value")) {
			p.filledIn = attr(t, "value")
		}
		p.markIf(site.MarkCode, codeName().MatchString(squeeze(name)) || attr(t, "autocomplete") == "one-time-code")
	}
}

func (p *pageReader) meta(t html.Token) {
	content := attr(t, "content")
	if strings.EqualFold(attr(t, "http-equiv"), "refresh") {
		_, address, _ := strings.Cut(content, "=")
		p.target(strings.Trim(address, `'" `))
		p.scripted = true
	}
	namesUser := slices.Contains([]string{"userlogin", "username", "currentuser"}, squeeze(attr(t, "name")))
	if namesUser && isHandle(content) {
		p.greeted = content
	}
}

func (p *pageReader) close(tag string) {
	p.tag = ""
	switch tag {
	case "template":
		p.inert = max(0, p.inert-1)
	case "a", "button":
		p.control, p.href = false, ""
	}
}

func (p *pageReader) content(text string) {
	switch {
	case p.tag == "script":
		p.script(text)
		return
	case p.inert > 0, p.tag == "style", p.tag == "noscript":
		return
	}
	text = strings.Join(strings.Fields(text), " ")
	if text == "" {
		return
	}
	p.text.WriteString(text)
	p.text.WriteByte('\n')
	isHeading := p.tag == "title" || p.tag == "h1"
	// A heading with the user's name would make another member's page look like a redesign.
	if isHeading && !hasName(strings.ToLower(text), p.user) {
		p.landmark(p.tag, strings.Join(strings.FieldsFunc(text, isNoLetter), " "))
	}
	if p.control {
		p.label(text)
	}
}

// script reads the data that a page hands to its scripts.
func (p *pageReader) script(text string) {
	if p.user != "" {
		lower := strings.ToLower(text)
		for _, after := range []string{`:"`, `: "`, `:'`, `: '`, `= "`, `= '`, `:\"`} {
			quote := strings.TrimLeft(after, ":= ")
			p.markIf(site.MarkUser, strings.Contains(lower, after+p.user+quote))
		}
	}
	if head := text[:min(len(text), maxGreeted)]; p.greeted == "" && strings.Contains(strings.ToLower(head), "user") {
		if found := scriptedName().FindStringSubmatch(head); found != nil {
			p.greeted = found[1]
		}
	}
}

func (p *pageReader) label(text string) {
	if text == "" || len(text) > maxLabel {
		return
	}
	p.markIf(site.MarkSignOut, signOutLabel().MatchString(text))
	p.markIf(site.MarkSignIn, signInLabel().MatchString(text))
	if p.href != "" && len(p.links) < maxLinks {
		p.links = append(p.links, link{p.href, text})
	}
}
