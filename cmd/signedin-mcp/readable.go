package main

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/signedin/signedin/session"
)

// readable returns a page as text in the manner of Markdown, with its links and its forms' fields.
func readable(source string, at *url.URL, hiddenFields bool) (string, error) {
	root, err := html.ParseWithOptions(strings.NewReader(source), html.ParseOptionEnableScripting(false))
	if err != nil {
		return "", err
	}
	r := &renderer{at: at, base: at, hiddenFields: hiddenFields}
	r.children(root)
	return r.out.String(), nil
}

type renderer struct {
	out          layout
	at, base     *url.URL // the page's address, and what its links are relative to
	hiddenFields bool
}

func (r *renderer) children(n *html.Node) {
	for child := range n.ChildNodes() {
		switch child.Type {
		case html.TextNode:
			r.out.words(child.Data)
		case html.ElementNode:
			r.element(child)
		}
	}
}

func (r *renderer) element(n *html.Node) {
	switch n.DataAtom {
	case atom.Script, atom.Style, atom.Template, atom.Svg, atom.Datalist, atom.Noembed, atom.Noframes:
	case atom.Base:
		if base, err := r.at.Parse(attribute(n, "href")); err == nil {
			r.base = base
		}
	case atom.Title:
		r.block(n, "Title: ", paragraph)
	case atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		r.block(n, strings.Repeat("#", int(n.Data[1]-'0'))+" ", paragraph)
	case atom.P, atom.Table, atom.Blockquote, atom.Hr:
		r.block(n, "", paragraph)
	case atom.Li:
		r.block(n, "- ", line)
	case atom.Div, atom.Br, atom.Ul, atom.Ol, atom.Dl, atom.Dt, atom.Dd, atom.Section, atom.Article, atom.Header,
		atom.Footer, atom.Nav, atom.Main, atom.Aside, atom.Fieldset, atom.Legend, atom.Details, atom.Summary,
		atom.Figure, atom.Figcaption, atom.Caption, atom.Address, atom.Dialog:
		r.block(n, "", line)
	case atom.Tr:
		r.row(n)
	case atom.Pre:
		r.out.verbatim(textOf(n))
	case atom.A:
		r.link(n)
	case atom.Iframe, atom.Frame:
		r.out.words(" [frame](" + r.address(attribute(n, "src")) + ") ")
	case atom.Img:
		if alt := attribute(n, "alt"); alt != "" {
			r.out.words(" (image: " + alt + ") ")
		}
	case atom.Form:
		r.form(n)
	case atom.Input, atom.Select, atom.Textarea, atom.Button:
		r.control(n)
	default:
		r.children(n)
	}
}

func (r *renderer) block(n *html.Node, marker string, apart gap) {
	r.out.separate(apart)
	if marker != "" {
		r.out.marker = marker
		defer func() { r.out.marker = "" }()
	}
	r.children(n)
	r.out.separate(apart)
}

// row keeps a row of data on one line. One that holds a table or a heading only lays the page out.
func (r *renderer) row(n *html.Node) {
	for inner := range n.Descendants() {
		switch inner.DataAtom {
		case atom.Table, atom.H1, atom.H2, atom.Pre:
			r.block(n, "", line)
			return
		}
	}
	r.out.separate(line)
	r.out.inline++
	for cell := range n.ChildNodes() {
		if cell.Type == html.ElementNode {
			r.out.words("| ")
			r.children(cell)
			r.out.separate(space)
		}
	}
	r.out.inline--
	r.out.separate(line)
}

func (r *renderer) link(n *html.Node) {
	address := r.address(attribute(n, "href"))
	if address == "" {
		r.children(n)
		return
	}
	r.out.words("[")
	opened := r.out.Len()
	r.out.inline++
	r.out.glue = true
	r.children(n)
	if r.out.Len() == opened { // It shows only an icon.
		r.out.words(cmp.Or(attribute(n, "aria-label"), attribute(n, "title")))
	}
	r.out.inline--
	r.out.attach("](" + address + ")")
}

// address returns a link as fetch takes it, or "" for one that leads to no other page.
func (r *renderer) address(href string) string {
	href = strings.TrimSpace(href)
	u, err := r.base.Parse(href)
	if err != nil || href == "" || href[0] == '#' {
		return ""
	}
	switch {
	case session.SameOrigin(u, r.at) && !strings.HasPrefix(u.Path, "//"):
		return u.RequestURI()
	case u.Scheme == "javascript", u.Scheme == "data", u.Scheme == "blob":
		return ""
	}
	return u.String()
}

func (r *renderer) form(n *html.Node) {
	method := strings.ToUpper(cmp.Or(attribute(n, "method"), "GET"))
	r.out.separate(line)
	r.out.words("{form " + method + " " + cmp.Or(r.address(attribute(n, "action")), r.at.RequestURI()) + "}")
	r.block(n, "", line)
}

// control shows a field with its value, which on a page of settings is most of what there is to read.
func (r *renderer) control(n *html.Node) {
	kind, name, value := strings.ToLower(attribute(n, "type")), attribute(n, "name"), attribute(n, "value")
	var more string
	switch n.DataAtom {
	case atom.Textarea:
		r.out.words(" {textarea " + name + "}")
		r.out.verbatim(textOf(n))
		return
	case atom.Select:
		kind = "select"
		value, more = choices(n)
	case atom.Button:
		kind, more = "button", textOf(n)
	}
	if kind == "hidden" && !r.hiddenFields {
		return
	}
	if hasAttribute(n, "checked") {
		more = "checked"
	}
	if value != "" && kind != "password" {
		name = strings.TrimPrefix(name+`="`+value+`"`, "=")
	}
	parts := strings.Fields(cmp.Or(kind, "text") + " " + name + " " + more)
	r.out.words(" {" + strings.Join(parts, " ") + "} ")
}

// choices returns a select's value, and the first of its options.
func choices(n *html.Node) (value, options string) {
	const maxShown = 12
	var shown []string
	for option := range n.Descendants() {
		if option.DataAtom != atom.Option {
			continue
		}
		label := strings.TrimSpace(textOf(option))
		its := label
		if hasAttribute(option, "value") {
			its = attribute(option, "value")
		}
		isSelected := hasAttribute(option, "selected")
		if isSelected || len(shown) == 0 {
			value = its
		}
		if its != label {
			label = its + ": " + label
		}
		shown = append(shown, label)
		if isSelected && len(shown) > maxShown {
			shown[maxShown-1] = label
		}
	}
	if len(shown) > maxShown {
		shown = append(shown[:maxShown], "…")
	}
	return value, "(" + strings.Join(shown, "; ") + ")"
}

func attribute(n *html.Node, name string) string {
	for _, a := range n.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}

func hasAttribute(n *html.Node, name string) bool {
	return slices.ContainsFunc(n.Attr, func(a html.Attribute) bool { return a.Key == name })
}

func textOf(n *html.Node) string {
	var b strings.Builder
	for inner := range n.Descendants() {
		isCode := inner.Parent.DataAtom == atom.Script || inner.Parent.DataAtom == atom.Style
		if inner.Type == html.TextNode && !isCode {
			b.WriteString(inner.Data)
		}
		if inner.DataAtom == atom.Br {
			b.WriteByte('\n')
		}
	}
	return b.String()
}
